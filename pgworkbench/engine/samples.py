"""Copying a sample of the user's table into scratch space. No value of it is ever logged."""

from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pgworkbench.datacopy.table_copy import TableCopy
from pgworkbench.datacopy.table_shape import Shape, read_shape
from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment.data_steps import TableSample
from pgworkbench.domain.samples import Copied
from pgworkbench.domain.sql import Sql, literal, name
from pgworkbench.domain.sqlstates import LOCK_NOT_AVAILABLE
from pgworkbench.domain.units import plural, significant, some_of
from pgworkbench.engine.data.inheriting import inherit_from_server
from pgworkbench.engine.sources import source_session
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.database_traits import read_locale
from pgworkbench.measure.catalog.extensions import read_extensions
from pgworkbench.measure.session import PgSession

if TYPE_CHECKING:
    from pgworkbench.engine.data.sessions import CaseContext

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
class _Fetched:
    shape: Shape
    # A file of COPY's lines, in the source's own encoding.
    path: Path
    encoding: str
    rows: int
    # The planner's estimate of the table's rows; None if these are all of them.
    out_of: float | None


def table_bytes(site: TargetServer, sample: TableSample) -> float:
    """About what the whole table comes to. Raise InputError unless it can be sampled."""
    if site.sandbox and not sample.server:
        raise InputError(
            f"A sandbox starts empty, so it has no table {sample.table}.",
            "Name the server that has it in table_server, or run on that server.",
        )
    with source_session(site, sample.server) as session:
        shape = read_shape(session, sample.table)
        return float(session.query(_BYTES, table=name(shape.schema, shape.name).text)[0][0])


def copy(case: "CaseContext", sample: TableSample) -> Copied:
    site, workspace = case.site, case.workspace
    # Once for the whole run, so that every case gets the same rows.
    key = (sample.table, sample.server or site.name)
    fetched = site.venue.once(key, partial(_fetch, site, sample))
    shape = fetched.shape if sample.indexes else fetched.shape.rows_only()
    schema = workspace.schema or shape.schema
    if sample.server:
        inherit_from_server(case, sample.server, with_path=False)
    with closing(case.aside()) as session:
        if workspace.dbname:
            for statement in (f"CREATE SCHEMA IF NOT EXISTS {name(schema).text}", *shape.needs):
                with suppress(QueryError):  # What then cannot be made is reported below.
                    session.query(statement)
            path = dict.fromkeys([schema, "public", *read_extensions(session).schemas])
            workspace.inherited["search_path"] = ", ".join(name(each).text for each in path)
        like = TableCopy(session, shape, schema)
        like.create()
        with fetched.path.open("rb") as file:
            like.load(file, fetched.encoding)
        like.finish()
        session.vacuum(like.table, "ANALYZE")
    message = f"Copied {plural(fetched.rows, 'row')} of {sample.table}."
    case.recorder.log("info", message, repeats=sample)
    if fetched.out_of:
        share = significant(100 * fetched.rows / fetched.out_of, 2)
        workspace.differs(f"it holds about {share}% of the rows of {sample.table}")
    if like.lacks:
        workspace.differs(f"{sample.table} lacks {some_of(like.lacks, 10, '; ')}")
    columns = {column.name: column.base_type for column in shape.columns}
    return Copied(sample.table, name(shape.name), columns)


def _fetch(site: TargetServer, sample: TableSample) -> _Fetched:
    path = site.venue.spool_folder() / "sample"
    try:
        with source_session(site, sample.server) as session:
            shape, encoding = read_shape(session, sample.table), read_locale(session).encoding
            return _Fetched(shape, path, encoding, *_spool(session, shape, sample, path, encoding))
    except QueryError as error:
        message = f"{sample.table} could not be read. {error.message}"
        locked = error.sqlstate == LOCK_NOT_AVAILABLE
        hint = "Try again when it is not locked." if locked else "Check the role's rights."
        raise InputError(message, hint, cause=error) from None


def _spool(
    session: PgSession, shape: Shape, sample: TableSample, path: Path, encoding: str
) -> tuple[int, float | None]:
    """Return the rows that it wrote, and about how many there are if it left some out."""
    table = name(shape.schema, shape.name).text
    session.query(_PORTABLE)
    first = f"SELECT avg(octet_length(pgwb::text)) FROM (TABLE {table} LIMIT 200) AS pgwb"
    if (width := session.query(first)[0][0]) is None:
        if session.query(Sql("SELECT row_security_active({table})"), table=table)[0][0]:
            raise InputError(
                f"Row security lets this role see no row of {sample.table}.",
                "Use a role that its policies admit, or its owner.",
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
