"""What surrounds every chart: its title, its credit and its legend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pgworkbench.charts.fonts import Font
from pgworkbench.charts.page import DATA, DETAIL, LEFT, Box, Page, TextLabel
from pgworkbench.charts.style import Pen

_SWATCH, _GAP = 1.9, 1.1  # in sizes of the legend's type
_LEGEND_SHARE = 0.3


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
    heading = (
        (title, Font(em * 1.6, bold=True), theme.ink, em * 0.15),
        (subtitle, Font(em), theme.muted, 0),
    )
    for text, font, colour, gap in heading:
        if text.strip():
            room = font.leading * 2
            # A slightly smaller single line looks better than a word alone on a second one.
            single = font.fitted([text], area.width, font.leading, 0.82)
            if not single.holds(text, area.width, single.leading):
                single = font.scaled(0.88).fitted([text], area.width, room, 0.6)
            label = TextLabel(single.wrap(text, area.width, room), single, area.left, area.top)
            area = area.inset(top=page.write(label, colour).height + gap)
    if title.strip() or subtitle.strip():
        area = area.inset(top=em * 0.9)
    remarks = [text for text in remarks if text.strip()]
    for text in reversed(remarks):
        font = Font(em * 0.68)
        room = font.leading * 2
        font = font.fitted([text], area.width, room, 0.65)
        label = TextLabel(font.wrap(text, area.width, room), font, area.left, area.bottom, (0, 1))
        area = area.inset(bottom=page.write(label, theme.muted).height)
    return area.inset(bottom=em * 0.6 if remarks else 0)


def draw_legend(page: Page, area: Box, keys: Sequence[LegendKey]) -> Box:
    """Lay the keys out in as few rows as their names allow, and return the room below."""
    if not keys:
        return area
    room, font = area.height * _LEGEND_SHARE, page.small
    while True:
        widths = _column_widths(keys, font, area.width)
        fits = sum(widths) <= area.width + _GAP * font.size
        rows = math.ceil(len(keys) / len(widths))
        if (fits and rows * font.leading * 1.1 <= room) or font.size < page.em * 0.5:
            break
        font = font.scaled(0.94)
    pitch = font.leading * 1.1
    if rows * pitch > room:
        widths = _column_widths(keys, font, area.width, at_least=2)
        rows = min(math.ceil(len(keys) / len(widths)), max(1, int(room / pitch)))
    places = rows * len(widths)
    for index, key in enumerate(keys[:places]):
        row, column = divmod(index, len(widths))
        x, y = area.left + sum(widths[:column]), area.top + pitch * (row + 0.5)
        text = key.text
        if index == places - 1 and len(keys) > places:
            text = f"+{len(keys) - index} more"
        else:
            _draw_swatch(page, key, x, y, font.size)
        width = min(widths[column] - _GAP * font.size, area.right - x) - _SWATCH * font.size
        label = TextLabel(_shortened(text, font, width), font, x + _SWATCH * font.size, y, LEFT)
        page.write(label, page.theme.ink)
    return area.inset(top=rows * pitch + page.em * 0.6)


def _shortened(text: str, font: Font, width: float) -> list[str]:
    """The text as one line, cut in the middle until it fits `width`."""
    # Names that differ do so at either end, and one may end in "(published)".
    keep = min(len(text), 300) // 2
    short = text
    while keep > 1 and font.width(short) > width + 1e-6:
        keep -= 1
        short = f"{text[:keep]}…{text[-keep:]}"
    return [short]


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
