"""Chart descriptions: plain data that the screen and the exporter both draw."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from pgworkbench.domain.records.series import Mark
from pgworkbench.domain.units import Unit

Numbers = tuple[float | None, ...]


class Scale(Struct, frozen=True):
    """An axis. `log` is the base of a logarithmic one."""

    label: str
    unit: Unit = Unit.PLAIN
    log: Literal[2, 10] | None = None


class Tone(StrEnum):
    """What a cell or an interval means for the reader; each theme gives it a colour."""

    NEUTRAL = "neutral"
    GOOD = "good"
    WARN = "warn"
    BAD = "bad"


class _Data(Struct, frozen=True, kw_only=True):
    name: str
    # A slot in the palette, so that a series keeps its colour in every chart of a run.
    colour: int = 0
    low: Numbers = ()
    high: Numbers = ()
    # The single trials behind each value.
    trials: tuple[tuple[float, ...], ...] = ()
    # Measured by somebody else: always drawn apart, and labelled as published.
    published: bool = False


class Bars(_Data, frozen=True, kw_only=True):
    """A series with one bar in each category.

    None is "not available", never a bar of height zero.
    """

    values: Numbers


class Line(_Data, frozen=True, kw_only=True):
    """A curve, broken wherever y is None."""

    x: tuple[float, ...]
    y: Numbers
    style: Literal["line", "dashed", "markers", "steps"] = "line"


class Guide(Struct, frozen=True):
    """A labelled horizontal line, such as a target."""

    label: str
    y: float


class _Chart(Struct, frozen=True, kw_only=True, tag_field="kind"):
    # What `export --chart` takes; unique within a run.
    name: str
    title: str
    subtitle: str = ""
    # Where published figures come from, or another remark that must travel with the picture.
    credit: str = ""


class BarChart(_Chart, frozen=True, kw_only=True, tag="bars"):
    """A chart of bars by category, side by side or stacked."""

    categories: tuple[str, ...]
    series: tuple[Bars, ...]
    y: Scale
    x_label: str = ""
    stacked: bool = False
    guides: tuple[Guide, ...] = ()


class LineChart(_Chart, frozen=True, kw_only=True, tag="lines"):
    """A chart of curves. With `dates`, x is seconds since the epoch."""

    series: tuple[Line, ...]
    x: Scale
    y: Scale
    marks: tuple[Mark, ...] = ()
    guides: tuple[Guide, ...] = ()
    dates: bool = False


class Interval(Struct, frozen=True):
    """A row of an IntervalChart: a ratio, its confidence interval and its verdict."""

    label: str
    ratio: float
    low: float | None
    high: float | None
    verdict: str
    tone: Tone


class IntervalChart(_Chart, frozen=True, kw_only=True, tag="intervals"):
    """Ratios with their intervals around "no change", and the band that counts as equivalent."""

    rows: tuple[Interval, ...]
    x_label: str
    margin: float


class Tile(Struct, frozen=True):
    """A cell of a matrix: coloured by `value` where it has one, as a heat map, else by `tone`."""

    text: str
    tone: Tone = Tone.NEUTRAL
    value: float | None = None


class MatrixChart(_Chart, frozen=True, kw_only=True, tag="matrix"):
    """A grid of tiles, with labelled rows and columns."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    tiles: tuple[tuple[Tile, ...], ...]
    row_label: str = ""
    column_label: str = ""


class PlanColumn(Struct, frozen=True):
    """A plan as indented lines. `marked` holds the indexes of the lines that differ."""

    heading: str
    lines: tuple[str, ...]
    marked: tuple[int, ...] = ()


class PlanChart(_Chart, frozen=True, kw_only=True, tag="plans"):
    """Query plans side by side."""

    columns: tuple[PlanColumn, ...]


Chart = BarChart | LineChart | IntervalChart | MatrixChart | PlanChart
