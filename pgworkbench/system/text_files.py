"""Reading files as people save them: compressed or not, in any common encoding and line ending."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.texts import with_own_newlines
from pgworkbench.domain.units import Unit, format_value

_DEFAULT_LIMIT = 4 * 1024**2
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]


@contextmanager
def open_bytes(path: Path, packed_as: str = "infer_from_extension") -> Iterator[IO[bytes]]:
    """The file's bytes as a stream, unpacked if its name ends in .gz, .bz2, .xz, .zst or .lz4.

    `packed_as` is such an ending, for a file whose name has none.
    """
    import smart_open

    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file.", "Name the file itself.")
    with _failures_named(path):
        # Absolute, since smart_open would take a name such as s3:… for an address.
        unpacked = smart_open.open(path.absolute(), "rb", compression=packed_as)
    with unpacked:
        yield io.BufferedReader(_Reader(unpacked, path), 1024**2)


def read_text(path: Path, limit: int = _DEFAULT_LIMIT) -> str:
    """The text of a file that holds at most `limit` bytes once it is unpacked."""
    with open_bytes(path) as file:
        return read_stream(file, path.name, limit)


def read_sql(path: Path) -> str:
    """The text of an SQL file, as `read_text` gives it, but a carriage return in a value stays."""
    with open_bytes(path) as file:
        return with_own_newlines(_limited(file, path.name, _DEFAULT_LIMIT))


def read_stream(file: IO[bytes], name: str, limit: int) -> str:
    """The text of a stream, such as standard input, that holds at most `limit` bytes."""
    return with_newlines(_limited(file, name, limit))


def _limited(file: IO[bytes], name: str, limit: int) -> str:
    data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(
            f"{name} is over {format_value(limit, Unit.BYTES)}, the limit for such a file.",
            "Check that it is the right file, or split it.",
        )
    return decode(data, name)


def decode(data: bytes, name: str) -> str:
    """The text of bytes in UTF-8, UTF-16, UTF-32 or Windows-1252, without its BOM."""
    return data.decode(encoding_of(data, name)).removeprefix("\ufeff")


def encoding_of(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    fitting = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    if not fitting:
        raise InputError(f"{name} is not text in an encoding that we know.", "Save it as UTF-8.")
    # The library's own order, by how natural the text looks, misreads one short file in 25.
    likely = [] if b"\0" in data else ["utf_8", "cp1252"]
    return max(fitting, key=lambda fit: [e in fit.could_be_from_charset for e in likely]).encoding


def with_newlines(text: str) -> str:
    """The text with every line ending as a newline."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


class _Reader(io.RawIOBase):
    """A stream whose failures to read or unpack are InputErrors, and no other failures are."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._file, self._path = file, path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        with _failures_named(self._path):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each way of packing has error classes of its own.
        reason = getattr(error, "strerror", None) or error
        hint = "Check its path, that it is whole, and that its name's ending says how it is packed."
        raise InputError(f"Cannot read {path}: {reason}.", hint) from None
