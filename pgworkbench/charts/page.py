"""A page to draw on, in points from its top left corner, that knows where its text is."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from pgworkbench.charts.fonts import Font, printable
from pgworkbench.charts.screen import HotSpot
from pgworkbench.charts.style import ChartTheme, Dash, Pen, Preset

# Layers, from the back.
SHADE, GRID, DATA, DETAIL, WORDS = range(5)
# Where a block of text is held, as fractions of its width and its height.
Anchor = tuple[float, float]
TOP_LEFT, TOP, LEFT, MIDDLE, RIGHT, BOTTOM = (
    (0.0, 0.0),
    (0.5, 0.0),
    (0.0, 0.5),
    (0.5, 0.5),
    (1.0, 0.5),
    (0.5, 1.0),
)
_ALIGNMENTS = {0.0: "left", 0.5: "center", 1.0: "right"}


@dataclass(frozen=True)
class Box:
    """A rectangle on the page, in points, with y growing downwards."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def spanning(cls, a: tuple[float, float], b: tuple[float, float]) -> "Box":
        return cls(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1]))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def inset(self, left: float = 0, top: float = 0, right: float = 0, bottom: float = 0) -> "Box":
        return Box(self.left + left, self.top + top, self.right - right, self.bottom - bottom)

    def joined(self, *others: "Box") -> "Box":
        """The smallest box that holds this one and the others."""
        lefts, tops, rights, bottoms = zip(*map(astuple, (self, *others)), strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))

    def nearest(self, point: tuple[float, float]) -> tuple[float, float]:
        """The point of this box that is nearest to another."""
        x, y = point
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)

    def touches(self, other: "Box") -> bool:
        across = min(self.right, other.right) - max(self.left, other.left)
        return across > 1e-6 and min(self.bottom, other.bottom) - max(self.top, other.top) > 1e-6

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


@dataclass(frozen=True)
class TextLabel:
    """Lines of text at a place, which can be measured before they are drawn."""

    lines: Sequence[str]
    font: Font
    x: float
    y: float
    anchor: Anchor = TOP_LEFT
    upright: bool = False

    @property
    def box(self) -> Box:
        width, height = self.font.width(*self.lines), self.font.leading * len(self.lines)
        if self.upright:
            width, height = height, width
        left, top = self.x - width * self.anchor[0], self.y - height * self.anchor[1]
        return Box(left, top, left + width, top + height)


