"""The type that some values seem to have, from their text alone."""

import re
from collections.abc import Iterable
from itertools import islice

TEXT = "text"
# Each holds the values of those before it.
NUMBERS = ("smallint", "integer", "bigint", "numeric")
_BITS = {"smallint": 15, "integer": 31, "bigint": 63}
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,18})")
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_UNIT = r"(?:year|mon(?:th)?|week|day|hour|min(?:ute)?|sec(?:ond)?)s?"
_PATTERNS = {
    # With a zero in front, it is a code and not a number.
    "numeric": r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[-+][0-9]+)?",
    "boolean": r"t|f|true|false",
    "date": _DAY,
    "timestamp": rf"{_DAY}[ T]{_TIME}",
    "timestamptz": rf"{_DAY}[ T]{_TIME}(?:Z|[-+]\d\d(?::?\d\d)?)",
    "interval": rf"(?:-?[\d.]+ ?{_UNIT} ?)+(?:{_TIME})?|-?\d+:\d\d:\d\d(?:\.\d+)?",
    "uuid": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "integer[]": r"\{[-0-9,]*\}",
    "jsonb": r'(?s)\{\s*"(?:[^"\\]|\\.)*"\s*:.*\}|\[.*\]',
    "text[]": r"(?s)\{.*\}",
}
_MOST_READ = 1000


def type_of_values(values: Iterable[str | None]) -> str:
    """The name of the narrowest common type that fits them all, or else `text`."""
    if not (known := [each for each in islice(values, _MOST_READ) if each is not None]):
        return TEXT
    if all(map(_WHOLE.fullmatch, known)):
        largest = max(abs(int(each)) for each in known)
        return next((name for name, bits in _BITS.items() if largest < 2**bits), "numeric")
    for name, pattern in _PATTERNS.items():
        if all(re.fullmatch(pattern, each) for each in known):
            return name
    return TEXT
