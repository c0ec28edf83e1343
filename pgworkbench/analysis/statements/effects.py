"""The effect of each factor by itself, in a run that varies several.

In each round, the cases with one value are set against their twins with the first value. The mean
of those ratios is the round's reading, so the effect is an average over the other factors' values.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from pgworkbench.analysis.statements.of_loads import CaseStatements
from pgworkbench.analysis.statements.verdicts import margin_for, times_of
from pgworkbench.analysis.statistics import intervals
from pgworkbench.analysis.statistics.estimates import by_round, valid_trials
from pgworkbench.domain.records.metrics import CALL_TIME, LATENCY, Better
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import Axis, Level, Run

# A time by case, and then by round.
_Readings = Sequence[Mapping[int, float]]


@dataclass(frozen=True)
class FactorEffect:
    """What one value of a factor does to the time of a statement, or with no name of them all."""

    axis: Axis
    level: Level
    statement: str
    ratio: intervals.Ratio
    verdict: Verdict


def factor_effects(run: Run) -> list[FactorEffect]:
    """Those on the whole workload first. None unless two or more compared factors vary."""
    method = run.spec.method
    axes = [axis for axis in run.spec.axes if axis.name in method.across]
    if len(axes) < 2 or method.order != "interleaved":
        return []
    metric, cases = CALL_TIME if method.alternates else LATENCY, range(len(run.spec.cases))
    whole = {"": [by_round(valid_trials(run, case), metric) for case in cases]}
    levels = [(axis, level) for axis in axes for level in axis.levels[1:]]
    found = []
    # The whole is one family of comparisons, and the statements together are another.
    for family in (whole, _by_statement(run)):
        for axis, level in levels:
            twins = _twins(run, axis, level)
            for name, readings in family.items():
                if ratio := _ratio(readings, twins, len(levels) * len(family)):
                    verdict = _verdict(run, ratio, readings if name else ())
                    found.append(FactorEffect(axis, level, name, ratio, verdict))
    return found


def _by_statement(run: Run) -> dict[str, _Readings]:
    statements, cases = run.by_statement.statements, range(len(run.spec.cases))
    if run.spec.method.alternates:
        times = times_of(run, confirming=False)
        found = {s.name: [times.get((n, c), {}) for c in cases] for n, s in enumerate(statements)}
    else:
        loads = [CaseStatements(run, case) for case in cases]
        found = {each.name: [load.ms.get(each.name, {}) for load in loads] for each in statements}
    return {name: each for name, each in found.items() if any(each)} if statements[1:] else {}


def _twins(run: Run, axis: Axis, level: Level) -> list[tuple[int, int]]:
    """Each case that has the level, after the one that differs only in having the first."""
    cases = run.spec.cases
    firsts = [(each | {axis.name: axis.levels[0]}, at) for at, each in enumerate(cases)]
    return [
        (cases.index(f), at) for f, at in firsts if cases[at][axis.name] == level and f in cases
    ]


def _ratio(
    readings: _Readings, twins: Sequence[tuple[int, int]], comparisons: int
) -> intervals.Ratio | None:
    rounds = sorted({round_ for each in readings for round_ in each})
    ratios = (
        [readings[b][r] / readings[a][r] for a, b in twins if r in readings[a] and r in readings[b]]
        for r in rounds
    )
    means = [(1.0, geometric_mean(each)) for each in ratios if each]
    return intervals.paired_ratio(means, comparisons) if means else None


def _verdict(run: Run, ratio: intervals.Ratio, of_statement: _Readings) -> Verdict:
    method = run.spec.method
    if not method.alternates:
        return intervals.verdict(ratio.low, ratio.high, Better.LOWER, method.margin)
    quickest = min((ms for each in of_statement for ms in each.values()), default=None)
    margin = margin_for(run, quickest)
    return intervals.verdict_beyond_margin(ratio.low, ratio.high, Better.LOWER, margin)
