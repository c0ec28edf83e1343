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
from pgworkbench.sql.placeholder_uses import PlaceholderUse, Purpose, placeholder_uses
from pgworkbench.sql.splitter import placeholders, quoted_name, rewrite
from pgworkbench.sql.statements import sql_in, tree_of

# A sample reads about this many pages, however large its table is.
_PAGES = 200
_GUESSES = {
    Purpose.LIMIT: (20, "A guess. Put in the LIMIT that your application uses."),
    Purpose.OFFSET: (0, "A guess. Put in the OFFSET that your application uses."),
}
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
      AND attname = {column} AND attnum > 0
""")


@dataclass(frozen=True)
class Placeholder:
    """What is known of one placeholder. `remark` says where the proposal comes from."""

    type_name: str = ""
    proposal: Binding | None = None
    remark: str = ""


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
    for statement in (each for each in sql_in(sql) if placeholders(each.text)):
        text = with_stand_ins(statement.text, sql, lambda: "1")
        types = _types(session, text) | types
        uses = placeholder_uses(tree_of(text)) | uses
    numbers = placeholders(sql)
    columns = {n: found for n in numbers if n in uses and (found := _column(session, uses[n]))}
    return {
        number: Placeholder(types.get(number, ""), *_proposal(number, uses, columns))
        for number in numbers
    }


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
            if found := session.query(_COLUMN, table=name, column=use.column):
                return _Column(*found[0])
    return None


def _proposal(
    number: str, uses: Mapping[str, PlaceholderUse], columns: Mapping[str, _Column]
) -> tuple[Binding | None, str]:
    if number in uses and (guess := _GUESSES.get(uses[number].purpose)):
        return Binding(values=(guess[0],)), guess[1]
    if not (column := columns.get(number)):
        return None, ""
    source = f"{column.table}.{column.name}"
    stored = {each.name for n, each in columns.items() if uses[n].purpose is Purpose.STORES}
    if uses[number].purpose is Purpose.STORES and any(map(stored.issuperset, column.keys or ())):
        return None, f"It goes into {source}, whose present values would break a unique key."
    together = _matched_together(uses, columns)[column.table]
    names = [columns[each].name for each in together] if number in together else [column.name]
    share = (
        f" TABLESAMPLE SYSTEM ({100 * _PAGES / column.pages:.2g})" if column.pages > _PAGES else ""
    )
    query = f"SELECT {', '.join(names)} FROM {column.table}{share} ORDER BY random()"
    if uses[number].purpose is Purpose.LISTS:
        query = _IN_THREES.format(column=column.name, sample=query)
        return Binding(query=query), f"Proposed: arrays of three values of {source}."
    return Binding(query=query), f"Proposed: a sample of the values of {source}."


def _matched_together(
    uses: Mapping[str, PlaceholderUse], columns: Mapping[str, _Column]
) -> dict[str, list[str]]:
    """For each table, the placeholders that must come from one row in order to find one."""
    by_table: dict[str, dict[str, str]] = defaultdict(dict)
    for number, column in columns.items():
        if uses[number].purpose is Purpose.EQUALS:
            by_table[column.table].setdefault(column.name, number)
    return defaultdict(list, {table: list(each.values()) for table, each in by_table.items()})
