"""Ratios with their intervals, around "no change"."""

import math

import numpy as np

from pgworkbench.charts import rulers
from pgworkbench.charts.alt_text import spell_ratio
from pgworkbench.charts.fonts import Font
from pgworkbench.charts.frame import LegendKey, draw_legend
from pgworkbench.charts.page import GRID, LEFT, RIGHT, Box, Page, TextLabel
from pgworkbench.charts.rulers import Ruler, numbers
from pgworkbench.charts.style import Pen
from pgworkbench.charts.ticks import ticks
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Interval, IntervalChart, Scale
from pgworkbench.domain.records.series import Floats
from pgworkbench.domain.units import Unit, format_change, format_change_interval, significant


def draw_intervals(page: Page, area: Box, chart: IntervalChart, edits: ChartEdits) -> None:
    em, theme = page.em, page.theme
    bounded = edits.show_intervals and any(row.low is not None for row in chart.rows)
    keys = []
    if bounded:
        keys.append(LegendKey("95% interval", Pen(theme.muted, marker="o"), "line"))
    if chart.margin > 0:
        band = f"within ±{significant(chart.margin * 100)}%: no practical difference"
        keys.append(LegendKey(band, Pen(theme.muted), "shade"))
    area = draw_legend(page, area, keys)
    rows = area.inset(bottom=page.small.leading * (3 if chart.x_label else 1))
    font, names = rulers.row_names(
        page, [row.label for row in chart.rows], rows.inset(right=em * 6)
    )
    bold = Font(font.size, bold=True)
    changes = [spell_ratio(row.ratio) for row in chart.rows]
    verdicts = [font.wrap(row.verdict, area.width * 0.18, font.leading) for row in chart.rows]
    column = area.right - font.width(*(line for lines in verdicts for line in lines))
    left = area.left + font.width(*(line for lines in names for line in lines)) + em
    right = column - bold.width(*changes) - em * 1.6
    area = rulers.draw_caption(
        page, Box(area.left, area.top, right, area.bottom), chart.x_label, left
    )
    plot = Box(left, area.top, right, area.bottom - page.small.leading - em * 0.6)
    values = numbers(v for row in chart.rows for v in (row.ratio, row.low, row.high)).reshape(-1, 3)
    if not edits.show_intervals:
        values[:, 1:] = np.nan
    ruler = _ruler(values, chart.margin, max(2, int(plot.width / em / 4.5))).laid(left, right)
    rulers.draw_level(page, ruler, plot, grid=True)
    start, same, end = ruler.places([max(1 - chart.margin, ruler.low), 1, 1 + chart.margin])
    page.fill([Box(start, plot.top, end, plot.bottom)], theme.muted, 0.14)
    page.line([same, same], [plot.top, plot.bottom], theme.muted, 0.08, z=GRID)
    pitch = plot.height / max(len(names), 1)
    size = min(0.8, pitch / em * 0.6)
    for index, row in enumerate(chart.rows):
        y, colour = plot.top + pitch * (index + 0.5), theme.tone(row.tone)
        # A bound at or below zero lies beyond the end of a logarithmic axis.
        ratio, low, high = ruler.places(np.clip(values[index], ruler.low, ruler.high))
        page.line([low, high], [y, y], colour, size * 0.3)
        page.dots([ratio], [y], Pen(colour), size)
        line = Box(area.left, y - pitch / 2, page.box.right - area.left, y + pitch / 2)
        page.tell(line, row.label, f"{changes[index]}, {row.verdict}", _interval(row))
        labels = (
            (TextLabel(names[index], font, left - em, y, RIGHT), theme.ink),
            (TextLabel([changes[index]], bold, column - em * 0.6, y, RIGHT), theme.ink),
            (TextLabel(verdicts[index], font, column, y, LEFT), colour),
        )
        if all(page.is_free(label) for label, _ in labels):
            for label, ink in labels:
                page.write(label, ink)


def _interval(row: Interval) -> str:
    if row.low is None or row.high is None or not math.isfinite(row.low + row.high):
        return ""
    return f"95% interval: {format_change_interval(row.low, row.high)}"


def _ruler(values: Floats, margin: float, count: int) -> Ruler:
    known = np.append(values[np.isfinite(values)], [1 - margin * 1.3, 1 + margin * 1.3])
    low, high = float(known.min()), float(known.max())
    if high > 3 or 0 < low < 0.1:
        return rulers.value_ruler(Scale("", Unit.RATIO, 2 if high < 40 else 10), known, count)
    pad = (high - low) * 0.06 or 0.01
    low, high = low - pad, high + pad
    percents = ticks((low - 1) * 100, (high - 1) * 100, Unit.PERCENT, count)
    ratios = [1 + percent / 100 for percent in percents if low <= 1 + percent / 100 <= high]
    return Ruler(
        low, high, tuple((r, "0" if math.isclose(r, 1) else format_change(r)) for r in ratios)
    )
