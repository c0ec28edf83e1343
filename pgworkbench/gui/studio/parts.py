"""The parts of a chart that can be given a name or a colour."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgworkbench.charts.palette import series_colour
from pgworkbench.charts.style import THEMES
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    Chart,
    IntervalChart,
    Line,
    LineChart,
    MatrixChart,
    PlanChart,
)

# More fields than this make a list too long to search, and slow to build.
_MOST = 100


@dataclass(frozen=True)
class ChartPart:
    """A part by its original name, with the colour that it has unless one is chosen.

    A part with no colour can only be renamed.
    """

    name: str
    colour: str = ""
    is_series: bool = False


def chart_parts(chart: Chart, edits: ChartEdits) -> dict[str, list[ChartPart]]:
    """The parts under their headings. Those that share a name share their edits, and come once."""
    groups: dict[str, list[ChartPart]] = {}
    seen: set[str] = set()
    for heading, part in _parts(chart, edits):
        if part.name and part.name not in seen and (part.is_series or len(seen) < _MOST):
            seen.add(part.name)
            groups.setdefault(heading, []).append(part)
    return groups


def _parts(chart: Chart, edits: ChartEdits) -> Iterator[tuple[str, ChartPart]]:
    match chart:
        case BarChart():
            yield from _bar_parts(chart, edits)
        case LineChart():
            yield from (("Series", _series(line, edits)) for line in chart.series)
        case IntervalChart():
            names = (*(row.case for row in chart.rows), *(row.label for row in chart.rows))
            yield from (("Names", ChartPart(name)) for name in names)
        case MatrixChart():
            yield from (("Rows", ChartPart(name)) for name in chart.rows)
            yield from (("Columns", ChartPart(name)) for name in chart.columns)
        case PlanChart():
            yield from (("Cases", ChartPart(c)) for plan in chart.columns for c in plan.cases)


def _bar_parts(chart: BarChart, edits: ChartEdits) -> Iterator[tuple[str, ChartPart]]:
    series = [("Series", _series(bars, edits)) for bars in chart.series]
    if chart.stacked or not chart.is_single:
        yield from series
        yield from (("Groups", ChartPart(name)) for name in chart.categories)
    for bars in () if chart.stacked else chart.series:
        for index in range(len(chart.categories)):
            case = bars.case(index)
            colour = edits.colour(bars) or _slot(case.colour if case else bars.colour, edits)
            yield "Single bars", ChartPart(chart.bar_name(bars, index), colour)
    # The only series of a chart has no legend to be named in.
    if chart.series[1:] or any(part.name in (*edits.hidden, *edits.colours) for _, part in series):
        yield from series


def _series(series: Bars | Line, edits: ChartEdits) -> ChartPart:
    inherited = None if series.name in edits.colours else edits.colour(series)
    return ChartPart(series.name, inherited or _slot(series.colour, edits), is_series=True)


def _slot(slot: int, edits: ChartEdits) -> str:
    return series_colour(slot, dark=THEMES[edits.theme].dark)
