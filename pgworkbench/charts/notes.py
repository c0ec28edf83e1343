"""Words inside a plot: guides and the user's annotations, each put where it hides nothing."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, product

from pgworkbench.charts.fonts import Font
from pgworkbench.charts.page import BOTTOM, DETAIL, MIDDLE, TOP, Box, Page, TextLabel
from pgworkbench.charts.rulers import Ruler
from pgworkbench.charts.style import DASHED, Pen
from pgworkbench.domain.records.charts import Guide

Point = tuple[float, float]
# The share of its width that a plot with no empty room leaves free for notes.
MARGIN = 0.22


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


def note_point(page: Page, text: str, target: Box, plot: Box) -> None:
    """Write a note with a leader that crosses no text.

    The `target` is a point, which gets a ring, or a value's label, which the leader stops short of.
    """
    font, gap = Font(page.small.size, bold=True), -page.em * 0.2
    near = target.inset(gap, gap / 2, gap, gap / 2) if target.width else target

    def leader(note: Box) -> tuple[Point, Point]:
        start = note.inset(gap, gap / 2, gap, gap / 2).nearest(target.middle)
        return start, near.nearest(start)

    choices = list(_around(page, _lines(font, text, plot), font, target))
    clear = (label for label in choices if not page.crosses_text(*leader(label.box)))
    ink = page.theme.ink
    if box := (
        page.write_best(clear, plot, ink)
        or page.write_best(choices, plot, ink)
        or page.write_best(_anywhere(text, font, target, plot), plot, ink)
    ):
        start, end = leader(box)
        page.line([start[0], end[0]], [start[1], end[1]], ink, 0.06, z=DETAIL)
        page.keep_clear(start, end)
        if not target.width:
            page.dots([target.left], [target.top], Pen(ink, hollow=True), 0.55)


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
        middle = Box.spanning(span.middle, span.middle)
        others = chain(_around(page, lines, font, middle), _anywhere(text, font, middle, plot))
        page.write_best(others, plot, page.theme.ink)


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


def _anywhere(text: str, font: Font, target: Box, plot: Box) -> Iterator[TextLabel]:
    """Places for a narrow note all over a crowded plot, the nearest first."""
    lines = font.wrap(text, plot.width * MARGIN * 0.85, max(font.leading, plot.height))
    places = product(_steps(plot.right, plot.left), _steps(plot.top, plot.bottom))
    for x, y in sorted(places, key=lambda place: math.dist(place, target.middle)):
        yield TextLabel(lines, font, x, y, (1, 0))


def _around(page: Page, lines: list[str], font: Font, target: Box) -> Iterator[TextLabel]:
    width, height = font.width(*lines) + target.width, font.leading * len(lines) + target.height
    point = target.middle
    for distance in (1.3, 2.4, 3.8, 5.5, 8, 11):
        # A level leader before a value would read as a minus sign.
        for degrees in (45, 135, 0, 90, 315, 225, 270, *([] if target.width else [180])):
            dx, dy = math.cos(math.radians(degrees)), -math.sin(math.radians(degrees))
            x = point[0] + dx * distance * page.em + round(dx) * width / 2
            y = point[1] + dy * distance * page.em + round(dy) * height / 2
            yield TextLabel(lines, font, x, y, MIDDLE)
