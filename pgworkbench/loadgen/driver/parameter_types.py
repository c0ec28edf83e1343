"""The types of a statement's parameters, which no log records.

The server infers most of them. Where it cannot, or would take a number for text, the values decide.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.placeholder_uses import typed_by_context
from pgworkbench.sql.statements import tree_of
from pgworkbench.sql.value_types import NUMBERS, TEXT, type_of_values

_OIDS = {
    "boolean": 16,
    "bigint": 20,
    "smallint": 21,
    "integer": 23,
    TEXT: 25,
    "integer[]": 1007,
    "text[]": 1009,
    "date": 1082,
    "timestamp": 1114,
    "timestamptz": 1184,
    "interval": 1186,
    "numeric": 1700,
    "uuid": 2950,
    "jsonb": 3802,
}
_NAMES = {oid: name for name, oid in _OIDS.items()}
# No type, an ambiguous one, or none with which an operator or a function exists.
_ABOUT_TYPES = re.compile(r"42P18|42P08|42725|42883|42804|42846")
# It is not in GROUP BY, or does not match DISTINCT.
_NOT_REPEATED = ("42803", "42P10")
# More would take as many round trips.
_MOST_TRIED_SINGLY = 30
# With -1, char and bit are spelt so that they have no length. Without, they would mean one.
_TYPE_NAMES = Sql("""
    SELECT pg_catalog.format_type(oid, -1)
    FROM unnest({oids}::oid[]) WITH ORDINALITY AS given (oid, number) ORDER BY number
""")
_OID = Sql("SELECT {name}::regtype::oid::bigint")


@dataclass(frozen=True)
class ParameterTypes:
    """The oid to send for each parameter, with 0 for the server's choice."""

    oids: tuple[int, ...]
    # The names of those that were guessed from the values, by their positions from 0.
    guessed: Mapping[int, str]


class TypeFinder:
    """Asks the server about parameters. Its session must be in a transaction, which stays whole."""

    def __init__(self, session: PgSession) -> None:
        self._session = session
        self._refusal: QueryError | None = None

    @property
    def wants_repeats(self) -> bool:
        """Whether the last refusal was of an expression that should repeat another, as it is."""
        return bool(self._refusal and self._refusal.sqlstate in _NOT_REPEATED)

    def types(
        self, text: str, values: Sequence[Iterable[str | None]], given: Mapping[int, str] = {}
    ) -> ParameterTypes | None:
        """Types with which the server takes the statement; None if there are none.

        `values` has some for each parameter, and `given` the user's own names of types.
        """
        fixed = [self._oid(given[at]) if at in given else 0 for at in range(len(values))]
        guesses = {at: type_of_values(each) for at, each in enumerate(values) if at not in given}
        anchored = {int(number) - 1 for number in typed_by_context(tree_of(text))}
        if (inferred := self.described(text, fixed)) is not None:
            doubts = [
                at
                for at, guess in guesses.items()
                if at < len(inferred) and _is_doubtful(inferred[at], guess, at in anchored)
            ]
            chosen = self._as_many_as_fit(text, fixed, guesses, doubts)
        elif self._refusal and _ABOUT_TYPES.fullmatch(self._refusal.sqlstate):
            tries = _tries(guesses, anchored)
            found = next((t for t in tries if self.described(text, _with(fixed, t))), None)
            if found is None:
                return None
            chosen = self._as_few_as_needed(text, fixed, found)
        else:
            return None
        return ParameterTypes(tuple(_with(fixed, chosen)), {at: _sent(chosen[at]) for at in chosen})

    def described(self, text: str, oids: Sequence[int]) -> list[int] | None:
        """The types that the server gives the parameters; None if it refuses the statement."""
        self._session.query("SAVEPOINT pgwb_types")
        try:
            return self._session.parameter_types(text, oids)
        except QueryError as error:
            self._refusal = error
            return None
        finally:
            self._session.query("ROLLBACK TO pgwb_types; RELEASE pgwb_types")

    def names(self, oids: Sequence[int]) -> list[str]:
        return [name for (name,) in self._session.query(_TYPE_NAMES, oids=list(oids))]

    def _oid(self, name: str) -> int:
        oid: int = self._session.query(_OID, name=name)[0][0]
        return oid

    def _as_many_as_fit(
        self, text: str, fixed: list[int], guesses: dict[int, str], doubts: list[int]
    ) -> dict[int, str]:
        every = {at: guesses[at] for at in doubts}
        if not every or self.described(text, _with(fixed, every)):
            return every
        chosen: dict[int, str] = {}
        for at in doubts[:_MOST_TRIED_SINGLY] if doubts[1:] else ():
            if self.described(text, _with(fixed, chosen | {at: guesses[at]})):
                chosen[at] = guesses[at]
        return chosen

    def _as_few_as_needed(
        self, text: str, fixed: list[int], chosen: dict[int, str]
    ) -> dict[int, str]:
        for at in list(chosen)[:_MOST_TRIED_SINGLY]:
            others = {other: name for other, name in chosen.items() if other != at}
            inferred = self.described(text, _with(fixed, others))
            if inferred and not _is_doubtful(inferred[at], chosen[at], is_anchored=False):
                chosen = others
        return chosen


def _is_doubtful(inferred: int, guess: str, is_anchored: bool) -> bool:
    """Whether the server's type would give the values another meaning, or refuse them."""
    name = _NAMES.get(inferred, "")
    if guess in NUMBERS and name in NUMBERS:
        return NUMBERS.index(guess) > NUMBERS.index(name)
    if guess in NUMBERS:
        return name == TEXT and not is_anchored
    return guess == "interval" and name in ("date", "timestamp", "timestamptz")


def _tries(guesses: dict[int, str], anchored: set[int]) -> Iterator[dict[int, str]]:
    """Choices of types for a statement that the server refuses without any, the likeliest first."""
    loose = {at: guess for at, guess in guesses.items() if at not in anchored}
    numbers = {at: guess for at, guess in loose.items() if guess in NUMBERS}
    yield numbers
    yield loose
    yield dict.fromkeys(loose, TEXT) | numbers
    for at in list(guesses)[:_MOST_TRIED_SINGLY]:
        yield numbers | {at: guesses[at]}
        yield numbers | {at: TEXT}
    yield guesses
    yield dict.fromkeys(loose, TEXT)


def _sent(guess: str) -> str:
    # As for a literal, so that arithmetic on small values does not overflow.
    return "integer" if guess == "smallint" else guess


def _with(fixed: list[int], chosen: Mapping[int, str]) -> list[int]:
    return [_OIDS[_sent(chosen[at])] if at in chosen else oid for at, oid in enumerate(fixed)]
