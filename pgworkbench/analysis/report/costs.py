"""What a run's winner costs or risks."""

from pgworkbench.analysis.statistics.comparisons import deciding, worse_scripts
from pgworkbench.analysis.statistics.estimates import spelt
from pgworkbench.analysis.statistics.winners import best
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.setting_traits import RISKS

_NOTHING_WORSE = "Nothing else that was measured was shown to get worse."


def costs(run: Run) -> list[str]:
    """A sentence for each figure that the winner makes worse, and for each risk of its settings.

    There is none if no candidate won.
    """
    if not (winner := best(run, deciding(run))):
        return []
    pair = (winner.baseline, winner.candidate)
    whole = [c for c in run.outcome.comparisons if not c.part and c.verdict is Verdict.WORSE]
    worse = [c for c in (*worse_scripts(run), *whole) if (c.baseline, c.candidate) == pair]
    before, after = (run.spec.cases[case] for case in pair)
    changed = [name for name, level in after.items() if level != before[name]]
    risks = [f"{name}: {RISKS[name]}" for name in changed if name in RISKS]
    return [*([_sentence(run, each) for each in worse] or [_NOTHING_WORSE]), *risks]


def _sentence(run: Run, worse: Comparison) -> str:
    metric = run.spec.metric(worse.metric)
    before, after = (spelt(run, c, metric, worse.part) for c in (worse.baseline, worse.candidate))
    subject = f'{metric.label} of "{worse.part}"' if worse.part else metric.label
    return f"{subject} goes from {before} to {after}."
