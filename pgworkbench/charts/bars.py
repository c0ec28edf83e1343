"""Bars, grouped or stacked. They lie on their side when their names need the room."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pgworkbench.charts import notes, rulers
from pgworkbench.charts.fonts import Font
from pgworkbench.charts.frame import LegendKey, draw_legend
from pgworkbench.charts.page import (
    BOTTOM,
    DETAIL,
    LEFT,
    MIDDLE,
    RIGHT,
    TOP,
    Box,
    Page,
    TextLabel,
    ink_on,
)
from pgworkbench.charts.readings import reading
from pgworkbench.charts.rulers import Ruler, numbers
from pgworkbench.charts.style import Pen, pen_for
from pgworkbench.domain.records.chart_edits import Annotation, ChartEdits
from pgworkbench.domain.records.charts import BarChart, Bars
from pgworkbench.domain.records.series import Floats

MISSING = "n/a"
_T = TypeVar("_T")


@dataclass(frozen=True)
class _Plot:
    """The plot area: categories go `along` one side of the box, and values along the ruler."""

    box: Box
    ruler: Ruler
    lying: bool
    categories: int

    @property
    def slot(self) -> float:
        return (self.box.height if self.lying else self.box.width) / max(self.categories, 1)

    def along(self, category: float) -> float:
        return (self.box.top if self.lying else self.box.left) + self.slot * (category + 0.5)

    def point(self, along: _T, out: _T) -> tuple[_T, _T]:
        return (out, along) if self.lying else (along, out)


@dataclass(frozen=True)
class _Layer:
    """One series as values: where its bars begin and end, and how far their details reach."""

    series: Bars
    pen: Pen
    values: Floats
    base: Floats
    low: Floats
    high: Floats

    def trials(self, category: int) -> Floats:
        return numbers(self.series.trials[category] if category < len(self.series.trials) else ())

    def reach(self, category: int) -> Floats:
        own = self.values[category], self.low[category], self.high[category]
        return np.append(own, self.trials(category)) + float(self.base[category])


def draw_bars(page: Page, area: Box, chart: BarChart, edits: ChartEdits) -> None:
    layers = _layers(chart, edits, page)
    if len(layers) > 1 or edits.hidden or any(one.published for one in chart.series):
        keys = [
            LegendKey(edits.label(layer.series), layer.pen, "dot" if chart.y.log else "bar")
            for layer in layers
        ]
        area = draw_legend(page, area, keys)
    reaches = [layer.reach(i) for layer in layers for i in range(len(chart.categories))]
    values = np.concatenate([numbers(guide.y for guide in chart.guides), *reaches])
    plot = (_lay_down if _must_lie(page, area, chart) else _stand_up)(page, area, chart, values)
    lanes = 1 if chart.stacked else max(len(layers), 1)
    width = min(plot.slot * 0.76 / lanes, page.em * (2.4 if plot.lying else 7))
    offsets = [width * (index % lanes - (lanes - 1) / 2) for index in range(len(layers))]
    for layer, offset in zip(layers, offsets, strict=True):
        _draw_layer(page, plot, layer, offset, width * (0.92 if lanes > 1 else 1))
        _tell_values(page, plot, chart, layer, edits.label(layer.series), offset, width)
    if not chart.y.log:
        zero = plot.ruler.place(0)
        x, y = plot.point([plot.along(-0.5), plot.along(plot.categories - 0.5)], [zero, zero])
        page.line(x, y, page.theme.muted, 0.06, z=DETAIL)
    if chart.stacked:
        _label_stacks(page, plot, chart, layers, width)
    else:
        _label_bars(page, plot, chart, layers, offsets, width if lanes > 1 else plot.slot)
    notes.draw_guides(page, chart.guides, plot.ruler, plot.box, upright=plot.lying)
    for note in edits.annotations:
        _annotate(page, plot, note, layers, offsets)


def _layers(chart: BarChart, edits: ChartEdits, page: Page) -> list[_Layer]:
    if not chart.categories:
        return []
    count, layers = len(chart.categories), []
    above, below = np.zeros(count), np.zeros(count)
    for series in chart.series:
        values, low, high = (numbers(v, count) for v in (series.values, series.low, series.high))
        pen = pen_for(series, len(chart.series), page.theme, edits.colour(series))
        layers.append(_Layer(series, pen, values, np.where(values < 0, below, above), low, high))
        if chart.stacked:
            above, below = above + np.fmax(values, 0), below + np.fmin(values, 0)
    return layers


def _must_lie(page: Page, area: Box, chart: BarChart) -> bool:
    count = max(len(chart.categories), 1)
    font, slot = Font(page.em * 0.8), (area.width - page.em * 4.5) / count - page.em * 0.5
    if all(font.holds(name, slot, font.leading * 2) for name in chart.categories):
        return False
    # Very many short names, as in a histogram, stand: only some of them are written.
    return area.height / count > page.em or font.width(*chart.categories) > page.em * 5


def _stand_up(page: Page, area: Box, chart: BarChart, values: Floats) -> _Plot:
    em, count = page.em, len(chart.categories)
    area = rulers.draw_heading(page, area, rulers.unsaid(chart.y.label, chart.title))
    ruler = rulers.value_ruler(chart.y, values, max(2, min(6, int(area.height / em / 3.6))))
    left = area.left + rulers.tick_margin(page, ruler)
    area = rulers.draw_caption(page, area, chart.x_label, left)
    room = (area.right - left) / max(count, 1) - em * 0.5
    font = Font(em).fitted(chart.categories, room, Font(em * 0.8).leading * 2.4, 0.75)
    every = 1
    if not all(font.holds(name, room, font.leading * 3) for name in chart.categories):
        room = font.width(*chart.categories)
        every = math.ceil((room + em) * count / (area.right - left))
    names = [font.wrap(name, room, font.leading * 3) for name in chart.categories]
    bottom = area.bottom - max(map(len, names), default=0) * font.leading - em * 0.45
    box = Box(left, area.top + em * 0.6, area.right, bottom)
    # The labels of the longest bars need room beyond them.
    known = ruler.laid(box.bottom, box.top).places(values)
    short = np.nanmin(known, initial=box.bottom) - area.top - em * 1.6
    if ruler.low < 0:
        floor = em * 1.6
    elif ruler.log:
        floor = em * 0.5
    else:
        floor = 0.0
    plot = _Plot(box, ruler.laid(box.bottom - floor, box.top - min(short, 0)), False, count)
    rulers.draw_upright(page, plot.ruler, box)
    for index in range(0, count, every):
        label = TextLabel(names[index], font, plot.along(index), bottom + em * 0.45, TOP)
        if page.is_free(label):
            page.write(label, page.theme.ink)
    return plot


def _lay_down(page: Page, area: Box, chart: BarChart, values: Floats) -> _Plot:
    em = page.em
    area = rulers.draw_heading(page, area, chart.x_label)
    if chart.guides and not chart.x_label:
        area = area.inset(top=em)
    rows = area.inset(bottom=page.small.leading * (3 if chart.y.label else 1))
    font, names = rulers.row_names(page, chart.categories, rows)
    left = area.left + font.width(*(line for lines in names for line in lines)) + em * 0.7
    area = rulers.draw_caption(page, area, chart.y.label, left)
    box = Box(left, area.top, area.right, area.bottom - page.small.leading - em * 0.6)
    ruler = rulers.value_ruler(chart.y, values, max(2, min(6, int(box.width / em / 6))))
    if ruler.low < 0:
        floor = em * 4
    elif ruler.log:
        floor = em * 0.5
    else:
        floor = 0.0
    plot = _Plot(box, ruler.laid(box.left + floor, box.right - em * 4), True, len(names))
    rulers.draw_level(page, plot.ruler, box, grid=True)
    for index, lines in enumerate(names):
        label = TextLabel(lines, font, left - em * 0.7, plot.along(index), RIGHT)
        if page.is_free(label):
            page.write(label, page.theme.ink)
    return plot


def _draw_layer(page: Page, plot: _Plot, layer: _Layer, offset: float, width: float) -> None:
    ruler, boxes, ink = plot.ruler, [], page.theme.ink
    for index, value in enumerate(layer.values):
        base, along = layer.base[index], plot.along(index) + offset
        if math.isnan(end := ruler.place(base + value)):
            continue
        if ruler.log:
            # Without a zero to start from, the length of a bar would mean nothing.
            x, y = plot.point(along, end)
            page.dots([x], [y], layer.pen, min(0.95, max(0.3, width / page.em)))
        else:
            corners = (along - width / 2, ruler.place(base)), (along + width / 2, end)
            boxes.append(Box.spanning(*(plot.point(*corner) for corner in corners)))
        low, high = ruler.places([base + layer.low[index], base + layer.high[index]])
        if abs(high - low) > 0:
            cap = min(width * 0.18, page.em * 0.3)
            alongs = along + np.array([-cap, cap, 0, 0, -cap, cap])
            outs = np.repeat([low, high], 3)
            page.line(*plot.point(alongs, outs), ink, 0.07, z=DETAIL)
        if len(trials := ruler.places(base + layer.trials(index))) > 1:
            alongs = along + np.linspace(-0.32, 0.32, len(trials)) * min(width, page.em * 4)
            size = min(0.36, width / page.em / 3)
            page.dots(*plot.point(alongs, trials), Pen(ink), size, 0.7)
    page.bars(boxes, layer.pen)


def _tell_values(
    page: Page, plot: _Plot, chart: BarChart, layer: _Layer, name: str, offset: float, width: float
) -> None:
    for index, value in enumerate(layer.values):
        along, base = plot.along(index) + offset, layer.base[index]
        near, far = plot.ruler.start, plot.ruler.end
        if chart.stacked:
            near, far = plot.ruler.places([base, base + value])
        if not math.isnan(far):
            box = Box.spanning(
                plot.point(along - width / 2, near), plot.point(along + width / 2, far)
            )
            told = reading(value, layer.low[index], layer.high[index], chart.y.unit, "95% interval")
            page.tell(box, chart.categories[index], name if chart.series[1:] else "", *told)


def _text(value: float, chart: BarChart) -> str:
    return MISSING if math.isnan(value) else rulers.value_text(value, chart.y.unit)


def _value_font(page: Page, plot: _Plot, texts: Sequence[str], room: float) -> Font | None:
    """One size for all the values, or None when it would be too small to read."""
    font = Font(page.em * (1.1 if len(texts) <= 6 else 0.95), bold=True)
    needed = font.leading if plot.lying else font.width(*texts) + page.em * 0.25
    font = font.scaled(min(1, room / needed))
    return font if font.size >= page.em * 0.58 else None


def _label_end(page: Page, plot: _Plot, text: str, font: Font, along: float, reach: Floats) -> None:
    """Write a bar's value beyond everything that is drawn for it."""
    known = reach[np.isfinite(plot.ruler.places(reach))]
    negative = len(known) > 0 and reach[0] < 0
    start = plot.ruler.low if plot.ruler.log else 0
    out = plot.ruler.place(known.min() if negative else known.max(initial=start))
    gap = page.em * (0.6 if plot.ruler.log else 0.3 if plot.lying else 0.15)
    out += gap if plot.lying != negative else -gap
    if plot.lying:
        anchor = RIGHT if negative else LEFT
    elif negative:
        anchor = TOP
    else:
        anchor = BOTTOM
    narrow = not plot.lying and not font.bold and font.size < page.em * 0.8
    label = TextLabel([text], font, *plot.point(along, out), anchor, upright=narrow)
    if page.is_free(label):
        page.write(label, page.theme.muted if text == MISSING else page.theme.ink, backed=True)


