"""Numbers in a table's cells, as spreadsheets in any country write them, with or without a unit."""

import re
from functools import cache
from typing import NamedTuple

from pgworkbench.domain.units import BYTE_STEPS, Unit

MISSING = frozenset(("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"))
# Squares of larger values would overflow in the statistics.
LARGEST = 1e100


class Measure(NamedTuple):
    """What a unit measures, and its size in milliseconds, bytes or whatever else that counts."""

    of: str
    size: float


_SIZES = {name.lower(): step for name, step in BYTE_STEPS.items()}
_SIZES |= {name.replace("b", "ib"): step for name, step in _SIZES.items() if name != "b"}
_TIMES = {
    1e-6: "ns nanoseconds",
    1e-3: "us µs μs usec micros microseconds",
    1: "ms msec millis milliseconds",
    1e3: "s sec secs second seconds",
    6e4: "min mins minute minutes",
    3.6e6: "h hour hours",
}
# By their spelling in lower case.
UNITS = {
    **{name: Measure("time", size) for size, names in _TIMES.items() for name in names.split()},
    **{name: Measure(Unit.BYTES, size) for name, size in (_SIZES | {"bytes": 1}).items()},
    **{f"{name}/s": Measure("bytes/s", size) for name, size in _SIZES.items()},
    **dict.fromkeys(("tps", "qps", "/s", "1/s", "ops/s", "rows/s"), Measure(Unit.PER_SECOND, 1)),
    **dict.fromkeys(("%", "percent", "pct"), Measure(Unit.PERCENT, 1)),
}


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’\u00a0\u202f]\d{{3}})+|\d+)"
    number = rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"({number})[ \u00a0\u202f]?(\D*)", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def split_unit(cell: str, decimal: str) -> tuple[str, str] | None:
    """The cell's number and unit: `12.5 ms` is `("12.5", "ms")`.

    None if the cell is no number with this decimal mark.
    """
    found = _PATTERNS[decimal].fullmatch(cell)
    if not found or (found[2] and found[2].lower() not in UNITS):
        return None
    return found[1], found[2].lower()


def marks_of(cell: str) -> list[str]:
    """The decimal marks with which the cell is a number."""
    return [mark for mark in _PATTERNS if split_unit(cell, mark)]


def is_number(cell: str) -> bool:
    return any(split_unit(cell, mark) for mark in _PATTERNS)


def plain(text: str, decimal: str) -> str:
    """The text with its numbers as Python writes them."""
    return text.translate(_plain(decimal))


@cache
def _plain(decimal: str) -> dict[int, str | None]:
    dropped: dict[int, str | None] = dict.fromkeys(map(ord, ".,'’ \u00a0\u202f"))
    return dropped | {ord(decimal): ".", ord("−"): "-"}
