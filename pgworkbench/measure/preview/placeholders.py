"""A script's placeholders: the type that the server gives each, and values to propose for it."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.records.scripts import Binding
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.pgbench_variables import with_stand_ins
from pgworkbench.sql.placeholder_uses import (
    PlaceholderUse,
    Purpose,
    cast_types,
    placeholder_uses,
    usual_values,
)
from pgworkbench.sql.repeated_expressions import kept_constants, with_repeats_as_one
from pgworkbench.sql.respelling import respelt
from pgworkbench.sql.splitter import placeholders, quoted_name, rewrite
from pgworkbench.sql.statements import sql_in, tree_of

# A sample reads about this many pages, however large its table is.
_PAGES = 200
_A_GUESS = "A guess."
_REPEATED = "Proposed: the value that the same expression has elsewhere in the statement."
_GUESSES = {
    Purpose.LIMIT: (20, f"{_A_GUESS} Put in the LIMIT that your application uses."),
    Purpose.OFFSET: (0, f"{_A_GUESS} Put in the OFFSET that your application uses."),
}
# By the first word of a type's name, as the server or the parser spells it.
_OF_A_TYPE = {
    **dict.fromkeys(("", "smallint", "integer", "bigint", "int2", "int4", "int8"), "1"),
    **dict.fromkeys(("numeric", "real", "double", "float4", "float8"), "1"),
    **dict.fromkeys(("text", "character", "varchar", "bpchar", "name", "tsquery"), "a"),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "yesterday"),
    **dict.fromkeys(("boolean", "bool"), "true"),
    **dict.fromkeys(("json", "jsonb"), "{}"),
    "interval": "1 day",
    "time": "12:00",
    "regconfig": "english",
}
_UNUSED_KEYS = {"integer": (10**9, 2**31 - 1), "bigint": (2**52, 2**53)}
_IN_THREES = (
    "SELECT array_agg({column}) FROM (SELECT *, row_number() OVER () AS pgwb_n "
    "FROM ({sample} LIMIT 60) AS drawn) AS numbered GROUP BY (pgwb_n - 1) / 3"
)
_TYPE_NAMES = Sql("""
    SELECT pg_catalog.format_type(oid, NULL)
    FROM unnest({oids}::oid[]) WITH ORDINALITY AS given (oid, number) ORDER BY number
""")
_COLUMN = Sql("""
    WITH RECURSIVE part (oid) AS (
        SELECT pg_catalog.to_regclass({table})::oid
        UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN part ON inhparent = part.oid)
    SELECT c.oid::regclass::text, quote_ident(attname),
           (SELECT sum(pg_catalog.pg_relation_size(oid)) FROM part)::bigint
               / current_setting('block_size')::bigint,
           (SELECT json_agg(ARRAY(
                SELECT quote_ident(k.attname) FROM pg_catalog.pg_attribute k
                WHERE k.attrelid = c.oid AND k.attnum = ANY (indkey)))
            FROM pg_catalog.pg_index
            WHERE indrelid = c.oid AND indisunique AND a.attnum = ANY (indkey))
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute a ON attrelid = c.oid
    WHERE c.oid = pg_catalog.to_regclass({table}) AND relkind IN ('r', 'p', 'm')
      AND attnum > 0 AND NOT attisdropped AND (attname = {column} OR {column} = '')
    ORDER BY attnum OFFSET {skipped} LIMIT 1
""")


@dataclass(frozen=True)
class Placeholder:
    """What is known of one placeholder. `remark` says where the proposal comes from."""

    type_name: str = ""
    proposal: Binding | None = None
    remark: str = ""

    @property
    def is_guess(self) -> bool:
        """Whether the proposal is made up, and not taken from the data."""
        return self.remark.startswith(_A_GUESS)


@dataclass(frozen=True)
class _Column:
    table: str
    name: str
    pages: int
    # The columns of each unique index that has this one.
    keys: list[list[str]] | None


def read_placeholders(session: PgSession, sql: str) -> dict[str, Placeholder]:
    """The script's placeholders by their numbers. Nothing of the script is run."""
    types: dict[str, str] = {}
    uses: dict[str, PlaceholderUse] = {}
    usual: dict[str, str] = {}
    casts: dict[str, str] = {}
    kept: dict[str, str] = {}
    version = session.connection.info.server_version
    for statement in (each for each in sql_in(sql) if placeholders(each.text)):
        text = respelt(with_stand_ins(statement.text, sql, lambda: "1"), version)
        tree = tree_of(text)
        types = (_types(session, text) or _types(session, with_repeats_as_one(text))) | types
        uses, usual = placeholder_uses(tree) | uses, usual_values(tree) | usual
        casts, kept = cast_types(tree) | casts, kept_constants(tree) | kept
    numbers = placeholders(sql)
    columns = {n: column for n in numbers if n in uses and (column := _column(session, uses[n]))}
    found = {}
    for number in numbers:
        proposal, remark = _proposal(number, uses, columns, types)
        if number in kept:
            proposal, remark = Binding(values=(kept[number],)), _REPEATED
        # A value for a column that is not there would only hide that.
        if not (proposal or remark or (number in uses and not types)):
            proposal, remark = _made_up(
                usual.get(number), types.get(number) or casts.get(number, "")
            )
        found[number] = Placeholder(types.get(number, ""), proposal, remark)
    return found


