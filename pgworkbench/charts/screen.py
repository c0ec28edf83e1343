"""A chart for the window: its page, the height that it needs, and what lies under the pointer.

Nothing here imports matplotlib, so the GUI thread may use all of it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pgworkbench.analysis.report.plan_rows import PlanCell, PlanRow, plan_rows
from pgworkbench.charts.style import Preset
from pgworkbench.domain.records.charts import (
    BarChart,
    Chart,
    IntervalChart,
    LineChart,
    MatrixChart,
    PlanChart,
)

# How far from a bar or a point the pointer may be, in pixels.
_REACH = 36
# The usual width of a letter, in ems.
_LETTER = 0.52
# A plan's type in ems. In sizes of that: a remark's type, the gap between two nodes, the indent of
# a child, and the room for a time.
PLAN_TYPE, PLAN_REMARK, PLAN_GAP, PLAN_INDENT, PLAN_TIME = 0.95, 0.88, 0.6, 1.1, 5.4
_MOST_PLAN_ROWS = 100


@dataclass(frozen=True)
class HotSpot:
    """A rectangle of a picture, or a point, with the lines of the note that tells its values."""

    left: float
    top: float
    right: float
    bottom: float
    lines: tuple[str, ...]

    def distance(self, x: float, y: float) -> float:
        return math.hypot(
            max(self.left - x, 0, x - self.right), max(self.top - y, 0, y - self.bottom)
        )


@dataclass(frozen=True)
class ScreenPicture:
    """A drawn chart as rows of RGBA pixels. Its hot spots are in the page's units."""

    rgba: bytes
    width: int
    height: int
    spots: Sequence[HotSpot]

    def spot_at(self, x: float, y: float) -> HotSpot | None:
        nearest = min(self.spots, key=lambda spot: spot.distance(x, y), default=None)
        return nearest if nearest and nearest.distance(x, y) <= _REACH else None


def screen_preset(width: int, height: int) -> Preset:
    """A page whose points are the window's pixels. The card around it gives the margin."""
    return Preset("Screen", width, height, _em(width), 72, smallest=10, margin=0.12)


def best_height(chart: Chart, width: int) -> int:
    """The height in pixels at which every row or line of a plan has full-sized type."""
    em = _em(width)
    across = width / em
    heading = 2.2 * _lines(chart.title, across / 1.4) + 1.3 * _lines(chart.subtitle, across) + 1.5
    heading += 1.5 * bool(chart.credit)
    least = 0 if isinstance(chart, PlanChart) else max(300, min(width * 0.42, 460))
    return math.ceil(max((heading + _body(chart, across)) * em, least))


def _em(width: int) -> float:
    return min(max(11 + width / 375, 12.5), 15)


def _body(chart: Chart, across: float) -> float:
    """The height in ems of all below the heading, on a page that is `across` ems wide."""
    match chart:
        case BarChart():
            names = [each.name for each in chart.series]
            if chart.is_split:
                return 5 + _rows(max(names, chart.categories, key=len), across, 1.6)
            lanes = 1 if chart.stacked else len(names)
            rows = _rows(chart.categories, across, 1.15 * lanes + 0.45)
            return 4 + _legend(names, across) + rows
        case LineChart():
            return 17 + _legend([each.name for each in chart.series], across)
        case IntervalChart():
            return 6 + _rows([row.label for row in chart.rows], across, 1.6)
        case MatrixChart():
            return 5 + _rows(chart.rows, across, 2)
        case PlanChart():
            room = (across / max(len(chart.columns), 1) - 1) / PLAN_TYPE
            nodes = plan_rows(chart, _MOST_PLAN_ROWS)
            return 3 + PLAN_TYPE * sum(_plan_row(row, room) for row in nodes)


def _lines(text: str, room: float) -> int:
    return math.ceil(len(text) * _LETTER / max(room, 1))


def _rows(names: Sequence[str], across: float, least: float) -> float:
    lines = max((_lines(name, across * 0.45) for name in names), default=1)
    return len(names) * max(least, 1.25 * min(lines, 3) + 0.3)


def _legend(names: Sequence[str], across: float) -> float:
    if len(names) < 2:
        return 0
    columns = max(int(across / (max(map(len, names)) * _LETTER * 0.9 + 2.7)), 1)
    return 1.3 * math.ceil(len(names) / columns)


def _plan_row(row: PlanRow, across: float) -> float:
    """The height of a row of plans that are `across` wide, both in sizes of their type."""

    def height(cell: PlanCell) -> float:
        room = (
            across - min(cell.depth * PLAN_INDENT, across * 0.4) - PLAN_TIME * bool(cell.time) - 2
        )
        remark = PLAN_REMARK * min(_lines(cell.remark, room / PLAN_REMARK), 3)
        return 1.26 * (min(_lines(cell.label, room * 0.9), 3) + remark)

    return max(map(height, filter(None, row.cells)), default=1.26) + PLAN_GAP
