"""Measuring the candidates of an exploring stage, which take turns as the cases of a run do."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from random import Random
from statistics import median

from pgworkbench.domain.experiment.survey import plan_nodes
from pgworkbench.domain.records.changes import IndexDefinition
from pgworkbench.domain.records.proposals import WriteWork
from pgworkbench.domain.records.stages import WHOLE_LOAD, BuiltIndex, CandidateFigures, Stage
from pgworkbench.engine.exploring.index_builder import IndexOnCopy
from pgworkbench.engine.exploring.surveying import footprint_of
from pgworkbench.engine.statements.inspection import Inspected
from pgworkbench.engine.statements.sides import BASELINE, Side
from pgworkbench.engine.statements.timing import plan_turns, time_turn, warm_up
from pgworkbench.loadgen.executions.executor import Executed
from pgworkbench.measure.catalog.footprints import WriteFootprint
from pgworkbench.sql.statements import may_write

# A round of a duel takes at least this long.
_ROUND_SECONDS = 0.1
# A candidate that takes so many times as long as its rival gets no further round.
_CUT_AT = 2
_CALLS_FOR_WAL = 5
# How a plan that has run shows a shortage of work_mem.
_SHORTAGES = ("Temp Written Blocks", "Lossy Heap Blocks", "Cache Evictions")

# Opens some of the candidates together, by their places in the stage.
Opener = Callable[[Sequence[int]], AbstractContextManager[list[Side]]]


class DuelRunner:
    """Measures one stage. Its methods raise QueryError if a statement fails in a candidate.

    `groups` are the candidates that can be open together, and `built` the indexes of the last.
    """

    def __init__(
        self,
        stage: Stage,
        statements: Mapping[int, Inspected],
        *,
        groups: Sequence[Sequence[int]],
        opened: Opener,
        restarts: bool,
        built: Mapping[str, IndexOnCopy],
    ) -> None:
        self._stage, self._statements, self._built = stage, statements, built
        self._groups, self._opened, self._restarts = groups, opened, restarts
        self._cases = range(len(stage.candidates))
        self._ms: list[defaultdict[int, list[float]]] = [defaultdict(list) for _ in self._cases]
        self._writes: list[dict[int, WriteWork]] = [{} for _ in self._cases]
        self._used_by: defaultdict[str, set[int]] = defaultdict(set)

    def worth_timing(self) -> list[int]:
        """The numbers of the statements to time; none if the change shows nowhere."""
        stage = self._stage
        if not stage.timed_if_replanned:
            return list(stage.timed)
        signatures: list[dict[int, object]] = [{} for _ in self._cases]
        for side in self._each_side():
            explained = {n: self._explained(n, side) for n in stage.timed_if_replanned}
            signatures[side.case] = {n: list(map(_signature, x)) for n, x in explained.items()}
            if self._built and side.case != BASELINE:
                self._note_uses(explained, side)
        before, after = signatures
        replanned = {number for number in before if before[number] != after[number]}
        if not self._built:
            return sorted({*replanned, *stage.timed}) if replanned else []
        # A plan that uses no new index may have changed only by a new ANALYZE.
        users = {number for index in self._new_indexes for number in self._used_by[index.name]}
        return sorted({*users, *replanned, *stage.timed}) if users else []

    def time_statements(self, numbers: Sequence[int], random: Random) -> None:
        """Time these statements one at a time, until the rounds are done or the duel is lost."""
        chosen = [self._statements[number] for number in numbers]
        # Each is expected to take as long as it did in the baseline.
        alike = [replace(s, tried=dict.fromkeys(self._cases, s.tried[BASELINE])) for s in chosen]
        turns = plan_turns([(each, self._cases) for each in alike], _ROUND_SECONDS)
        for _ in self._rounds({each.number: each.script.weight for each in chosen}):
            for group in random.sample(self._groups, len(self._groups)):
                with self._opened(group) as sides:
                    if self._restarts:
                        warm_up(turns, sides)
                    for turn in random.sample(turns, len(turns)):
                        for case, ms in time_turn(turn, sides, random, lambda *_: None).items():
                            self._ms[case][turn.statement.number].append(ms)
        if self._built:
            self._weigh_writes([each for each in chosen if each.number in self._stage.timed])

    def time_loads(self, run_load: Callable[[int], float], random: Random) -> None:
        """Run the whole load in each candidate by turns. `run_load` returns its milliseconds."""
        for _ in self._rounds({WHOLE_LOAD: 1}):
            for case in random.sample(self._cases, len(self._cases)):
                self._ms[case][WHOLE_LOAD].append(run_load(case))

    def measurements(self) -> tuple[CandidateFigures, ...]:
        built = {
            name: BuiltIndex(
                each.bytes, each.seconds, tuple(sorted(self._used_by[name])), each.qualified_shape
            )
            for name, each in self._built.items()
        }
        return tuple(
            CandidateFigures(
                ms={n: tuple(float(f"{x:.5g}") for x in ms) for n, ms in self._ms[case].items()},
                writes=self._writes[case],
                indexes=built if case != BASELINE else {},
            )
            for case in self._cases
        )

    @property
    def _new_indexes(self) -> list[IndexDefinition]:
        before, after = (each.indexes for each in self._stage.candidates)
        return [index for index in after if index not in before]

    def _rounds(self, weights: Mapping[int, int]) -> Iterator[int]:
        for round_ in range(self._stage.rounds):
            yield round_
            totals = [sum(w * min(ms[n]) for n, w in weights.items()) for ms in self._ms]
            if totals[-1] > _CUT_AT * totals[0]:
                return

    def _each_side(self) -> Iterator[Side]:
        for group in self._groups:
            with self._opened(group) as sides:
                yield from sides

    def _explained(self, number: int, side: Side) -> list[Executed]:
        statement, analyze = self._statements[number], self._stage.runs_plans
        rehearsal = side.rehearsal(statement.script)
        found = [side.executor.explained(rehearsal, c, analyze=analyze) for c in statement.calls]
        if error := next((each.error for each in found if each.error), None):
            raise error
        return found

    def _note_uses(self, explained: Mapping[int, Sequence[Executed]], side: Side) -> None:
        """Note which statements use each index: in a plan or, for a write, in a trigger."""
        scanned: dict[int, Mapping[int, int]] = {}
        for each in map(self._statements.__getitem__, explained):
            is_a_write = each.number in self._stage.timed or may_write(each.script)
            if is_a_write and (counts := footprint_of(each.script, each.calls[0], side)):
                scanned[each.number] = counts.scans
        for name, index in self._built.items():
            names = set(index.relations.values())
            for number, calls in explained.items():
                plans = (plan for call in calls for plan in call.plans.values())
                if any(node.index in names for plan in plans for node in plan.nodes):
                    self._used_by[name].add(number)
            self._used_by[name] |= {
                n for n, oids in scanned.items() if index.relations.keys() & oids
            }

    def _weigh_writes(self, writes: Sequence[Inspected]) -> None:
        """Count the WAL and the HOT updates of a few more calls of each write.

        Both depend on the room in each page, in which two copies differ. So each call is rolled
        back on the candidate's copy: once with the new indexes dropped, and once with them.
        """
        drops = tuple(self._built[index.name].drop for index in self._new_indexes)
        for side in (s for s in self._each_side() if s.case != BASELINE) if writes else ():
            for each in writes:
                without, with_them = [], []
                for _ in range(_CALLS_FOR_WAL):
                    call = replace(each.next_call(each.calls[0]), commits=False)
                    # The first write to a page after a checkpoint logs all of the page.
                    side.executor.timed(side.rehearsal(each.script), call)
                    dropping = replace(call, earlier=(*drops, *call.earlier))
                    without.append(footprint_of(each.script, dropping, side))
                    with_them.append(footprint_of(each.script, call, side))
                for case, found in enumerate((without, with_them)):
                    if counts := list(filter(None, found)):
                        self._writes[case][each.number] = _work_of(counts)


def _work_of(calls: Sequence[WriteFootprint]) -> WriteWork:
    updated = sum(each.updated for each in calls)
    hot = sum(each.hot_updated for each in calls) / updated if updated else None
    # The median, since others on the server may write WAL too.
    return WriteWork(median(each.wal_bytes for each in calls), hot)


def _signature(explained: Executed) -> object:
    """What is equal for two calls in which the server does the same."""
    nodes = (node for plan in explained.explained.values() for node in plan_nodes(plan))
    shortages = [[node.get(key) for key in _SHORTAGES] for node in nodes]
    plans = explained.plans.values()
    return [(p.shape, bool(p.jit_functions), p.jit_inlined) for p in plans], shortages