def _made_up(usual: str | None, type_name: str) -> tuple[Binding | None, str]:
    value = usual or _OF_A_TYPE.get(type_name.partition(" ")[0])
    if value is None:
        return None, ""
    return Binding(values=(value,)), f"{_A_GUESS} Put in the value that your application uses."


def _types(session: PgSession, text: str) -> dict[str, str]:
    """The types of a statement's placeholders; none if the server refuses the statement."""
    numbers = placeholders(text)
    # Numbered without gaps, which the server would refuse.
    dense = {f"${number}": f"${index}" for index, number in enumerate(numbers, 1)}
    names = []
    session.query("BEGIN")
    with suppress(QueryError):
        oids = session.parameter_types(rewrite(text, lambda token: dense.get(token.text)))
        names = [name for (name,) in session.query(_TYPE_NAMES, oids=oids)]
    session.query("ROLLBACK")
    return dict(zip(numbers, names, strict=False))


def _column(session: PgSession, use: PlaceholderUse) -> _Column | None:
    for table in use.tables:
        name = ".".join(map(quoted_name, table))
        # A table that is locked, or in a schema that the role may not use, gives no proposal.
        with suppress(QueryError):
            if found := session.query(
                _COLUMN, table=name, column=use.column, skipped=max(use.position - 1, 0)
            ):
                return _Column(*found[0])
    return None


def _proposal(
    number: str,
    uses: Mapping[str, PlaceholderUse],
    columns: Mapping[str, _Column],
    types: Mapping[str, str],
) -> tuple[Binding | None, str]:
    if number in uses and (guess := _GUESSES.get(uses[number].purpose)):
        return Binding(values=(guess[0],)), guess[1]
    if not (column := columns.get(number)):
        return None, ""
    source = f"{column.table}.{column.name}"
    stored = {
        c.name: types.get(n, "") for n, c in columns.items() if uses[n].purpose is Purpose.STORES
    }
    keys = [key for key in column.keys or () if stored.keys() >= set(key)]
    if (
        uses[number].purpose is Purpose.STORES
        and keys
        and (new := _for_a_key(column, keys, stored))
    ):
        return new
    together = _matched_together(uses, columns)[column.table]
    names = [_sampled(columns[n], uses[n]) for n in (together if number in together else [number])]
    share = (
        f" TABLESAMPLE SYSTEM ({100 * _PAGES / column.pages:.2g})" if column.pages > _PAGES else ""
    )
    query = f"SELECT {', '.join(names)} FROM {column.table}{share} ORDER BY random()"
    if uses[number].purpose is Purpose.LISTS:
        query = _IN_THREES.format(column=column.name, sample=query)
        return Binding(query=query), f"Proposed: arrays of three values of {source}."
    if uses[number].purpose is Purpose.MATCHES:
        return Binding(query=query), f"{_A_GUESS} The first three characters of {source}, and %."
    return Binding(query=query), f"Proposed: a sample of the values of {source}."


def _for_a_key(
    column: _Column, keys: list[list[str]], types: Mapping[str, str]
) -> tuple[Binding | None, str] | None:
    """New values for a column of unique keys; None if a time beside it keeps each key unique."""
    source = f"{column.table}.{column.name}"
    if types[column.name].startswith("timestamp"):
        return Binding(
            values=("now",)
        ), f"{_A_GUESS} The time of each call, since {source} is unique."
    if all(any(types[name].startswith("timestamp") for name in key) for key in keys):
        return None
    if keys == [[column.name]] and (unused := _UNUSED_KEYS.get(types[column.name])):
        return Binding(range=unused), f"{_A_GUESS} Numbers that {source} is unlikely to have."
    return None, f"It goes into {source}, whose present values would break a unique key."


def _sampled(column: _Column, use: PlaceholderUse) -> str:
    value = f"{use.function}({column.name})" if use.function else column.name
    return f"left({value}::text, 3) || '%'" if use.purpose is Purpose.MATCHES else value


def _matched_together(
    uses: Mapping[str, PlaceholderUse], columns: Mapping[str, _Column]
) -> dict[str, list[str]]:
    """For each table, the placeholders that must come from one row in order to find one."""
    by_table: dict[str, dict[str, str]] = defaultdict(dict)
    for number, column in columns.items():
        if uses[number].purpose is Purpose.EQUALS:
            by_table[column.table].setdefault(column.name, number)
    return defaultdict(list, {table: list(each.values()) for table, each in by_table.items()})
