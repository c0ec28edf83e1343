"""Giving a script's placeholders their values.

pgbench can draw only numbers, so a list travels inside the statement, and the planner folds the
choice to a constant. Where that would add to the time, there are two other ways:

- The server would parse a long list each time, so the statement is written once for each value.
- A generic plan would search the list for each row, so a query before it looks the value up.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.domain.workload.load import QueryProtocol
from pgworkbench.measure.plans import EXPLAIN
from pgworkbench.measure.psql.user_script import refusal
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.parser import Node
from pgworkbench.sql.pgbench_variables import with_stand_ins
from pgworkbench.sql.splitter import Statement, placeholders, rewrite
from pgworkbench.sql.statements import QUERIES, new_tables, sql_in, tree_of

# The rows of each sampling query. They are the user's: never store or log them.
Sampled = dict[str, list[tuple[str | None, ...]]]
# More values would add to the time that we measure.
MAX_VALUES = 100
# In a form that means the same whatever settings a case has.
_SAMPLE = Sql("""
    SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
    SELECT * FROM ({sampling}
    ) AS sample (pgwb_first) WHERE pgwb_first IS NOT NULL LIMIT {most}
""")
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
class _Draw:
    """Where one placeholder's value comes from. Those that share a `variable` go together."""

    variable: str
    low: int
    high: int
    # Empty for a range.
    values: Sequence[str] = ()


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
        numbers = [number for number in placeholders(script.sql) if number in script.bindings]
        bindings = {number: script.bindings[number] for number in numbers}
        for number, binding in bindings.items():
            if binding.query and binding.query not in sampled:
                sampled[binding.query] = self._sample(number, binding)
        self._draws = {number: _draw(number, bindings, sampled) for number in numbers}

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
        if (key := (statement.line, text)) not in self._uses:
            self._uses[key] = self._use(statement, text)
        values = {number: self._value(number, self._uses[key], drawn) for number in numbers}
        for low, high in _ends_of_ranges(tree_of(text)):
            if {low, high} <= set(numbers) and _may_cross(self._draws[low], self._draws[high]):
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
            self._prepare_session(statement)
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

    def _prepare_session(self, statement: Statement) -> None:
        """Repeat the settings and new tables that come before the statement in its script."""
        for earlier in sql_in(self._script.sql):
            if earlier.line >= statement.line and earlier.text == statement.text:
                return
            tree = tree_of(earlier.text)
            if tree.kind == "VariableSetStmt" or next(new_tables(tree), None):
                self._session.query("SAVEPOINT pgwb")
                if not self._session.attempt(
                    with_stand_ins(earlier.text, self._script.sql, lambda: "1")
                ).ok:
                    self._session.query("ROLLBACK TO pgwb")

    def _sample(self, number: str, binding: Binding) -> list[tuple[str | None, ...]]:
        subject = f'The sampling query for ${number} of "{self._script.name}"'
        sampling = Verbatim(next(sql_in(binding.query)).text)
        self._session.query("BEGIN READ ONLY")
        try:
            found = self._session.texts(render(_SAMPLE, {"sampling": sampling, "most": MAX_VALUES}))
        except QueryError as error:
            raise InputError(f"{subject} failed. {error.message}", cause=error) from None
        finally:
            self._session.query("ROLLBACK")
        if not found.rows:
            raise InputError(
                f"{subject} returned no value.", "Check it, or give a list or a range."
            )
        return found.rows


def _draw(number: str, bindings: dict[str, Binding], sampled: Sampled) -> _Draw:
    binding, first = bindings[number], number
    if binding.range:
        return _Draw(f"pgwb_{number}", *binding.range)
    values: Sequence[object] = binding.values
    if binding.query:
        rows = sampled[binding.query]
        sharing = [each for each, other in bindings.items() if other.query == binding.query]
        whole = [row for row in rows if None not in row]
        if whole and len(whole[0]) == len(sharing):
            first, values = sharing[0], [row[sharing.index(number)] for row in whole]
        else:
            values = [row[0] for row in rows]
    else:
        lists = {n: b.values for n, b in bindings.items() if len(b.values) == len(values)}
        # The same list twice is meant for two choices, such as from and to.
        if len(set(lists.values())) == len(lists):
            first = next(iter(lists))
    return _Draw(f"pgwb_{first}", 1, len(values), list(map(str, values)))


def _as_drawn(draw: _Draw, kind: str, has_array: bool) -> str:
    """SQL for the number that pgbench draws, or for the list's value at that position."""
    if not draw.values:
        return f"((:{draw.variable})::{kind})"
    if has_array:
        items = ",".join('"' + re.sub(r'(["\\])', r"\\\1", value) + '"' for value in draw.values)
        return f"(({_string(f'{{{items}}}')}::{kind}[])[:{draw.variable}])"
    choices = (f"WHEN {n} THEN {_string(value)}::{kind}" for n, value in enumerate(draw.values, 1))
    return f"(CASE (:{draw.variable})::int {' '.join(choices)} END)"


def _length(draw: _Draw) -> int:
    return sum(len(value) + 1 for value in draw.values)


def _has_filter(node: Mapping[str, Any]) -> bool:
    is_filtered = any(key in node for key in ("Filter", "Join Filter"))
    return is_filtered or any(map(_has_filter, node.get("Plans", ())))


def _string(text: str) -> str:
    """Quote text as a SQL literal."""
    # Every colon is escaped, since pgbench looks for its variables inside strings too.
    return "E'" + re.sub(r"[\\':\n\r]", lambda found: f"\\x{ord(found[0]):02x}", text) + "'"


def _may_cross(low: _Draw, high: _Draw) -> bool:
    is_ordered = not low.values and not high.values and low.high <= high.low
    return low.variable != high.variable and not is_ordered


def _ends_of_ranges(tree: Node) -> Iterator[tuple[str, str]]:
    """The placeholders of each `BETWEEN $1 AND $2`, and of each `x >= $1 AND x < $2`."""
    for node in tree.walk():
        if node.kind == "A_Expr" and node["kind"] in ("AEXPR_BETWEEN", "AEXPR_NOT_BETWEEN"):
            low, high = node.child("rexpr").children("items")
            yield _number(low), _number(high)
        elif node.kind == "BoolExpr" and node["boolop"] == "AND_EXPR":
            ends = {
                (tuple(each.child("lexpr").names("fields")), "".join(each.names("name"))[:1]): each
                for each in node.children("args")
                if each.kind == "A_Expr" and each.names("name") in (["<"], ["<="], [">"], [">="])
            }
            for (column, sign), lower in ends.items():
                if column and sign == ">" and (upper := ends.get((column, "<"))):
                    yield _number(lower.child("rexpr")), _number(upper.child("rexpr"))


def _number(node: Node) -> str:
    """The number of a placeholder, cast or not; empty for any other node."""
    if node.kind == "TypeCast":
        return _number(node.child("arg"))
    return str(node["number"]) if node.kind == "ParamRef" else ""
