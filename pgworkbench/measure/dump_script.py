"""Running the SQL of a dump in one database, and nowhere else.

psql would follow a dump's \\connect and run its \\! commands, so it is not used.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, QueryError, WorkbenchError
from pgworkbench.domain.sql import literal
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.sql_guard import SqlGuard
from pgworkbench.sql.dumps import DumpStatement, Fate, judged
from pgworkbench.sql.splitter import statements
from pgworkbench.sql.statements import functions_called

_COPY = re.compile(rb"COPY .+ FROM stdin;\r?\n")
_ENCODING = re.compile(rb"SET client_encoding = '(\w+)';")
_CHUNK_BYTES = 1024**2


@dataclass
class Restored:
    done: int = 0
    # Each names a statement that failed, and why it did.
    failures: list[WorkbenchError] = field(default_factory=list)
    # What was left out because it would reach other servers, programs or files.
    cut_off: list[str] = field(default_factory=list)


def restore(lines: Iterable[bytes], guard: SqlGuard, send: Callable[[str], object]) -> Restored:
    """`send` runs a statement in the guard's session."""
    found, encoding, chunk = Restored(), "UTF8", bytearray()
    source = iter(lines)
    for line in source:
        if named := _ENCODING.match(line):
            encoding = named[1].decode()
        elif _COPY.fullmatch(line) and (copy := _rows_follow(_text(line, encoding))):
            _run(_text(chunk, encoding), guard, send, found)
            rows = takewhile(lambda row: row.rstrip() != b"\\.", source)
            _copy(copy, encoding, rows, guard.session, found)
            chunk.clear()
        else:
            chunk += line
            # Between two of a dump's INSERTs, and not inside a value.
            if len(chunk) > _CHUNK_BYTES and line.endswith(b");\n") and _between_rows(chunk):
                _run(_text(chunk, encoding), guard, send, found)
                chunk.clear()
    _run(_text(chunk, encoding), guard, send, found)
    return found


def extensions_in(lines: Iterable[bytes]) -> list[str]:
    """A dump creates its extensions before any table, so only its head is read."""
    head = takewhile(lambda line: not line.startswith(b"CREATE TABLE"), islice(lines, 100_000))
    found = (re.match(rb'CREATE EXTENSION (?:IF NOT EXISTS )?"?([\w-]+)', line) for line in head)
    return [match[1].decode() for match in found if match]


def _between_rows(chunk: bytearray) -> bool:
    last = chunk.rfind(b"\nINSERT INTO ")
    return last >= 0 and chunk.count(b"'", last) % 2 == 0


def _text(raw: bytes | bytearray, encoding: str) -> str:
    try:
        return raw.decode(encoding.replace("WIN", "cp"), "replace").removeprefix("\ufeff")
    except LookupError:
        return raw.decode("utf-8", "replace")


def _rows_follow(line: str) -> DumpStatement | None:
    statement = judged(line.strip().removesuffix(";"))
    return statement if statement.tree.kind == "CopyStmt" and statement.fate is Fate.RUN else None


def _run(text: str, guard: SqlGuard, send: Callable[[str], object], found: Restored) -> None:
    if "\0" in text:
        # libpq would send only what stands before it, which is not what was judged.
        raise InputError("The dump is damaged: its SQL holds a zero byte.", "Make it anew.")
    for statement in (judged(each.text) for each in statements(text) if not each.meta):
        tree = statement.tree
        if statement.fate is Fate.CUT_OFF:
            found.cut_off.append(statement.title)
        if statement.fate in (Fate.CUT_OFF, Fate.LEFT_OUT):
            continue
        try:
            # A dump may have millions of these, and the guard takes four round trips.
            if tree.kind == "InsertStmt" and not functions_called(tree):
                send(statement.text)
            else:
                guard.run(statement.text, Place(statement.title, 1), send)
            found.done += statement.fate is Fate.RUN and tree.kind != "SelectStmt"
        except (InputError, QueryError) as error:
            if statement.fate is Fate.RUN:
                _failed(statement.title, error, found)


def _copy(
    copy: DumpStatement, encoding: str, rows: Iterator[bytes], session: PgSession, found: Restored
) -> None:
    command = f"{copy.text} (ENCODING {literal(encoding)})"
    try:
        session.copy_in(command, iter(lambda: b"".join(islice(rows, 500)), b""))
    except QueryError as error:
        _failed(copy.title, error, found)
        for _ in rows:
            pass


def _failed(title: str, error: WorkbenchError, found: Restored) -> None:
    if sqlstates.is_out_of_resources(error.sqlstate):  # The rest would fail too.
        raise error
    refused = f"{title}: {sqlstates.refused(error.sqlstate)}"
    message = refused if isinstance(error, QueryError) else error.message
    found.failures.append(WorkbenchError(message, error.hint, cause=error))
