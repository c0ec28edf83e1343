"""Where bars go: standing, lying on their side, or split into panels of named rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pgworkbench.charts import rulers
from pgworkbench.charts.bar_looks import BarLook
from pgworkbench.charts.fonts import Font
from pgworkbench.charts.names import NamedRows, fit_rows, shortened
from pgworkbench.charts.page import TOP, Box, Page, TextLabel
from pgworkbench.charts.rulers import Ruler, numbers
from pgworkbench.domain.records.charts import BarChart
from pgworkbench.domain.records.series import Floats

_T = TypeVar("_T")
# In ems: the widest bars, and the narrowest on which a value can stand beside its interval.
_WIDEST, _THICKEST, _NARROWEST = 7, 3.2, 4.2
_FILL = 0.76


@dataclass(frozen=True, eq=False)
class Bar:
    """One bar as values. It begins at `base`, which is zero unless it is stacked or floats."""

    series: int
    category: int
    value: float
    base: float
    low: float
    high: float
    trials: Floats
    text: str
    look: BarLook

    @property
    def reach(self) -> Floats:
        return np.append([self.value, self.low, self.high], self.trials) + self.base


@dataclass(frozen=True)
class Lane:
    """The strip of the page that one bar has. Values go along the ruler."""

    ruler: Ruler
    lying: bool
    along: float
    width: float

    def point(self, along: _T, out: _T) -> tuple[_T, _T]:
        return (out, along) if self.lying else (along, out)

    def box(self, near: float, far: float) -> Box:
        half = self.width / 2
        return Box.spanning(self.point(self.along - half, near), self.point(self.along + half, far))


@dataclass(frozen=True)
class BarLayout:
    """The plot's `box`, its panels, and the lane of each bar that has room.

    `room` is what a value's label has across its lane.
    """

    box: Box
    lying: bool
    panels: list[tuple[Box, Ruler]]
    lanes: dict[Bar, Lane]
    room: float


def side_by_side(page: Page, area: Box, chart: BarChart, bars: Sequence[Bar]) -> BarLayout:
    """One plot, whose bars lie down if their names or their values need the room."""
    lay = _lay_down if _must_lie(page, area, chart, bars) else _stand_up
    return lay(page, area, chart, bars)


def in_panels(
    page: Page, area: Box, chart: BarChart, bars: Sequence[Bar], series: Sequence[str]
) -> BarLayout:
    """A panel for each category with a row for each series, or the reverse if that makes fewer."""
    em, by_category = page.em, len(chart.categories) <= len(series)
    heads, names = (chart.categories, series) if by_category else (series, chart.categories)
    places = {b: (b.category, b.series) if by_category else (b.series, b.category) for b in bars}
    if by_category and chart.x_label:
        heads = [f"{chart.x_label}: {head}" for head in heads]
    else:
        area = rulers.draw_heading(page, area, chart.x_label)
    caption = rulers.unsaid(chart.y.label, chart)
    spare = page.small.leading * (2 + bool(caption)) + em * 0.5
    share = 0.45 if len(heads) < 3 else 0.36
    rows = _named_rows(page, area, names, {b: row for b, (_, row) in places.items()}, spare, share)
    left = area.left + rows.width + em * 0.7
    area = rulers.draw_caption(page, rows.area, caption, left)
    pitch = (area.right - left) / max(len(heads), 1)
    top = _write_heads(page, heads, Box(left, area.top, area.right, area.bottom), pitch)
    box = Box(left, top, area.right, area.bottom)
    slot = box.height / max(len(rows.lines), 1)
    width = min(slot * _FILL, em * _THICKEST)
    first = Box(left, top, left + pitch - em * 0.4, box.bottom)
    ruler = _lying_ruler(page, chart, bars, first, slot)
    shifts = [pitch * panel for panel in range(len(heads))]
    panels = [
        (first.inset(dx, 0, -dx), ruler.laid(ruler.start + dx, ruler.end + dx)) for dx in shifts
    ]
    middles = _write_names(page, rows, box)
    lanes = {
        bar: Lane(panels[panel][1], True, middles[row], width)
        for bar, (panel, row) in places.items()
        if row in middles
    }
    return BarLayout(box, True, panels, lanes, slot)


def value_font(page: Page, count: int) -> Font:
    return Font(page.em * (1.1 if count <= 6 else 0.95), bold=True)


def tag_font(values: Font, page: Page, *, leads: bool) -> Font:
    return Font(max(values.size * 0.85, min(page.preset.smallest, values.size)), bold=leads)


def _lanes_per_slot(chart: BarChart) -> int:
    return 1 if chart.stacked else max(len(chart.series), 1)


def _has_details(bars: Sequence[Bar]) -> bool:
    return any(bar.high > bar.low or len(bar.trials) > 1 for bar in bars)


def _reach(chart: BarChart, bars: Sequence[Bar]) -> Floats:
    return np.concatenate([numbers(guide.y for guide in chart.guides), *(b.reach for b in bars)])


def _must_lie(page: Page, area: Box, chart: BarChart, bars: Sequence[Bar]) -> bool:
    em, count = page.em, max(len(chart.categories), 1)
    font, slot = Font(em * 0.85), (area.width - em * 4.5) / count
    width = slot * _FILL / _lanes_per_slot(chart)
    needs_width = _has_details(bars) or any(bar.look.tag for bar in bars)
    names_fit = all(
        font.holds(each, slot - em * 0.5, font.leading * 2) for each in chart.categories
    )
    if names_fit and not (needs_width and width < em * _NARROWEST):
        return False
    # Very many short names, as in a histogram, stand: only some of them are written.
    has_rows = area.height / count > page.preset.smallest * 1.6
    return has_rows or needs_width or font.width(*chart.categories) > em * 5


def _stand_up(page: Page, area: Box, chart: BarChart, bars: Sequence[Bar]) -> BarLayout:
    em, count, values = page.em, len(chart.categories), _reach(chart, bars)
    area = rulers.draw_heading(page, area, rulers.unsaid(chart.y.label, chart))
    ruler = rulers.value_ruler(chart.y, values, max(2, min(6, int(area.height / em / 3.2))))
    left = area.left + rulers.tick_margin(page, ruler)
    area = rulers.draw_caption(page, area, chart.x_label, left)
    slot = (area.right - left) / max(count, 1)
    room = slot - em * 0.5
    font = Font(em).fitted(chart.categories, room, Font(em * 0.8).leading * 2.4, 0.75)
    every = 1
    if not all(font.holds(name, room, font.leading * 3) for name in chart.categories):
        room = font.width(*chart.categories)
        every = math.ceil((room + em) / slot)
    names = [font.wrap(name, room, font.leading * 3) for name in chart.categories]
    bottom = area.bottom - max(map(len, names), default=0) * font.leading - em * 0.45
    box = Box(left, area.top + em * 0.6, area.right, bottom)
    floor = box.bottom - em * (1.6 if ruler.low < 0 else 0.5 if ruler.log else 0)
    heights = [em * (2.9 if bar.look.tag else 1.7) for bar in bars]
    length = _longest(ruler, bars, heights, floor - area.top, floor - box.top)
    ruler = ruler.laid(floor, floor - length)
    rulers.draw_upright(page, ruler, box)
    middles = {index: left + slot * (index + 0.5) for index in range(count)}
    for index in range(0, count, every):
        label = TextLabel(names[index], font, middles[index], bottom + em * 0.45, TOP)
        if page.is_free(label):
            page.write(label, page.theme.ink)
    width = min(slot * _FILL / _lanes_per_slot(chart), em * _WIDEST)
    lanes = _grouped(chart, bars, Lane(ruler, False, 0, width), middles)
    room = width if chart.series[1:] and not chart.stacked else slot
    return BarLayout(box, False, [(box, ruler)], lanes, width * 0.7 if _has_details(bars) else room)


def _lay_down(page: Page, area: Box, chart: BarChart, bars: Sequence[Bar]) -> BarLayout:
    em, lanes = page.em, _lanes_per_slot(chart)
    area = rulers.draw_heading(page, area, chart.x_label)
    if chart.guides and not chart.x_label:
        area = area.inset(top=em)
    axis = page.small.leading + em * 0.4
    caption = rulers.unsaid(chart.y.label, chart)
    spare = axis + (page.small.leading + em * 0.25 if caption else 0)
    rows = _named_rows(page, area, chart.categories, {b: b.category for b in bars}, spare, 0.45)
    left = area.left + rows.width + em * 0.7
    area = rulers.draw_caption(page, rows.area, caption, left)
    box = Box(left, area.top, area.right, area.bottom - axis)
    slot = box.height / max(len(rows.lines), 1)
    width = min(slot * _FILL / lanes, em * _THICKEST)
    room = width if lanes > 1 else slot
    ruler = _lying_ruler(page, chart, bars, box, room)
    rulers.draw_level(page, ruler, box, grid=True)
    placed = _grouped(chart, bars, Lane(ruler, True, 0, width), _write_names(page, rows, box))
    return BarLayout(box, True, [(box, ruler)], placed, room)


def _named_rows(
    page: Page, area: Box, names: Sequence[str], rows: dict[Bar, int], spare: float, share: float
) -> NamedRows:
    trailing = {row for bar, row in rows.items() if not bar.look.leads}
    return fit_rows(
        page,
        area,
        names,
        width=area.width * share,
        spare=spare,
        needed={row for bar, row in rows.items() if bar.look.standing},
        bold=set(rows.values()) - trailing,
    )


def _write_names(page: Page, rows: NamedRows, box: Box) -> dict[int, float]:
    """Write the names to the left of the box, and return the middle of each row."""
    slot = box.height / max(len(rows.lines), 1)
    middles = {row: box.top + slot * (place + 0.5) for place, row in enumerate(rows.lines)}
    half = min(slot / 2, page.em * _THICKEST * 0.7)
    for row, y in middles.items():
        if row in rows.bold:
            rows.highlight(page, y - half, y + half)
        rows.write(page, row, box.left - page.em * 0.7, y)
    return middles


def _write_heads(page: Page, heads: Sequence[str], area: Box, pitch: float) -> float:
    """Name the panels, and return where they begin."""
    font, width = Font(page.small.size, bold=True), pitch - page.em * 0.6
    height = font.leading * 2
    font = font.fitted(heads, width, height, page.preset.smallest / font.size)
    wrapped = [font.wrap(head, width, height) for head in heads]
    if len(set(map(tuple, wrapped))) < len(set(heads)):
        wrapped = [[head] for head in shortened(heads, font, width)]
    bottom = area.top + font.leading * max(map(len, wrapped), default=0)
    for index, lines in enumerate(wrapped):
        label = TextLabel(lines, font, area.left + pitch * index, bottom, (0, 1))
        page.write(label, page.theme.ink)
    return bottom + page.em * 0.25


def _lying_ruler(page: Page, chart: BarChart, bars: Sequence[Bar], box: Box, room: float) -> Ruler:
    em, font = page.em, value_font(page, len(bars)).within(room)
    ticks = max(2, min(6, int(box.width / em / 6)))
    ruler = rulers.value_ruler(chart.y, _reach(chart, bars), ticks)
    floor = box.left + min(em * (4 if ruler.low < 0 else 0.5 if ruler.log else 0), box.width * 0.4)
    tags = tag_font(font, page, leads=True)
    widths = [font.width(bar.text) + tags.width(bar.look.tag) + em * 1.1 for bar in bars]
    # The last tick's label reaches beyond the ruler.
    most = max(box.right - floor - em * 1.6, em * 0.5)
    return ruler.laid(floor, floor + _longest(ruler, bars, widths, box.right - floor, most))


def _longest(
    ruler: Ruler, bars: Sequence[Bar], labels: Sequence[float], room: float, most: float
) -> float:
    """The ruler's greatest length at which each bar's label, of the given size, ends in `room`."""
    shares = ruler.places([bar.base + bar.value for bar in bars])
    lengths = [
        (room - size) / share for size, share in zip(labels, shares, strict=True) if share > 0
    ]
    return float(max(min([most, *lengths]), most * 0.3))


def _grouped(
    chart: BarChart, bars: Sequence[Bar], lane: Lane, middles: dict[int, float]
) -> dict[Bar, Lane]:
    """A lane like `lane` for each bar, with the series of a category around its middle."""
    count = _lanes_per_slot(chart)
    return {
        bar: Lane(
            lane.ruler,
            lane.lying,
            middles[bar.category] + lane.width * (bar.series % count - (count - 1) / 2),
            lane.width * (0.92 if count > 1 else 1),
        )
        for bar in bars
        if bar.category in middles
    }
