"""What a run's winner costs or risks."""

from collections.abc import Iterator, Sequence

from pgworkbench.analysis.report.change_wording import effects_in_words, write_in_words
from pgworkbench.analysis.report.confirmation import advised_changes
from pgworkbench.analysis.statistics.comparisons import deciding, worse_scripts
from pgworkbench.analysis.statistics.estimates import spelt, value
from pgworkbench.analysis.statistics.winners import best
from pgworkbench.domain.records.changes import SettingChange
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.setting_traits import RISKS, risk_of
from pgworkbench.domain.units import Unit, format_value

_NOTHING_WORSE = "Nothing else that was measured was shown to get worse."


def costs(run: Run) -> list[str]:
    """A sentence for each figure that the winner makes worse, and for each risk of its settings.

    There is none if no candidate won.
    """
    if run.spec.method.budget:
        return list(_of_advice(run))
    # Where the cases took turns, the statements' own results say what is at stake.
    if run.spec.method.alternates or not (winner := best(run, deciding(run))):
        return []
    pair = (winner.baseline, winner.candidate)
    whole = [c for c in run.outcome.comparisons if not c.part and c.verdict is Verdict.WORSE]
    worse = [c for c in (*worse_scripts(run), *whole) if (c.baseline, c.candidate) == pair]
    before, after = (run.spec.cases[case] for case in pair)
    changed = [name for name, level in after.items() if level != before[name]]
    risks = [f"{name}: {RISKS[name]}" for name in changed if name in RISKS]
    sentences = [*(_sentence(run, each) for each in worse), *_growth(run, winner, worse)]
    return [*(sentences or [_NOTHING_WORSE]), *risks]


def _of_advice(run: Run) -> Iterator[str]:
    advised = advised_changes(run) if run.header.status is Status.COMPLETED else ()
    if size := sum(each.bytes for each in advised):
        seconds = format_value(sum(each.build_seconds for each in advised), Unit.SECONDS)
        yield f"{format_value(size, Unit.BYTES)} of disk. Building took {seconds} on the copy."
    for each in advised:
        if isinstance(each.change, SettingChange):
            yield f"{each.change.name}: {risk_of(each.change.name)}"
        if each.hurts:
            write = next((w for w in each.writes if w.name == each.hurts[0].name), None)
            cause = f": {write_in_words(write)}" if write else ""
            yield f"{each.change} makes {effects_in_words(each.hurts)}{cause}."


def _growth(run: Run, winner: Comparison, worse: Sequence[Comparison]) -> Iterator[str]:
    """The exact costs that grow by too little for a verdict, as one more small index does."""
    judged = {each.metric for each in worse}
    for metric in (m for m in run.spec.metrics if m.cost and m.exact and m.name not in judged):
        before, after = (value(run, case, metric) for case in (winner.baseline, winner.candidate))
        if before is not None and after is not None and after > before:
            yield f"{metric.label} grows by {format_value(after - before, metric.unit)}."


def _sentence(run: Run, worse: Comparison) -> str:
    metric = run.spec.metric(worse.metric)
    before, after = (spelt(run, c, metric, worse.part) for c in (worse.baseline, worse.candidate))
    subject = f'{metric.label} of "{worse.part}"' if worse.part else metric.label
    return f"{subject} goes from {before} to {after}."
