"""Filling a scratch database from a dump, from a server, or as a clone.

A clone goes through pg_dump too: CREATE DATABASE … TEMPLATE would shut everybody out of the source.
"""

import codecs
import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from pgworkbench.domain.errors import InputError, WorkbenchError, sentence
from pgworkbench.domain.filling import Fill
from pgworkbench.domain.needs import Finding, Severity
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import plural
from pgworkbench.engine.estimate import EMPTY_DATABASE
from pgworkbench.engine.poolers import capabilities
from pgworkbench.engine.site import Site
from pgworkbench.engine.sources import source_endpoint, source_session
from pgworkbench.measure.dump_script import extensions_in, restore
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.sql_guard import SqlGuard
from pgworkbench.measure.surroundings import read_surroundings
from pgworkbench.servers.protections import oldest_libpq, refuse_too_old
from pgworkbench.sql.statements import SESSION_COMMANDS, tree_of
from pgworkbench.system import processes

if TYPE_CHECKING:
    from pgworkbench.engine.case import CaseContext

_SOURCE = """
    SELECT pg_database_size(current_database()), current_setting('server_version_num')::int / 10000,
           ARRAY(SELECT extname::text FROM pg_extension),
           (SELECT count(*) FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= 16384),
           current_setting('max_locks_per_transaction')::int
               * (current_setting('max_connections')::int
                  + current_setting('max_prepared_transactions')::int)
"""
_NEWEST_ARCHIVE = 17
_NO_DUMP = "Give a file or folder that pg_dump made."
_NO_TABLES = "Check that the server's connection names the database that has your tables."
# Tables and indexes, for each byte of a dump.
_GROWTH_OF_TEXT, _GROWTH_OF_COMPRESSED = 1.7, 7
# Each statement would take an entry of pg_stat_statements. This way all of them take two.
_UNTRACKED = Sql("""
    SELECT set_config('pgworkbench.statement', {statement}, true);
    DO $$ BEGIN EXECUTE current_setting('pgworkbench.statement'); END $$
""")


@dataclass(frozen=True)
class Source:
    """What pre-flight learns of a dump or a database. `bytes` is about what its copy will take."""

    bytes: float
    findings: list[Finding]


def examine(site: Site, fill: Fill) -> Source:
    """Raise InputError unless it can be copied without harm."""
    if fill.dump:
        path = _dump_path(fill)
        with _script(site, path, whole=False) as lines:
            extensions, size = extensions_in(lines), _restored_bytes(path)
    else:
        _refuse_pooler(site, fill.server)
        with source_session(site, fill.server) as session:
            ((whole, _, extensions, tables, locks),) = session.query(_SOURCE)
        if tables > locks / 2:
            raise InputError(
                f"pg_dump would lock all {tables:,} tables at once, and the server has room for "
                f"about {locks:,} locks: your own sessions could run out.",
                "Raise max_locks_per_transaction, or give a dump or one table.",
            )
        size = max(whole - EMPTY_DATABASE, 0)
    missing = sorted(set(extensions) - site.can.available_extensions)
    lacking = Finding(
        Severity.LACKS,
        f"It lacks extensions that the data has: {', '.join(missing)}. Whatever needs them "
        "will be left out.",
        "Use a server or a folder of binaries that has them, if the workload needs them.",
        "missing-extension",
    )
    return Source(size, [lacking] if missing else [])


def fill(case: "CaseContext", source: Fill) -> None:
    site = case.site
    path = _dump_path(source) if source.dump else _dumped(site, source.server)
    with _script(site, path) as lines, closing(case.aside()) as session:
        send = partial(_send_untracked, session) if site.statements_are_tracked else session.query
        guard = SqlGuard(session, case.workspace.bounds, follows_calls=False)
        restored = restore(lines, guard, site.on_behalf(session, send))
    first = next(iter(restored.failures), None)
    if not restored.done:
        why = first.message if first else "it holds no table."
        message = f"Nothing could be restored from {source.dump or 'the source'}: {why}"
        raise InputError(message, _NO_DUMP if source.dump else _NO_TABLES, cause=first)
    if first:
        count = plural(len(restored.failures), "statement")
        message = f"{count} of the dump failed, first {first.storable}"
        case.station.warn("restore-incomplete", message, first)
    if cut_off := list(dict.fromkeys(restored.cut_off)):
        named = "; ".join(cut_off[:10]) + (
            f"; and {len(cut_off) - 10:,} more" if cut_off[10:] else ""
        )
        message = f"Left out of the copy, as it would reach other servers or files: {named}."
        case.workspace.cut_off = message
        case.station.warn("copy-cut-off", message)


def _send_untracked(session: PgSession, statement: str) -> None:
    if tree_of(statement).kind in SESSION_COMMANDS:
        session.query(statement)
    else:
        session.query(_UNTRACKED, statement=statement)


