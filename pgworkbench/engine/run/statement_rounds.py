"""One round of timing statements: a trial for each of the cases that take turns in it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from random import Random
from statistics import fmean

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.records.metrics import CALL_TIME
from pgworkbench.domain.records.series import LATENCY_SERIES, TPS_SERIES
from pgworkbench.domain.records.statements import StatementTimings
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.run.open_cases import OpenCases
from pgworkbench.engine.sampling.evidence import ActivityCollector, CounterCollector
from pgworkbench.engine.sampling.limits import guards
from pgworkbench.engine.sampling.machine import MachineCollector
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.statements.sides import Side
from pgworkbench.engine.statements.timing import Turn, time_turn, warm_up
from pgworkbench.engine.trial.live import TrialSeries
from pgworkbench.engine.trial.results import TrialResults

_SECONDS_PER_POINT = 0.5


class RoundRunner:
    """Runs the rounds of a run whose cases take turns at each statement."""

    def __init__(
        self, cases: OpenCases, recorder: Recorder, indexes: Iterator[int], seed: int
    ) -> None:
        self._cases, self._recorder, self._indexes, self._seed = cases, recorder, indexes, seed

    def run(
        self, round_: int, group: Sequence[int], turns: Sequence[Turn], weights: Mapping[int, int]
    ) -> None:
        """Time the turns in a group of cases, and record a trial for each case.

        Its metric is the mean time of the statements that have `weights`, by their numbers.
        """
        recorder, start = self._recorder, self._recorder.now()
        indexes = {case: next(self._indexes) for case in group}
        series = {case: TrialSeries(recorder, case, index) for case, index in indexes.items()}
        results = {case: self._empty_results(case) for case in group}
        with self._cases.opened(group) as sides, self._sampled(sides, series, results):
            if self._cases.restarts():
                warm_up(turns, sides)
            times = self._time(round_, sides, turns, _LivePoints(series))
        for case, index in indexes.items():
            found = times[case]
            if whole := [number for number in weights if number in found]:
                mean = fmean([found[n] for n in whole], [weights[n] for n in whole])
                results[case].record(CALL_TIME, mean)
            trial = ScheduledTrial(round_, case)
            ms = tuple(float(f"{each:.5g}") for each in found.values())
            record = results[case].as_record(trial, index, start, recorder.now(), None)
            recorder.trial(record, StatementTimings(index, tuple(found), ms))

    def _time(
        self, round_: int, sides: Sequence[Side], turns: Sequence[Turn], live: "_LivePoints"
    ) -> dict[int, dict[int, float]]:
        """The milliseconds by case, and then by the statement's number."""
        times: dict[int, dict[int, float]] = {side.case: {} for side in sides}
        random = Random(f"{self._seed} {round_}")
        done, whole = 0.0, sum(turn.seconds for turn in turns)
        for turn in random.sample(turns, len(turns)):
            taking_part = [side for side in sides if side.case in turn.cases]
            try:
                found = time_turn(turn, taking_part, random, live.add)
            except QueryError as error:
                found, name = {}, turn.statement.script.name
                cause = sqlstates.describe(error.sqlstate)
                message = f'"{name}" worked at first, and has no time for some rounds: {cause}.'
                self._recorder.warn_once("failed-while-timed", message)
            for case, ms in found.items():
                times[case][turn.statement.number] = ms
            done += turn.seconds
            self._recorder.estimator.reach(done / whole)
        live.flush()
        return times

    def _empty_results(self, case: int) -> TrialResults:
        server, dataset = self._cases.server(case).server, self._cases.dataset(case)
        return TrialResults.empty(server, dataset, has_settings=self._cases.has_settings(case))

    @contextmanager
    def _sampled(
        self,
        sides: Sequence[Side],
        series: Mapping[int, TrialSeries],
        results: Mapping[int, TrialResults],
    ) -> Iterator[None]:
        """Watch each dataset with one sampler, whose evidence is that of all its cases."""
        samplers: dict[int, Sampler] = {}
        with ExitStack() as stack:
            for side in {id(side.dataset): side for side in reversed(sides)}.values():
                if side.dataset.vacuum.is_analyzed_for_each_trial:
                    side.analyze()
                server = self._cases.server(side.case)
                collectors = guards(server.limits)
                collectors += [
                    ActivityCollector(),
                    CounterCollector(lambda: None),
                    MachineCollector(),
                ]
                add_point = series[side.case].add_point
                sampler = Sampler(
                    server.server, side.dataset, self._recorder, collectors, add_point
                )
                samplers[id(side.dataset)] = stack.enter_context(sampler)
            for sampler in samplers.values():
                sampler.begin()
            yield
            for sampler in samplers.values():
                sampler.after_step()
            evidence = {key: sampler.end() for key, sampler in samplers.items()}
        for side in sides:
            results[side.case].evidence |= evidence[id(side.dataset)]


class _LivePoints:
    """Turns executions into points of the live charts."""

    def __init__(self, series: Mapping[int, TrialSeries]) -> None:
        self._series, self._since = series, time.monotonic()
        self._seconds: dict[int, list[float]] = defaultdict(list)

    def add(self, case: int, seconds: float) -> None:
        self._seconds[case].append(seconds)
        if time.monotonic() - self._since > _SECONDS_PER_POINT:
            self.flush()

    def flush(self) -> None:
        for case, seconds in self._seconds.items():
            # As if the case had had the connection to itself.
            self._series[case].add_point(TPS_SERIES.name, 1 / fmean(seconds))
            self._series[case].add_point(LATENCY_SERIES.name, 1000 * fmean(seconds))
        self._seconds.clear()
        self._since = time.monotonic()
