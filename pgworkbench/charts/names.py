"""Names that must fit a small room, and still be told apart."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from pgworkbench.charts.fonts import Font, printable
from pgworkbench.charts.page import RIGHT, Box, Page, TextLabel
from pgworkbench.domain.records.charts import Tone
from pgworkbench.domain.units import plural

# The share of a row's height that its name may fill.
_FILL = 0.96


@dataclass(frozen=True)
class NamedRows:
    """The rows that have room in `area`, by their indexes, with the lines of their names."""

    area: Box
    font: Font
    lines: dict[int, list[str]]
    bold: Collection[int]

    @property
    def width(self) -> float:
        return max((self._font(row).width(*lines) for row, lines in self.lines.items()), default=0)

    def write(self, page: Page, row: int, right: float, y: float) -> None:
        label = TextLabel(self.lines[row], self._font(row), right, y, RIGHT)
        if page.is_free(label):
            page.write(label, page.theme.ink)

    def highlight(self, page: Page, top: float, bottom: float) -> None:
        """Tint a winner's row, across the whole area."""
        pad = page.em * 0.2
        band = Box(self.area.left - pad, top, self.area.right + pad, bottom)
        page.fill([band], page.theme.tone(Tone.GOOD), 0.12)

    def _font(self, row: int) -> Font:
        return Font(self.font.size, bold=row in self.bold)


def fit_rows(
    page: Page,
    area: Box,
    names: Sequence[str],
    *,
    width: float,
    spare: float,
    needed: Collection[int] = (),
    bold: Collection[int] = (),
) -> NamedRows:
    """Fit names of at most `width` beside equal rows, which leave `spare` of the area's height.

    Where the smallest type is too large, the last rows are left out, but not those that are
    `needed`. A remark below says so.
    """
    least = Font(page.preset.smallest)
    heading, short = factored(names)
    height = max((area.height - spare) / max(len(names), 1) * _FILL, least.leading)
    if heading and not all(least.holds(name, width, height) for name in names):
        names, area = short, write_key(page, area, heading)
    rows = list(range(len(names)))
    if len(rows) > (room := (area.height - spare) * _FILL / least.leading) and rows[1:]:
        rows = sorted(sorted(rows, key=lambda row: row not in needed)[: max(int(room) - 1, 1)])
        remark = f"Not shown for lack of room: {plural(len(names) - len(rows), 'row')}."
        label = TextLabel([remark], least, area.left, area.bottom, (0, 1))
        area = area.inset(bottom=page.write(label, page.theme.muted).height)
    names = [names[row] for row in rows]
    height = max((area.height - spare) / max(len(rows), 1) * _FILL, least.leading)
    font = Font(page.em * 0.95).within(height)
    # One line a name is worth slightly smaller type.
    single = font.fitted(names, width, font.leading, max(0.8, least.size / font.size))
    if all(single.width(name) <= width for name in names):
        font = single
    font = font.fitted(names, width, height, least.size / font.size)
    if not all(font.holds(name, width, height) for name in names):
        font = least
    lines = [_wrapped(name, font, width, height) for name in names]
    if len(set(map(tuple, lines))) < len(set(names)):
        lines = [[name] for name in shortened(names, font, width)]
    return NamedRows(area, font, dict(zip(rows, lines, strict=True)), bold)


def _wrapped(name: str, font: Font, width: float, height: float) -> list[str]:
    """A name's lines. They break between its settings, unless that takes more of them."""
    lines, neat = font.wrap(name, width, height), [""]
    for part in re.split("(?<=,) ", printable(name)):
        if neat[-1] and font.width(f"{neat[-1]} {part}") > width:
            neat.append("")
        neat[-1] = f"{neat[-1]} {part}".strip()
    return neat if len(neat) == len(lines) and font.width(*neat) <= width else lines


def factored(names: Sequence[str]) -> tuple[str, list[str]]:
    """The settings that all the names have, said once, and each name as only their values.

    `work_mem 4MB, jit on` becomes `4MB, on`, under `work_mem, jit`. Names that are not all of one
    pattern stay as they are, under no heading.
    """
    parts = [[part.partition(" ") for part in name.split(", ")] for name in names]
    shared: list[str] = []
    for column in zip(*parts, strict=False):
        # A value is a word, or a number with its unit. More than that is a phrase.
        words = {word if 0 < len(value.split()) < 3 else "" for word, _, value in column}
        shared.append(words.pop() if len(words) == 1 else "")
    if len(names) < 2 or not any(shared):
        return "", list(names)
    short = [
        ", ".join(
            part[2] if place < len(shared) and shared[place] else "".join(part)
            for place, part in enumerate(name)
        )
        for name in parts
    ]
    return ", ".join(word or "…" for word in shared), short


def write_key(page: Page, area: Box, heading: str) -> Box:
    """Say what `factored` names stand for, and return the room below."""
    font = Font(max(page.em * 0.8, page.preset.smallest))
    lines = font.wrap(f"By {heading}:", area.width, font.leading * 2)
    written = page.write(TextLabel(lines, font, area.left, area.top), page.theme.muted)
    return area.inset(top=written.height + page.em * 0.1)


def shortened(names: Sequence[str], font: Font, width: float) -> list[str]:
    """Each name as one line of at most `width`. Names that differ still do."""
    names = [printable(name) for name in names]
    short = [_cut(name, font, width) for name in names]
    if len(set(short)) < len(set(names)):
        words = [name.split(" ") for name in names]
        start = _shared(words)
        end = _shared([each[start:][::-1] for each in words])
        cores = (" ".join(each[start : len(each) - end]) for each in words)
        short = [_cut("…" * bool(start) + core + "…" * bool(end), font, width) for core in cores]
    if len(set(short)) < len(set(names)):
        counts = Counter(short)
        short = [
            _cut(f"{name} #{number}", font, width) if counts[text] > 1 else text
            for number, (name, text) in enumerate(zip(names, short, strict=True), 1)
        ]
    return short


def _shared(words: Sequence[Sequence[str]]) -> int:
    """How many words all of the names begin with."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))


def _cut(text: str, font: Font, width: float) -> str:
    """The text, cut in the middle until it fits."""
    # Names that differ mostly do so at either end, and one may end in "(published)".
    keep, short = min(len(text), 300) // 2, text
    while keep > 1 and font.width(short) > width + 1e-6:
        keep -= 1
        short = f"{text[:keep]}…{text[-keep:]}"
    return short
