"""Axes: from values to places on the page, with ticks on round values."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from pgworkbench.charts.page import GRID, RIGHT, TOP, Box, Page, TextLabel
from pgworkbench.charts.ticks import ticks
from pgworkbench.domain.records.charts import Chart, Scale
from pgworkbench.domain.records.series import Floats
from pgworkbench.domain.units import BYTE_STEPS, Unit, format_value, significant

Tick = tuple[float, str]
_DAY = 86_400
# Less than this is rounding noise, and counts as zero.
_TINY = 1e-12
_DATE_STEPS = (
    *((seconds, "%H:%M:%S") for seconds in (1, 5, 15, 30)),
    *((minutes * 60, "%H:%M") for minutes in (1, 5, 15, 30, 60, 180)),
    *((hours * 3600, "%d %b %H:%M") for hours in (6, 12)),
    *((days * _DAY, "%d %b") for days in (1, 2, 7, 14)),
)


@dataclass(frozen=True)
class Ruler:
    """An axis, which maps values to the page: `low` lies at `start`, and `high` at `end`."""

    low: float
    high: float
    ticks: tuple[Tick, ...]
    log: bool = False
    start: float = 0
    end: float = 1

    def laid(self, start: float, end: float) -> "Ruler":
        """The same ruler, reaching from `start` to `end` on the page."""
        return replace(self, start=start, end=end)

    def places(self, values: ArrayLike) -> Floats:
        """The values' coordinates on the page; NaN where one has none, as zero on a log axis."""
        points = np.array([self.low, self.high, *np.atleast_1d(values)], dtype=float)
        points[~np.isfinite(points)] = np.nan
        if self.log:
            points = np.log(np.where(points > 0, points, np.nan))
        share = (points[2:] - points[0]) / (points[1] - points[0])
        return np.asarray(self.start + share * (self.end - self.start))

    def place(self, value: float) -> float:
        return float(self.places(value)[0])


def numbers(values: Iterable[float | None], length: int = 0) -> Floats:
    """The values as a float array, with NaN for None and for infinities.

    With `length`, it is cut to that length or padded with NaN.
    """
    found = np.array(tuple(values), dtype=float)
    found[~np.isfinite(found)] = np.nan
    found[abs(found) <= _TINY] = 0
    return np.append(found, np.full(length, np.nan))[:length] if length else found


def value_ruler(scale: Scale, values: Floats, count: int) -> Ruler:
    """An axis for what was measured: from zero, unless it is logarithmic."""
    if scale.log:
        return _log_ruler(scale, values, count)
    known = values[np.isfinite(values)]
    low, high = float(known.min(initial=0)), float(known.max(initial=0))
    high = high if high > low else 1
    found = [tick for tick in ticks(low, high, scale.unit, count) if low <= tick <= high]
    if len(found) > 1:
        step = found[1] - found[0]
        # The grid covers the data, but a sliver past a line is not worth a whole empty step.
        if high - found[-1] > step * 0.3:
            found.append(high := found[-1] + step)
        if found[0] - low > step * 0.3:
            found.insert(0, low := found[0] - step)
    high = max(high, float(known.max(initial=0)) * 1.02)
    return Ruler(low, high, _labelled(found, scale.unit))


def position_ruler(scale: Scale, values: Floats, count: int, *, dates: bool = False) -> Ruler:
    """An axis for where it was measured. A few levels, such as client counts, are its ticks."""
    known = np.unique(values[np.isfinite(values) & ((values > 0) | (not scale.log))])
    low, high = (float(known[0]), float(known[-1])) if len(known) else (1, 2)
    if low == high:
        spread = _DAY / 2 if dates else abs(low) / 2 or 1
        low, high = low - spread, high + spread
    if dates:
        return Ruler(low, high, _date_ticks(low, high, count))
    even = len(known) < 3 or np.diff(known).min() > (high - low) / 16
    if 0 < len(known) <= 14 and (scale.log or even) and scale.unit != Unit.SECONDS:
        found = known.tolist()
        return Ruler(low, high, _labelled(found, scale.unit, high >= 1e4), bool(scale.log))
    if scale.log:
        return _log_ruler(scale, np.array([low, high]), count)
    low = 0 if 0 < low < (high - low) / 8 else low
    found = [tick for tick in ticks(low, high, scale.unit, count) if low <= tick <= high]
    return Ruler(low, high, _labelled(found, scale.unit))


def value_text(value: float, unit: Unit) -> str:
    """The label of a bar or a point.

    It prefers `1,005` to `1k`, which says less and saves little room.
    """
    if unit in (Unit.COUNT, Unit.PER_SECOND, Unit.PLAIN) and abs(value) < 100_000:
        return significant(value)
    if unit is Unit.RATIO and 0 < value < 0.1:
        return _fraction(value)
    return format_value(value, unit, short=True)


def unsaid(label: str, chart: Chart) -> str:
    """An axis's label, or nothing if the title or the subtitle above already begins with it."""
    is_said = any(f"{text} ".startswith(f"{label} ") for text in (chart.title, chart.subtitle))
    return "" if is_said else label


def draw_heading(page: Page, area: Box, label: str) -> Box:
    """Write the name of a vertical axis above it, and return the room below."""
    # There it reads without turning one's head.
    if label.strip():
        font = page.small.fitted([label], area.width, page.small.leading, 0.7)
        lines = font.wrap(label, area.width, font.leading * 2)
        written = page.write(TextLabel(lines, font, area.left, area.top), page.theme.muted)
        area = area.inset(top=written.height + page.em * 0.3)
    return area


