"""What a worker is asked to do. All of it may hold the user's data: never store or log it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

ParameterValue = bytes | None


class Sendable(NamedTuple):
    """One statement as it goes to the server."""

    text: bytes
    # None for the simple protocol.
    parameters: Sequence[ParameterValue] | None = None
    # The parameters' type oids; 0 leaves one to the server.
    types: tuple[int, ...] = ()
    is_prepared: bool = False
    controls_transaction: bool = False


BEGIN = Sendable(b"BEGIN", controls_transaction=True)
ROLLBACK = Sendable(b"ROLLBACK", controls_transaction=True)


class Spelling(Enum):
    """How a value is written into a statement's text."""

    # It is a literal already.
    AS_IT_IS = auto()
    NUMBER = auto()
    STRING = auto()

    def of(self, value: ParameterValue) -> bytes:
        if value is None:
            return b"NULL"
        if self is Spelling.STRING:
            return b" E'%s'" % value.replace(b"\\", b"\\\\").replace(b"'", b"''")
        return b"(%s)" % value if self is Spelling.NUMBER else value


@dataclass(frozen=True)
class StatementTemplate:
    """A statement that takes some of its script's drawn values, by their positions."""

    # The text before, between and after the values that are `written_in`.
    pieces: tuple[bytes, ...]
    written_in: tuple[tuple[int, Spelling], ...]
    parameters: tuple[int, ...] | None
    types: tuple[int, ...]
    is_prepared: bool
    controls_transaction: bool

    def filled(self, values: Sequence[ParameterValue]) -> Sendable:
        text = self.pieces[0]
        if self.written_in:
            for (at, spelling), piece in zip(self.written_in, self.pieces[1:], strict=True):
                text += spelling.of(values[at]) + piece
        parameters = None if self.parameters is None else [values[at] for at in self.parameters]
        return Sendable(text, parameters, self.types, self.is_prepared, self.controls_transaction)


@dataclass(frozen=True)
class DrawnScript:
    """A script whose values are drawn from ranges and lists."""

    statements: Sequence[StatementTemplate]
    # One whole number is picked from each, ends included.
    ranges: Sequence[tuple[int, int]]
    # For each value: its range, and the list that the pick counts in from 1, if it has one.
    sources: Sequence[tuple[int, Sequence[ParameterValue] | None]]
    # The positions of two values of which the lower goes first, and their order unless numeric.
    ordered: Sequence[tuple[int, int, Mapping[ParameterValue, int] | None]] = ()

    def values_for(self, picks: Sequence[int]) -> list[ParameterValue]:
        values = [
            b"%d" % picks[at] if listed is None else listed[picks[at] - 1]
            for at, listed in self.sources
        ]
        for low, high, ranks in self.ordered:
            one, other = values[low], values[high]
            if (
                one
                and other
                and (ranks[one] > ranks[other] if ranks else float(one) > float(other))
            ):
                values[low], values[high] = other, one
        return values

    def statements_for(self, picks: Sequence[int]) -> Sequence[Sendable]:
        values = self.values_for(picks)
        return [each.filled(values) for each in self.statements]


@dataclass(frozen=True)
class CapturedScript:
    """A script that sends one of its captured calls, as it was written."""

    calls: Sequence[Sequence[Sendable]]
    ranges: Sequence[tuple[int, int]]

    def statements_for(self, picks: Sequence[int]) -> Sequence[Sendable]:
        return self.calls[picks[0] - 1]


MixScript = DrawnScript | CapturedScript


class SettingsPrefix(NamedTuple):
    """A statement's settings behind a pooler, where only a transaction is ours."""

    comment: bytes
    # SET LOCAL statements for the simple protocol, and one query for the others.
    commands: bytes
    query: bytes


@dataclass(frozen=True)
class Login:
    """How a worker connects: a connection string, libpq's variables, and the files they name."""

    conninfo: str
    variables: Mapping[str, str]
    files: Mapping[str, str]
    prefix: SettingsPrefix | None = None


@dataclass(frozen=True, kw_only=True)
class MixJob:
    """A weighted mix of scripts, in a closed loop or at a fixed rate."""

    login: Login
    # Of each histogram bucket over the one before.
    growth: float
    scripts: Sequence[MixScript | None]
    weights: Sequence[int]
    clients: int
    # It ends after `seconds` or, with none, after so many transactions of each client.
    seconds: float | None
    transactions: int | None
    rate: float
    seed: int
    with_stalls: bool


class TimedCall(NamedTuple):
    """One message of a captured session."""

    # In seconds since the replay began.
    due: float
    # A lane runs one session after another.
    lane: int
    # The script that it counts for; None for one of our own.
    script: int | None
    # None ends the session.
    statement: Sendable | None
    # If it failed in the log, the seconds after which it is cancelled; otherwise 0.
    patience: float = 0
    # Whether a failed transaction can go on with it, as with ROLLBACK.
    recovers: bool = False

    @property
    def failed_in_log(self) -> bool:
        return self.patience > 0


class CallBlock(NamedTuple):
    """Some calls in their sessions' order. No call of this or a later block is due `earlier`."""

    earlier: float
    calls: Sequence[TimedCall]


class ReplayFeed(Protocol):
    """The calls of a replay. It stays in the app, and each worker gets its lanes' share."""

    @property
    def lanes(self) -> int: ...

    def blocks(self, lanes: range) -> Iterator[CallBlock]: ...


@dataclass(frozen=True, kw_only=True)
class ReplayJob:
    """A share of a replay. Its blocks follow it, and then None."""

    login: Login
    growth: float
    lanes: range
    is_paced: bool
