"""Reading a dump of any format as a stream of psql steps."""

import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from threading import Thread
from typing import IO, BinaryIO, cast

from pgworkbench.domain.errors import InputError, Place, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.psql.reader import Psql, PsqlStep
from pgworkbench.measure.psql.script_database import Outline, outline_of
from pgworkbench.measure.psql.script_files import in_session_encoding, script_lines, unpacked
from pgworkbench.measure.session import PgSession
from pgworkbench.system import processes

# The path of a client program, by its name and the oldest major version that will do.
FindProgram = Callable[[str, int], Path]

NO_DUMP = "Give a file or folder that pg_dump made."
_NEWEST_ARCHIVE = 17
# The first bytes of each of pg_restore's formats, with the letter that names it.
_ARCHIVES = {b"PGDMP": "c", b"toc.dat": "t"}
# Tables and indexes, for each byte of a dump.
_GROWTH_OF_TEXT, _GROWTH_OF_COMPRESSED = 1.7, 7


class DumpFile:
    """A file or folder that pg_dump made. `database` picks one of the several that it may hold."""

    def __init__(self, path: Path, database: str, find_program: FindProgram, stop: Stop) -> None:
        self.path = path.expanduser().absolute()
        if not (self.path.is_file() or (self.path / "toc.dat").is_file()):
            raise InputError(f"There is no dump at {self.path}.", NO_DUMP)
        self._database, self._find_program, self._stop = database, find_program, stop

    @cached_property
    def outline(self) -> Outline:
        with self.steps() as steps:
            return outline_of(steps, self._database)

    def restored_bytes(self) -> float:
        """Estimate the size of its tables and indexes once they are restored."""
        if self.path.is_dir():
            return sum(
                file.stat().st_size
                * (_GROWTH_OF_TEXT if file.suffix == ".dat" else _GROWTH_OF_COMPRESSED)
                for file in self.path.iterdir()
            )
        is_compressed = _is_packed(self.path) or _head(self.path).startswith(b"PGDMP")
        growth = _GROWTH_OF_COMPRESSED if is_compressed else _GROWTH_OF_TEXT
        return self.path.stat().st_size * growth

    @contextmanager
    def steps(self, session: PgSession | None = None) -> Iterator[Iterator[PsqlStep]]:
        """Yield its steps, to run in `session`. With no session, an archive's rows are left out."""
        path, psql = self.path, Psql(self.path.parent, session)
        head = b"" if path.is_dir() else _head(path)
        kind = next((letter for magic, letter in _ARCHIVES.items() if head.startswith(magic)), None)
        with ExitStack() as stack:
            if kind or path.is_dir():
                pg_restore = self._find_program("pg_restore", _NEWEST_ARCHIVE)
                sql = _archive_sql(pg_restore, path, kind or "d", bool(session), self._stop)
                text = (line.decode("latin-1") for line in stack.enter_context(sql))
                lines = in_session_encoding(text, psql.codec)
            else:
                lines = stack.enter_context(script_lines(path, psql.codec))
            yield psql.steps(lines, Place(path.name, 1), path.parent)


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
def _archive_sql(
    pg_restore: Path, path: Path, kind: str, with_rows: bool, stop: Stop
) -> Iterator[BinaryIO]:
    """Stream an archive as SQL, through pg_restore."""
    # With --create, the SQL has the database's locale and settings too.
    argv = [str(pg_restore), "--file=-", f"--format={kind}"]
    argv += ["--create", "--no-owner", "--no-acl", "--no-tablespaces"]
    if not with_rows:
        argv.append("--schema-only")
    is_fed = kind != "d" and _is_packed(path)
    with ExitStack() as stack:
        source = stack.enter_context(unpacked(path)) if is_fed else None
        child = stack.enter_context(
            processes.Child(
                argv if is_fed else [*argv, str(path)], stdin=processes.PIPE, stderr=processes.PIPE
            )
        )
        stack.enter_context(stop.interrupting(child.end))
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
    stop.check()
    if status:
        error = WorkbenchError if with_rows else InputError
        raise error(f"pg_restore cannot read {path.name}: {first_error(said)}", NO_DUMP)


def _feed(source: IO[bytes], pipe: BinaryIO) -> None:
    # pg_restore may have read enough, and it tells by itself of an archive that ends too soon.
    with suppress(OSError, InputError), pipe:
        shutil.copyfileobj(source, pipe)


def _bytes_of(pipe: IO[str] | None) -> BinaryIO:
    return cast(BinaryIO, cast(io.TextIOWrapper, pipe).buffer)


def first_error(output: str) -> str:
    """The reason that pg_dump or pg_restore gives first, as the end of a sentence."""
    first = next(iter(output.strip().splitlines()), "it gave no reason")
    return first.rpartition("error: ")[2].rstrip(".") + "."
