"""Whether a statement gets another plan in a candidate, or only another sample from ANALYZE."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pgworkbench.domain.experiment.data_steps import Analyze
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.engine.statements.inspection import Inspected
from pgworkbench.engine.statements.sides import BASELINE, Side, Sides, each_group
from pgworkbench.loadgen.executions.calls import Call

# A toss-up between two plans passes so many new samples on both sides once in 1,000 times.
_SAMPLES = 5

_Shape = tuple[str, ...]


@dataclass
class PlanPair:
    """The plans of one query for one call, in the baseline and in a candidate."""

    statement: Inspected
    candidate: int
    call: Call
    place: int
    before: QueryPlan
    after: QueryPlan
    # By case: the plans that it got after each new ANALYZE.
    resampled: dict[int, set[_Shape]] = field(default_factory=lambda: defaultdict(set))

    @property
    def differs(self) -> bool:
        return self.before.shape != self.after.shape

    @property
    def seconds_lost(self) -> float:
        return (self.after.seconds or 0) - (self.before.seconds or 0)

    @property
    def flips(self) -> bool:
        """Whether the two differ only by chance: one plan has been seen on both sides."""
        before = self.resampled[BASELINE] | {self.before.shape}
        return self.differs and bool(before & (self.resampled[self.candidate] | {self.after.shape}))


def plan_pairs(statement: Inspected, case: int) -> list[PlanPair]:
    return [
        PlanPair(statement, case, call, place, plan, after.plans[place])
        for call, before, after in statement.call_pairs(case)
        for place, plan in before.plans.items()
        if place in after.plans
    ]


def most_telling(pairs: Sequence[PlanPair]) -> PlanPair | None:
    """The pair to show: a real change if there is one, and the most time lost or gained."""
    direction = 1 if sum(each.seconds_lost for each in pairs) > 0 else -1
    extreme = max(
        pairs,
        key=lambda p: (p.differs and not p.flips, p.differs, direction * p.seconds_lost),
        default=None,
    )
    if extreme is None or extreme.differs:
        return extreme
    # With one plan throughout, the extreme is mostly noise, so its query's median is shown.
    alike = sorted((p for p in pairs if p.place == extreme.place), key=lambda p: p.seconds_lost)
    return alike[len(alike) // 2]


def resample(pairs: Sequence[PlanPair], sides: Sides) -> None:
    """ANALYZE the copies a few more times, and note the plans that the differing pairs then get."""
    doubtful = [
        each
        for each in pairs
        if each.differs and sides.are_analyzed_apart(BASELINE, each.candidate)
    ]
    cases = sorted({case for each in doubtful for case in (BASELINE, each.candidate)})
    for opened in each_group(sides, cases):
        for side in opened:
            _resample(side, [each for each in doubtful if side.case in (BASELINE, each.candidate)])


def _resample(side: Side, pairs: Sequence[PlanPair]) -> None:
    tables = {table for each in pairs for table in each.statement.tables}
    for _ in range(_SAMPLES):
        side.analyze(tables)
        for each in pairs:
            rehearsal = side.rehearsal(each.statement.script)
            found = side.executor.explained(rehearsal, each.call, analyze=False)
            if plan := found.plans.get(each.place):
                each.resampled[side.case].add(plan.shape)
    # It gives sandboxes the same statistics again.
    side.steps.run([Analyze(keeps_dead_rows=True)])
