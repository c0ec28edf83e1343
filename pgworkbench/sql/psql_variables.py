"""psql's variables in a script that has not run: those that it uses, and those that it sets."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec import structs

from pgworkbench.domain.errors import InputError, Place, suggest
from pgworkbench.domain.records.scripts import Script
from pgworkbench.sql.columns import column_names
from pgworkbench.sql.parser import parse
from pgworkbench.sql.splitter import quoted_name, quoted_text, statements, tokens, without_rows
from pgworkbench.sql.statements import tree_of

BUILT_IN = frozenset(
    {
        *("DBNAME", "USER", "ENCODING", "SERVER_VERSION_NUM", "SERVER_VERSION_NAME"),
        *("ERROR", "SQLSTATE", "ROW_COUNT", "LAST_ERROR_SQLSTATE"),
    }
)
_USE = re.compile(r""":(?P<quote>['"]?)(?P<name>[^\W\d]\w*)(?P=quote)""")
_INCLUDES = ("i", "ir", "include", "include_relative")
# How often a value may name another variable, whose value names another.
_DEEPEST = 10


class VariableUse(NamedTuple):
    """One `:name`, `:'name'` or `:"name"`. `quote` is empty for the first."""

    name: str
    quote: str
    start: int
    end: int


@lru_cache(maxsize=256)
def uses_in(script: str) -> tuple[VariableUse, ...]:
    """The uses outside quotes, comments and COPY rows, where psql would fill them in."""
    return tuple(_uses(without_rows(script), 0)) if ":" in script else ()


def _uses(text: str, offset: int) -> Iterator[VariableUse]:
    for token in tokens(text):
        if token.text == ":" and (found := _USE.match(text, token.start)):
            start, end = (offset + at for at in found.span())
            yield VariableUse(found["name"], found["quote"], start, end)
        elif token.kind == "meta" and not token.text.lower().startswith("\\copy"):
            yield from _uses(token.text[1:], offset + token.start + 1)


def with_values(script: str, variables: Mapping[str, str], depth: int = 0) -> str:
    """The script with these variables filled in as psql would, and all else as it stands."""
    pieces, position = [], 0
    for use in uses_in(script) if variables and depth < _DEEPEST else ():
        if (value := variables.get(use.name)) is None:
            continue
        if use.quote:
            value = quoted_text(value) if use.quote == "'" else quoted_name(value)
        else:
            value = with_values(value, variables, depth + 1)
        pieces += [script[position : use.start], value]
        position = use.end
    return "".join([*pieces, script[position:]])


def filled_in(script: Script) -> Script:
    """The script with its variables in its text, for whoever reads it without being psql."""
    return structs.replace(script, sql=with_values(script.sql, script.variables), variables={})


def as_spelt_in(script: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Variables with names in lower case, and also under the script's own spelling of each."""
    names = {use.name for text in (script, *variables.values()) for use in uses_in(text)} - BUILT_IN
    others = {name: variables[name.lower()] for name in sorted(names) if name.lower() in variables}
    return {**variables, **others}


class OwnVariables(NamedTuple):
    """The variables that a script sets, each with its line."""

    lines: Mapping[str, int]
    # False where it may set others too, as with `SELECT * … \gset` or an included file.
    is_complete: bool


@lru_cache(maxsize=64)
def set_by(script: str) -> OwnVariables:
    lines: dict[str, int] = {}
    is_complete, query = True, ""
    for statement in statements(without_rows(script)) if "\\" in script else ():
        first = "".join(statement.text.split()[1:2])
        if statement.meta == "set" and first:
            lines.setdefault(first, statement.line)
        elif statement.meta in ("gset", "aset"):
            columns = column_names(tree_of(query))
            is_complete &= columns is not None
            lines |= {first + column: statement.line for column in columns or ()}
        is_complete &= statement.meta not in _INCLUDES
        query = query if statement.meta else statement.text
    return OwnVariables(lines, is_complete)


def includes_files(script: str) -> bool:
    return "\\i" in script and any(s.meta in _INCLUDES for s in statements(without_rows(script)))


def first_unknown(script: str, known: Collection[str]) -> tuple[str, int] | None:
    """The name and line of the first variable that nothing gives a value.

    A colon that the parser accepts is none, as in the slice `a[1:n]`.
    """
    own = set_by(script)
    names = {*known, *own.lines, *BUILT_IN}
    if not own.is_complete or all(use.name in names for use in uses_in(script)):
        return None
    for statement in statements(without_rows(script)):
        unknown = [use for use in uses_in(statement.text) if use.name not in names]
        if unknown and not statement.meta and not _is_sql(statement.text, names):
            return unknown[0].name, statement.line + statement.text.count("\n", 0, unknown[0].start)
    return None


def _is_sql(sql: str, known: Collection[str]) -> bool:
    """Whether a statement parses, or may, with only the `known` variables filled in."""
    if any(parse(with_values(sql, dict.fromkeys(known, each))) for each in ("1", "a")):
        return True
    # A known variable may stand for any piece of SQL. Then the dry run has the last word.
    every = {use.name for use in uses_in(sql)}
    is_parsed = any(parse(with_values(sql, dict.fromkeys(every, each))) for each in ("1", "a"))
    return not is_parsed and not every.isdisjoint(known)


def unknown_variable(name: str, known: Collection[str], place: Place) -> InputError:
    return InputError(
        f"the variable :{name} has no value.",
        f"{suggest(name, known)} Give it a value, or remove the colon.".strip(),
        place=place,
    )


def not_in_quotes(name: str) -> str:
    """The way out for a variable that stands where psql does not look for it."""
    return (
        "As in psql, variables are not substituted inside quotes or $$. For a string, write "
        f":'{name}'. For a DO block, first SET my.{name} = :'{name}', and read "
        f"current_setting('my.{name}') in it."
    )


def variable_at(text: str, position: int) -> str:
    """The name of the variable that is written there, whether or not psql would fill it in."""
    return found["name"] if (found := _USE.match(text, position)) else ""
