"""Copying a sample of the user's table. No value of it is ever logged."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.datacopy.table_copy import TableCopy
from pgworkbench.datacopy.table_shape import Shape, read_shape
from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment.data_steps import TableSample
from pgworkbench.domain.sql import Sql, literal, name, name_list
from pgworkbench.measure.catalog.database_traits import read_locale
from pgworkbench.measure.catalog.extensions import read_extensions
from pgworkbench.measure.session import PgSession

# So that the text means the same on the other side.
_PORTABLE = """
    SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
    SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off
"""
_BYTES = Sql("""
    WITH RECURSIVE part (oid) AS (
        SELECT {table}::regclass::oid
        UNION ALL SELECT inhrelid FROM pg_inherits JOIN part ON inhparent = part.oid)
    SELECT sum(pg_table_size(oid)) FROM part
""")


@dataclass(frozen=True)
class SampledRows:
    """Some rows of a table in a file, with the table's definition."""

    shape: Shape
    # A file of COPY's lines, in the source's own encoding.
    path: Path
    encoding: str
    count: int
    # The planner's estimate of the table's rows; None if these are all of them.
    out_of: float | None


@dataclass(frozen=True)
class CopiedSample:
    """A table sample that has been loaded into scratch space."""

    # As the user named it, and the name of its copy.
    source: str
    table: str
    # The type of each column, without its length.
    columns: Mapping[str, str]
    # By the name of the table and of each partition: its schema in the source, as SQL.
    source_schemas: Mapping[str, str]

    def column(self, wanted: str, types: Sequence[str]) -> str:
        """Return the `wanted` column, which must have one of `types`.

        If `wanted` is empty, return the first column of the earliest type that has one.
        """
        fitting = [col for kind in types for col, found in self.columns.items() if found == kind]
        wanted = wanted.strip('"')
        if found := [col for col in fitting if wanted in ("", col) or wanted.lower() == col]:
            return found[0]
        what = f'column "{wanted}"' if wanted else "column"
        raise InputError(
            f"{self.source} has no {what} of type {' or '.join(types)}.",
            f"Choose from: {', '.join(fitting)}." if fitting else "Choose another table.",
        )


def table_bytes(session: PgSession, table: str) -> float:
    """The size of a table with its partitions. Raise InputError unless it can be sampled."""
    shape = read_shape(session, table)
    return float(session.query(_BYTES, table=name(shape.schema, shape.name).text)[0][0])


def read_sample(session: PgSession, sample: TableSample, path: Path) -> SampledRows:
    """Write the sample's rows to `path`."""
    shape, encoding = read_shape(session, sample.table), read_locale(session).encoding
    return SampledRows(shape, path, encoding, *_spool(session, shape, sample, path, encoding))


def create_needed_objects(session: PgSession, shape: Shape, schema: str) -> str:
    """Create a table's schema and types in an empty database. Return the search path to them."""
    for statement in (f"CREATE SCHEMA IF NOT EXISTS {name(schema).text}", *shape.needs):
        with suppress(QueryError):  # `load_sample` reports what then cannot be made.
            session.query(statement)
    path = dict.fromkeys([schema, "public", *read_extensions(session).schemas])
    return name_list(path)


def load_sample(session: PgSession, rows: SampledRows, shape: Shape, schema: str) -> Sequence[str]:
    """Make the table in `schema`, and fill it. Return what it lacks of its source."""
    copy = TableCopy(session, shape, schema)
    copy.create()
    with rows.path.open("rb") as file:
        copy.load(file, rows.encoding)
    copy.finish()
    session.vacuum(copy.table, "ANALYZE")
    return copy.lacks


def _spool(
    session: PgSession, shape: Shape, sample: TableSample, path: Path, encoding: str
) -> tuple[int, float | None]:
    """Write the sample's rows to `path`.

    Return their number and, if some were left out, the estimated number in the whole table.
    """
    table = name(shape.schema, shape.name).text
    session.query(_PORTABLE)
    first = f"SELECT avg(octet_length(pgwb::text)) FROM (TABLE {table} LIMIT 200) AS pgwb"
    if (width := session.query(first)[0][0]) is None:
        if session.query(Sql("SELECT row_security_active({table})"), table=table)[0][0]:
            raise InputError(
                f"Row-level security hides every row of {sample.table} from this role.",
                "Use the table's owner, or a role that its policies allow.",
            )
        raise InputError(f"{sample.table} has no rows.", "Choose another table.")
    expected = max(session.plan(f"TABLE {table}").top.rows, 1)
    share = sample.cap / (float(width) * expected)
    # Whole pages from all over the table. The same pages again, on every run.
    query = f"SELECT * FROM {table} TABLESAMPLE SYSTEM ({min(90 * share, 100)}) REPEATABLE (1)"
    if is_whole := share >= 1 or not session.query(f"SELECT FROM ({query}) AS pgwb LIMIT 1"):
        query = f"TABLE {table}"
    rows = written = 0
    with (
        suppress(_Enough),
        session.guarded(),
        path.open("wb") as file,
        session.connection.cursor() as cursor,
        cursor.copy(f"COPY ({query}) TO STDOUT (ENCODING {literal(encoding)})".encode()) as stream,
    ):
        for row in stream:
            if rows and written + len(row) > sample.cap:
                is_whole = False
                raise _Enough  # Leaving with an exception cancels the COPY.
            rows, written = rows + 1, written + file.write(row)
    return rows, None if is_whole else max(expected, rows + 1)


class _Enough(Exception):
    pass
