"""Running the SQL of a dump in one database, and nowhere else.

psql would follow a dump's \\connect and run its \\! commands, so it is not used.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.sql import literal
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.splitter import statements

_COPY = re.compile(rb"COPY .+ FROM stdin;\r?\n")
_ENCODING = re.compile(rb"SET client_encoding = '(\w+)';")
# What belongs to the whole server, or would reach other servers from the copy.
_LEFT_OUT = re.compile(
    r"(create|alter|drop|comment on) (database|role|user|group|tablespace|subscription|publication"
    r"|system|event trigger|default privileges|extension .* owner)\b|grant|revoke|security label"
    r"|comment on|set (default_tablespace|session authorization|role)|(drop|reassign) owned"
    r"|alter (?!.* (add|set|attach) ).* owner to |copy .* (program|to) "
)
# Their failure changes nothing that a workload could measure.
_MAY_FAIL = re.compile(
    r"set |create (extension|schema public)|drop |select pg_catalog \. pg_restore_"
)
_CHUNK_BYTES = 1024**2


@dataclass
class Restored:
    done: int = 0
    # The first words of each statement that failed, and why it did.
    failures: list[str] = field(default_factory=list)


def restore(lines: Iterable[bytes], session: PgSession) -> Restored:
    found, encoding, chunk = Restored(), "UTF8", bytearray()
    source = iter(lines)
    for line in source:
        if named := _ENCODING.match(line):
            encoding = named[1].decode()
        elif _COPY.fullmatch(line):
            _run(_text(chunk, encoding), session, found)
            command = f"{_text(line, encoding).strip()[:-1]} (ENCODING {literal(encoding)})"
            _copy(command, takewhile(lambda row: row.rstrip() != b"\\.", source), session, found)
            chunk.clear()
        else:
            chunk += line
            # Between two of a dump's INSERTs, and not inside a value.
            if len(chunk) > _CHUNK_BYTES and line.endswith(b");\n") and _between_rows(chunk):
                _run(_text(chunk, encoding), session, found)
                chunk.clear()
    _run(_text(chunk, encoding), session, found)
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


def _run(text: str, session: PgSession, found: Restored) -> None:
    for statement in statements(text):
        words = " ".join(token.text.lower() for token in statement.tokens[:40])
        if statement.meta or _LEFT_OUT.match(words):
            continue
        try:
            session.query(statement.text)
            found.done += not _MAY_FAIL.match(words) and not words.startswith("select")
        except QueryError as error:
            if not _MAY_FAIL.match(words):
                _failed(" ".join(statement.words[:2]).upper(), error, found)


def _copy(command: str, rows: Iterator[bytes], session: PgSession, found: Restored) -> None:
    try:
        session.copy_in(command, iter(lambda: b"".join(islice(rows, 500)), b""))
    except QueryError as error:
        _failed(command.partition(" (")[0], error, found)
        for _ in rows:
            pass


def _failed(what: str, error: QueryError, found: Restored) -> None:
    if error.sqlstate.startswith("53"):  # Out of disk or memory: the rest would fail too.
        raise error
    found.failures.append(f"{what}: {error.message}")