def _refuse_pooler(site: Site, server: str) -> None:
    with source_endpoint(site, server) as endpoint:
        if capabilities(endpoint, site.venue.plan.values, site.stop).pooler:
            raise InputError(
                f"{endpoint.profile.name} is reached through a pooler, such as PgBouncer. "
                "pg_dump's settings would stay on its backends, and break your application.",
                "Connect to the server's own port, or give a dump or one table.",
            )


def _restored_bytes(path: Path) -> float:
    if path.is_dir():
        sizes = ((file.stat().st_size, file.suffix != ".dat") for file in path.iterdir())
        return sum(
            n * (_GROWTH_OF_COMPRESSED if packed else _GROWTH_OF_TEXT) for n, packed in sizes
        )
    with path.open("rb") as file:
        packed = file.read(5).startswith((b"PGDMP", b"\x1f\x8b"))
    return path.stat().st_size * (_GROWTH_OF_COMPRESSED if packed else _GROWTH_OF_TEXT)


def _dump_path(source: Fill) -> Path:
    path = Path(source.dump).expanduser().absolute()
    if not (path.is_file() or (path / "toc.dat").is_file()):
        raise InputError(f"There is no dump at {path}.", _NO_DUMP)
    return path


def _dumped(site: Site, server: str) -> Path:
    """Once for the whole run, so that every case gets the same rows."""
    venue, key = site.venue, ("dump", server or site.name)
    if key not in venue.fetched:
        with source_session(site, server) as session:
            major, around = session.query(_SOURCE)[0][1], read_surroundings(session)
        quiet = dict.fromkeys(around.timeouts, "0")
        quiet |= {"pg_stat_statements.track": "none"} if around.may_hide_statements else {}
        path = venue.spool_folder() / "source.dump"
        with source_endpoint(site, server) as endpoint:
            program = _tool(site, "pg_dump", max(major, oldest_libpq(endpoint.protections)))
            argv = [str(program), "-Fc", "-Z1", "--lock-wait-timeout=2000"]
            name = f"{site.application_name} source"
            database, env = endpoint.client(application_name=name, settings=quiet, stop=site.stop)
            done = processes.run(
                [*argv, f"--file={path}", f"--dbname={database}"], env=env, stop=site.stop
            )
            refuse_too_old("pg_dump", done.stderr, endpoint.protections)
        if done.status:
            raise InputError(
                f"pg_dump could not read {server or site.name}.",
                "Use a role that may read every table, or give a dump.",
                detail=sentence(_complaint(done.stderr)),
            )
        venue.fetched[key] = path
    return cast(Path, venue.fetched[key])


@contextmanager
def _script(site: Site, path: Path, *, whole: bool = True) -> Iterator[Iterable[bytes]]:
    """The lines of the dump's SQL, whatever its format."""
    try:
        with (path / "toc.dat" if path.is_dir() else path).open("rb") as file:
            head = file.read(512)
        if head.startswith((b"PGDMP", b"toc.dat")):
            with _unpacked(site, path, whole) as lines:
                yield lines
        elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            # As PowerShell's > saves it.
            with path.open(encoding="utf-16", errors="replace") as wide:
                yield (line.encode() for line in wide)
        else:
            with gzip.open(path) if head.startswith(b"\x1f\x8b") else path.open("rb") as text:
                yield text
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the dump {path}: {reason}.", _NO_DUMP) from None


@contextmanager
def _unpacked(site: Site, path: Path, whole: bool) -> Iterator[Iterable[bytes]]:
    argv = [str(_tool(site, "pg_restore", _NEWEST_ARCHIVE)), "--file=-", "--no-owner", "--no-acl"]
    argv += ["--no-tablespaces", *([] if whole else ["--schema-only"]), str(path)]
    with (
        processes.Child(argv, stderr=processes.PIPE) as child,
        site.stop.interrupting(child.end),
    ):
        output = cast(BinaryIO, cast(io.TextIOWrapper, child.process.stdout).buffer)
        yield output
        for _ in output:
            pass
        said = child.process.stderr.read() if child.process.stderr else ""
        status = child.process.wait()
    site.stop.check()
    if status:
        kind = WorkbenchError if whole else InputError
        raise kind(f"pg_restore cannot read {path.name}: {_complaint(said)}", _NO_DUMP)


def _tool(site: Site, name: str, major: int) -> Path:
    venue = site.venue
    return venue.resources.builds.tool(
        name, at_least_major=major, progress=venue.progress, stop=venue.stop
    )


def _complaint(output: str) -> str:
    first = next(iter(output.strip().splitlines()), "it gave no reason")
    return first.rpartition("error: ")[2].rstrip(".") + "."
