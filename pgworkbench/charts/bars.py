"""Bars with their intervals and values, side by side, stacked or in panels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pgworkbench.charts import notes, rulers
from pgworkbench.charts.bar_layout import (
    Bar,
    BarLayout,
    Lane,
    in_panels,
    side_by_side,
    tag_font,
    value_font,
)
from pgworkbench.charts.bar_looks import BarLook, BarLooks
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
from pgworkbench.charts.rulers import numbers
from pgworkbench.charts.style import Pen
from pgworkbench.domain.records.chart_edits import Annotation, ChartEdits
from pgworkbench.domain.records.charts import BarChart, Guide, Tone

MISSING = "n/a"


def draw_bars(page: Page, area: Box, chart: BarChart, edits: ChartEdits, looks: BarLooks) -> None:
    bars, names = list(_bars(chart, looks)), [edits.label(series) for series in chart.series]
    if looks.split:
        margin = area.width * notes.MARGIN * 0.7 if edits.annotations else 0
        layout = in_panels(page, area.inset(right=margin), chart, bars, names)
        layout = replace(layout, box=layout.box.inset(right=-margin))
    else:
        if bars and (names[1:] or edits.hidden or chart.series[0].published):
            pens = zip(names, looks.keys, strict=True)
            keys = [LegendKey(name, pen, "dot" if chart.y.log else "bar") for name, pen in pens]
            area = draw_legend(page, area, keys)
        layout = side_by_side(page, area, chart, bars)
    _draw_shapes(page, layout)
    if any(series.bases for series in chart.series):
        _draw_connectors(page, layout)
    for bar, lane in layout.lanes.items():
        _tell(page, chart, bar, lane, names[bar.series] if names[1:] else "")
    values = (_label_stacks if chart.stacked else _label_bars)(page, chart, layout)
    for index, (box, ruler) in enumerate(layout.panels):
        guides = [Guide("", guide.y) if index else guide for guide in chart.guides]
        notes.draw_guides(page, guides, ruler, box, upright=layout.lying)
    for note in edits.annotations:
        _annotate(page, chart, layout, note, values)


def _bars(chart: BarChart, looks: BarLooks) -> Iterator[Bar]:
    count = len(chart.categories)
    above, below = np.zeros(count), np.zeros(count)
    for number, series in enumerate(chart.series if count else ()):
        values, low, high = (numbers(v, count) for v in (series.values, series.low, series.high))
        bases = numbers(series.bases) if series.bases else np.where(values < 0, below, above)
        for index, look in enumerate(looks.bars[number]):
            trials = numbers(series.trials[index] if index < len(series.trials) else ())
            figures = values[index], bases[index], low[index], high[index]
            yield Bar(number, index, *figures, trials, _text(values[index], chart), look)
        if chart.stacked:
            above, below = above + np.fmax(values, 0), below + np.fmin(values, 0)


def _text(value: float, chart: BarChart) -> str:
    return MISSING if math.isnan(value) else rulers.value_text(value, chart.y.unit)


def _draw_shapes(page: Page, layout: BarLayout) -> None:
    boxes: dict[Pen, list[Box]] = defaultdict(list)
    for bar, lane in layout.lanes.items():
        if math.isnan(end := lane.ruler.place(bar.base + bar.value)):
            continue
        _draw_details(page, bar, lane)
        if lane.ruler.log:
            # Without a zero to start from, the length of a bar would mean nothing.
            x, y = lane.point(lane.along, end)
            page.dots([x], [y], bar.look.pen, min(0.95, max(0.3, lane.width / page.em)))
        else:
            boxes[bar.look.pen].append(lane.box(lane.ruler.place(bar.base), end))
    for pen, own in boxes.items():
        page.bars(own, pen)
    for box, ruler in (panel for panel in layout.panels if not panel[1].log):
        zero = [ruler.place(0)] * 2
        ends = (zero, [box.top, box.bottom]) if layout.lying else ([box.left, box.right], zero)
        page.line(*ends, page.theme.muted, 0.06, z=DETAIL)


def _draw_connectors(page: Page, layout: BarLayout) -> None:
    """Lead the eye from the end of each of a waterfall's bars to the next."""
    for (bar, lane), (_, following) in pairwise(layout.lanes.items()):
        level = np.repeat(lane.ruler.place(bar.base + bar.value), 2)
        alongs = np.array([lane.along + lane.width / 2, following.along - lane.width / 2])
        page.line(*lane.point(alongs, level), page.theme.muted, 0.05, z=DETAIL)