class Page:
    """A matplotlib figure that remembers where its text and data are, so labels can avoid them."""

    def __init__(self, preset: Preset, theme: ChartTheme) -> None:
        self.preset = preset
        self.theme = theme
        self.em = preset.em
        self.small = Font(preset.em * 0.9)
        self.box = Box(0, 0, preset.width, preset.height)
        self.figure = Figure((preset.width / 72, preset.height / 72), facecolor=theme.paper)
        # In fractions of the figure, so that rounding its size to whole pixels cuts nothing off.
        fractions = Affine2D().scale(1 / preset.width, -1 / preset.height).translate(0, 1)
        self._transform = fractions + self.figure.transFigure
        self.spots: list[HotSpot] = []
        self._written: list[Box] = []
        self._filled: list[Box] = []
        self._inked = np.empty((0, 2))

    def write(self, label: TextLabel, colour: str, *, backed: bool = False) -> Box:
        box, font = label.box, label.font
        if backed and not self.theme.transparent:
            pad = -font.size * 0.1
            # Only as high as the letters, so that it hides no interval that runs below them.
            self.fill([box.inset(pad, -2.4 * pad, pad, -2.4 * pad)], self.theme.paper, 0.88, WORDS)
        for row, line in enumerate(map(printable, label.lines)):
            baseline = font.leading * (row + 0.785)
            x, y = (
                (box.left + baseline, box.bottom)
                if label.upright
                else (label.x, box.top + baseline)
            )
            text = Text(x, y, line, color=colour, fontproperties=font.properties(line))
            text.set(rotation=90 if label.upright else 0, rotation_mode="anchor", parse_math=False)
            text.set(horizontalalignment=_ALIGNMENTS[0 if label.upright else label.anchor[0]])
            self._add(text, WORDS)
        self._written.append(box)
        return box

    def tell(self, box: Box, *lines: str) -> None:
        """Record what the pointer is told at `box`, if the page is shown in the window."""
        said = tuple(printable(line) for line in lines if line)
        self.spots.append(HotSpot(box.left, box.top, box.right, box.bottom, said))

    def is_free(self, label: TextLabel, gap: float = 0) -> bool:
        """Whether the label is on the page, and `gap` away from the text on either side."""
        box = label.box
        wider = box.inset(-gap, 0, -gap, 0)
        return self.box.holds(box) and not any(wider.touches(other) for other in self._written)

    def crosses_text(self, start: tuple[float, float], end: tuple[float, float]) -> bool:
        return any(step.touches(box) for step in _steps(start, end) for box in self._written)

    def keep_clear(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        """Keep later text off a straight line."""
        self._written += _steps(start, end)

    def write_best(self, choices: Iterable[TextLabel], within: Box, colour: str) -> Box | None:
        """Write the first choice that is clear of text and data, else the one that hides least."""
        best: tuple[int, TextLabel] | None = None
        for label in choices:
            if within.holds(label.box) and self.is_free(label, self.em * 0.3):
                hidden = self._data_under(label.box)
                if best is None or hidden < best[0]:
                    best = hidden, label
                if not hidden:
                    break
        return self.write(best[1], colour, backed=True) if best else None

    def line(
        self, x: ArrayLike, y: ArrayLike, colour: str, width: float, dash: Dash = (), z: int = DATA
    ) -> None:
        """Draw a line whose `width` is in ems. A NaN breaks the line."""
        line = Line2D(x, y, color=colour, linewidth=width * self.em, solid_joinstyle="round")
        line.set(solid_capstyle="round" if z == DATA else "butt", snap=z != DATA)
        if dash:
            line.set(linestyle=(0, dash), dash_capstyle="round" if dash[0] < 1 else "butt")
        self._add(line, z)
        if z == DATA:
            self._note_ink(np.column_stack([np.asarray(x), np.asarray(y)]))

    def dots(self, x: ArrayLike, y: ArrayLike, pen: Pen, size: float, alpha: float = 1) -> None:
        paper = self.theme.paper
        dots = Line2D(x, y, linestyle="none", marker=pen.marker or "o", alpha=alpha)
        dots.set(
            markersize=size * self.em * (0.86 if pen.marker in ("s", "D") else 1),
            markerfacecolor=paper if pen.hollow else pen.colour,
            markeredgecolor=pen.colour if pen.hollow else paper,
            markeredgewidth=self.em * (0.08 if pen.hollow else 0.04),
        )
        self._add(dots, DETAIL)
        self._inked = np.vstack([self._inked, np.column_stack([np.asarray(x), np.asarray(y)])])

    def fill(self, boxes: Iterable[Box], colour: str, alpha: float = 1, z: int = SHADE) -> None:
        self.shapes([_corners(box) for box in boxes], colour, alpha, z)

    def shapes(self, outlines: list[np.ndarray], colour: str, alpha: float, z: int) -> None:
        if outlines:
            self._add(PathPatch(_path(outlines), facecolor=colour, alpha=alpha, linewidth=0), z)

    def bars(self, boxes: Sequence[Box], pen: Pen) -> None:
        if not boxes:
            return
        patch = PathPatch(
            _path([_corners(box) for box in boxes]),
            facecolor=mixed(self.theme.paper, pen.colour, 0.08) if pen.hollow else pen.colour,
            edgecolor=pen.colour if pen.hollow else self.theme.paper,
            linewidth=self.em * 0.07 if pen.hollow else 0.0,
            hatch=pen.hatch or None,
        )
        self._add(patch, DATA)
        self._filled += boxes

    def _add(self, artist: Artist, z: int) -> None:
        artist.set(transform=self._transform, zorder=z, clip_on=False)
        self.figure.add_artist(artist)

    def _note_ink(self, points: np.ndarray) -> None:
        steps = np.linspace(0, 1, 60 if len(points) < 200 else 8)[:, None, None]
        between = points[:-1] + steps * np.diff(points, axis=0)
        self._inked = np.vstack([self._inked, between.reshape(-1, 2)])

    def _data_under(self, box: Box) -> int:
        x, y = self._inked.T
        pad = self.em * 0.2
        inside = (abs(x - box.middle[0]) < box.width / 2 + pad) & (
            abs(y - box.middle[1]) < box.height / 2 + pad
        )
        return int(inside.sum()) + 10 * sum(box.touches(bar) for bar in self._filled)


def mixed(a: str, b: str, share: float) -> str:
    """The colour that is `share` of the way from `a` to `b`."""
    red, green, blue = np.array(to_rgb(a)) * (1 - share) + np.array(to_rgb(b)) * share
    return to_hex((red, green, blue))


def ink_on(colour: str) -> str:
    """Black or white, whichever reads better."""
    luminance = np.dot(np.array(to_rgb(colour)) ** 2.2, (0.2126, 0.7152, 0.0722))
    return "#101828" if luminance > 0.22 else "#FFFFFF"


def _steps(start: tuple[float, float], end: tuple[float, float]) -> list[Box]:
    """A straight line as small boxes."""
    points = np.linspace(start, end, int(math.dist(start, end) / 3) + 2)
    return [Box(x - 0.1, y - 0.1, x + 0.1, y + 0.1) for x, y in points.tolist()]


def _corners(box: Box) -> np.ndarray:
    left, top, right, bottom = box.left, box.top, box.right, box.bottom
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _path(outlines: list[np.ndarray]) -> Path:
    closed = (Path(np.vstack([points, points[:1]]), closed=True) for points in outlines)
    return Path.make_compound_path(*closed)
