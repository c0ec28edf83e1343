"""Chart descriptions: plain data, which `charts` draws for the window and for exports."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from pgworkbench.domain.records.series import Mark
from pgworkbench.domain.units import Unit

Numbers = tuple[float | None, ...]
# The colours of the palette, after which they come round again.
PALETTE_SLOTS = 12
# More series than this are hard to find in a legend, and more panels are too narrow.
_MOST_KEYS, _MOST_PANELS = 4, 6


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


class ChartStanding(StrEnum):
    """Where a case stands by the run's verdicts. The value is the word that a chart writes."""

    WINNER = "winner"
    TIED = "tied"
    # It would be the winner, but for a caveat.
    AHEAD = "ahead"
    BASELINE = "baseline"

    @property
    def leads(self) -> bool:
        return self is not ChartStanding.BASELINE


class CaseTag(Struct, frozen=True):
    """The case that a single bar or point shows: its name, and its slot in the palette."""

    name: str
    colour: int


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
    # The case of each value, unless the whole series is one case, or none.
    cases: tuple[CaseTag | None, ...] = ()

    def case(self, index: int) -> CaseTag | None:
        return self.cases[index] if index < len(self.cases) else None


class Bars(_Data, frozen=True, kw_only=True):
    """A series with one bar in each category.

    None is "not available", never a bar of height zero.
    """

    values: Numbers
    # For a waterfall: where each bar begins, if not at zero.
    bases: tuple[float, ...] = ()


class Line(_Data, frozen=True, kw_only=True):
    """A curve, broken wherever y is None."""

    x: tuple[float, ...]
    y: Numbers
    # `markers` are joined by a line, and `dots` are not.
    style: Literal["line", "dashed", "markers", "steps", "dots"] = "line"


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
    # The metric in which it compares the run's cases, if it does.
    metric: str = ""
    # By the names of cases. They are filled in when a run's charts are read.
    standings: dict[str, ChartStanding] = {}


class BarChart(_Chart, frozen=True, kw_only=True, tag="bars"):
    """A chart of bars by category, side by side or stacked."""

    categories: tuple[str, ...]
    series: tuple[Bars, ...]
    y: Scale
    x_label: str = ""
    stacked: bool = False
    guides: tuple[Guide, ...] = ()

    @property
    def is_single(self) -> bool:
        """Whether a category has just one bar of ours, and so is that bar's name."""
        return sum(not series.published for series in self.series) <= 1

    @property
    def is_split(self) -> bool:
        """Whether its bars get named rows in panels, as a legend could not explain them."""
        series, categories = len(self.series), len(self.categories)
        if self.stacked or self.is_single or not 0 < min(series, categories) <= _MOST_PANELS:
            return False
        return series > _MOST_KEYS or categories == 1 or any(each.cases for each in self.series)

    def bar_name(self, series: Bars, index: int) -> str:
        """The name under which one bar is renamed or coloured: its case's, if it has one."""
        if case := series.case(index):
            return case.name
        category = self.categories[index]
        return category if self.is_single and not series.published else f"{series.name}: {category}"


class LineChart(_Chart, frozen=True, kw_only=True, tag="lines"):
    """A chart of curves. With `dates`, x is seconds since the epoch."""

    series: tuple[Line, ...]
    x: Scale
    y: Scale
    marks: tuple[Mark, ...] = ()
    guides: tuple[Guide, ...] = ()
    dates: bool = False
    # What a curve's `low` and `high` are.
    band: str = "95% interval"


class Interval(Struct, frozen=True):
    """A row of an IntervalChart: a ratio, its confidence interval and its verdict."""

    label: str
    ratio: float
    low: float | None
    high: float | None
    verdict: str
    tone: Tone
    # The name of the candidate.
    case: str = ""


class IntervalChart(_Chart, frozen=True, kw_only=True, tag="intervals"):
    """Ratios with their intervals around "no change", and the band that counts as equivalent."""

    rows: tuple[Interval, ...]
    x_label: str
    margin: float


class Tile(Struct, frozen=True):
    """A cell of a matrix. A `value` with no `remark` colours it as a heat map; else `tone` does."""

    text: str
    tone: Tone = Tone.NEUTRAL
    value: float | None = None
    # The verdict on the value, and the name of its case.
    remark: str = ""
    case: str = ""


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
    # The names of the cases that have this plan.
    cases: tuple[str, ...] = ()
    # For each line: the row that it stands in, beside its match in the other plans.
    rows: tuple[int, ...] = ()
    # For each line: the node's time without those below it; and its rows, buffers and spills.
    ms: Numbers = ()
    remarks: tuple[str, ...] = ()
    # The index of the line that explains the difference in time.
    culprit: int | None = None


class PlanChart(_Chart, frozen=True, kw_only=True, tag="plans"):
    """Query plans side by side."""

    columns: tuple[PlanColumn, ...]


Chart = BarChart | LineChart | IntervalChart | MatrixChart | PlanChart
