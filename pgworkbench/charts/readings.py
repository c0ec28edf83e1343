"""Values with their intervals in words, for the notes that the pointer brings up."""

import math

from pgworkbench.domain.units import Unit, format_value


def reading(value: float, low: float, high: float, unit: Unit, spread: str) -> list[str]:
    """The value, and below it what the `spread` is: `95% interval: 1,150/s to 1,250/s`."""
    lines = [format_value(value, unit)]
    if math.isfinite(value + low + high):
        lines.append(f"{spread}: {format_value(low, unit)} to {format_value(high, unit)}")
    return lines
