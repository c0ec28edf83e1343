"""A file of SQL or of rows as a stream of lines, whatever its packing, encoding and line ending."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from pgworkbench.system.text_files import encoding_of, open_bytes

BLOCK_BYTES = 1024**2
# pg_dump --compress adds no ending to the name of its file.
_PACKED_BY_PG_DUMP = {b"\x1f\x8b": ".gz", b"\x28\xb5\x2f\xfd": ".zst", b"\x04\x22\x4d\x18": ".lz4"}
_NAMES_ITS_ENCODING = re.compile(
    rb"^\s*(?:SET\s+(?:client_encoding|NAMES)|\\encoding\s)", re.IGNORECASE | re.MULTILINE
)
_LINE_ENDING = re.compile(rb"\r\n|\r|\n")


def unpacked(path: Path) -> AbstractContextManager[IO[bytes]]:
    with open_bytes(path, "disable") as file:
        head = file.read(4)
    ending = next((e for magic, e in _PACKED_BY_PG_DUMP.items() if head.startswith(magic)), None)
    return open_bytes(path, ending) if ending else open_bytes(path)


@contextmanager
def script_lines(path: Path, codec: Callable[[], str]) -> Iterator[Iterator[str]]:
    """Open a script as lines, with its line endings turned into newlines.

    `codec` gives the session's encoding as it is at the moment.
    """
    with unpacked(path) as file:
        head = file.read(BLOCK_BYTES)
    is_named = _NAMES_ITS_ENCODING.search(head) or codec() != "utf-8"
    encoding = None if is_named else _encoding(path)
    # The first line's ending is the file's. Any other carriage return is part of a value.
    first = _LINE_ENDING.search(head.replace(b"\0", b""))
    ending = first[0].decode() if first else "\n"
    # A newline always ends a line: a file may have been put together on two systems.
    newline = None if ending == "\r" else "\n"
    with unpacked(path) as file:
        text = io.TextIOWrapper(file, encoding or "latin-1", "surrogateescape", newline)
        lines = _tidied(text, ending)
        yield lines if encoding else in_session_encoding(lines, codec)


def in_session_encoding(lines: Iterator[str], codec: Callable[[], str]) -> Iterator[str]:
    """Decode lines that were read as Latin-1 anew, in the session's encoding.

    Encoded again, each gives the very same bytes.
    """
    for number, line in enumerate(lines):
        if line.isascii():
            yield line
        else:
            raw = line.encode("latin-1")
            raw = raw if number else raw.removeprefix(b"\xef\xbb\xbf")
            yield raw.decode(codec(), "surrogateescape")


def rows_of(path: Path, *, as_they_are: bool) -> Iterator[bytes]:
    """Yield a file of rows in blocks, converted to UTF-8 unless it is wanted `as_they_are`."""
    encoding = None if as_they_are else _encoding(path)
    with unpacked(path) as file:
        if encoding is None:
            yield from iter(lambda: file.read(BLOCK_BYTES), b"")
            return
        text = io.TextIOWrapper(file, encoding, "surrogateescape", "")
        block = text.read(BLOCK_BYTES).removeprefix("\ufeff")
        while block:
            yield block.encode("utf-8", "surrogateescape")
            block = text.read(BLOCK_BYTES)


def _encoding(path: Path) -> str:
    """Guess a file's encoding from its first block that is not plain ASCII, which may come late."""
    with unpacked(path) as file:
        while block := file.read(BLOCK_BYTES):
            if b"\0" in block:
                return encoding_of(block, path.name)
            if not block.isascii():
                return encoding_of(block + file.readline(), path.name)
    return "utf-8"


def _tidied(text: IO[str], ending: str) -> Iterator[str]:
    for number, line in enumerate(text):
        tidy = line if number else line.removeprefix("\ufeff")
        yield tidy.replace(ending, "\n")
