"""What surrounds every chart: its title, its credit and its legend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pgworkbench.charts.fonts import Font
from pgworkbench.charts.names import factored, shortened, write_key
from pgworkbench.charts.page import DATA, DETAIL, LEFT, Box, Page, TextLabel
from pgworkbench.charts.style import Pen

_SWATCH, _GAP = 1.9, 1.1  # in sizes of the legend's type
_LEGEND_SHARE, _PITCH = 0.36, 1.1


@dataclass(frozen=True)
class LegendKey:
    """One entry of a legend."""

    text: str
    pen: Pen
    shape: Literal["bar", "line", "dot", "shade", "rule"]


def draw_frame(page: Page, title: str, subtitle: str, remarks: Sequence[str]) -> Box:
    """Write the heading and the small print, and return the room between them."""
    em, theme = page.em, page.theme
    area = page.box.inset(*(em * page.preset.margin * side for side in (2, 1.6, 2, 1.2)))
    # A page in the window may be only a few lines high.
    large = min(em * 1.6, page.box.height / 18)
    heading = (
        (title, Font(large, bold=True), theme.ink, em * 0.15),
        (subtitle, Font(em), theme.muted, 0),
    )
    for text, font, colour, gap in heading:
        if text.strip():
            room = font.leading * 2
            # A slightly smaller single line looks better than a word alone on a second one.
            least = page.preset.smallest / font.size
            single = font.fitted([text], area.width, font.leading, max(0.82, least))
            if not single.holds(text, area.width, single.leading):
                single = font.scaled(0.88).fitted([text], area.width, room, max(0.6, least / 0.88))
            label = TextLabel(single.wrap(text, area.width, room), single, area.left, area.top)
            area = area.inset(top=page.write(label, colour).height + gap)
    if title.strip() or subtitle.strip():
        area = area.inset(top=large * 0.5)
    remarks = [text for text in remarks if text.strip()]
    for text in reversed(remarks):
        font = Font(max(em * 0.68, page.preset.smallest))
        room = font.leading * 2
        font = font.fitted([text], area.width, room, 0.65)
        label = TextLabel(font.wrap(text, area.width, room), font, area.left, area.bottom, (0, 1))
        area = area.inset(bottom=page.write(label, theme.muted).height)
    return area.inset(bottom=em * 0.6 if remarks else 0)


def draw_legend(
    page: Page, area: Box, keys: Sequence[LegendKey], others: Sequence[LegendKey] = ()
) -> Box:
    """Lay the keys out in as few rows as their names allow, and return the room below.

    `others` explain marks, and get a row of their own where they would widen every column.
    """
    if not keys and not others:
        return area
    room = area.height * _LEGEND_SHARE
    if sum(_column_widths([*keys, *others], page.small, math.inf)) <= area.width:
        keys, others = [*keys, *others], ()
    least = max(page.preset.smallest, page.em * 0.62)
    heading, names = factored([key.text for key in keys])
    if heading and not _legend_font(page, keys, area.width, room, least):
        keys = [replace(key, text=name) for key, name in zip(keys, names, strict=True)]
        area = write_key(page, area, heading)
    font = _legend_font(page, keys, area.width, room, page.preset.smallest)
    font = font or Font(page.preset.smallest)
    for block in filter(None, (keys, others)):
        area = _draw_keys(page, area, block, font, room)
    return area.inset(top=page.em * 0.5)


def _legend_font(
    page: Page, keys: Sequence[LegendKey], width: float, height: float, least: float
) -> Font | None:
    """The largest font, down to the size `least`, at which every key is whole."""
    font = page.small
    while keys and font.size >= least:
        widths = _column_widths(keys, font, width)
        rows = math.ceil(len(keys) / len(widths))
        if sum(widths) <= width + _GAP * font.size and rows * font.leading * _PITCH <= height:
            return font
        font = font.scaled(0.94)
    return None if keys else font


def _draw_keys(page: Page, area: Box, keys: Sequence[LegendKey], font: Font, room: float) -> Box:
    pitch, widths = font.leading * _PITCH, _column_widths(keys, font, area.width)
    if math.ceil(len(keys) / len(widths)) * pitch > room:
        widths = _column_widths(keys, font, area.width, at_least=2)
    rows = min(math.ceil(len(keys) / len(widths)), max(1, int(room / pitch)))
    places = rows * len(widths)
    width = min(max(widths) - _GAP * font.size, area.width) - _SWATCH * font.size
    texts = shortened([key.text for key in keys[:places]], font, width)
    for index, (key, text) in enumerate(zip(keys, texts, strict=False)):
        row, column = divmod(index, len(widths))
        x, y = area.left + sum(widths[:column]), area.top + pitch * (row + 0.5)
        if index == places - 1 and len(keys) > places:
            label = TextLabel([f"+{len(keys) - index} more"], font, x, y, LEFT)
        else:
            _draw_swatch(page, key, x, y, font.size)
            label = TextLabel([text], font, x + _SWATCH * font.size, y, LEFT)
        page.write(label, page.theme.ink)
    return area.inset(top=rows * pitch)


def _column_widths(
    keys: Sequence[LegendKey], font: Font, room: float, at_least: int = 1
) -> list[float]:
    widths = [font.width(key.text) + (_SWATCH + _GAP) * font.size for key in keys]
    room += _GAP * font.size
    for rows in range(1, len(keys) + 1):
        count = math.ceil(len(keys) / rows)
        columns = [max(widths[column::count]) for column in range(count)]
        if count >= at_least and sum(columns) <= room:
            return columns
    return [max(widths)] if at_least == 1 else [room / at_least] * at_least


def _draw_swatch(page: Page, key: LegendKey, x: float, y: float, size: float) -> None:
    pen, end = key.pen, x + size * 1.45
    block = Box(x, y - size * 0.4, end, y + size * 0.4)
    middle, share = (x + end) / 2, size / page.em
    if key.shape == "bar":
        page.bars([block], pen)
    elif key.shape == "shade":
        page.fill([block], pen.colour, 0.22, DATA)
    elif key.shape == "rule":
        page.line([middle] * 2, [y - size / 2, y + size / 2], pen.colour, 0.08, pen.dash, DETAIL)
    else:
        if key.shape == "line":
            page.line([x, end], [y, y], pen.colour, 0.16 * share, pen.dash)
        if pen.marker:
            page.dots([middle], [y], pen, 0.6 * share)
