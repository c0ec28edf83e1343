"""Carrying out the exploring stages of a search, on the run's one server."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from random import Random

from pgworkbench.analysis.report.search_board import search_board
from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import (
    Cancelled,
    InputError,
    InvalidTrial,
    OverLimit,
    QueryError,
    WorkbenchError,
)
from pgworkbench.domain.events import Board
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.declaration import EXISTING_DATA, evaluate
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.survey import Survey
from pgworkbench.domain.records.histogram import Histogram
from pgworkbench.domain.records.metrics import P99
from pgworkbench.domain.records.outcome import ABORTED
from pgworkbench.domain.records.series import BEST_SERIES, TRIED_SERIES
from pgworkbench.domain.records.stages import CandidateFigures, Stage, StageRecord
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.load import Alternation, Load
from pgworkbench.engine.exploring import surveying
from pgworkbench.engine.exploring.duel import DuelRunner
from pgworkbench.engine.exploring.index_builder import IndexBuilder
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.run.open_cases import OpenCases
from pgworkbench.engine.run.open_servers import OpenServers
from pgworkbench.engine.statements.commits import choose_commits
from pgworkbench.engine.statements.inspection import Inspected, inspect
from pgworkbench.engine.statements.sides import BASELINE, Side
from pgworkbench.loadgen.executions.calls import earlier_writes
from pgworkbench.measure.session import ConnectionLost

# One execution in a duel is cut at twice the time of a call of every statement, and this much.
_GRACE_SECONDS = 0.5
# Transactions in a trial, with room for one that is slower.
_ENOUGH_FOR_P99 = 1500
# For a load, whose own statements have no limit.
_USUAL_ALTERNATION = Alternation(round_seconds=1, timeout=60)
_TRY = Sql("SELECT set_config({setting}, {value}, true)")


class Explorer:
    """Surveys the workload, and measures one candidate after another. The baseline's data exists.

    Its samples are filed under the baseline and `trial`, a number that no trial has.
    """

    def __init__(
        self, plan: Plan, servers: OpenServers, recorder: Recorder, trial: int, stop: Stop
    ) -> None:
        self._plan, self._servers, self._recorder, self._stop = plan, servers, recorder, stop
        (name,) = plan.targets
        self._server, self._cases = servers.by_name[name], plan.cases(name)
        steps = evaluate(plan.experiment.statements, self._cases[BASELINE])
        self._load = next(step for step in steps if isinstance(step, Load))
        self._alternation = self._load.alternation or _USUAL_ALTERNATION
        self._trial, self._random = trial, Random(plan.method.seed)
        self._statements: dict[int, Inspected] = {}
        self._builders: list[IndexBuilder] = []

    @cached_property
    def survey(self) -> Survey:
        recorder, datasets, space = self._recorder, self._server.datasets, self._plan.space
        recorder.step("Looking at the workload")
        self._servers.workload.is_settled = True
        began, dataset = time.monotonic(), datasets.dataset(self._cases[BASELINE])
        dataset.renew()
        if space.builds_indexes:
            datasets.build(self._cases[1:], trials=2, original=dataset)
            self._builders = [IndexBuilder(datasets.dataset(case)) for case in self._cases]
            datasets.dataset(self._cases[1]).renew()
        renewal_seconds = time.monotonic() - began if dataset.writes else 0
        statements = [
            Inspected(number, script)
            for number, script in enumerate(self._load.scripts)
            if script.name not in self._servers.workload.left_out
        ]
        self._statements = {each.number: each for each in statements}
        earlier = earlier_writes([each.script for each in statements], self._stop)
        cases = self._open_cases(self._cases, self._alternation.timeout, self._stop)
        with self._opened(cases, self._stop, [BASELINE]) as (side,):
            inspect(statements, [side], earlier, recorder.estimator.reach)
            choose_commits(statements, side)
            survey = surveying.survey_workload(statements, side)
            is_a_copy = dataset.location not in EXISTING_DATA
            has_policies = any(table.has_row_security for table in survey.tables)
            if space.builds_indexes or (is_a_copy and has_policies):
                survey = surveying.with_footprints(survey, statements, side)
            if space.builds_indexes:
                survey = surveying.with_names(survey, side)
            else:
                origins = self._server.settings.origins()
                survey = surveying.with_settings(survey, side, self._server.server, origins)
        return replace(survey, renewal_seconds=renewal_seconds)

    def show(self, stage: Stage, seconds_left: float) -> None:
        """Tell the views where the search stands, and what comes now."""
        recorder, standing = self._recorder, stage.standing
        assert standing
        if standing.latest is not None:
            self._add_point(TRIED_SERIES.name, 100 * standing.latest)
        self._add_point(BEST_SERIES.name, 100 * standing.best)
        recorder.emit(Board(search_board(stage)))
        recorder.unestimated_step(stage.title, 1 - seconds_left / self._plan.space.budget)
        recorder.log("info", stage.title)

    def explore(self, stage: Stage) -> StageRecord:
        """Measure a stage. A candidate that fails is a finding, but the baseline must work."""
        try:
            with self._own_stop(stage.time_limit) as stop:
                return StageRecord(stage, measurements=self._measure(stage, stop))
        except (OverLimit, QueryError, InvalidTrial, _NoStart, ConnectionLost) as error:
            self._stop.check()
            # On a server of the user's, a backend that is lost may have taken others with it.
            is_grave = isinstance(error, ConnectionLost) and not self._server.server.sandbox
            if is_grave or not stage.candidates[1:]:
                raise
            self._recover(stage, was_down=isinstance(error, _NoStart | ConnectionLost))
            self._recorder.log("info", reason := _reason(error))
            return StageRecord(stage, failure=reason)

    def prepare_to_confirm(self, cases: Sequence[CaseSpec]) -> None:
        """Put the data back as it was made, and give each case its candidate's indexes."""
        datasets = self._server.datasets
        for dataset in dict.fromkeys(map(datasets.dataset, self._cases)):
            dataset.end_trial()
        if self._load.alternation:
            for dataset in dict.fromkeys(map(datasets.dataset, cases)):
                dataset.renew()
        for builder in self._builders if datasets.dataset(cases[BASELINE]).writes else ():
            builder.forget()
        self._build_indexes(cases, self._stop)

    def _measure(self, stage: Stage, stop: Stop) -> tuple[CandidateFigures, ...]:
        specs = [
            replace(case, candidate=candidate)
            for case, candidate in zip(self._cases, stage.candidates, strict=False)
        ]
        self._check_settings(specs[-1])
        self._build_indexes(specs, stop)
        timeout = self._alternation.timeout
        if stage.candidates[1:]:
            timeout = min(timeout, 2 * self._slowest_pass + _GRACE_SECONDS)
        cases = self._open_cases(specs, timeout, stop)
        built = self._builders[1].built if self._builders and specs[1:] else {}
        duel = DuelRunner(
            stage,
            self._statements,
            groups=cases.groups(range(len(specs))),
            opened=partial(self._opened, cases, stop),
            restarts=cases.restarts(),
            built={index.name: each for index, each in built.items()},
        )
        if numbers := duel.worth_timing():
            if self._load.alternation:
                self._vacuum(numbers if built else (), stop)
                duel.time_statements(numbers, self._random)
            else:
                duel.time_loads(lambda case: self._run_load(specs[case], stop), self._random)
        return duel.measurements()

    @cached_property
    def _slowest_pass(self) -> float:
        """The seconds of the slowest call of each statement, together."""
        tried = (each.tried[BASELINE] for each in self._statements.values())
        return sum(max(call.execution.seconds for call in calls) for calls in tried)

    def _check_settings(self, case: CaseSpec) -> None:
        """Raise QueryError for a value that the server refuses, which would fail each login."""
        if wanted := self._server.settings.in_session(case.candidate.settings):
            with self._server.server.admin() as session:
                for setting, value in wanted.items():
                    session.query(_TRY, setting=setting, value=value)

    def _build_indexes(self, cases: Sequence[CaseSpec], stop: Stop) -> None:
        datasets = self._server.datasets
        for builder, case in zip(self._builders, cases, strict=False):
            if set(builder.built) != set(case.candidate.indexes):
                with (
                    datasets.access(case, {}, stop) as access,
                    datasets.guarded(datasets.dataset(case), stop=stop),
                ):
                    builder.bring_to(case.candidate.indexes, access.sessions.db)

    def _vacuum(self, numbers: Sequence[int], stop: Stop) -> None:
        """Clear both copies of what earlier duels wrote to the tables of these statements."""
        surveyed = self.survey.statements
        written = {table for each in surveyed for table in each.writes}
        reached = {t for s in surveyed if s.number in numbers for t in s.reads | s.writes}
        if tables := sorted(written & reached):
            for builder, case in zip(self._builders, self._cases, strict=True):
                with self._server.datasets.access(case, {}, stop) as access:
                    names = ", ".join(map(builder.qualified, tables))
                    access.sessions.db.execute_alone(f"VACUUM {names}")

    def _run_load(self, case: CaseSpec, stop: Stop) -> float:
        """The milliseconds of a load in one candidate: its p99, or the inverse of its TPS."""
        server, wanted = self._server, self._plan.settings(case)
        dataset = server.datasets.dataset(case)
        self._apply(case)
        dataset.end_trial()
        dataset.begin_trial()
        lengths = [case[controls.WARMUP], case[controls.DURATION]]
        with (
            server.datasets.access(case, server.settings.in_session(wanted)) as access,
            server.datasets.guarded(dataset, self._add_point, stop),
        ):
            server.settings.verify(wanted, access.sessions.db)
            loader = access.loader
            for seconds in filter(None, lengths):
                call = loader.invocation(self._load, seconds, self._random.randrange(1, 10**9))
                output = loader.generator.run(*call, lambda _: None, stop)
                stop.check()
                summary = loader.judged(self._load, output)
        if self._plan.method.primary == P99.name:
            return _p99(output.log.histogram(None), case, is_baseline=not case.candidate.changes)
        return 1000 / (summary.tps or 1)

    def _open_cases(self, specs: Sequence[CaseSpec], timeout: float, stop: Stop) -> OpenCases:
        load = replace(self._load, alternation=replace(self._alternation, timeout=timeout))
        return OpenCases(self._plan, self._servers, specs, load, stop)

    @contextmanager
    def _opened(self, cases: OpenCases, stop: Stop, group: Sequence[int]) -> Iterator[list[Side]]:
        """Open some candidates, under the run's limits."""
        with ExitStack() as stack:
            try:
                sides = stack.enter_context(cases.opened(group))
            except WorkbenchError as error:
                raise self._unless_down(error) from None
            stack.enter_context(
                self._server.datasets.guarded(sides[-1].dataset, self._add_point, stop)
            )
            yield sides

    def _apply(self, case: CaseSpec) -> None:
        try:
            self._server.settings.apply(self._plan.settings(case))
        except WorkbenchError as error:
            raise self._unless_down(error) from None

    def _unless_down(self, error: WorkbenchError) -> WorkbenchError:
        sandbox = self._server.server.sandbox
        return _NoStart(error.message) if sandbox and not sandbox.running else error

    def _recover(self, stage: Stage, *, was_down: bool) -> None:
        """Take back what a candidate that failed has left: a sandbox that is down, or an index."""
        if was_down and (sandbox := self._server.server.sandbox):
            sandbox.shut_down(immediate=True)
            sandbox.start()
        if self._builders:
            with self._server.datasets.access(self._cases[1], {}) as access:
                self._builders[1].drop_all_but(stage.candidates[0].indexes, access.sessions.db)

    @contextmanager
    def _own_stop(self, seconds: float) -> Iterator[Stop]:
        """A Stop for one stage, which the run's Stop, a guard or the clock may press."""
        stop = Stop()
        clock = threading.Timer(
            seconds, stop.request, [OverLimit("it was cut short, to leave time for the rest.")]
        )
        if seconds:
            clock.start()
        try:
            with self._stop.interrupting(stop.request):
                yield stop
        except Cancelled:
            self._stop.check()  # It may have a guard's error to raise.
            raise
        finally:
            clock.cancel()
            if seconds:
                clock.join()

    def _add_point(self, series: str, value: float) -> None:
        self._recorder.sample(series, BASELINE, self._trial, value)