def _offset(page: Page, lane: Lane) -> float:
    """How far from the middle of its lane a bar's interval runs.

    That is near the edge, which leaves the bar's end free for its value.
    """
    if lane.width > page.em * 2.4:
        return lane.width / 2 - _cap(page, lane) * 2
    return lane.width * (0.41 if lane.width > page.em else 0.5)


def _cap(page: Page, lane: Lane) -> float:
    return min(lane.width * 0.09, page.em * 0.22)


def _draw_details(page: Page, bar: Bar, lane: Lane) -> None:
    """Draw a bar's interval and its single trials."""
    along, cap, ink = lane.along + _offset(page, lane), _cap(page, lane), page.theme.ink
    low, high = lane.ruler.places([bar.base + bar.low, bar.base + bar.high])
    if abs(high - low) > 0:
        alongs = along + np.array([-cap, cap, 0, 0, -cap, cap])
        thickness = min(0.07, lane.width / page.em / 12)
        page.line(*lane.point(alongs, np.repeat([low, high], 3)), ink, thickness, z=DETAIL)
    if len(trials := lane.ruler.places(bar.base + bar.trials)) > 1:
        alongs = along + np.linspace(-cap, cap, len(trials))
        page.dots(*lane.point(alongs, trials), Pen(ink), min(0.36, lane.width / page.em / 3), 0.7)


def _tell(page: Page, chart: BarChart, bar: Bar, lane: Lane, series: str) -> None:
    near, far = lane.ruler.start, lane.ruler.end
    if chart.stacked:
        near, far = lane.ruler.places([bar.base, bar.base + bar.value])
    if not math.isnan(far):
        told = reading(bar.value, bar.low, bar.high, chart.y.unit, "95% interval")
        page.tell(lane.box(near, far), chart.categories[bar.category], series, *told)


def _fitting_font(page: Page, layout: BarLayout, texts: Sequence[str]) -> Font | None:
    """One size for all the values, or None when it would be too small to read."""
    font = value_font(page, len(texts))
    needed = font.leading if layout.lying else font.width(*texts) + page.em * 0.25
    font = font.scaled(min(1, layout.room / needed))
    return font if font.size >= page.preset.smallest - 1e-6 else None


def _label_end(page: Page, bar: Bar, lane: Lane, font: Font | None, room: float) -> Box | None:
    """Write a bar's value at its end, and its tag beyond. It returns the box around both."""
    # Even where values have no room, a missing bar must not pass for a zero.
    if font is None and bar.text != MISSING:
        return None
    theme, negative = page.theme, bar.value < 0
    # A patch of paper hides the grid behind a value, but would be a hole in the winner's tint.
    backed = not (bar.look.leads and lane.lying)
    if math.isnan(out := lane.ruler.place(bar.base + bar.value)):
        out = lane.ruler.place(lane.ruler.low if lane.ruler.log else 0)
    outwards = 1 if lane.lying != negative else -1
    out += outwards * page.em * (0.6 if lane.ruler.log else 0.3 if lane.lying else 0.1)
    anchor = (RIGHT if negative else LEFT) if lane.lying else (TOP if negative else BOTTOM)
    type_ = Font(font.size, not bar.look.faded) if font else Font(page.em * 0.7).within(room * 0.98)
    upright = not (font or lane.lying)
    label = TextLabel([bar.text], type_, *lane.point(lane.along, out), anchor, upright)
    if not page.is_free(label):
        return None
    box = page.write(label, theme.muted if bar.text == MISSING else theme.ink, backed=backed)
    if not (font and bar.look.tag):
        return box
    out += outwards * (box.width + page.em * 0.4 if lane.lying else box.height)
    small = tag_font(font, page, leads=bar.look.leads)
    tag = TextLabel([bar.look.tag], small, *lane.point(lane.along, out), anchor)
    if not page.is_free(tag):
        return box
    colour = theme.tone(Tone.GOOD) if bar.look.leads else theme.muted
    return box.joined(page.write(tag, colour, backed=backed))


