"""Giving a script's placeholders their values under pgbench.

pgbench can draw only numbers, so a list travels inside the statement, and the planner folds the
choice to a constant. Where that would add to the time, there are two other ways:

- The server would parse a long list each time, so the statement is written once for each value.
- A generic plan would search the list for each row, so a query before it looks the value up.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.workload.load import QueryProtocol
from pgworkbench.loadgen.commands import repeat_preparations
from pgworkbench.loadgen.draws import Draw, Sampled, crossing_ends, draws_of
from pgworkbench.measure.plans import EXPLAIN
from pgworkbench.measure.psql.user_script import refusal
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.pgbench_variables import with_stand_ins
from pgworkbench.sql.respelling import respelt
from pgworkbench.sql.splitter import Statement, placeholders, rewrite
from pgworkbench.sql.statements import QUERIES, sql_in, tree_of

# More values would add to the time that we measure.
_MOST_VALUES = 100
# With -1, char and bit are spelt so that they have no length. Without, they would mean one.
_TYPES = Sql("""
    SELECT format_type(t.oid, -1), typarray <> 0 AND typdelim = ','
    FROM unnest({oids}::oid[]) WITH ORDINALITY AS given (oid, number)
    JOIN pg_catalog.pg_type t ON t.oid = given.oid ORDER BY number
""")
_UNKNOWN, _INTEGER, _BIGINT = 0, 23, 20
# bigint, real, double precision and numeric.
_WIDER_THAN_INTEGER = (_BIGINT, 700, 701, 1700)
# In characters. A shorter list is parsed in about a microsecond.
_LONG_LIST = 200
# About that of filtering 5,000 rows. A cheaper plan loses less to the search than to a round trip.
_COSTLY_PLAN = 100


@dataclass(frozen=True)
class _Use:
    """What the server makes of one statement's placeholders."""

    # For each: its type, and whether that has a plain array.
    types: dict[str, tuple[str, bool]]
    needs_look_up: bool


