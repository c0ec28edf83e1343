"""Words inside a plot: guides and the user's annotations, each put where it hides nothing."""

import math
from collections.abc import Iterator, Sequence

from pgworkbench.charts.fonts import Font
from pgworkbench.charts.page import BOTTOM, DETAIL, MIDDLE, TOP, Box, Page, TextLabel
from pgworkbench.charts.rulers import Ruler
from pgworkbench.charts.style import DASHED, Pen
from pgworkbench.domain.records.charts import Guide

Point = tuple[float, float]


def draw_guides(
    page: Page, guides: Sequence[Guide], ruler: Ruler, plot: Box, *, upright: bool = False
) -> None:
    for guide in guides:
        at = ruler.place(guide.y)
        if math.isnan(at):
            continue
        ends = (
            ([at, at], [plot.top, plot.bottom]) if upright else ([plot.left, plot.right], [at, at])
        )
        page.line(*ends, page.theme.ink, 0.065, (5, 4), DETAIL)
        lines, gap = _lines(page.small, guide.label, plot), page.em * 0.2
        if upright:
            choices = [TextLabel(lines, page.small, at, plot.top, BOTTOM)] + [
                TextLabel(lines, page.small, at + gap * (2 - 4 * side), y, (side, 0))
                for y in _steps(plot.top, plot.bottom)
                for side in (0, 1)
            ]
        else:
            choices = [
                TextLabel(lines, page.small, x, at + gap * (1 - 2 * side), (1, side))
                for side in (1, 0)
                for x in _steps(plot.right, plot.left)
            ]
        page.write_best(choices, plot.inset(top=-page.em * 1.3), page.theme.ink)


def note_point(page: Page, text: str, point: Point, plot: Box) -> None:
    font = Font(page.small.size, bold=True)
    box = page.write_best(
        _around(page, _lines(font, text, plot), font, point), plot, page.theme.ink
    )
    if box is None:
        return
    gap = page.em * 0.2
    x = min(max(point[0], box.left - gap), box.right + gap)
    y = min(max(point[1], box.top), box.bottom)
    page.line([x, point[0]], [y, point[1]], page.theme.ink, 0.06, z=DETAIL)
    page.dots([point[0]], [point[1]], Pen(page.theme.ink, hollow=True), 0.55)


def shade(page: Page, span: Box) -> None:
    page.fill([span], page.theme.ink, 0.07)


def note_span(page: Page, text: str, span: Box, plot: Box) -> None:
    """Shade and label `span`, clipped to the plot. One that lies outside it is left out."""
    if not span.inset(-1, -1, -1, -1).touches(plot):
        return
    span = Box(
        max(span.left, plot.left),
        max(span.top, plot.top),
        min(span.right, plot.right),
        min(span.bottom, plot.bottom),
    )
    shade(page, span)
    font = Font(page.small.size, bold=True)
    lines = _lines(font, text, plot)
    half = font.width(*lines) / 2 + page.em * 0.3
    x = min(max(span.middle[0], plot.left + half), plot.right - half)
    choices = [
        TextLabel(lines, font, across, y, TOP)
        for across in ([x, span.right - half] if span.width > 4 * half else [x])
        for y in _steps(span.top + page.em * 0.25, span.bottom - font.leading * len(lines))
    ]
    if not page.write_best(choices, plot, page.theme.ink):
        page.write_best(_around(page, lines, font, span.middle), plot, page.theme.ink)


def note_moment(page: Page, text: str, x: float, plot: Box) -> None:
    page.line([x, x], [plot.top, plot.bottom], page.theme.muted, 0.06, DASHED, DETAIL)
    font = Font(page.em * 0.8)
    lines = _lines(font, text, plot)
    choices = (
        TextLabel(lines, font, x + page.em * 0.35 * (1 - 2 * side), y, (side, 0))
        for y in _steps(plot.top + page.em * 0.15, plot.bottom)
        for side in (0, 1)
    )
    page.write_best(choices, plot, page.theme.ink)


def _lines(font: Font, text: str, plot: Box) -> list[str]:
    return font.wrap(text, plot.width * 0.42, max(font.leading, plot.height * 0.4))


def _steps(start: float, end: float) -> list[float]:
    return [start + (end - start) * step / 14 for step in range(14)]


def _around(page: Page, lines: list[str], font: Font, point: Point) -> Iterator[TextLabel]:
    width, height = font.width(*lines), font.leading * len(lines)
    for distance in (1.3, 2.4, 3.8, 5.5, 8, 11):
        for degrees in (45, 135, 90, 315, 225, 270, 0, 180):
            dx, dy = math.cos(math.radians(degrees)), -math.sin(math.radians(degrees))
            x = point[0] + dx * distance * page.em + round(dx) * width / 2
            y = point[1] + dy * distance * page.em + round(dy) * height / 2
            yield TextLabel(lines, font, x, y, MIDDLE)
