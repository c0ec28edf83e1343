"""Checksums of tables' columns, which tell whether two copies of the data are the same."""

from collections.abc import Collection

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.sql import Sql, Verbatim, name
from pgworkbench.measure.session import PgSession

# By the bare name of a table, and then by column.
ColumnSums = dict[str, dict[str, int]]
# To read a larger table would cost more than the statement that is in doubt.
_LARGEST_TABLE = 1024**3
_TABLES = Sql("""
    SELECT relname::text, format('%I.%I', nspname, relname), array_agg(attname::text)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE coalesce(relname = ANY ({names}::name[]), true)
      AND relkind IN ('r', 'm') AND c.oid >= 16384
      AND nspname = coalesce({schema}, nspname) AND pg_catalog.pg_table_size(c.oid) <= {largest}
    GROUP BY c.oid, nspname, relname
""")
_SUMS = Sql("""
    BEGIN READ ONLY;
    SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres'; SET LOCAL TimeZone = 'UTC';
    SET LOCAL extra_float_digits = 0; SET LOCAL bytea_output = 'hex';
    SELECT {sums} FROM ONLY {table}
""")


def column_sums(
    session: PgSession, schema: str | None, tables: Collection[str] | None = None
) -> ColumnSums:
    """The sums of these tables, or of all. One that cannot be read has none."""
    found: ColumnSums = {}
    names = None if tables is None else sorted(tables)
    listed = session.query(_TABLES, names=names, schema=schema, largest=_LARGEST_TABLE)
    for table, qualified, columns in listed:
        hashes = (f'hashtext({name(each).text}::text COLLATE "C")' for each in columns)
        sums = Verbatim(", ".join(f"coalesce(sum({each}), 0)" for each in hashes))
        try:
            (row,) = session.query(_SUMS, sums=sums, table=Verbatim(qualified))
        except QueryError:
            continue
        finally:
            session.query("ROLLBACK")
        known = found.setdefault(table, {})
        for column, total in zip(columns, row, strict=True):
            known[column] = known.get(column, 0) + total
    return found
