"""The live charts of a saved run, as chart descriptions."""

from collections import defaultdict
from collections.abc import Sequence

from pgworkbench.analysis.report.charting import chart_by_case
from pgworkbench.analysis.report.findings import outcome_charts, with_findings
from pgworkbench.analysis.report.overlays import is_timed, overlay_charts
from pgworkbench.analysis.report.reduce import joined
from pgworkbench.domain.records.charts import Chart, Line, LineChart, Scale
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import Series, SeriesKind
from pgworkbench.domain.units import Unit


def all_charts(run: Run) -> list[Chart]:
    """The charts of a report, then each other metric by case, and the overlays that it lacks."""
    others = [*_metric_charts(run), *(() if is_timed(run) else overlay_charts(run))]
    return with_findings(run, _extended(_report_charts(run), others))


def report_charts(run: Run) -> list[Chart]:
    """The result's charts, the main one first; then the live charts and their overlays."""
    return with_findings(run, _report_charts(run))


def _report_charts(run: Run) -> list[Chart]:
    overlays = overlay_charts(run) if is_timed(run) else ()
    return _extended(outcome_charts(run), [*timeline_charts(run), *overlays])


def _extended(charts: Sequence[Chart], others: Sequence[Chart]) -> list[Chart]:
    taken = {chart.name for chart in charts}
    return [*charts, *(chart for chart in others if chart.name not in taken)]


def _metric_charts(run: Run) -> list[Chart]:
    measured = {name for trial in run.trials if trial.invalid is None for name in trial.values}
    metrics = [metric for metric in run.spec.metrics if metric.name in measured]
    return [chart_by_case(run, metric) for metric in metrics] if run.spec.cases[1:] else []


def timeline_charts(run: Run) -> list[LineChart]:
    panels: dict[str, list[SeriesKind]] = defaultdict(list)
    for kind in run.spec.series:
        if kind.panel:
            panels[kind.panel].append(kind)
    charts = [_panel_chart(run, name, kinds) for name, kinds in panels.items()]
    return [chart for chart in charts if chart.series]


def _panel_chart(run: Run, name: str, kinds: Sequence[SeriesKind]) -> LineChart:
    lead, several = kinds[0], len(run.spec.cases) > 1
    pieces: dict[tuple[str, int], list[Series]] = defaultdict(list)
    for series in run.series:
        if len(series.x):
            pieces[series.name, series.case].append(series)
    lines = []
    for case in range(len(run.spec.cases)):
        for slot, kind in enumerate(kinds):
            found = pieces[kind.name, case]
            # A side series that is zero throughout, as TOAST often is, only crowds the legend.
            if not found or (kind is not lead and not any(piece.y.any() for piece in found)):
                continue
            x, y = joined(found)
            side = "" if kind is lead else f", {kind.label}"
            lines.append(
                Line(
                    name=f"{run.spec.case_name(case)}{side}" if several else kind.label,
                    colour=case if several else slot,
                    x=x,
                    y=y,
                    style="line" if kind is lead else "dashed",
                )
            )
    return LineChart(
        name=name,
        title=f"{lead.label} over time",
        subtitle=run.header.title,
        series=tuple(lines),
        x=Scale("Time since the start", Unit.SECONDS),
        y=Scale(lead.label, lead.unit),
        marks=run.marks,
    )
