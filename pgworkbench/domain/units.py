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
# An interval that spans this factor both ways, as one of thousands can, has no use for its digits.
_ANY_CHANGE = 1000
# From this factor on, a change reads better as "9.2×" than as "+820%". It rounds to 2.
TWOFOLD = 1.95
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
    """A ratio as a change: `+3.4%`, and from twofold on `9.2× higher` or `125× lower`."""
    if factor := _factor(ratio):
        return f"{factor} {'higher' if ratio > 1 else 'lower'}"
    return format_share(ratio - 1)


def format_share(fraction: float) -> str:
    """A fraction as a percentage with its sign: `+3.4%`."""
    percent = round(fraction * 100, 1)
    return f"{'−' if percent < 0 else '+'}{significant(abs(percent), 2)}%"


def format_change_interval(low: float, high: float) -> str:
    """An interval of ratios: `+1.2% to +5.6%`, or `110× to 140× lower`."""
    if low < 1 / _ANY_CHANGE and high > _ANY_CHANGE:
        return "too wide to say anything"
    if _factor(low) and _factor(high) and (low > 1) == (high > 1):
        near, far = (low, high) if low > 1 else (high, low)
        return f"{_factor(near)} to {format_change(far)}"
    if _factor(low) and low < high < 1:
        return f"{format_share(low - 1)} to {format_share(high - 1)}"
    return f"{format_change(low)} to {format_change(high)}"


def _factor(ratio: float) -> str:
    """How many times a ratio is larger or smaller than 1; empty if less than twofold."""
    factor = max(ratio, 1 / ratio) if 0 < ratio < math.inf else 0
    return f"{significant(factor)}×" if factor >= TWOFOLD else ""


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
