"""The answer and the figures of a user's own experiment."""

import math
from collections.abc import Iterator

from pgworkbench.analysis.report.charting import chart_by_case, interval_chart
from pgworkbench.analysis.report.load_report import load_charts, load_tables
from pgworkbench.analysis.report.wording import conclude, figures_sentence, quoted
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import is_exact, spelt, value
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Notice, Outcome, Verdict
from pgworkbench.domain.records.runs import VARIANT, Run
from pgworkbench.domain.records.series import OUR_SERIES, STALL_SERIES, STEP_SERIES
from pgworkbench.experiments.questions.custom import metrics, params
from pgworkbench.experiments.shared.stalls import LONGEST_STALL

_UNEQUAL_ROWS = "unequal-rows"
# Of the metrics that any work has, these are charted where the cases differ in them.
_ALSO_CHARTED = (metrics.SECONDS, metrics.WAL, metrics.PEAK_MEMORY, metrics.TEMP)


def report(run: Run, values: Values) -> Outcome:
    primary, is_fixed = run.spec.metric(run.spec.method.primary), params.is_fixed(values)
    built_in = {metric.name for metric in metrics.built_in(values)}
    probed = [metric for metric in run.spec.metrics if metric.name not in built_in]
    others = [metric for metric in _ALSO_CHARTED if is_fixed and _differs(run, metric)]
    charts = [
        *_charts_of(run, primary),
        None if is_exact(run, primary) else interval_chart(run),
        *(chart for metric in (*probed, *others) for chart in _charts_of(run, metric)),
        *([] if is_fixed else load_charts(run)),
    ]
    verdicts = conclude(run) if deciding(run) else ""
    return Outcome(
        headline="" if deciding(run) else _figures_headline(run, primary),
        conclusion=f"{figures_sentence(run)} {verdicts}".strip(),
        charts=tuple({chart.name: chart for chart in charts if chart}.values()),
        tables=() if is_fixed else load_tables(run),
        warnings=tuple(_unequal_rows(run)) if primary == metrics.SECONDS else (),
    )


def _figures_headline(run: Run, metric: Metric) -> str:
    """The headline of a run without verdicts: its one figure, or its lowest and its highest."""
    cases = [case for case in range(len(run.spec.cases)) if value(run, case, metric) is not None]
    if not cases:
        return ""
    cases.sort(key=lambda case: value(run, case, metric) or 0)
    low, high = (spelt(run, case, metric) for case in (cases[0], cases[-1]))
    if low == high:
        return f"{metric.label}: {low}"
    least, most = (run.spec.case_name(case) for case in (cases[0], cases[-1]))
    return f"{metric.label}: from {low} with {least} to {high} with {most}"


def _charts_of(run: Run, metric: Metric) -> list[Chart | None]:
    """A metric's course within the trials, if it has one, and its value in each case."""
    from pgworkbench.analysis.report.overlays import overlay_chart  # It loads numpy.

    if all(value(run, case, metric) is None for case in range(len(run.spec.cases))):
        return []
    own = {metrics.SECONDS: STEP_SERIES.name, LONGEST_STALL: STALL_SERIES.name}
    names = (own.get(metric), f"probe_{metric.name}" if metric.name in OUR_SERIES else metric.name)
    kind = next((kind for kind in run.spec.series if kind.name in names), None)
    course, by_case = overlay_chart(run, kind) if kind else None, chart_by_case(run, metric)
    # The time of all steps together is the answer, and their course only explains it.
    return [by_case, course] if metric == metrics.SECONDS else [course, by_case]


def _differs(run: Run, metric: Metric) -> bool:
    shown = (Verdict.BETTER, Verdict.WORSE)
    return any(c.metric == metric.name and c.verdict in shown for c in run.outcome.comparisons)


def _unequal_rows(run: Run) -> Iterator[Notice]:
    """A warning if variants, whose times are compared, wrote different numbers of rows."""
    for c in deciding(run) if VARIANT in run.spec.method.across else ():
        before, after = (value(run, case, metrics.ROWS) for case in (c.baseline, c.candidate))
        if before and after and not math.isclose(before, after, rel_tol=run.spec.method.margin):
            names = [quoted(run.spec.case_name(case)) for case in (c.candidate, c.baseline)]
            yield Notice(
                _UNEQUAL_ROWS,
                f"{names[0]} wrote {after:,.0f} rows, and {names[1]} {before:,.0f}. If they were "
                "meant to do the same, compare rows_per_second.",
            )
            return