class Binder:
    """Replaces a script's placeholders with SQL that gives them their values under pgbench.

    `sampled` remembers each sampling query's rows, so that every case gets the same ones.
    """

    def __init__(
        self, script: Script, protocol: QueryProtocol, session: PgSession, sampled: Sampled
    ) -> None:
        self._script, self._session = script, session
        self._is_prepared = protocol == "prepared"
        self._uses: dict[tuple[int, str], _Use] = {}
        self._looked_up: set[str] = set()
        self._draws = draws_of(script, session, sampled, _MOST_VALUES)

    def sets(self) -> list[str]:
        """The \\set commands that draw the random numbers."""
        ranges = {draw.variable: f"{draw.low}, {draw.high}" for draw in self._draws.values()}
        return [f"\\set {variable} random({limits})" for variable, limits in ranges.items()]

    def look_up(self) -> str:
        """The query whose \\gset the statements bound so far need; empty if they need none."""
        columns = (
            f"{_as_drawn(self._draws[number], 'text', has_array=True)} AS pgwb_value_{number}"
            for number in sorted(self._looked_up)
        )
        return f"SELECT {', '.join(columns)}" if self._looked_up else ""

    def longest_list(self, text: str) -> tuple[str, int] | None:
        """The variable that draws from the text's longest list, and the number of its values.

        None if no list is long, or if the statement is prepared, and so is parsed only once.
        """
        draws = [self._draws[number] for number in placeholders(text) if number in self._draws]
        longest = max(draws, key=_length, default=None)
        if self._is_prepared or not longest or _length(longest) < _LONG_LIST:
            return None
        return longest.variable, len(longest.values)

    def bound(self, statement: Statement, text: str, drawn: Mapping[str, int]) -> str:
        """Return `text` with its placeholders replaced. The result may hold the user's data.

        `text` is the statement's, as it is to be sent. `drawn` has the variables whose value is
        known where the statement stands.
        """
        numbers = [number for number in placeholders(text) if number in self._draws]
        if not numbers:
            return text
        text = respelt(text, self._session.connection.info.server_version)
        if (key := (statement.line, text)) not in self._uses:
            self._uses[key] = self._use(statement, text)
        values = {number: self._value(number, self._uses[key], drawn) for number in numbers}
        for low, high in crossing_ends(tree_of(text), self._draws):
            both = f"{values[low]}, {values[high]}"
            values[low], values[high] = f"least({both})", f"greatest({both})"
        return rewrite(text, lambda t: values.get(t.text[1:]) if t.kind == "placeholder" else None)

    def _value(self, number: str, use: _Use, drawn: Mapping[str, int]) -> str:
        draw, (kind, has_array) = self._draws[number], use.types[number]
        if draw.variable in drawn:
            return f"(({_string(draw.values[drawn[draw.variable] - 1])})::{kind})"
        if draw.values and use.needs_look_up:
            self._looked_up.add(number)
            return f"((:pgwb_value_{number})::{kind})"
        return _as_drawn(draw, kind, has_array)

    def _use(self, statement: Statement, text: str) -> _Use:
        session, numbers = self._session, placeholders(text)
        # Numbered without gaps, which the server would refuse.
        dense = {f"${number}": f"${index}" for index, number in enumerate(numbers, 1)}
        text = rewrite(text, lambda token: dense.get(token.text))
        session.query("BEGIN")
        try:
            script = self._script.sql
            earlier = takewhile(
                lambda each: each.line < statement.line or each.text != statement.text,
                sql_in(script),
            )
            texts = (with_stand_ins(each.text, script, lambda: "1") for each in earlier)
            repeat_preparations(session, texts)
            oids = self._described(text, [self._own_type(number) for number in numbers])
            types = dict(zip(numbers, session.query(_TYPES, oids=oids), strict=False))
            has_list = any(self._draws[n].values for n in numbers if n in self._draws)
            kinds = [kind for kind, _ in types.values()]
            return _Use(types, self._is_prepared and has_list and self._filters_many(text, kinds))
        except QueryError as error:
            raise refusal(error, self._script.place(statement.line)) from None
        finally:
            session.query("ROLLBACK")

    def _described(self, text: str, own_types: list[int]) -> list[int]:
        """The type oids of the placeholders.

        A range gives integers where those fit, unless the server would take a wider number.
        pgbench's variables are replaced by stand-ins, as well as they can be.
        """
        spare, script = count(len(own_types) + 1), self._script.sql
        texts = [with_stand_ins(text, script, s) for s in (lambda: "1", lambda: f"${next(spare)}")]
        unasked = self._first_described(texts, [])
        if unasked:
            pairs = zip(own_types, unasked, strict=False)
            own_types = [it if it in _WIDER_THAN_INTEGER else own for own, it in pairs]
        found = self._first_described(texts, own_types) if any(own_types) else unasked
        return found or unasked or self._session.parameter_types(texts[0], own_types)

    def _first_described(self, texts: list[str], given: list[int]) -> list[int]:
        """The types of the placeholders in the first text that the server takes; else empty."""
        self._session.query("SAVEPOINT pgwb")
        for text in dict.fromkeys(texts):
            with suppress(QueryError):
                return self._session.parameter_types(text, given)
            self._session.query("ROLLBACK TO pgwb")
        return []

    def _filters_many(self, text: str, kinds: list[str]) -> bool:
        """Whether the generic plan tests many rows."""
        # A subquery hides a value from the planner, as a parameter does.
        hidden = {f"${number}": f"(SELECT NULL::{kind})" for number, kind in enumerate(kinds, 1)}
        text = rewrite(text, lambda token: hidden.get(token.text))
        text = with_stand_ins(text, self._script.sql, lambda: "1")
        if tree_of(text).kind not in QUERIES:
            return False
        found = self._session.attempt(EXPLAIN, explained=Verbatim(text)).rows
        plan = found[0][0][0]["Plan"] if found else {}
        return plan.get("Total Cost", 0) > _COSTLY_PLAN and _has_filter(plan)

    def _own_type(self, number: str) -> int:
        draw = self._draws.get(number)
        if draw is None or draw.values:
            return _UNKNOWN
        return _INTEGER if max(-draw.low, draw.high) < 2**31 else _BIGINT


def _as_drawn(draw: Draw, kind: str, has_array: bool) -> str:
    """SQL for the number that pgbench draws, or for the list's value at that position."""
    if not draw.values:
        return f"((:{draw.variable})::{kind})"
    if has_array:
        items = ",".join('"' + re.sub(r'(["\\])', r"\\\1", value) + '"' for value in draw.values)
        return f"(({_string(f'{{{items}}}')}::{kind}[])[:{draw.variable}])"
    choices = (f"WHEN {n} THEN {_string(value)}::{kind}" for n, value in enumerate(draw.values, 1))
    return f"(CASE (:{draw.variable})::int {' '.join(choices)} END)"


def _length(draw: Draw) -> int:
    return sum(len(value) + 1 for value in draw.values)


def _has_filter(node: Mapping[str, Any]) -> bool:
    is_filtered = any(key in node for key in ("Filter", "Join Filter"))
    return is_filtered or any(map(_has_filter, node.get("Plans", ())))


def _string(text: str) -> str:
    """Quote text as a SQL literal."""
    # Every colon is escaped, since pgbench looks for its variables inside strings too.
    return "E'" + re.sub(r"[\\':\n\r]", lambda found: f"\\x{ord(found[0]):02x}", text) + "'"
