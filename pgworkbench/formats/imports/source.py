"""Where imported text comes from: a file, standard input or the clipboard."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.texts import storable
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.formats.imports.prefixes import without_service_name
from pgworkbench.system.text_files import open_bytes, read_stream, read_text, with_newlines

# Logs are summed up as they are read, and have no limit. Every other kind is held in memory.
TEXT_LIMIT = 64 * 1024**2
_HEAD_CHARACTERS = 64 * 1024
# Colours and window titles, as a recorded terminal has them.
_ESCAPES = re.compile(r"\x1b(?:\[[\d;?]*[A-Za-z]|\][^\x07\n]{0,300}\x07)")


@dataclass(frozen=True)
class ImportSource:
    """A file or a text to import.

    `held` is the text, or None for a file that has not been read whole.
    """

    name: str
    path: Path | None = None
    held: str | None = field(default=None, repr=False)

    @classmethod
    def of_file(cls, path: Path) -> "ImportSource":
        return cls(storable(path.name), path)

    @classmethod
    def of_text(cls, text: str) -> "ImportSource":
        return cls("Pasted text", held=with_newlines(storable(text.removeprefix("\ufeff"))))

    @classmethod
    def of_stream(cls, stream: IO[bytes]) -> "ImportSource":
        return cls.of_text(read_stream(stream, "Standard input", TEXT_LIMIT))

    def text(self) -> str:
        if self.held is None and self.path:
            return read_text(self.path, TEXT_LIMIT)
        return self.held or ""

    def loaded(self) -> "ImportSource":
        """The source with its text in memory, without what a terminal or a container added."""
        if len(text := self.text()) > TEXT_LIMIT:
            raise InputError(
                f"The pasted text is longer than {format_value(TEXT_LIMIT, Unit.BYTES)}.",
                "Save it as a file, and import that.",
            )
        return replace(self, held=without_service_name(_ESCAPES.sub("", text)))

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """The text as a stream, for a log. pgbench writes those in ASCII."""
        if self.held is None and self.path:
            with open_bytes(self.path) as file:
                yield io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
        else:
            yield io.StringIO(self.held)

    def head(self) -> list[str]:
        """The first whole lines that are not blank."""
        if self.held is None:
            with self.open() as file:
                start = file.read(_HEAD_CHARACTERS)
        else:
            start = self.held[:_HEAD_CHARACTERS]
        lines = start.split("\n")
        if len(start) == _HEAD_CHARACTERS:
            lines.pop()
        return [line.strip() for line in lines if line.strip()]
