"""Units, and numbers written as people write them."""

import math
from collections.abc import Sequence
from enum import StrEnum


class Unit(StrEnum):
    """A unit of measurement. The value is its spelling in JSON."""

    BYTES = "bytes"
    COUNT = "count"
    PER_SECOND = "1/s"
    SECONDS = "s"
    MILLISECONDS = "ms"
    PERCENT = "%"
    RATIO = "ratio"
    PLAIN = ""


# PostgreSQL counts in powers of 1024 and spells them so.
BYTE_STEPS = {"B": 1, "kB": 1024, "MB": 1024**2, "GB": 1024**3, "TB": 1024**4}
_COUNT_STEPS = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
NOT_AVAILABLE = "not available"


def significant(value: float, digits: int = 3) -> str:
    """Round to `digits` figures but keep every whole digit; no exponent, no trailing zeros."""
    if value == 0:
        return "0"
    decimals = min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 9)
    text = f"{value:,.{decimals}f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "0" if text == "-0" else text


def format_value(value: float | None, unit: Unit, *, short: bool = False) -> str:
    """A value with its unit: `1.21 MB`, `20,000`, `3.4 ms`.

    With `short`, for axes and bars, counts read `35k`.
    """
    if value is None or not math.isfinite(value):
        return NOT_AVAILABLE
    match unit:
        case Unit.BYTES:
            return _scaled(value, BYTE_STEPS, " ")
        case Unit.SECONDS:
            return _seconds(value)
        case Unit.MILLISECONDS:
            return _seconds(value / 1000) if abs(value) >= 1000 else f"{significant(value)} ms"
        case Unit.PERCENT:
            return f"{significant(value)}%"
        case Unit.RATIO:
            return f"{significant(value)}×"
        case Unit.PER_SECOND if not short:
            return f"{significant(value)}/s"
    return _scaled(value, _COUNT_STEPS, "") if short else significant(value)


def format_change(ratio: float) -> str:
    """A ratio as a signed percentage: 1.034 is `+3.4%`."""
    if 0 < ratio < 0.01:
        # Rounded as usual, it would read as −100%.
        decimals = min(-math.floor(math.log10(100 * ratio)), 6)
        return f"−{100 - max(round(100 * ratio, decimals), 1e-6):.{decimals}f}%"
    percent = round((ratio - 1) * 100, 1)
    return f"{'−' if percent < 0 else '+'}{significant(abs(percent), 2)}%"


def format_change_interval(low: float, high: float) -> str:
    return f"{format_change(low)} to {format_change(high)}"


def format_wait(seconds: float) -> str:
    """A time to wait, no more exact than an estimate deserves."""
    if seconds < 55:
        return f"{max(round(seconds), 1) if seconds < 20 else 5 * round(seconds / 5)} s"
    minutes = round(seconds / 60)
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")


def plural(count: int, noun: str) -> str:
    """A count with its noun: `1 round`, `6 rounds`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _scaled(value: float, steps: dict[str, int], gap: str) -> str:
    # 0.9995 of a step rounds to one whole step at three figures.
    fitting = [item for item in steps.items() if abs(value) >= 0.9995 * item[1]]
    suffix, step = fitting[-1] if fitting else next(iter(steps.items()))
    return f"{significant(value / step)}{gap}{suffix}"


def _seconds(value: float) -> str:
    if 0 < abs(value) < 1:
        return f"{significant(value * 1000)} ms"
    for suffix, step in (("h", 3600), ("min", 60)):
        if abs(value) >= 2 * step:
            return f"{significant(value / step)} {suffix}"
    return f"{significant(value)} s"


def some_of(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """The first few names, joined, and how many more there are."""
    more = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return separator.join([*names[:most], *more])