def _label_bars(page: Page, chart: BarChart, layout: BarLayout) -> dict[Bar, Box | None]:
    font = _fitting_font(page, layout, [bar.text for bar in layout.lanes])
    labels = {}
    for bar, lane in layout.lanes.items():
        labels[bar] = _label_end(page, bar, lane, font, layout.room)
        if not labels[bar] and bar.base:
            # A waterfall's step that ends near the axis has room at its start.
            backwards = replace(bar, base=bar.base + bar.value, value=-bar.value)
            labels[bar] = _label_end(page, backwards, lane, font, layout.room)
    return labels


def _label_stacks(page: Page, chart: BarChart, layout: BarLayout) -> dict[Bar, Box | None]:
    stacks: dict[int, list[Bar]] = defaultdict(list)
    for bar in layout.lanes:
        stacks[bar.category].append(bar)
    totals = [_total(chart, stack) for stack in stacks.values()]
    texts = [total.text for total in totals]
    font = None if set(texts) == {"100%"} else _fitting_font(page, layout, texts)
    labels: dict[Bar, Box | None] = {}
    for total, stack in zip(totals, stacks.values(), strict=True):
        lane = layout.lanes[stack[0]]
        labels[stack[-1]] = _label_end(page, total, lane, font, layout.room)
        parts = [bar for bar in stack if abs(bar.value) > 0]
        for bar in parts if parts[1:] else ():
            part = lane.box(*lane.ruler.places([bar.base, bar.base + bar.value]))
            label = TextLabel([bar.text], Font(page.em * 0.8), *part.middle, MIDDLE)
            if part.inset(2, 0, 2, 0).holds(label.box) and page.is_free(label):
                hatched = bool(bar.look.pen.hatch)
                colour = page.theme.ink if hatched else ink_on(bar.look.pen.colour)
                page.write(label, colour, backed=hatched)
    return labels


def _total(chart: BarChart, stack: Sequence[Bar]) -> Bar:
    """A whole stack as one bar, which ends where the stack does."""
    known = [bar.value for bar in stack if not math.isnan(bar.value)]
    total = sum(known) if known else math.nan
    end = sum(value for value in known if (value < 0) == (total < 0))
    # The sum of some of the parts is only a lower bound.
    text = ("≥ " if 0 < len(known) < len(stack) else "") + _text(total, chart)
    return replace(stack[0], value=total, base=end - total, text=text, look=BarLook(Pen("")))


def _annotate(
    page: Page, chart: BarChart, layout: BarLayout, note: Annotation, values: dict[Bar, Box | None]
) -> None:
    if note.end is not None:
        first, last = sorted((note.x, note.end))
        lanes = [lane for bar, lane in layout.lanes.items() if first <= bar.category <= last]
        boxes = [lane.box(lane.ruler.start, lane.ruler.end) for lane in lanes]
        if boxes:
            pad = -lanes[0].width * 0.15
            span = boxes[0].joined(*boxes).inset(pad, pad, pad, pad)
            notes.note_span(page, note.text, span, layout.box)
        return
    for bar, lane in layout.lanes.items():
        if bar.category == int(note.x) and note.series in ("", chart.series[bar.series].name):
            out = lane.ruler.place(bar.base + bar.value)
            x, y = lane.point(lane.along, lane.ruler.start if math.isnan(out) else out)
            notes.note_point(page, note.text, values.get(bar) or Box(x, y, x, y), layout.box)
            return
