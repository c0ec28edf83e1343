"""A file with one JSON document on each line, gzipped or not."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from pgworkbench.domain.errors import InputError

LONGEST_LINE = 64 * 1024**2
_HINT = "Give a file with one JSON document on each line."


def documents(file: str) -> Iterator[str]:
    """Yield each JSON document of the file. An error names the line, and never quotes it."""
    path, count = Path(file).expanduser(), 0
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig") as text:
                for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                    if line.strip():
                        count += 1
                        yield _checked(line, f"{path.name}, line {number}")
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or neither UTF-8 nor UTF-16"
        raise InputError(f"Cannot read {path}: {reason}.", _HINT) from None
    if not count:
        raise InputError(f"{path.name} has no document.", _HINT)


def _checked(line: str, place: str) -> str:
    try:
        json.loads(line, parse_constant=int)
    except (ValueError, RecursionError):
        raise InputError(f"{place} is not a whole JSON document.", _HINT) from None
    # jsonb cannot hold this character. An even number of backslashes before it are only text.
    pieces = line.strip().split("\\\\")
    return "\\\\".join(piece.replace("\\u0000", "") for piece in pieces)
