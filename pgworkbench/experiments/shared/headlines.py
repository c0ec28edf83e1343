"""The parts from which experiments build headlines of their own."""

from collections.abc import Sequence

from pgworkbench.analysis.statistics.comparisons import size_of_change
from pgworkbench.analysis.statistics.winners import best
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import SERVER, Run


def on_server(run: Run, case: int = 0) -> str:
    """The ending ` on 15`, for a claim about one case of a run that has several servers."""
    return f" on {run.spec.cases[case][SERVER]}" if run.spec.axis(SERVER).levels[1:] else ""


def clearest(run: Run, comparisons: Sequence[Comparison]) -> Comparison | None:
    """The winner's comparison, or else the largest loss. None if no difference was shown."""
    worse = (each for each in comparisons if each.verdict is Verdict.WORSE)
    return best(run, comparisons) or max(worse, key=size_of_change, default=None)


def was_warned(run: Run, code: str) -> bool:
    """Whether any trial gave a warning with this code."""
    return any(warning.code == code for trial in run.trials for warning in trial.warnings)
