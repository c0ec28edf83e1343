"""The tables of a database, for completion and for saying what a workload uses."""

from dataclasses import dataclass

from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession

MOST_TABLES = 5000
# From the catalog's estimates, which take no lock. A partition counts for its parent.
_TABLES = Sql("""
    SELECT c.oid::regclass::text, c.relname::text,
           ARRAY(SELECT quote_ident(attname) FROM pg_catalog.pg_attribute
                 WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
           part.rows::bigint, part.pages * current_setting('block_size')::bigint
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
    LATERAL (
        SELECT sum(greatest(reltuples, 0)) AS rows, sum(greatest(relpages, 0)) AS pages
        FROM pg_catalog.pg_class p
        WHERE p.relkind <> 'p' AND p.oid = ANY (c.oid || ARRAY(
            SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = c.oid))) part
    WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND NOT c.relispartition
      AND nspname !~ '^pg_|^information_schema$'
    ORDER BY pg_catalog.pg_table_is_visible(c.oid) DESC, 1 LIMIT {most}
""")


@dataclass(frozen=True)
class KnownTable:
    """A table or a view. `name` and `columns` are spelt as SQL needs them."""

    name: str
    bare_name: str
    columns: tuple[str, ...]
    # As of its last ANALYZE or VACUUM.
    rows: int
    bytes: int


def read_tables(session: PgSession) -> list[KnownTable]:
    """The database's tables, those on the search path first."""
    return [
        KnownTable(name, bare_name, tuple(columns), rows or 0, size or 0)
        for name, bare_name, columns, rows, size in session.query(_TABLES, most=MOST_TABLES)
    ]
