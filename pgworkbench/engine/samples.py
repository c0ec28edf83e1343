"""Copying a sample of the user's table into scratch space. No value of it is ever logged."""

from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.samples import Copied, TableSample
from pgworkbench.domain.sql import Sql, name
from pgworkbench.domain.sqlstates import LOCK_NOT_AVAILABLE
from pgworkbench.domain.units import plural
from pgworkbench.engine.site import Site
from pgworkbench.engine.sources import source_session
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.table_shape import Shape, create_like, finish_like, read_shape

if TYPE_CHECKING:
    from pgworkbench.engine.case import CaseContext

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
_BLOCK = 256 * 1024


def table_bytes(site: Site, sample: TableSample) -> float:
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
    shape, path, rows = _fetched(site, sample)
    schema = workspace.schema or shape.schema
    table = name(schema, shape.name).text
    with closing(case.aside()) as session:
        if workspace.dbname:
            for statement in (f"CREATE SCHEMA IF NOT EXISTS {name(schema).text}", *shape.needs):
                with suppress(QueryError):  # What then cannot be made is reported below.
                    session.query(statement)
            workspace.search_path = case.settings["search_path"] = f"{name(schema).text}, public"
        changes = list(create_like(session, shape, schema))
        with path.open("rb") as file:
            session.copy_in(f"COPY {table} FROM STDIN", iter(lambda: file.read(_BLOCK), b""))
        changes += finish_like(session, shape, schema, indexes=sample.indexes)
        session.vacuum(table, "ANALYZE")
    case.recorder.log("info", f"Copied {plural(rows, 'row')} of {sample.table}.", repeats=sample)
    if changes:
        case.station.warn("copy-differs", f"In the copy of {sample.table}, {'; '.join(changes)}.")
    columns = {column.name: column.base_type for column in shape.columns}
    return Copied(sample.table, name(shape.name), columns)


def _fetched(site: Site, sample: TableSample) -> tuple[Shape, Path, int]:
    """Once for the whole run, so that every case gets the same rows."""
    venue, key = site.venue, (sample.table, sample.server or site.name)
    if key not in venue.fetched:
        path = venue.spool_folder() / "sample"
        try:
            with source_session(site, sample.server) as session:
                shape = read_shape(session, sample.table)
                venue.fetched[key] = shape, path, _spool(session, shape, sample, path)
        except QueryError as error:
            message = f"{sample.table} could not be read. {error.message}"
            locked = error.sqlstate == LOCK_NOT_AVAILABLE
            hint = "Try again when it is not locked." if locked else "Check the role's rights."
            raise InputError(message, hint, cause=error) from None
    found: tuple[Shape, Path, int] = venue.fetched[key]
    return found


def _spool(session: PgSession, shape: Shape, sample: TableSample, path: Path) -> int:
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
    share = sample.cap / (float(width) * max(session.plan(f"TABLE {table}").top.rows, 1))
    # Whole pages from all over the table. The same pages again, on every run.
    query = f"SELECT * FROM {table} TABLESAMPLE SYSTEM ({min(90 * share, 100)}) REPEATABLE (1)"
    if share >= 1 or not session.query(f"SELECT FROM ({query}) AS pgwb LIMIT 1"):
        query = f"TABLE {table}"
    rows = written = 0
    with (
        suppress(_Enough),
        session.guarded(),
        path.open("wb") as file,
        session.connection.cursor() as cursor,
        cursor.copy(f"COPY ({query}) TO STDOUT".encode()) as stream,
    ):
        for row in stream:
            if rows and written + len(row) > sample.cap:
                raise _Enough  # Leaving with an exception cancels the COPY.
            rows, written = rows + 1, written + file.write(row)
    return rows


class _Enough(Exception):
    pass
