"""Traffic for a migration's tables, for a user who picks none: reads and row locks by key."""

from collections.abc import Iterable, Sequence

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.trial import Session
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.sql.statements import sql_in, tables_named, tree_of

# The scratch tables of these names, and those that have an index of one of them.
_NAMED = """FROM pg_catalog.pg_class c
WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
  AND (current_database() ~ '^pgwb_' AND c.oid >= 16384
       OR relnamespace = current_schema::regnamespace)
  AND (relname = ANY ({names}::name[]) OR c.oid IN (
      SELECT indrelid FROM pg_index JOIN pg_class i ON i.oid = indexrelid
      WHERE i.relname = ANY ({names}::name[])))"""
# The first column of a primary key finds rows quickly.
TABLES = Sql(f"""
SELECT c.oid::regclass::text, (
    SELECT quote_ident(attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid
    WHERE indrelid = c.oid AND indisprimary AND attnum = indkey[0])
{_NAMED}
ORDER BY c.oid""")
_HOLD = Sql(f"""BEGIN;
SELECT format('LOCK TABLE %s IN ROW EXCLUSIVE MODE', c.oid::regclass)
{_NAMED} \\gexec""")
_HAS_ROWS = Sql("SELECT EXISTS (SELECT FROM {table})")
# With their reads and writes, they stay within pgbench's limit of scripts.
_MOST_TABLES = 16


def relations_named(scripts: Iterable[Script]) -> list[str]:
    """The tables and indexes that these scripts name, without their schemas."""
    names: set[str] = set()
    for script in scripts:
        names |= set(pgbench_tables.TABLES) if script.builtin else tables_named(script.sql)
        for tree in (tree_of(statement.text) for statement in sql_in(script.sql)):
            if tree.kind in ("DropStmt", "CommentStmt"):
                names |= {part["sval"] for part in tree.walk() if part.kind == "String"}
    return sorted(names)


def open_transaction(names: Sequence[str]) -> Script:
    """A transaction with the locks of one that has written to these tables. It holds no row."""
    return Script("Open transaction", render(_HOLD, {"names": list(names)}))


def scripts_for(db: Session, names: Sequence[str]) -> list[Script]:
    """A read and a write of each table. The write takes an UPDATE's locks, and changes nothing."""
    scripts = []
    for table, key in db.rows(TABLES, names=list(names))[:_MOST_TABLES]:
        is_keyed = key and db.value(_HAS_ROWS, table=Verbatim(table))
        row = f"FROM {table} WHERE {key} = $1 LIMIT 1" if is_keyed else f"FROM {table} LIMIT 1"
        keys = Binding(query=f"SELECT {key} FROM {table} ORDER BY random() LIMIT 1000")
        bindings = {"1": keys} if is_keyed else {}
        lock = f"LOCK TABLE {table} IN ROW EXCLUSIVE MODE"
        write = f"BEGIN;\n{lock};\nSELECT {row} FOR NO KEY UPDATE;\nCOMMIT;"
        scripts += [
            Script(f"read {table}", f"SELECT * {row}", bindings=bindings),
            Script(f"write {table}", write, bindings=bindings),
        ]
    if not scripts:
        raise InputError(
            "The migration names no table that the data has, so no traffic could be made for it.",
            "Give the traffic yourself, or check the data.",
        )
    return scripts
