"""How each single bar looks: its colour, and the word that follows its value."""

from dataclasses import dataclass, replace

from pgworkbench.charts.page import mixed
from pgworkbench.charts.palette import series_colour
from pgworkbench.charts.style import ChartTheme, Pen, pen_for
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import BarChart, Bars, ChartStanding

# How far the other bars fade towards the paper, so that the winner stands out.
_FADE = 0.6


@dataclass(frozen=True)
class BarLook:
    """One bar's pen. Its `tag` is its standing, or a name that it has no other place for."""

    pen: Pen
    tag: str = ""
    standing: ChartStanding | None = None
    faded: bool = False

    @property
    def leads(self) -> bool:
        return self.standing is not None and self.standing.leads


@dataclass(frozen=True)
class BarLooks:
    """The looks of the series that are shown: each one's pen in the legend, and its bars.

    `split` says whether the chart as the run made it is drawn in panels.
    """

    keys: list[Pen]
    bars: list[list[BarLook]]
    split: bool


def bar_looks(chart: BarChart, edits: ChartEdits, theme: ChartTheme) -> BarLooks:
    """The looks of a chart as the run made it, since edits go by the original names."""
    shown = [series for series in chart.series if series.name not in edits.hidden]
    split = chart.is_split
    # A legend cannot explain several series whose bars each have their own case's colour.
    by_case = any(series.cases for series in chart.series) and (split or chart.is_single)
    keys, bars = [], []
    for series in shown:
        pen = pen_for(series, 1 if split else len(chart.series), theme, edits.colour(series))
        looks = [
            _look(chart, series, index, edits, pen, theme, by_case=by_case)
            for index in range(len(chart.categories))
        ]
        if by_case and not edits.colour(series):
            pen = replace(pen, colour=theme.muted)
        elif looks and all(look.faded for look in looks):
            pen = _faded(pen, theme)
        keys.append(pen)
        bars.append(looks)
    return BarLooks(keys, bars, split)


def _look(
    chart: BarChart,
    series: Bars,
    index: int,
    edits: ChartEdits,
    pen: Pen,
    theme: ChartTheme,
    *,
    by_case: bool,
) -> BarLook:
    if chart.stacked:
        return BarLook(pen)
    name, case = chart.bar_name(series, index), series.case(index)
    # A published figure takes the colour of the case that it stands beside.
    beside = chart.series[0].case(index) if series.published and chart.is_single else case
    chosen = edits.colours.get(name) or edits.colour(series)
    if chosen:
        pen = replace(pen, colour=chosen)
    elif by_case and beside:
        slot = series_colour(beside.colour, dark=theme.dark)
        pen = replace(pen, colour=edits.colours.get(beside.name, slot))
    if series.published:
        return BarLook(pen)
    standings = chart.standings if edits.show_winner else {}
    standing = standings.get(case.name if case else series.name)
    has_leader = any(each.leads for each in standings.values())
    faded = has_leader and not chosen and not (standing and standing.leads)
    # The standing of a whole series is told once.
    words = [standing or "" if case or not index else ""]
    if not chart.is_single:
        words.insert(0, edits.names.get(name, ""))
    tag = ", ".join(filter(None, words))
    return BarLook(_faded(pen, theme) if faded else pen, tag, standing, faded)


def _faded(pen: Pen, theme: ChartTheme) -> Pen:
    return replace(pen, colour=mixed(pen.colour, theme.paper, _FADE))
