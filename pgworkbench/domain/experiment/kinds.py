"""Kinds of value. Each has one parser, so the wizard, `--set` and TOML give the same errors."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.units import BYTE_STEPS, Unit

T = TypeVar("T")

SECOND_STEPS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0}
_SHORTEST_TRIAL = 0.1
_TIME_STEPS = SECOND_STEPS | {"sec": 1.0, "m": 60.0}
_TRUE, _FALSE = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)\s*([a-z%]*)", re.I | re.A)
_GROUPED = re.compile(r"\d{1,3}([,_ ]\d{3})+")
MAX_LEVELS = 64


class PartError(InputError):
    """An error in one part of a value. `path` leads to it, as `0.every` does in a list."""

    def __init__(self, path: str, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.path = path


class Kind(ABC, Generic[T]):
    """The type of a parameter: how its values are parsed, stored and shown.

    `parse` accepts whatever `dump` or `text` returned.
    """

    @abstractmethod
    def parse(self, raw: object) -> T:
        """Read a value from text or plain data, or raise InputError.

        The error's message continues a sentence that begins with the parameter's name.
        """

    def dump(self, value: T) -> Any:
        """The value as plain data for JSON and TOML."""
        return value

    def text(self, value: T) -> str:
        """The value as `--set` takes it and a one-line field shows it."""
        return str(value)

    def describe(self) -> str:
        """A phrase that says what may be typed."""
        return "text"

    @property
    def unit(self) -> Unit:
        return Unit.PLAIN

    def overridden(self, value: T, key: str, raw: object) -> object | None:
        """A mapping as plain data, after `--set KEY=…`; None if it has no such key."""
        return None


def quantity(raw: object, steps: Mapping[str, float], expected: str) -> float:
    """Parse a number, with or without one of the suffixes in `steps`."""
    text = str(raw).strip()
    found = _QUANTITY.fullmatch(re.sub(r"[,_ ]", "", text) if _GROUPED.fullmatch(text) else text)
    factors = {"": 1.0} | {suffix.lower(): factor for suffix, factor in steps.items()}
    if found and found[2].lower() in factors:
        number = float(found[1]) * factors[found[2].lower()]
        if math.isfinite(number):
            return number
    raise InputError(f'must be {expected}, not "{text[:40]}".')


def boolean(text: str) -> bool | None:
    """Parse a boolean as PostgreSQL does; None if the text is not one.

    It may be 1, 0, or any unambiguous prefix of on, off, true, false, yes or no.
    """
    word = text.strip().lower()
    truths = {full in _TRUE for full in _TRUE + _FALSE if word and full.startswith(word)}
    return truths.pop() if len(truths) == 1 else None


@dataclass(frozen=True)
class Number(Kind[float]):
    """A number within limits, with an optional suffix such as %."""

    minimum: float = 0
    maximum: float = 1e12
    suffix: str = ""

    def parse(self, raw: object) -> float:
        return _within(
            self, quantity(raw, {self.suffix: 1}, "a number"), self.minimum, self.maximum
        )

    def text(self, value: float) -> str:
        return f"{value:.12g}{self.suffix}"

    def describe(self) -> str:
        return f"a number from {self.text(self.minimum)} to {self.text(self.maximum)}"


@dataclass(frozen=True)
class Count(Kind[int]):
    """A whole number within limits, which may be written as `10k` or `2M`."""

    minimum: int = 1
    maximum: int = 2_000_000_000

    def parse(self, raw: object) -> int:
        number = round(quantity(raw, {"k": 1e3, "M": 1e6}, "a whole number"), 6)
        if not number.is_integer():
            raise InputError(f'must be a whole number, not "{raw}".')
        return _within(self, int(number), self.minimum, self.maximum)

    def describe(self) -> str:
        return f"a whole number from {self.minimum:,} to {self.maximum:,}"

    @property
    def unit(self) -> Unit:
        return Unit.COUNT


@dataclass(frozen=True)
class PgbenchScale(Count):
    """A pgbench scale factor, given as such or as the size of database that it should make."""

    maximum: int = 20_000

    def parse(self, raw: object) -> int:
        if str(raw).strip().lower().endswith("b"):
            # Cybertec's published fit; the experiment pgbench-sizing measures it afresh.
            raw = max(round(0.0669 * ByteSize().parse(raw) / 1024**2 - 0.5), 1)
        return super().parse(raw)

    def describe(self) -> str:
        return f"a scale from {self.minimum} to {self.maximum:,}, or a size such as 10GB"


@dataclass(frozen=True)
class Seconds(Kind[int]):
    """A duration in whole seconds, since pgbench takes no fractions."""

    minimum: int = 1
    maximum: int = 86_400

    def parse(self, raw: object) -> int:
        number = round(quantity(raw, _TIME_STEPS, "a time such as 30s or 5min"), 6)
        if not number.is_integer():
            raise InputError(f'must be whole seconds, not "{raw}".')
        return _within(self, int(number), self.minimum, self.maximum)

    def text(self, value: int) -> str:
        return _largest_whole(value, {"s": 1, "min": 60, "h": 3600})

    def describe(self) -> str:
        return f"a time from {self.text(self.minimum)} to {self.text(self.maximum)}"

    @property
    def unit(self) -> Unit:
        return Unit.SECONDS


@dataclass(frozen=True)
class TrialLength(Kind[float]):
    """Whole seconds or, if it `takes_fractions`, also a part of one second."""

    takes_fractions: bool = False

    def parse(self, raw: object) -> float:
        is_brief = self.takes_fractions and Duration().parse(raw) < 1
        return Duration(_SHORTEST_TRIAL).parse(raw) if is_brief else Seconds().parse(raw)

    def text(self, value: float) -> str:
        return Duration().text(value) if value < 1 else Seconds().text(int(value))

    def describe(self) -> str:
        return Seconds().describe() + ", or from 100ms to 1s" * self.takes_fractions

    @property
    def unit(self) -> Unit:
        return Unit.SECONDS


@dataclass(frozen=True)
class Duration(Kind[float]):
    """A time in seconds, which may have a fraction."""

    minimum: float = 0
    maximum: float = 86_400

    def parse(self, raw: object) -> float:
        number = round(quantity(raw, _TIME_STEPS, "a time such as 500ms or 2s"), 6)
        return _within(self, number, self.minimum, self.maximum)

    def text(self, value: float) -> str:
        return f"{value * 1000:.12g}ms" if 0 < value < 1 else f"{value:.12g}s"

    def describe(self) -> str:
        return f"a time from {self.text(self.minimum)} to {self.text(self.maximum)}"

    @property
    def unit(self) -> Unit:
        return Unit.SECONDS


@dataclass(frozen=True)
class ByteSize(Kind[int]):
    """A size in bytes, which may be written as `64MB`."""

    minimum: int = 0
    maximum: int = 1024**5

    def parse(self, raw: object) -> int:
        steps = BYTE_STEPS | {f"{name[0]}iB": step for name, step in BYTE_STEPS.items() if step > 1}
        size = round(quantity(raw, steps, "a size such as 64MB"))
        return _within(self, size, self.minimum, self.maximum)

    def text(self, value: int) -> str:
        return _largest_whole(value, BYTE_STEPS) if value else "0"

    def describe(self) -> str:
        return f"a size from {self.text(self.minimum)} to {self.text(self.maximum)}"

    @property
    def unit(self) -> Unit:
        return Unit.BYTES


@dataclass(frozen=True)
class Flag(Kind[bool]):
    """A boolean, written as on or off."""

    def parse(self, raw: object) -> bool:
        if (truth := boolean(str(raw))) is None:
            raise InputError(f'must be on or off, not "{str(raw)[:40]}".')
        return truth

    def text(self, value: bool) -> str:
        return "on" if value else "off"

    def describe(self) -> str:
        return "on or off"


@dataclass(frozen=True)
class Choice(Kind[str]):
    """One of a fixed set of options. `notes` say in a few words what an option means."""

    options: tuple[str, ...]
    notes: Mapping[str, str] = field(default_factory=dict)

    def parse(self, raw: object) -> str:
        word = str(raw).strip()
        for option in self.options:
            if option.lower().replace("_", "-") == word.lower().replace("_", "-"):
                return option
        raise InputError(f'cannot be "{word[:40]}".', suggest(word, self.options))

    def describe(self) -> str:
        return f"one of {', '.join(self.options)}"


@dataclass(frozen=True)
class Text(Kind[str]):
    """One line of text. The empty string means "none"."""

    example: str = ""

    def parse(self, raw: object) -> str:
        if isinstance(raw, bool) or not isinstance(raw, str | int | float):
            raise InputError("must be text.")
        text = str(raw)
        # The search would hold up the window for megabytes of SQL, which are mostly ASCII.
        if "\0" in text or (not text.isascii() and re.search(r"[\ud800-\udfff]", text)):
            raise InputError("holds a character that is not text.")
        return text.strip()

    def describe(self) -> str:
        return f"text such as {self.example}" if self.example else "text"


@dataclass(frozen=True)
class PathName(Text):
    """The path of a file or a folder."""

    folder: bool = False
    # For a folder. Any other may be written to.
    is_only_read: bool = False

    def describe(self) -> str:
        return "the path of a folder" if self.folder else "the path of a file"


@dataclass(frozen=True)
class ServerName(Text):
    """The name of a saved server.

    A connection string is refused: it would put its password in the library.
    """

    def parse(self, raw: object) -> str:
        name = super().parse(raw)
        if re.search(r"://|password\s*=", name):
            raise InputError("must be the name of a saved server.", "Add it under Servers first.")
        return name

    def describe(self) -> str:
        return "the name of a saved server"


@dataclass(frozen=True)
class ListOf(Kind[tuple[T, ...]]):
    """A list of distinct values, in the order given."""

    item: Kind[T]

    def parse(self, raw: object) -> tuple[T, ...]:
        if isinstance(raw, str):
            raw = [word for word in raw.split(",") if word.strip()]
        given = raw if isinstance(raw, Sequence) else [raw]
        if not 0 < len(given) <= MAX_LEVELS:
            raise InputError(f"must have from 1 to {MAX_LEVELS} values, not {len(given):,}.")
        values = tuple(map(self.item.parse, given))
        if twice := [value for value in values if values.count(value) > 1]:
            raise InputError(f"has {self.item.text(twice[0])} twice.", "Give each value once.")
        return values

    def dump(self, value: tuple[T, ...]) -> list[Any]:
        return [self.item.dump(item) for item in value]

    def text(self, value: tuple[T, ...]) -> str:
        return ",".join(map(self.item.text, value))

    def describe(self) -> str:
        return f"a list, each {self.item.describe()}"

    @property
    def unit(self) -> Unit:
        return self.item.unit


_N = TypeVar("_N", int, float)


def _within(kind: Kind[_N], value: _N, minimum: float, maximum: float) -> _N:
    if not minimum <= value <= maximum:
        raise InputError(f"must be {kind.describe()}, not {kind.text(value)[:40]}.")
    return value


def _largest_whole(value: int, steps: Mapping[str, int]) -> str:
    whole = [item for item in steps.items() if value and value % item[1] == 0]
    suffix, step = whole[-1] if whole else next(iter(steps.items()))
    return f"{value // step}{suffix}"
