"""Running one trial: its settings, its data, its sampler, and the experiment's `measure`."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from random import Random

from pgworkbench.domain.errors import InvalidTrial, WorkbenchError
from pgworkbench.domain.experiment.data_steps import DryRun
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.runs import SERVER, TrialRecord
from pgworkbench.domain.records.series import TPS_SERIES
from pgworkbench.domain.records.statement_traces import StatementTrace
from pgworkbench.engine.data.analyzing import analyze
from pgworkbench.engine.data.case_dry_run import CaseDryRun, CaseFindings
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.rare_writes import watching_for_writes
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.run.dataset_builder import CaseAccess, DatasetBuilder
from pgworkbench.engine.sampling.evidence import ActivityCollector, CounterCollector
from pgworkbench.engine.sampling.limits import Limits, guards
from pgworkbench.engine.sampling.machine import MachineCollector
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.program_finder import ProgramFinder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.settings_applier import SettingsApplier
from pgworkbench.engine.trial.backends import TrialBackends
from pgworkbench.engine.trial.beside import Beside
from pgworkbench.engine.trial.context import TrialContext
from pgworkbench.engine.trial.examination import KnownWork, LoadExamination
from pgworkbench.engine.trial.live import TrialDisplay, TrialSeries
from pgworkbench.engine.trial.loads import LoadRunner
from pgworkbench.engine.trial.own_commits import OwnCommits
from pgworkbench.engine.trial.programs import TrialPrograms
from pgworkbench.engine.trial.results import TrialResults
from pgworkbench.engine.trial.sandbox import TrialSandbox


class TrialRunner:
    """Runs the trials on one server."""

    def __init__(
        self,
        plan: Plan,
        server: TargetServer,
        *,
        settings: SettingsApplier,
        datasets: DatasetBuilder,
        limits: Limits,
        programs: ProgramFinder,
        spool_parent: Path | None,
        recorder: Recorder,
    ) -> None:
        self._plan, self._server, self._settings, self._datasets = plan, server, settings, datasets
        self._limits, self._programs = limits, programs
        self._spool_parent, self._recorder = spool_parent, recorder
        self._known_work: defaultdict[int, KnownWork] = defaultdict(dict)
        self._findings: dict[str, CaseFindings] = {}

    def dry_run(self, case: CaseSpec, *, is_shown: bool = False) -> CaseFindings:
        """Try the case's work and probes, unless a case with the same SQL and data has been tried.

        Raise InputError at a fault. The data is then put back, as after a trial.
        """
        plan, dataset = self._plan, self._datasets.dataset(case)
        if not (measured := plan.measured(case)):
            return CaseFindings()
        migrations = [event.script for event in measured.events if event.is_migration]
        # A migration is traced alone, whatever else happens beside it in a trial.
        tried = migrations if migrations and not measured.probes else measured
        key = repr((plan.dataset_key(case.levels), tried))
        if key not in self._findings:
            declared = {name for probe in measured.probes for name in probe.columns}
            if self._server.sandbox:
                self._settings.apply(plan.settings(case))
            dataset.begin_trial()
            with (
                self._datasets.access(
                    case, self._settings.in_session(plan.settings(case))
                ) as access,
                self._datasets.guarded(dataset),
            ):
                self._findings[key] = CaseDryRun(
                    server=self._server,
                    dataset=dataset,
                    sessions=access.sessions,
                    script_folder=plan.script_folder,
                    taken={metric.name for metric in plan.metrics} - declared,
                    is_shown=is_shown,
                ).run(measured)
            dataset.end_trial()
        return self._findings[key]

    def run(
        self, trial: ScheduledTrial, case: CaseSpec, index: int, seed: int
    ) -> tuple[TrialRecord, WorkbenchError | None]:
        """Measure and record a trial.

        Return its record and, if it is invalid, an error with the detail that is not stored.
        """
        recorder = self._recorder
        wanted, dataset = self._plan.settings(case), self._datasets.dataset(case)
        findings = self.dry_run(case)
        if findings.traces:
            findings = replace(findings, traces=self._traces_on_the_data_of(case))
        self._settings.apply(wanted)
        dataset.begin_trial()
        results = TrialResults.empty(self._server, dataset, has_settings=bool(wanted))
        start, invalid, problem = recorder.now(), None, None
        with self._datasets.access(case, self._settings.in_session(wanted)) as access:
            try:
                with self._checked(case, dataset, access.sessions):
                    self._measure(trial, case, index, seed, access, results, findings)
            except InvalidTrial as error:
                invalid = Notice(error.code, error.message)
                problem = WorkbenchError(f"The trial is invalid. {error.message}", cause=error)
                recorder.problem(problem)
            self._server.stop.check()
            record = results.as_record(trial, index, start, recorder.now(), invalid)
        recorder.trial(record)
        dataset.end_trial()
        return record, problem

    def _traces_on_the_data_of(self, case: CaseSpec) -> dict[str, tuple[StatementTrace, ...]]:
        """The traces of the migrations of all cases that share its data."""
        plan, key = self._plan, self._plan.dataset_key(case.levels)
        cases = plan.cases(str(case.levels[SERVER]))
        found = (self.dry_run(each) for each in cases if plan.dataset_key(each.levels) == key)
        return {name: trace for each in found for name, trace in each.traces.items()}

    @contextmanager
    def _checked(self, case: CaseSpec, dataset: Dataset, sessions: CaseSessions) -> Iterator[None]:
        """Verify the settings before a measurement, and watch for unexpected writes during it."""
        if wanted := self._plan.settings(case):
            with closing(sessions.side_session()) as session:
                self._settings.verify(wanted, session)
        if dataset.vacuum.is_analyzed_for_each_trial:
            analyze(sessions.db, dataset)
        with ExitStack() as stack:
            if any(isinstance(step, DryRun) for step in self._plan.data(case)):
                stop = self._server.stop
                stack.enter_context(watching_for_writes(dataset, sessions, self._recorder, stop))
            yield

    def _measure(
        self,
        trial: ScheduledTrial,
        case: CaseSpec,
        index: int,
        seed: int,
        access: CaseAccess,
        results: TrialResults,
        findings: CaseFindings,
    ) -> None:
        server, recorder, sessions = self._server, self._recorder, access.sessions
        dataset, known_work = self._datasets.dataset(case), self._known_work[trial.case]
        series, commits = TrialSeries(recorder, trial.case, index), OwnCommits(sessions)
        collectors = guards(self._limits)
        collectors += [ActivityCollector(), CounterCollector(commits.most), MachineCollector()]
        with ExitStack() as stack:
            sampler = Sampler(server, dataset, recorder, collectors, series.add_point)
            stack.enter_context(sampler).begin()
            programs = TrialPrograms(
                server, self._programs, access.loader, sampler, recorder, self._spool_parent
            )
            beside = Beside(
                server=server,
                dataset=dataset,
                sessions=sessions,
                sampler=sampler,
                series=series,
                results=results,
                recorder=recorder,
                script_folder=self._plan.script_folder,
                probe_setups=findings.probes,
            )
            loads = LoadRunner(
                server=server,
                dataset=dataset,
                sessions=sessions,
                loader=access.loader,
                sampler=sampler,
                limits=self._limits,
                values=case.values,
                trial=trial,
                # With the same numbers, a case would find in the cache what the last one has read.
                seeds=Random(f"{seed} {trial.round} {trial.case}"),
                series=series,
                commits=commits,
                results=results,
                recorder=recorder,
                beside=beside,
            )
            context = TrialContext(
                case=case,
                server=server.facts,
                names=dataset.names,
                sessions=sessions,
                steps=access.steps,
                loads=loads,
                beside=beside,
                traces=findings.traces,
                examine=lambda load: LoadExamination(
                    load, access.loader, commits, known_work, writes=dataset.writes
                ),
                setting_origins=lambda: dataset.origins_in_source(self._settings.origins()),
                backends=TrialBackends(server, sessions, sampler),
                programs=stack.enter_context(closing(programs)),
                sandbox=TrialSandbox(server.sandbox, sessions, sampler, results)
                if server.sandbox
                else None,
                live=TrialDisplay(server.name, series, sampler, recorder),
                results=results,
                stop=server.stop,
            )
            measure, start = self._plan.experiment.measure, time.perf_counter()
            assert measure, "Only a load with an alternation needs none."
            try:
                readings = measure(context)
            except InvalidTrial:
                results.evidence |= sampler.end()
                raise
            if sessions.statements and not series.has_tps:
                # In autocommit each statement is a transaction.
                rate = sessions.statements / (time.perf_counter() - start)
                series.add_point(TPS_SERIES.name, rate)
            sampler.after_step()
            results.evidence |= sampler.end()
        for metric, value in readings.items():
            results.record(metric, value)
