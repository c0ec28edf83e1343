"""Where imported text comes from: a file or the clipboard."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.system.text_files import read_text

# Logs are summed up as they are read; every other kind is held in memory.
LOG_LIMIT = 64 * 1024**3
TEXT_LIMIT = 64 * 1024**2
_HEAD_CHARACTERS = 64 * 1024
# Colours and window titles, as a recorded terminal has them.
_ESCAPES = re.compile(r"\x1b(?:\[[\d;?]*[A-Za-z]|\][^\x07\n]{0,300}\x07)")


@dataclass(frozen=True)
class Source:
    name: str
    path: Path | None = None
    pasted: str = ""

    @classmethod
    def of_file(cls, path: Path) -> "Source":
        return cls(path.name, path)

    @classmethod
    def of_text(cls, text: str) -> "Source":
        return cls("Pasted text", pasted=text.removeprefix("\ufeff"))

    def open(self, limit: int = TEXT_LIMIT) -> TextIO:
        if self.path:
            return io.StringIO(read_text(self.path, min(limit, 1024**3)))
        if len(self.pasted) > TEXT_LIMIT:
            raise InputError(
                f"The pasted text is longer than {format_value(TEXT_LIMIT, Unit.BYTES)}.",
                "Save it as a file, and import that.",
            )
        return io.StringIO(self.pasted, newline=None)

    def head(self) -> list[str]:
        """The first whole lines that are not blank."""
        with self.open(LOG_LIMIT) as file:
            lines = _ESCAPES.sub("", file.read(_HEAD_CHARACTERS)).split("\n")
            if file.read(1):
                lines.pop()
        return [line.strip() for line in lines if line.strip()]

    def text(self) -> str:
        with self.open() as file:
            return _ESCAPES.sub("", file.read())