def _label_bars(
    page: Page,
    plot: _Plot,
    chart: BarChart,
    layers: Sequence[_Layer],
    offsets: Sequence[float],
    room: float,
) -> None:
    texts = [_text(value, chart) for layer in layers for value in layer.values]
    font = _value_font(page, plot, texts, room)
    for layer, offset in zip(layers, offsets, strict=True):
        for index, value in enumerate(layer.values):
            # Even where values have no room, a missing bar must not pass for a zero.
            if font or math.isnan(value):
                chosen = font or Font(page.em * 0.7).within(room * 0.98)
                reach = layer.reach(index) if not math.isnan(value) else np.empty(0)
                _label_end(
                    page, plot, _text(value, chart), chosen, plot.along(index) + offset, reach
                )


def _label_stacks(
    page: Page, plot: _Plot, chart: BarChart, layers: Sequence[_Layer], width: float
) -> None:
    if not layers:
        return
    values = np.array([layer.values for layer in layers])
    totals = np.where(np.isnan(values).all(axis=0), np.nan, np.nansum(values, axis=0))
    texts = [_text(total, chart) for total in totals]
    font = None if set(texts) == {"100%"} else _value_font(page, plot, texts, plot.slot)
    for index, total in enumerate(totals):
        reach = np.concatenate([[total], *(layer.reach(index) for layer in layers)])
        # The sum of some of the parts is only a lower bound.
        partial = "≥ " if not math.isnan(total) and np.isnan(values[:, index]).any() else ""
        if font or math.isnan(total):
            chosen = font or Font(page.em * 0.7).within(plot.slot * 0.98)
            _label_end(page, plot, partial + _text(total, chart), chosen, plot.along(index), reach)
        if np.count_nonzero(np.nan_to_num(values[:, index])) <= 1:
            continue
        for layer in layers:
            base, value, along = layer.base[index], layer.values[index], plot.along(index)
            start, end = plot.ruler.places([base, base + value])
            part = Box.spanning(
                plot.point(along - width / 2, start), plot.point(along + width / 2, end)
            )
            label = TextLabel([_text(value, chart)], Font(page.em * 0.8), *part.middle, MIDDLE)
            if part.inset(2, 0, 2, 0).holds(label.box) and page.is_free(label):
                hatched = bool(layer.pen.hatch)
                colour = page.theme.ink if hatched else ink_on(layer.pen.colour)
                page.write(label, colour, backed=hatched)


def _annotate(
    page: Page, plot: _Plot, note: Annotation, layers: Sequence[_Layer], offsets: Sequence[float]
) -> None:
    if note.end is not None:
        first, last = sorted((note.x, note.end))
        near, far = (
            (plot.box.left, plot.box.right) if plot.lying else (plot.box.top, plot.box.bottom)
        )
        corners = plot.point(plot.along(first - 0.5), near), plot.point(plot.along(last + 0.5), far)
        notes.note_span(page, note.text, Box.spanning(*corners), plot.box)
        return
    for layer, offset in zip(layers, offsets, strict=True):
        if note.series in ("", layer.series.name) and 0 <= note.x < plot.categories:
            index = int(note.x)
            out = plot.ruler.place(layer.base[index] + layer.values[index])
            along = plot.along(index) + offset
            point = plot.point(along, plot.ruler.start if math.isnan(out) else out)
            notes.note_point(page, note.text, point, plot.box)
            return
