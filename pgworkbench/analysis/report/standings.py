"""Which cases matter most in a chart: the winner, those tied with it, and the baseline."""

from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.winners import find_winner, may_advise
from pgworkbench.domain.records.charts import PALETTE_SLOTS, ChartStanding
from pgworkbench.domain.records.runs import Run

# Of more cases than the palette has colours, this many get a line.
_SOME = 6


def standings(run: Run) -> dict[int, ChartStanding]:
    """The standings by case, the baseline's first. Only a verdict makes a winner."""
    comparisons = deciding(run)
    # A gain in time makes no winner of what breaks a statement.
    winner = None if run.spec.method.alternates else find_winner(run, comparisons)
    if not winner:
        baselines = {each.baseline for each in comparisons}
        return dict.fromkeys(baselines, ChartStanding.BASELINE) if len(baselines) == 1 else {}
    return {
        winner.comparison.baseline: ChartStanding.BASELINE,
        winner.comparison.candidate: ChartStanding.WINNER
        if may_advise(run)
        else ChartStanding.AHEAD,
        **dict.fromkeys(winner.tied, ChartStanding.TIED),
    }


def foremost(run: Run) -> list[int]:
    """Every case, beginning with the baseline and the winner."""
    cases = range(len(run.spec.cases))
    return list(dict.fromkeys([*standings(run), *cases]))


def cases_for_lines(run: Run) -> tuple[list[int], str]:
    """The cases whose lines can be told apart in one chart, and a remark if those are not all."""
    count = len(run.spec.cases)
    if count <= PALETTE_SLOTS:
        return list(range(count)), ""
    ordered = foremost(run)
    chosen = ordered[:2]
    for case in ordered[2:]:
        if len(chosen) < _SOME and all((case - other) % PALETTE_SLOTS for other in chosen):
            chosen.append(case)
    return sorted(chosen), f"{len(chosen)} of {count} cases"
