"""Fonts: the shipped face, fallbacks for the letters that it lacks, and text measured to fit."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from pgworkbench.domain.units import BYTE_STEPS
from pgworkbench.system.paths import resource

SANS = "Inter Charts"
MONO = "DejaVu Sans Mono"
# More than any page can show; it bounds the time that measuring takes.
_LONGEST = 600
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# A line may end after a space and, where a word is too long, after its punctuation or anywhere.
_WORDS, _PARTS, _LETTERS = r"[^ ]+ *", r"[^_\-./:,]*[_\-./:,]+ *|.+", r". *"
# A word, or a figure with its unit: "224 kB" is split only where it fits no line.
_TERMS = rf"[^ ]*\d (?:{'|'.join([*BYTE_STEPS, 'ms', 's', 'min', 'h'])})\b[^ ]* *|{_WORDS}"


@dataclass(frozen=True)
class Font:
    """A font size and style, which can measure and wrap text."""

    size: float
    bold: bool = False
    mono: bool = False

    @property
    def leading(self) -> float:
        return self.size * 1.26

    def scaled(self, factor: float) -> "Font":
        return replace(self, size=self.size * factor)

    def within(self, height: float) -> "Font":
        """This font, or a smaller one whose lines are no higher than `height`."""
        return self.scaled(min(1, height / self.leading))

    def width(self, *lines: str) -> float:
        """The width of the widest line."""
        widths = (_width(printable(line), self.bold, self.mono) for line in lines)
        return max(widths, default=0) * self.size

    def properties(self, text: str) -> FontProperties:
        families = (MONO if self.mono else SANS, "DejaVu Sans")
        others = dict.fromkeys(_family_with(char) for char in text if char > "\u024f")
        return FontProperties(
            family=[*families, *(name for name in others if name and name not in families)],
            weight=(700 if self.mono else 600) if self.bold else 400,
            size=self.size,
        )

    def wrap(self, text: str, width: float, height: float = 1e9) -> list[str]:
        """Break the text into lines that fit the box, with an ellipsis for what is left over."""
        lines = [""]
        splits = (_TERMS, _WORDS, _PARTS, _LETTERS)
        for piece in self._pieces(printable(text).strip(), width, splits):
            if lines[-1] and self.width((lines[-1] + piece).rstrip()) > width + 1e-6:
                lines.append("")
            lines[-1] += piece
        lines = [line.rstrip() for line in lines if line]
        room = max(1, int(height / self.leading + 1e-6))
        if len(lines) > room:
            last = " ".join(lines[room - 1 : room + 1])
            while last and self.width(f"{last}…") > width:
                last = last[:-1].rstrip()
            lines[room - 1 :] = [f"{last}…"]
        return lines

    def holds(self, text: str, width: float, height: float) -> bool:
        """Whether the text fits the box whole, with no word split between two letters."""
        parts = self._pieces(printable(text), width, (_WORDS, _PARTS))
        # Scripts without spaces may be split anywhere.
        whole = all(self.width(p.rstrip()) <= width for p in parts if max(p) < "\u0e00")
        return whole and len(self.wrap(text, width)) * self.leading <= height + 1e-6

    def fitted(self, texts: Iterable[str], width: float, height: float, floor: float) -> "Font":
        """The largest size, down to `floor` times this one, at which a box holds every text."""
        font = self
        for text in texts:
            while font.size * 0.94 >= self.size * floor and not font.holds(text, width, height):
                font = font.scaled(0.94)
        return font

    def _pieces(self, text: str, width: float, splits: tuple[str, ...]) -> Iterator[str]:
        for piece in re.findall(splits[0], text):
            if len(splits) > 1 and self.width(piece.rstrip()) > width + 1e-6:
                yield from self._pieces(piece, width, splits[1:])
            else:
                yield piece


def printable(text: str) -> str:
    """The text cut to a bounded length, with spaces in place of control characters.

    They have no glyph, and would make an SVG unreadable.
    """
    return _UNPRINTABLE.sub(" ", text[:_LONGEST])


@cache
def register_fonts() -> None:
    # It would tell the terminal of every fallback face that has no semibold.
    logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)
    for style in ("Regular", "SemiBold"):
        font_manager.fontManager.addfont(resource("charts", f"InterCharts-{style}.ttf"))


@lru_cache(maxsize=20_000)
def _width(text: str, bold: bool, mono: bool) -> float:
    font = Font(100, bold, mono).properties(text)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 100


@cache
def _family_with(char: str) -> str:
    """An installed family that has this letter, such as one for Chinese."""
    entries = sorted(
        (entry for entry in font_manager.fontManager.ttflist if entry.style == "normal"),
        key=lambda entry: (entry.name != SANS, "Sans" not in entry.name, entry.name),
    )
    for entry in entries:
        if not entry.name.startswith("Last Resort") and Path(entry.fname).exists():
            try:
                if font_manager.get_font(entry.fname).get_char_index(ord(char)):
                    return entry.name
            except (OSError, RuntimeError):
                continue
    return ""
