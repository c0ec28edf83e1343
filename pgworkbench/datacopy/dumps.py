"""A dump of any format as psql's steps, and the dump that we take of a server."""

import io
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import IO, BinaryIO, cast

from pgworkbench.domain.errors import InputError, Place, WorkbenchError, sentence
from pgworkbench.engine.sources import source_endpoint, source_session
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.database_traits import read_locale
from pgworkbench.measure.catalog.surroundings import read_surroundings
from pgworkbench.measure.psql.reader import Psql, PsqlStep
from pgworkbench.measure.psql.script_files import in_session_encoding, script_lines, unpacked
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.protections import oldest_libpq, refuse_too_old
from pgworkbench.system import processes

NO_DUMP = "Give a file or folder that pg_dump made."
_NEWEST_ARCHIVE = 17
# The first bytes of each of pg_restore's formats, with the letter that names it.
_ARCHIVES = {b"PGDMP": "c", b"toc.dat": "t"}
# Tables and indexes, for each byte of a dump.
_GROWTH_OF_TEXT, _GROWTH_OF_COMPRESSED = 1.7, 7


def dump_path(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    if not (path.is_file() or (path / "toc.dat").is_file()):
        raise InputError(f"There is no dump at {path}.", NO_DUMP)
    return path


def restored_bytes(path: Path) -> float:
    """About what its tables and indexes will take."""
    if path.is_dir():
        sizes = ((file.stat().st_size, file.suffix != ".dat") for file in path.iterdir())
        return sum(
            n * (_GROWTH_OF_COMPRESSED if packed else _GROWTH_OF_TEXT) for n, packed in sizes
        )
    is_compressed = _is_packed(path) or _head(path).startswith(b"PGDMP")
    return path.stat().st_size * (_GROWTH_OF_COMPRESSED if is_compressed else _GROWTH_OF_TEXT)


@contextmanager
def dump_steps(
    site: TargetServer, path: Path, session: PgSession | None = None
) -> Iterator[Iterator[PsqlStep]]:
    """To be run in `session`. With none they are only read, and an archive's rows are left out."""
    psql = Psql(path.parent, session)
    head = b"" if path.is_dir() else _head(path)
    kind = next((letter for magic, letter in _ARCHIVES.items() if head.startswith(magic)), None)
    with ExitStack() as stack:
        if kind or path.is_dir():
            output = stack.enter_context(_archive_sql(site, path, kind or "d", bool(session)))
            text = (line.decode("latin-1") for line in output)
            lines = in_session_encoding(text, psql.codec)
        else:
            lines = stack.enter_context(script_lines(path, psql.codec))
        yield psql.steps(lines, Place(path.name, 1), path.parent)


def take_dump(site: TargetServer, server: str) -> Path:
    """Into a private folder that goes when the run ends."""
    with source_session(site, server) as session:
        major = session.connection.info.server_version // 10_000
        encoding, around = read_locale(session).encoding, read_surroundings(session)
    quiet = dict.fromkeys(around.timeouts, "0")
    quiet |= {"pg_stat_statements.track": "none"} if around.may_hide_statements else {}
    path = site.venue.spool_folder() / "source.dump"
    with source_endpoint(site, server) as endpoint:
        program = _tool(site, "pg_dump", max(major, oldest_libpq(endpoint.protections)))
        argv = [str(program), "-Fc", "-Z1", "--lock-wait-timeout=2000", f"--encoding={encoding}"]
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
            detail=sentence(_first_error(done.stderr)),
        )
    return path


def _head(path: Path) -> bytes:
    try:
        with unpacked(path) as file:
            return file.read(16)
    except InputError as error:
        raise InputError(error.message, f"{error.hint} {NO_DUMP}") from None


def _is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) != _head(path)


@contextmanager
def _archive_sql(site: TargetServer, path: Path, kind: str, with_rows: bool) -> Iterator[BinaryIO]:
    """With --create, it tells its database's locale and settings too."""
    argv = [str(_tool(site, "pg_restore", _NEWEST_ARCHIVE)), "--file=-", f"--format={kind}"]
    argv += ["--create", "--no-owner", "--no-acl", "--no-tablespaces"]
    argv += [] if with_rows else ["--schema-only"]
    is_fed = kind != "d" and _is_packed(path)
    with ExitStack() as stack:
        source = stack.enter_context(unpacked(path)) if is_fed else None
        child = stack.enter_context(
            processes.Child(
                argv if is_fed else [*argv, str(path)], stdin=processes.PIPE, stderr=processes.PIPE
            )
        )
        stack.enter_context(site.stop.interrupting(child.end))
        if source:
            feeder = Thread(target=_feed, args=(source, _bytes_of(child.process.stdin)))
            feeder.start()
            stack.callback(feeder.join)
            stack.callback(child.end)
        output = _bytes_of(child.process.stdout)
        yield output
        for _ in output:
            pass
        said = child.process.stderr.read() if child.process.stderr else ""
        status = child.process.wait()
    site.stop.check()
    if status:
        error = WorkbenchError if with_rows else InputError
        raise error(f"pg_restore cannot read {path.name}: {_first_error(said)}", NO_DUMP)


def _feed(source: IO[bytes], pipe: BinaryIO) -> None:
    # pg_restore may have read enough, and it tells by itself of an archive that ends too soon.
    with suppress(OSError, InputError), pipe:
        shutil.copyfileobj(source, pipe)


def _bytes_of(pipe: IO[str] | None) -> BinaryIO:
    return cast(BinaryIO, cast(io.TextIOWrapper, pipe).buffer)


def _tool(site: TargetServer, name: str, major: int) -> Path:
    venue = site.venue
    return venue.resources.builds.tool(
        name, at_least_major=major, progress=venue.progress, stop=venue.stop
    )


def _first_error(output: str) -> str:
    first = next(iter(output.strip().splitlines()), "it gave no reason")
    return first.rpartition("error: ")[2].rstrip(".") + "."