class _NoStart(WorkbenchError):
    """A sandbox that does not start with a candidate's settings."""


def _p99(latencies: Histogram, case: CaseSpec, *, is_baseline: bool) -> float:
    """Raise InputError if the baseline's trials are too short for it, and else InvalidTrial."""
    if found := latencies.quantile_ms(P99.quantile or 0):
        return found
    message = f"A trial had {plural(latencies.total, 'transaction')}, too few for a p99."
    if not is_baseline:
        raise InvalidTrial(ABORTED, message)
    seconds = math.ceil(case[controls.DURATION] * _ENOUGH_FOR_P99 / max(latencies.total, 1))
    raise InputError(message, f"Set duration to {seconds}s or more, or use objective = time.")


def _reason(error: WorkbenchError) -> str:
    """Why a candidate is rejected, in words that may be stored."""
    if isinstance(error, OverLimit):
        return error.reason
    if isinstance(error, _NoStart):
        return f"The server does not start with it. {error.message}"
    if isinstance(error, ConnectionLost):
        return "The server ended a session that had it."
    if error.sqlstate == sqlstates.QUERY_CANCELED:
        return "It was cut short: one statement took twice as long as all of them do today."
    if isinstance(error, QueryError):
        return f"It fails: {sqlstates.describe(error.sqlstate)}."
    return error.message