def draw_caption(page: Page, area: Box, label: str, left: float) -> Box:
    """Write the name of a horizontal axis, and return the room above.

    It is centred below what lies to the right of `left`.
    """
    if label.strip():
        width = area.right - left
        font = page.small.fitted([label], width, page.small.leading, 0.7)
        lines = font.wrap(label, width, font.leading * 2)
        caption = TextLabel(lines, font, left + width / 2, area.bottom, (0.5, 1))
        area = area.inset(bottom=page.write(caption, page.theme.muted).height + page.em * 0.25)
    return area


def tick_margin(page: Page, ruler: Ruler) -> float:
    """The room that a vertical axis needs for its numbers."""
    return page.small.width(*(text for _, text in ruler.ticks)) + page.em * 0.55


def draw_upright(page: Page, ruler: Ruler, plot: Box) -> None:
    """Draw the grid lines and tick labels of a vertical axis."""
    for value, text in ruler.ticks:
        y = ruler.place(value)
        page.line([plot.left, plot.right], [y, y], page.theme.grid, 0.055, z=GRID)
        label = TextLabel([text], page.small, plot.left - page.em * 0.55, y, RIGHT)
        if page.is_free(label):
            page.write(label, page.theme.muted)


def draw_level(page: Page, ruler: Ruler, plot: Box, *, grid: bool) -> None:
    """Draw the tick labels of a horizontal axis, with grid lines or else short ticks."""
    for value, text in ruler.ticks:
        x = ruler.place(value)
        label = TextLabel([text], page.small, x, plot.bottom + page.em * 0.4, TOP)
        if page.is_free(label, page.em * 0.5):
            page.write(label, page.theme.muted)
            ends = [plot.top, plot.bottom] if grid else [plot.bottom, plot.bottom + page.em * 0.28]
            page.line([x, x], ends, page.theme.grid if grid else page.theme.muted, 0.055, z=GRID)


def _labelled(values: Sequence[float], unit: Unit, short: bool = True) -> tuple[Tick, ...]:
    texts = [format_value(value, unit, short=short) if value else "0" for value in values]
    if unit == Unit.BYTES and len(values) > 2 and values[0] == 0:
        # A fifth of a megabyte is round as 0.2 MB, and not as 205 kB.
        suffix = texts[-1].split()[-1]
        if values[1] % (BYTE_STEPS[suffix] / 1024) and values[1] < BYTE_STEPS[suffix]:
            texts[1:] = [f"{significant(v / BYTE_STEPS[suffix])} {suffix}" for v in values[1:]]
    return tuple(zip(values, texts, strict=True))


def _log_ruler(scale: Scale, values: Floats, count: int) -> Ruler:
    known = values[values > _TINY]
    low, high = (float(known.min()), float(known.max())) if len(known) else (1, 10)
    if scale.unit is Unit.RATIO:
        return _ratio_ruler(low, high, count)
    if scale.log == 2 or scale.unit == Unit.BYTES:
        # Every one of these strides meets the powers of 1024.
        span = math.log2(high / low)
        stride = next((s for s in (1, 2, 5, 10, 20) if span / s <= count), 100)
        steps = [2.0**power for power in range(-100, 201, stride)]
    else:
        span = math.log10(high / low)
        multiples = (1, 2, 5) if span * 3 <= count else (1,)
        stride = max(1, math.ceil(span / count))
        steps = [
            m * 10.0**power for power in range(-30, 61) if not power % stride for m in multiples
        ]
    first = max((step for step in steps if step <= low), default=low)
    last = min((step for step in steps if step >= high and step > first), default=high * 2)
    found = [step for step in steps if first <= step <= last]
    return Ruler(first, last, _labelled(found, scale.unit), log=True)


def _ratio_ruler(low: float, high: float, count: int) -> Ruler:
    """Round factors, which mirror each other around 1: 1/10×, 1/2×, 1×, 2×, 10×."""
    span = math.log10(high / low)
    multiples = (1, 2, 5) if span * 3 <= count + 1 else (1,)
    stride = max(1, math.ceil(span / count))
    factors = [m * 10.0**power for power in range(0, 31, stride) for m in multiples]
    steps = sorted({*factors, *(1 / factor for factor in factors)})
    first = max((step for step in steps if step <= low), default=low)
    last = min((step for step in steps if step >= high and step > first), default=high * 2)
    if len(found := [step for step in steps if low / 1.3 <= step <= high * 1.3]) > 1:
        first, last = min(found[0], low / 1.05), max(found[-1], high * 1.05)
    texts = (
        (step, _fraction(step) if step < 1 else format_value(step, Unit.RATIO))
        for step in steps
        if first <= step <= last
    )
    return Ruler(first, last, tuple(texts), log=True)


def _fraction(ratio: float) -> str:
    return f"1/{significant(1 / ratio)}×"


def _date_ticks(low: float, high: float, count: int) -> tuple[Tick, ...]:
    if not 0 < low < high < 1e11:
        return ()
    for step, pattern in _DATE_STEPS:
        if (high - low) / step <= count:
            zone = time.localtime(low).tm_gmtoff
            moments = np.arange(math.ceil((low + zone) / step) * step - zone, high + 1e-3, step)
            texts = [time.strftime(pattern, time.gmtime(moment + zone)) for moment in moments]
            if texts and "%d" not in pattern:
                texts[0] = time.strftime("%d %b ", time.gmtime(moments[0] + zone)) + texts[0]
            return tuple(zip(moments.tolist(), texts, strict=True))
    first, last = datetime.fromtimestamp(low), datetime.fromtimestamp(high)
    months = range(first.year * 12 + first.month, last.year * 12 + last.month)
    stride = next((s for s in (1, 2, 3, 6, 12, 24, 60) if len(months) / s <= count), 600)
    days = [datetime(month // 12, month % 12 + 1, 1) for month in months if not month % stride]
    return tuple((day.timestamp(), f"{day:%b %Y}") for day in days)
