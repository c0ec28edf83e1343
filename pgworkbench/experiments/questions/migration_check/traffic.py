"""What a migration meets: an open transaction, and traffic for a user who picks none."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.trial import Session
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.records.statement_traces import LOCK_MODES, StatementTrace
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.sql.splitter import quoted_text

# With their reads and writes, they stay within pgbench's limit of scripts.
MOST_RELATIONS = 16
OPEN_TRANSACTION = Script(
    "Open transaction",
    "BEGIN;\n-- Then it takes a writer's lock on each table that the migration is seen to lock.",
)

# The first column of a primary key finds rows quickly. LOCK would take a view's tables with it.
_DESCRIBED = """
    SELECT c.oid::regclass::text, relkind IN ('r', 'p'), relkind = 'S', coalesce((
        SELECT quote_ident(attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid
        WHERE indrelid = c.oid AND indisprimary AND attnum = indkey[0]), '')
    FROM pg_catalog.pg_class c
"""
# An index stands for its table.
_LOCKED = Sql(f"""{_DESCRIBED}
    JOIN (SELECT coalesce(indrelid, to_regclass(name)) AS oid, min(place) AS place
          FROM unnest({{names}}::text[]) WITH ORDINALITY AS locked (name, place)
          LEFT JOIN pg_index ON indexrelid = to_regclass(name) GROUP BY 1) AS found USING (oid)
    WHERE relispopulated AND relkind <> 'f' ORDER BY place
""")
_ANY_TABLES = Sql(f"""{_DESCRIBED}
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't'
      AND (current_database() ~ '^pgwb_' AND c.oid >= 16384
           OR relnamespace = current_schema::regnamespace)
    ORDER BY c.oid LIMIT {MOST_RELATIONS}
""")
_HAS_ROWS = Sql("SELECT EXISTS (SELECT FROM {table})")
# A statement on what the migration has renamed, dropped or given another type still waits first.
# pgbench would give up at its error, and leave that wait out.
_TOLERANT = Sql("""
    CREATE OR REPLACE FUNCTION pgwb_try(statement text) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE statement;
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name OR data_exception
        THEN NULL;
    END $$
""")


class Relation(NamedTuple):
    """A table, a view or a sequence. `key` is a column of its primary key, if it has one."""

    name: str
    is_table: bool
    is_sequence: bool
    key: str


class Traffic(NamedTuple):
    """The scripts that read, and those that write."""

    reads: list[Script]
    writes: list[Script]


def relations_locked(db: Session, traces: Iterable[StatementTrace]) -> list[Relation]:
    """Those of the data that these statements do more than read, by their strongest lock."""
    locks = [lock for trace in traces for lock in trace.locks if lock.mode != LOCK_MODES[0]]
    locks.sort(key=lambda lock: -LOCK_MODES.index(lock.mode))
    names = list(dict.fromkeys(lock.relation for lock in locks))
    return [Relation(*row) for row in db.rows(_LOCKED, names=names)]


def open_transaction(relations: Sequence[Relation]) -> Script:
    """A transaction with the locks of one that has written to these. It holds no row."""
    statements = ["BEGIN", *map(_first_use, relations)]
    return Script(OPEN_TRANSACTION.name, "".join(f"{each};\n" for each in statements))


def _first_use(relation: Relation) -> str:
    if relation.is_table:
        return f"LOCK TABLE {relation.name} IN ROW EXCLUSIVE MODE"
    if relation.is_sequence:
        return f"SELECT nextval({quoted_text(relation.name)})"
    return f"SELECT FROM {relation.name} LIMIT 0"


def made_for(db: Session, relations: Sequence[Relation]) -> Traffic:
    """Reads and writes of these, or else of any tables. A write only takes an UPDATE's locks."""
    chosen = relations[:MOST_RELATIONS] or [Relation(*row) for row in db.rows(_ANY_TABLES)]
    if not chosen:
        raise InputError(
            "The data has no table, so no traffic could be made for it.",
            "Choose your server, or give a set-up or a dump.",
        )
    db.execute(_TOLERANT)
    traffic = Traffic([], [])
    for relation in chosen:
        name, first_use = relation.name, quoted_text(_first_use(relation))
        if relation.is_sequence:
            traffic.writes.append(Script(f"write {name}", _tried(first_use)))
        elif not relation.is_table:
            traffic.reads.append(Script(f"read {name}", _tried(first_use)))
        else:
            query, bindings = _query_of_a_row(db, relation)
            locking = f"{first_use} || '; ' || {query} || ' FOR NO KEY UPDATE'"
            traffic.reads.append(Script(f"read {name}", _tried(query), bindings=bindings))
            traffic.writes.append(Script(f"write {name}", _tried(locking), bindings=bindings))
    return traffic


def _query_of_a_row(db: Session, table: Relation) -> tuple[str, dict[str, Binding]]:
    """An SQL expression that gives the text of such a query, and the values that it needs."""
    if not (table.key and db.value(_HAS_ROWS, table=Verbatim(table.name))):
        return quoted_text(f"SELECT * FROM {table.name} LIMIT 1"), {}
    start = quoted_text(f"SELECT * FROM {table.name} WHERE {table.key} = ")
    keys = f"SELECT {table.key}::text FROM {table.name} ORDER BY random() LIMIT 1000"
    return f"{start} || quote_literal($1::text) || ' LIMIT 1'", {"1": Binding(query=keys)}


def _tried(expression: str) -> str:
    return f"SELECT pgwb_try({expression})"
