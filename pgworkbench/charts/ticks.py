"""Round values for an axis, the same on the screen and in exports."""

import math

from pgworkbench.domain.units import BYTE_STEPS, Unit

_CLOCK_STEPS = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)


def ticks(low: float, high: float, unit: Unit, count: int = 5) -> list[float]:
    """At most `count` + 1 evenly spaced values from `low` to `high` that read well in `unit`."""
    if not (math.isfinite(low) and math.isfinite(high)):
        return []
    if high <= low:
        return [low]
    step = _step((high - low) / max(count, 1), sorted(map(abs, (low, high))), unit)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [round(index * step, 12) for index in range(first, last + 1)]


def _step(least: float, ends: list[float], unit: Unit) -> float:
    smallest, largest = ends
    if unit is Unit.BYTES:
        scale = max((step for step in BYTE_STEPS.values() if step <= largest), default=1)
        if max(least, smallest) < scale:
            # Some ticks will be in the next smaller unit, where 0.2 MB would read 205 kB.
            return max(math.pow(2, math.ceil(math.log2(least))), 1)
        return max(_decimal(least / scale) * scale, 1)
    if unit is Unit.SECONDS and largest >= 120 and 10 < least <= _CLOCK_STEPS[-1]:
        return next(step for step in _CLOCK_STEPS if step >= least)
    return max(_decimal(least), 1) if unit is Unit.COUNT else _decimal(least)


def _decimal(least: float) -> float:
    power = math.pow(10, math.floor(math.log10(least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))
