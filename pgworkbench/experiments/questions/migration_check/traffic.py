"""What a migration meets: an open transaction, and traffic for a user who picks none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.trial import Session
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.records.statement_traces import RelationLock, StatementTrace
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.sql.splitter import quoted_text

# With their reads and writes, they stay within pgbench's limit of scripts.
MOST_RELATIONS = 16
OPEN_TRANSACTION = Script(
    "Open transaction",
    "BEGIN;\n-- Then it uses the tables that the migration is seen to lock there.",
)

# The first column of a primary key finds rows quickly. LOCK would take a view's tables with it.
_DESCRIBED = """
    c.oid::regclass::text, relkind IN ('r', 'p'), relkind = 'S', coalesce((
        SELECT quote_ident(attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid
        WHERE indrelid = c.oid AND indisprimary AND attnum = indkey[0]), '')
    FROM pg_catalog.pg_class c
"""
# An index stands for its table.
_LOCKED = Sql(f"""SELECT locked, {_DESCRIBED}
    JOIN (SELECT locked, coalesce(indrelid, to_regclass(locked)) AS relation
          FROM unnest({{names}}::text[]) AS locked
          LEFT JOIN pg_index ON indexrelid = to_regclass(locked)) AS found ON relation = c.oid
    WHERE relispopulated AND relkind <> 'f'
""")
_ANY_TABLES = Sql(f"""SELECT {_DESCRIBED}
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't'
      AND (current_database() ~ '^pgwb_' AND c.oid >= 16384
           OR relnamespace = current_schema::regnamespace)
    ORDER BY c.oid LIMIT {MOST_RELATIONS}
""")
_HAS_ROWS = Sql("SELECT EXISTS (SELECT FROM {table})")
# A statement on what the migration has renamed, dropped or given another type still waits first.
# pgbench would give up at its error, and leave that wait out.
TOLERANT = Sql("""
    CREATE OR REPLACE FUNCTION pgwb_try(statement text) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE statement;
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name OR data_exception
        THEN NULL;
    END $$
""")


class TrafficTarget(NamedTuple):
    """A table, a view or a sequence. `key` is a column of its primary key, if it has one."""

    name: str
    is_table: bool
    is_sequence: bool
    key: str


class MadeTraffic(NamedTuple):
    """The scripts that read, and those that write."""

    reads: list[Script]
    writes: list[Script]


class Obstacle(NamedTuple):
    """The SQL of an open transaction, and the number of the statement that is to queue for it."""

    script: Script = OPEN_TRANSACTION
    statement: int = 1


def relations_locked(db: Session, traces: Iterable[StatementTrace]) -> dict[str, TrafficTarget]:
    """Those of the data that these statements do more than read, by the name in each lock.

    The strongest lock comes first, and among equal ones that which is held for longest.
    """
    held: dict[RelationLock, float] = defaultdict(float)
    for trace in traces:
        for lock in (each for each in trace.locks if not each.is_for_reading):
            held[lock] += trace.seconds
    ranked = sorted(held, key=lambda lock: (lock.strength, held[lock]), reverse=True)
    names = list(dict.fromkeys(lock.relation for lock in ranked))
    found = {name: TrafficTarget(*rest) for name, *rest in db.rows(_LOCKED, names=names)}
    return {name: found[name] for name in names if name in found}


def obstacle(traces: Sequence[StatementTrace], locked: Mapping[str, TrafficTarget]) -> Obstacle:
    """The least that makes a migration queue where it first takes its strongest lock.

    Begun any earlier, a backfill or a concurrent build could outlast it unnoticed.
    """
    locks = [
        (number, lock)
        for number, trace in enumerate(traces, 1)
        for lock in trace.locks
        if lock.relation in locked
    ]
    if not locks:
        return Obstacle(Script(OPEN_TRANSACTION.name, "BEGIN;"))
    number, strongest = max(locks, key=lambda each: each[1].strength)
    met = [locked[lock.relation] for n, lock in locks if (n, lock.mode) == (number, strongest.mode)]
    # A reader never has to wait for the weaker locks that the migration holds by then.
    use = _read if strongest.blocks_reads else _first_use
    statements = "".join(f"{use(each)};\n" for each in dict.fromkeys(met))
    sql = f"-- Just before line {traces[number - 1].line} of the migration\nBEGIN;\n{statements}"
    return Obstacle(Script(OPEN_TRANSACTION.name, sql), number)


def _read(relation: TrafficTarget) -> str:
    return f"SELECT FROM {relation.name} LIMIT 0"


def _first_use(relation: TrafficTarget) -> str:
    """A statement with a writer's lock, where the relation can be written. It changes no row."""
    if relation.is_table:
        return f"LOCK TABLE {relation.name} IN ROW EXCLUSIVE MODE"
    if relation.is_sequence:
        return f"SELECT nextval({quoted_text(relation.name)})"
    return _read(relation)


def made_for(db: Session, relations: Sequence[TrafficTarget]) -> MadeTraffic:
    """Reads and writes of these, or else of any tables. A write only takes an UPDATE's locks."""
    chosen = relations or [TrafficTarget(*row) for row in db.rows(_ANY_TABLES)]
    if not chosen:
        raise InputError(
            "The data has no table, so no traffic could be generated for it.",
            "Choose your server, or give a set-up or a dump.",
        )
    db.execute(TOLERANT)
    traffic = MadeTraffic([], [])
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


def _query_of_a_row(db: Session, table: TrafficTarget) -> tuple[str, dict[str, Binding]]:
    """An SQL expression that gives the text of such a query, and the values that it needs."""
    if not (table.key and db.value(_HAS_ROWS, table=Verbatim(table.name))):
        return quoted_text(f"SELECT * FROM {table.name} LIMIT 1"), {}
    start = quoted_text(f"SELECT * FROM {table.name} WHERE {table.key} = ")
    keys = f"SELECT {table.key}::text FROM {table.name} ORDER BY random() LIMIT 1000"
    return f"{start} || quote_literal($1::text) || ' LIMIT 1'", {"1": Binding(query=keys)}


def _tried(expression: str) -> str:
    return f"SELECT pgwb_try({expression})"
