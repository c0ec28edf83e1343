"""The charts and tables that any run of a workload has."""

import math
from collections import Counter

from pgworkbench.analysis.report.charting import metrics_chart, subtitle
from pgworkbench.analysis.report.plan_charts import workload_plan_charts
from pgworkbench.analysis.report.standings import cases_for_lines
from pgworkbench.analysis.report.tables import parts_table
from pgworkbench.analysis.statistics.estimates import estimate, parts, valid_trials
from pgworkbench.domain.records.charts import Chart, Line, LineChart, Scale
from pgworkbench.domain.records.histogram import Histogram, bucket_ms, merged
from pgworkbench.domain.records.metrics import LATENCY, P50, P95, P99, Metric
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import Unit

_BINS = 60
# More rows than this fit on no page.
_MOST_CASES = 32
_MOST_SCRIPTS = 10


def load_charts(run: Run) -> list[Chart]:
    charts: list[Chart] = []
    cases = range(len(run.spec.cases))
    if len(cases) <= _MOST_CASES:
        shown = [m for m in (P50, P95, P99) if any(estimate(run, case, m) for case in cases)]
        if shown:
            charts.append(metrics_chart(run, "percentiles", "Latency percentiles", shown))
    scripts = ["", *parts(run, LATENCY)[:_MOST_SCRIPTS]]
    charts += filter(None, (histogram_chart(run, s, n) for n, s in enumerate(scripts)))
    return [*charts, *workload_plan_charts(run)]


def load_tables(run: Run) -> tuple[Table, ...]:
    return (parts_table(run, "Latency of each script", "Script", LATENCY, P50, P95, P99),)


def histogram_chart(run: Run, script: str = "", number: int = 0) -> LineChart | None:
    """A latency histogram with a line for each case; None if no latency was recorded.

    Each case's trials are merged, in bins that all cases share.
    """
    cases, some = cases_for_lines(run)
    histograms = {
        case: merged(
            t.histograms[script] for t in valid_trials(run, case) if script in t.histograms
        )
        for case in cases
    }
    buckets = [bucket for histogram in histograms.values() for bucket in histogram.counts]
    if not buckets:
        return None
    width = math.ceil((max(buckets) - min(buckets) + 1) / _BINS)
    bins = range(min(buckets) // width - 1, max(buckets) // width + 2)
    lines = tuple(
        Line(
            name=run.spec.case_name(case),
            colour=case,
            x=tuple(bucket_ms(number * width + (width - 1) / 2) for number in bins),
            y=_shares(histogram, width, bins),
            style="steps",
        )
        for case, histogram in histograms.items()
        if histogram.total
    )
    share = Metric("share", "Share of transactions", Unit.PERCENT, exact=True)
    return LineChart(
        name=f"histogram-{number}" if script else "histogram",
        title=f"Latency histogram of {script}" if script else "Latency histogram",
        subtitle=" · ".join(filter(None, [subtitle(run, share), some])),
        series=lines,
        x=Scale("Latency", Unit.MILLISECONDS, 10),
        y=Scale(share.label, share.unit),
    )


def _shares(histogram: Histogram, width: int, bins: range) -> tuple[float, ...]:
    counts: Counter[int] = Counter()
    for bucket, count in histogram.counts.items():
        counts[bucket // width] += count
    return tuple(100 * counts[number] / histogram.total for number in bins)
