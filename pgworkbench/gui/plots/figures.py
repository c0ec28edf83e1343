"""The figures of a series in a chart description, as plots read and spell them."""

import math

from pgworkbench.domain.records.charts import Bars, Line, Numbers
from pgworkbench.domain.units import Unit, format_value


def name_of(series: Bars | Line) -> str:
    unsaid = series.published and "published" not in series.name.lower()
    return f"{series.name} (published)" if unsaid else series.name


def figure(numbers: Numbers, index: int) -> float | None:
    value = numbers[index] if index < len(numbers) else None
    return value if value is not None and math.isfinite(value) else None


def interval(series: Bars | Line, index: int) -> tuple[float, float] | None:
    low, high = figure(series.low, index), figure(series.high, index)
    return None if low is None or high is None else (low, high)


def trials(series: Bars | Line, index: int) -> tuple[float, ...]:
    return series.trials[index] if index < len(series.trials) else ()


def reading(series: Bars | Line, index: int, unit: Unit) -> str:
    """One point of a series in words: `lz4: 1,200/s (1,150/s to 1,250/s)`."""
    value = figure(series.values if isinstance(series, Bars) else series.y, index)
    text = f"{name_of(series)}: {format_value(value, unit)}"
    if bounds := interval(series, index):
        text += f" ({format_value(bounds[0], unit)} to {format_value(bounds[1], unit)})"
    return text
