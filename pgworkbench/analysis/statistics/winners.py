"""Which candidate won. Among those that cannot be told apart, the cheapest does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgworkbench.analysis.statistics.comparisons import compare_pair, deciding
from pgworkbench.analysis.statistics.estimates import estimate, value
from pgworkbench.analysis.statistics.levels import distance
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import Run

# Costs that lie this close are the same.
_SAME_COST = 1.1


@dataclass(frozen=True)
class Saving:
    """A cost in which `case` is lower than `rival`."""

    metric: Metric
    case: int
    rival: int


@dataclass(frozen=True)
class Winner:
    """The candidate that won, with the cases that tied with it and what broke the tie."""

    comparison: Comparison
    # The other cases that tie with it.
    tied: tuple[int, ...] = ()
    # What broke the tie: a saving, or else being nearest to the baseline.
    saving: Saving | None = None
    nearest: bool = False


def find_winner(run: Run, comparisons: Sequence[Comparison]) -> Winner | None:
    """The best candidate that beat its baseline, or None.

    A candidate with no caveat goes before any that has one.
    """
    better = [c for c in comparisons if c.verdict is Verdict.BETTER]
    better = [c for c in better if _is_clear(run, c)] or better
    if not better:
        return None
    metric = run.spec.metric(better[0].metric)
    sign = 1 if metric.better is Better.HIGHER else -1

    def merit(c: Comparison) -> tuple[float, float]:
        """A gain from zero beats any ratio, and among such gains the value decides."""
        if c.ratio is None:
            return math.inf, sign * (value(run, c.candidate, metric) or 0)
        return sign * c.ratio, 0

    better.sort(key=merit, reverse=True)
    leader, *rivals = (c for c in better if c.baseline == better[0].baseline)

    def is_beaten(rival: Comparison) -> bool:
        found = compare_pair(run, metric, (leader.candidate, rival.candidate), len(rivals))
        return found is None or found.verdict is Verdict.WORSE

    return _break_tie(run, [leader, *(rival for rival in rivals if not is_beaten(rival))])


def best(run: Run, comparisons: Sequence[Comparison]) -> Comparison | None:
    """The winner's comparison with its baseline."""
    winner = find_winner(run, comparisons)
    return winner.comparison if winner else None


def may_advise(run: Run) -> bool:
    """Whether the run may give advice.

    Caveats stop the advice, unless it is for a winner that none of them concerns.
    """
    winner = best(run, deciding(run))
    return _is_clear(run, winner) if winner else not run.outcome.caveats


def _is_clear(run: Run, comparison: Comparison) -> bool:
    sides = {comparison.baseline, comparison.candidate}
    return all(sides.isdisjoint(caveat.cases) for caveat in run.outcome.caveats)


def cheaper_side(run: Run, comparison: Comparison) -> Saving | None:
    """Which of its two cases costs less, if one does."""
    return _cheaper(run, [comparison.baseline, comparison.candidate])[1]


def _break_tie(run: Run, tied: Sequence[Comparison]) -> Winner:
    """Choose among tied candidates by cost, then by nearness to the baseline, then by order."""
    cheap, saving = _cheaper(run, [c.candidate for c in tied])
    left = [c for c in tied if c.candidate in cheap]
    distances = [distance(run.spec, c.baseline, c.candidate) for c in left]
    chosen = left[distances.index(min(distances))]
    return Winner(
        chosen,
        tuple(c.candidate for c in tied if c is not chosen),
        replace(saving, case=chosen.candidate) if saving else None,
        nearest=min(distances) < max(distances),
    )


def _cheaper(run: Run, cases: Sequence[int]) -> tuple[list[int], Saving | None]:
    """The cases left after each cost in turn drops the more expensive, and the first saving."""
    left, saving = list(cases), None
    for metric in (metric for metric in run.spec.metrics if metric.cost):
        costs = {case: found for case in left if (found := estimate(run, case, metric))}
        if len(costs) < len(left):
            continue
        limit = _SAME_COST * min(cost.value for cost in costs.values())
        # A cost that is timed must be higher with its whole interval.
        dear = [case for case, c in costs.items() if (c.value if c.low is None else c.low) > limit]
        left = [case for case in left if case not in dear]
        if dear and not saving:
            saving = Saving(metric, left[0], dear[0])
    return left, saving
