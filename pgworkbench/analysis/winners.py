"""Which candidate won. Among those that cannot be told apart, the cheapest does."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgworkbench.analysis.comparisons import compare_pair, deciding
from pgworkbench.analysis.estimates import value
from pgworkbench.analysis.levels import distance
from pgworkbench.domain.metrics import Better, Metric
from pgworkbench.domain.outcome import Comparison, Verdict
from pgworkbench.domain.runs import Run

# Costs that lie this close are the same.
_SAME_COST = 1.1


@dataclass(frozen=True)
class Winner:
    comparison: Comparison
    # The other cases that tie with it.
    tied: tuple[int, ...] = ()
    # What broke the tie: the cost in which it beat `rival`, or else being nearest to the baseline.
    cheaper_in: Metric | None = None
    rival: int = 0
    nearest: bool = False


def find_winner(run: Run, comparisons: Sequence[Comparison]) -> Winner | None:
    """One that beat its baseline. A candidate with no caveat goes before any that has one."""
    better = [c for c in comparisons if c.verdict is Verdict.BETTER]
    better = [c for c in better if _is_clear(run, c)] or better
    if not better:
        return None
    metric = run.spec.metric(better[0].metric)
    sign = 1 if metric.better is Better.HIGHER else -1
    better.sort(key=lambda c: sign * c.ratio if c.ratio is not None else float("inf"), reverse=True)
    leader, *rivals = (c for c in better if c.baseline == better[0].baseline)

    def is_beaten(rival: Comparison) -> bool:
        found = compare_pair(run, metric, (leader.candidate, rival.candidate), len(rivals))
        return found is None or found.verdict is Verdict.WORSE

    return _cheapest(run, [leader, *(rival for rival in rivals if not is_beaten(rival))])


def best(run: Run, comparisons: Sequence[Comparison]) -> Comparison | None:
    """The winner's comparison with its baseline."""
    winner = find_winner(run, comparisons)
    return winner.comparison if winner else None


def may_advise(run: Run) -> bool:
    """Caveats stop the advice, unless it is for a winner that none of them concerns."""
    winner = best(run, deciding(run))
    return _is_clear(run, winner) if winner else not run.outcome.caveats


def _is_clear(run: Run, comparison: Comparison) -> bool:
    sides = {comparison.baseline, comparison.candidate}
    return all(sides.isdisjoint(caveat.cases) for caveat in run.outcome.caveats)


def _cheapest(run: Run, tied: Sequence[Comparison]) -> Winner:
    """By each cost in turn, then by nearness to the baseline, then as they come."""
    left, cheaper_in, rival = list(tied), None, 0
    for metric in (metric for metric in run.spec.metrics if metric.cost):
        costs = {c.candidate: value(run, c.candidate, metric) for c in left}
        known = {case: cost for case, cost in costs.items() if cost is not None}
        dear = [case for case, cost in known.items() if cost > _SAME_COST * min(known.values())]
        if dear and len(known) == len(costs):
            left, cheaper_in, rival = [c for c in left if c.candidate not in dear], metric, dear[0]
    distances = [distance(run.spec, c.baseline, c.candidate) for c in left]
    chosen = left[distances.index(min(distances))]
    others = tuple(c.candidate for c in tied if c is not chosen)
    return Winner(chosen, others, cheaper_in, rival, nearest=min(distances) < max(distances))
