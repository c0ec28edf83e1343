"""What a run found, put on its charts when they are read: the title, and who won.

Doing so on reading gives both to the runs of earlier releases too.
"""

from collections.abc import Sequence

from msgspec import structs

from pgworkbench.analysis.report.charting import bar_chart, data_size, heat_map, interval_chart
from pgworkbench.analysis.report.headline import headline
from pgworkbench.analysis.report.standings import standings
from pgworkbench.domain.records.charts import (
    PALETTE_SLOTS,
    BarChart,
    CaseTag,
    Chart,
    IntervalChart,
    MatrixChart,
)
from pgworkbench.domain.records.runs import Run


def with_findings(run: Run, charts: Sequence[Chart]) -> list[Chart]:
    """The charts, with the cases' standings on those that show the deciding metric."""
    found = {run.spec.case_name(case): standing for case, standing in standings(run).items()}
    primary = run.spec.method.primary
    return [
        structs.replace(chart, standings=found) if primary and chart.metric == primary else chart
        for chart in charts
    ]


def outcome_charts(run: Run) -> list[Chart]:
    """The stored charts, of which the main one has the run's headline for its title."""
    charts = [chart if chart.metric else _with_cases(run, chart) for chart in run.outcome.charts]
    charts = [_in_case_colours(run, c) if isinstance(c, BarChart) else c for c in charts]
    if charts:
        charts[0] = _titled(charts[0], headline(run), data_size(run))
    return charts


def _titled(chart: Chart, finding: str, size: str) -> Chart:
    """The chart under its finding, if there is one. Its former title then opens the subtitle."""
    pieces = [
        chart.title if finding else "",
        chart.subtitle,
        "" if size in chart.subtitle else size,
    ]
    subtitle = " · ".join(filter(None, pieces))
    return structs.replace(chart, title=finding or chart.title, subtitle=subtitle)


def _in_case_colours(run: Run, chart: BarChart) -> BarChart:
    """The chart in the colours of the cases that it names, if it does not say which it shows.

    An experiment may chart only some cases, under shorter names: `lz4` for `lz4, clients 1`.
    """
    ours = [series for series in chart.series if not series.published]
    if chart.stacked or not ours or any(series.cases for series in ours):
        return chart
    if slots := _slots(run, [series.name for series in ours]):
        series = (structs.replace(s, colour=slots.get(s.name, s.colour)) for s in chart.series)
    elif chart.is_single and (slots := _slots(run, chart.categories)):
        tags = tuple(CaseTag(name, slots[name]) for name in chart.categories)
        series = (s if s.published else structs.replace(s, cases=tags) for s in chart.series)
    else:
        return chart
    return structs.replace(chart, series=tuple(series))


def _slots(run: Run, names: Sequence[str]) -> dict[str, int]:
    """The first case that each name fits; empty unless that gives each a colour of its own."""
    cases = [set(run.spec.case_name(case).split(", ")) for case in range(len(run.spec.cases))]
    slots: dict[str, int] = {}
    for case, parts in enumerate(cases):
        slots |= {
            name: case for name in names if name not in slots and {*name.split(", ")} <= parts
        }
    return slots if len({slot % PALETTE_SLOTS for slot in slots.values()}) == len(names) else {}


def _with_cases(run: Run, chart: Chart) -> Chart:
    """A chart of an earlier release, which did not say what cases it shows.

    They are taken from today's chart of the same name, if that has the same figures.
    """
    if isinstance(chart, IntervalChart) and chart.name == "verdicts":
        verdicts = interval_chart(run)
        same = verdicts and [r.ratio for r in verdicts.rows] == [r.ratio for r in chart.rows]
        return verdicts if verdicts and same else chart
    for metric in run.spec.metrics:
        for axis in run.spec.axes:
            if isinstance(chart, BarChart) and chart.name == f"{metric.name}-by-{axis.name}":
                cases = {s.values: s.cases for s in bar_chart(run, metric, along=axis.name).series}
                series = tuple(
                    s if s.published else structs.replace(s, cases=cases.get(s.values, ()))
                    for s in chart.series
                )
                known = metric.name if any(each.cases for each in series) else ""
                return structs.replace(chart, series=series, metric=known)
            is_map = isinstance(chart, MatrixChart) and chart.column_label == axis.label
            if is_map and chart.name == f"{metric.name}-map":
                return heat_map(run, metric, axis.name)
    return chart
