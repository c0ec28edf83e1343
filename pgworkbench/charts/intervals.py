"""Ratios with their intervals, around "no change"."""

import math

import numpy as np

from pgworkbench.charts import rulers
from pgworkbench.charts.alt_text import spell_ratio
from pgworkbench.charts.fonts import Font
from pgworkbench.charts.frame import LegendKey, draw_legend
from pgworkbench.charts.names import fit_rows
from pgworkbench.charts.page import GRID, LEFT, RIGHT, Box, Page, TextLabel
from pgworkbench.charts.rulers import Ruler, numbers
from pgworkbench.charts.style import Pen
from pgworkbench.charts.ticks import ticks
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Interval, IntervalChart, Scale
from pgworkbench.domain.records.series import Floats
from pgworkbench.domain.units import (
    TWOFOLD,
    Unit,
    format_change,
    format_change_interval,
    significant,
)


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
    axis = page.small.leading + em * 0.4
    standings = [chart.standings.get(row.case) for row in chart.rows]
    leaders = {index for index, standing in enumerate(standings) if standing and standing.leads}
    rows = fit_rows(
        page,
        area,
        [row.label for row in chart.rows],
        width=(area.width - em * 12) * 0.5,
        spare=axis + (page.small.leading + em * 0.25 if chart.x_label else 0),
        needed=leaders,
        bold=leaders,
    )
    area, font = rows.area, rows.font
    bold = Font(font.size, bold=True)
    changes = [spell_ratio(row.ratio) for row in chart.rows]
    words = [
        f"{row.verdict}, {standings[index]}" if index in leaders else row.verdict
        for index, row in enumerate(chart.rows)
    ]
    tall = font.leading * max(map(len, rows.lines.values()), default=1)
    verdicts = [font.wrap(word, area.width * 0.24, tall) for word in words]
    column = area.right - font.width(*(line for lines in verdicts for line in lines))
    left = area.left + rows.width + em
    right = max(column - bold.width(*changes) - em * 1.6, left + em * 4)
    # The caption may be wider than a narrow plot.
    reach = min(left - area.left, area.right - right)
    below = Box(area.left, area.top, right + reach, area.bottom)
    bottom = rulers.draw_caption(page, below, chart.x_label, left - reach).bottom - axis
    plot = Box(left, area.top, right, bottom)
    values = numbers(v for row in chart.rows for v in (row.ratio, row.low, row.high)).reshape(-1, 3)
    if not edits.show_intervals:
        values[:, 1:] = np.nan
    ruler = _ruler(values, chart.margin, max(2, int(plot.width / em / 4))).laid(left, right)
    rulers.draw_level(page, ruler, plot, grid=True)
    start, same, end = ruler.places([max(1 - chart.margin, ruler.low), 1, 1 + chart.margin])
    page.fill([Box(start, plot.top, end, plot.bottom)], theme.muted, 0.14)
    page.line([same, same], [plot.top, plot.bottom], theme.muted, 0.08, z=GRID)
    pitch = plot.height / max(len(rows.lines), 1)
    size = min(0.8, pitch / em * 0.6)
    for place, index in enumerate(rows.lines):
        row = chart.rows[index]
        y, colour = plot.top + pitch * (place + 0.5), theme.tone(row.tone)
        half = min(pitch / 2, max(em * 1.4, tall * 0.6))
        line = Box(area.left, y - half, area.right, y + half)
        if index in leaders:
            rows.highlight(page, line.top, line.bottom)
        # A bound at or below zero lies beyond the end of a logarithmic axis.
        ratio, low, high = ruler.places(np.clip(values[index], ruler.low, ruler.high))
        page.line([low, high], [y, y], colour, size * 0.3)
        page.dots([ratio], [y], Pen(colour), size)
        page.tell(line, row.label, f"{changes[index]}, {row.verdict}", _interval(row))
        rows.write(page, index, left - em, y)
        for label, ink in (
            (TextLabel([changes[index]], bold, column - em * 0.6, y, RIGHT), theme.ink),
            (TextLabel(verdicts[index], font, column, y, LEFT), colour),
        ):
            if page.is_free(label):
                page.write(label, ink)


def _interval(row: Interval) -> str:
    if row.low is None or row.high is None or not math.isfinite(row.low + row.high):
        return ""
    return f"95% interval: {format_change_interval(row.low, row.high)}"


def _ruler(values: Floats, margin: float, count: int) -> Ruler:
    known = np.append(values[np.isfinite(values)], [1 - margin * 1.3, 1 + margin * 1.3])
    low, high = float(known.min()), float(known.max())
    if high >= TWOFOLD or 0 < low <= 1 / TWOFOLD:
        return rulers.value_ruler(Scale("", Unit.RATIO, 10), known, count)
    pad = (high - low) * 0.06 or 0.01
    low, high = low - pad, high + pad
    percents = ticks((low - 1) * 100, (high - 1) * 100, Unit.PERCENT, count)
    ratios = [1 + percent / 100 for percent in percents if low <= 1 + percent / 100 <= high]
    return Ruler(
        low, high, tuple((r, "0" if math.isclose(r, 1) else format_change(r)) for r in ratios)
    )
