"""The span of one axis: where a value lies on it, and which values get a label."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from pgworkbench.charts.ticks import ticks
from pgworkbench.domain.records.charts import Scale
from pgworkbench.domain.records.series import Floats
from pgworkbench.domain.units import Unit, format_value

ScreenTick = tuple[float, str]
_DAY = 86_400
_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200)


@dataclass(frozen=True)
class ScreenRuler:
    """The range and ticks of one axis of a live chart."""

    low: float = 0.0
    high: float = 1.0
    unit: Unit = Unit.PLAIN
    # Labels that replace the computed ones.
    fixed: tuple[ScreenTick, ...] | None = None

    def fractions(self, values: ArrayLike) -> Floats:
        """Where the values lie on the axis: 0 at `low` and 1 at `high`."""
        return (np.asarray(values, dtype=np.float64) - self.low) / (self.high - self.low)

    def ticks(self, count: int) -> list[ScreenTick]:
        if self.fixed is not None:
            return list(self.fixed)
        return [(value, self.spell(value)) for value in self._values(count)]

    def spell(self, value: float) -> str:
        short = format_value(value, self.unit, short=True)
        # On a narrow span, three figures would give every tick the same label.
        narrow = abs(self.high - self.low) < abs(value) / 20
        # And 1,024 clients are not 1.02k.
        counted = self.unit in (Unit.COUNT, Unit.PLAIN) and 1000 < value < 1e5 and value % 100
        if narrow or counted:
            return f"{value:,.10g}"
        return "0" if value == 0 else short

    def _values(self, count: int) -> list[float]:
        values = ticks(self.low, self.high, self.unit, count)
        return [value for value in values if self.low <= value <= self.high]


@dataclass(frozen=True)
class Clock(ScreenRuler):
    """A ruler of seconds since a run began. Given `began`, it is labelled with the time of day."""

    # In seconds since the epoch.
    began: float | None = None

    def spell(self, value: float) -> str:
        if self.began is not None:
            moment = time_of_day(self.began + value)
            return moment.removesuffix(":00") if self.high - self.low > 600 else moment
        return clock(value) if self.high - self.low >= 4 else f"{value:.6g} s"

    def _values(self, count: int) -> list[float]:
        if self.began is not None:
            local = datetime.fromtimestamp(self.began).astimezone().utcoffset()
            offset = self.began + (local.total_seconds() if local else 0)
            return _moments(self.low, self.high, count, offset)
        if self.high - self.low < 4:
            return super()._values(count)
        return _moments(self.low, self.high, count, 0)


def clock(seconds: float) -> str:
    """Seconds as a stopwatch shows them: `0:42`, `1:05:00`."""
    minutes, second = divmod(max(round(seconds), 0), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def time_of_day(moment: float) -> str:
    """Seconds since the epoch, as the local time: `14:05:30`."""
    return f"{datetime.fromtimestamp(round(moment)):%H:%M:%S}"


def fitted(values: Iterable[float | None], scale: Scale, *, zero: bool, room: float) -> ScreenRuler:
    """A ruler that holds the values, with the share `room` to spare beyond them."""
    known = [value for value in values if value is not None and math.isfinite(value)]
    known += [0.0] if zero or not known else []
    low, high = min(known), max(known)
    spare = (high - low) * room or abs(high) / 10 or 1
    return ScreenRuler(low if zero and low == 0 else low - spare, high + spare, scale.unit)


def _moments(low: float, high: float, count: int, offset: float) -> list[float]:
    least = (high - low) / count
    step = next((step for step in _TIME_STEPS if step >= least), math.ceil(least / _DAY) * _DAY)
    steps = range(math.ceil((low + offset) / step), math.floor((high + offset) / step) + 1)
    return [index * step - offset for index in steps]
