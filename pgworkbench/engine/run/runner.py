"""One run from its place in the queue to its outcome."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count

from msgspec import structs

from pgworkbench.analysis.report.caveats import why_no_answer
from pgworkbench.domain.errors import Cancelled, InputError, WorkbenchError
from pgworkbench.domain.events import CLEANING_UP, Event, Finished, Started
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.strategy import SoFar
from pgworkbench.domain.records.runs import NO_CHANGE, VARIANT, Level, Run, Status
from pgworkbench.domain.records.series import CPU_SERIES, RSS_SERIES, SIZE_SERIES, TPS_SERIES
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.records.stages import Candidate, Stage, StagePurpose, StageRecord
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.load import Load
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.schedule import ScheduledTrial, resumed, schedule, superseded
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.resources import Resources
from pgworkbench.engine.run.explorer import Explorer
from pgworkbench.engine.run.open_servers import CLEANUP_PENDING, OpenServers
from pgworkbench.engine.run.run_queue import queue_turn
from pgworkbench.engine.run.specs import (
    first_header,
    first_spec,
    with_cases,
    with_probes,
    with_server,
    with_stage,
)
from pgworkbench.engine.run.statement_runner import StatementRunner
from pgworkbench.engine.run.summary import sum_up
from pgworkbench.measure.session import ConnectionLost
from pgworkbench.system.paths import QUEUE_FOLDER
from pgworkbench.system.platforms import PLATFORM

_NOTHING_TO_SAMPLE = {
    TPS_SERIES.name: "This experiment runs no transactions that could be counted.",
    SIZE_SERIES.name: "This run works on no table.",
    RSS_SERIES.name: "No backend lived long enough to be sampled.",
}


class Runner:
    """Carries out one run: queue, pre-flight, data, trials, clean-up and outcome.

    If `earlier` is given, it resumes that run. With `keeps_refusal`, a run that fails before its
    first trial is stored as failed too.
    """

    def __init__(
        self,
        plan: Plan,
        resources: Resources,
        uid: str,
        stop: Stop,
        emit: Callable[[Event], None],
        confirmed: Collection[str] = (),
        earlier: Run | None = None,
        *,
        keeps_refusal: bool = False,
    ) -> None:
        self._keeps_refusal = keeps_refusal
        self._plan, self._uid, self._stop, self._earlier = plan, uid, stop, earlier
        self._library, self._store = resources.library, resources.library.runs
        self._recorder = Recorder(self._store, emit, stop)
        self._servers = OpenServers(plan, resources, uid, confirmed, self._recorder, stop)
        self._spec = earlier.spec if earlier else first_spec(plan)
        # A trial that was cut short left samples under its number, but no record.
        used = (
            [*(t.index for t in earlier.trials), *(s.trial for s in earlier.series)]
            if earlier
            else []
        )
        self._indexes = count(max(used, default=-1) + 1)
        self._measuring, self._stage_began = False, time.monotonic()
        self._first_problem: WorkbenchError | None = None

    def run(self) -> Finished:
        """Do the run. It never raises: what was measured is kept, and the rest is undone."""
        with self._recorder, ExitStack() as held:
            status, error = self._attempt(lambda: self._work(held))
            self._recorder.unestimated_step(CLEANING_UP, None)
            _, problem = self._attempt(self._servers.close)
            try:
                return self._close(status, error or problem)
            except WorkbenchError as unsaved:
                return Finished(self._recorder.run_id, Status.FAILED, error or unsaved)

    def _attempt(self, work: Callable[[], None]) -> tuple[Status, WorkbenchError | None]:
        try:
            work()
        except Cancelled:
            return Status.CANCELLED, None
        except ConnectionLost as error:
            return Status.FAILED, self._servers.explain(error)
        except WorkbenchError as error:
            return Status.FAILED, error
        except OSError as error:
            return Status.FAILED, WorkbenchError(f"{error.strerror or error}.", "Check the disks.")
        except Exception as error:
            return Status.FAILED, self._recorder.unexpected(error)
        return Status.COMPLETED, None

    def _work(self, held: ExitStack) -> None:
        plan, servers, owners = self._plan, self._servers, self._library.owners
        held.enter_context(owners.holding(self._uid))
        held.enter_context(PLATFORM.kept_awake())
        self._recorder.step("Checking the servers")
        servers.check_sources()
        queue, machines = self._library.path.parent / QUEUE_FOLDER, servers.machines()
        held.enter_context(
            queue_turn(queue, owners, self._uid, machines, self._stop, self._waiting)
        )
        # Servers first: they fail fast, while a sandbox may mean a download.
        for name in sorted(plan.targets, key=lambda name: plan.targets[name].kind == "sandbox"):
            servers.enter(name, plan.targets[name])
        # A search has only the baseline, until it has something to propose.
        self._include([Candidate(variant=NO_CHANGE if plan.space.budget else "")])
        self._begin()
        while stage := plan.strategy.next(self._found()):
            self._run_stage(stage)
        for each in servers.by_name.values():
            each.settings.finish()

    def _found(self) -> SoFar:
        return SoFar(
            stages=[each for each in self._spec.stages if each.seconds is not None],
            run=partial(self._so_far, samples=False),
            survey=lambda: self._explorer.survey,
        )

    @cached_property
    def _explorer(self) -> Explorer:
        baseline = CaseSpec(self._plan.values, self._spec.cases[0])
        self._prepare_data([baseline], [ScheduledTrial(0, 0)])
        # The budget begins once the data is made.
        self._stage_began = time.monotonic()
        return Explorer(self._plan, self._servers, self._recorder, next(self._indexes), self._stop)

    def _run_stage(self, stage: Stage) -> None:
        record = StageRecord(stage)
        if stage.standing:
            self._measuring = True
            spent = sum(each.seconds or 0 for each in self._spec.stages)
            self._explorer.show(stage, self._plan.space.budget - spent)
        if stage.purpose is StagePurpose.EXPLORE:
            record = self._explorer.explore(stage)
        else:
            self._confirm(stage)
        began, self._stage_began = self._stage_began, time.monotonic()
        record = structs.replace(record, seconds=round(self._stage_began - began, 3))
        self._spec = with_stage(self._spec, record)
        self._recorder.describe(self._spec)

    def _confirm(self, stage: Stage) -> None:
        """Run a stage's trials, or on resuming those that are left."""
        servers = self._servers
        if named := [each.server for each in stage.candidates if each.server]:
            servers.leave(set(servers.by_name) - set(named))
            for version in (each for each in named if each not in servers.by_name):
                servers.enter(version, Target("sandbox", version))
        cut_short = [each.stage for each in self._spec.stages if each.seconds is None]
        wanted = self._include(stage.candidates)
        self._spec = with_stage(self._spec, StageRecord(stage))
        self._announce()
        cases = [
            wanted.get(number, CaseSpec(self._plan.values, levels))
            for number, levels in enumerate(self._spec.cases)
        ]
        method, first = self._spec.method, stage.first_round
        last = first + method.rounds
        scheduled = schedule(list(wanted), range(first, last), method)
        scheduled += schedule(list(wanted), range(last, last + method.confirming_rounds), method)
        if stage.proposal:
            self._explorer.prepare_to_confirm(cases)
        if self._earlier:
            # Trials of another proposal say nothing of this one.
            is_other = bool(stage.proposal) and any(s.work != stage.work for s in cut_short)
            scheduled = self._left_of(scheduled, starts_over=is_other)
        self._measure(cases, scheduled)

    def _left_of(
        self, scheduled: Sequence[ScheduledTrial], *, starts_over: bool
    ) -> list[ScheduledTrial]:
        """The trials that a resumed run has yet to do. Those of a broken round are set aside."""
        run = self._so_far(samples=False)
        done = list(map(superseded, run.trials)) if starts_over else run.trials
        left, trials = resumed(scheduled, done, self._spec.method)
        self._store.reopen(run.header.id, trials)
        self._recorder.log("info", f"Resumed, with {plural(len(left), 'trial')} to go.", "resumed")
        return left

    def _waiting(self, ahead: int) -> None:
        self._recorder.unestimated_step(
            f"Queued behind {plural(ahead, 'run')} on the same machine", None
        )

    def _include(self, candidates: Sequence[Candidate]) -> dict[int, CaseSpec]:
        """Add the candidates' servers and cases to the spec, and return the cases by index."""
        found = []
        for candidate in candidates:
            for name in [candidate.server] if candidate.server else self._plan.targets:
                each = self._servers.by_name[name]
                cases = [c for c in each.cases if candidate.variant in ("", c.get(VARIANT))]
                spec = with_server(self._spec, each.server.info, in_blocks=each.settings.slow)
                self._spec = with_cases(spec, cases)
                found += [CaseSpec(self._plan.values, levels, candidate) for levels in cases]
        by_index = {self._spec.cases.index(case.levels): case for case in found}
        return dict(sorted(by_index.items()))

    def _begin(self) -> None:
        """Put the run in the library, or go on with it there."""
        if earlier := self._earlier:
            self._store.reopen(earlier.header.id, earlier.trials)
            timed = {kind.name for kind in earlier.spec.series if kind.panel}
            times = [float(series.x[-1]) for series in earlier.series if series.name in timed]
            times += [line.at for line in earlier.log]
            self._recorder.attach(earlier.header.id, max(times, default=0) + 1)
            self._recorder.seen |= {series.name for series in earlier.series}
        else:
            self._store_new_run()
        if self._plan.space.budget:
            self._announce()

    def _store_new_run(self) -> None:
        new = Run(header=first_header(self._plan, self._spec, self._uid), spec=self._spec)
        self._recorder.attach(self._store.add(new)[0], 0)

    def _announce(self) -> None:
        if self._recorder.run_id is not None:
            self._recorder.emit(Started(self._recorder.run_id, self._spec))
        servers = [each.server for each in self._servers.by_name.values()]
        reasons = [server.facts.no_memory for server in servers]
        if all(reasons) and (why := reasons[0]):
            self._recorder.lacking(RSS_SERIES.name, f"{why.message} {why.fix}")
            if not any(server.machine for server in servers):
                unseen = f"The server's machine cannot be seen. {why.fix}"
                self._recorder.lacking(CPU_SERIES.name, unseen)
        self._recorder.describe(self._spec)

    def _measure(self, cases: Sequence[CaseSpec], scheduled: Sequence[ScheduledTrial]) -> None:
        plan, spec, recorder = self._plan, self._spec, self._recorder
        if load := plan.alternating_load:
            self._alternate(load, cases, scheduled)
            return
        seconds = [plan.trial_seconds(case) for case in cases]
        recorder.estimator.expect(sum(seconds[trial.case] for trial in scheduled))
        self._prepare_data(cases, scheduled)
        self._dry_run([cases[number] for number in sorted({trial.case for trial in scheduled})])
        self._measuring = self._servers.workload.is_settled = True
        for number, trial in enumerate(scheduled, 1):
            step = f"Trial {number} of {len(scheduled)}: {spec.case_name(trial.case)}"
            recorder.step(step, seconds[trial.case])
            recorder.log("info", step)
            case, index = cases[trial.case], next(self._indexes)
            record, problem = self._servers.of(case).trials.run(
                trial, case, index, spec.method.seed
            )
            self._first_problem = self._first_problem or problem
            for name, reason in _NOTHING_TO_SAMPLE.items():
                if name not in recorder.seen and record.invalid is None:
                    recorder.lacking(name, reason)

    def _alternate(
        self, load: Load, cases: Sequence[CaseSpec], scheduled: Sequence[ScheduledTrial]
    ) -> None:
        each_trial = self._plan.trial_seconds(cases[0])
        self._recorder.estimator.expect(each_trial * len(cases) * (self._spec.method.rounds + 1))
        # Even the last confirming trial needs every case inspected first.
        self._prepare_data(cases, [ScheduledTrial(0, case) for case in range(len(cases))])
        self._measuring = self._servers.workload.is_settled = True
        StatementRunner(
            self._plan,
            self._spec,
            load,
            cases,
            servers=self._servers,
            recorder=self._recorder,
            indexes=self._indexes,
            so_far=partial(self._so_far, samples=False),
            stop=self._stop,
        ).run(scheduled)

    def _prepare_data(self, cases: Sequence[CaseSpec], scheduled: Sequence[ScheduledTrial]) -> None:
        """Build every dataset that the trials need, so that a bad one shows before any trial."""
        plan = self._plan
        uses = Counter(plan.dataset_key(cases[trial.case].levels) for trial in scheduled)
        missing: dict[tuple[Level, ...], list[CaseSpec]] = {}
        for case in (cases[number] for number in sorted({trial.case for trial in scheduled})):
            if not self._servers.of(case).datasets.has_dataset(case):
                missing.setdefault(plan.dataset_key(case.levels), []).append(case)
        seconds = {
            key: plan.experiment.cost(sharing[0]).prepare_seconds
            for key, sharing in missing.items()
        }
        self._recorder.estimator.expect(sum(seconds.values()))
        for number, (key, sharing) in enumerate(missing.items(), 1):
            count = f" {number} of {len(missing)}" if len(missing) > 1 else ""
            self._recorder.step(f"Preparing the data{count}", max(seconds[key], 0.01))
            self._servers.of(sharing[0]).datasets.build(sharing, uses[key])

    def _dry_run(self, cases: Sequence[CaseSpec]) -> None:
        """Try each case's work and probes, whose columns then join the run's metrics."""
        if not (tried := [case for case in cases if self._plan.measured(case)]):
            return
        for number, case in enumerate(tried, 1):
            count = f" {number} of {len(tried)}" if len(tried) > 1 else ""
            self._recorder.step(f"Dry run{count}: {self._spec.name_of(case.levels)}")
            probes = self._servers.of(case).trials.dry_run(case).probes
            self._spec = with_probes(self._spec, probes)
        self._announce()

    def _so_far(self, *, samples: bool = True) -> Run:
        self._recorder.flush()
        return self._store.load(self._recorder.run_id or 0, samples=samples)

    def _close(self, status: Status, error: WorkbenchError | None) -> Finished:
        if self._keeps_refusal and error and self._recorder.run_id is None:
            self._store_new_run()
        run_id = self._recorder.run_id
        if run_id is None:
            return Finished(None, status, error)
        untouched = all(notice.code != CLEANUP_PENDING for notice in self._recorder.notices)
        is_kept = self._measuring or self._earlier or self._keeps_refusal
        if isinstance(error, InputError) and untouched and not is_kept:
            self._recorder.run_id = None
            self._store.discard(run_id)
            return Finished(None, status, error)
        if error:
            self._recorder.log("error", error.storable)
        self._recorder.describe(self._spec)
        run = self._so_far()
        if status is Status.COMPLETED and (why := why_no_answer(run)):
            status, error = Status.FAILED, WorkbenchError(why, cause=self._first_problem)

        def finish() -> None:
            summed_up = sum_up(run, self._plan, status, error, self._recorder.notices)
            self._store.save_findings(run_id, summed_up.by_statement)
            self._store.finish(run_id, status, summed_up.outcome)

        if problem := self._attempt(finish)[1]:
            # A fault in an experiment's report must not cost the measurements.
            status, error = Status.FAILED, problem
            finish()
            self._recorder.flush()
        self._attempt(lambda: self._store.compact(run_id))
        return Finished(run_id, status, error)
