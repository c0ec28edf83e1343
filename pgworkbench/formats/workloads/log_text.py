"""A log file's text, a block of whole lines at a time."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.texts import storable
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.system.text_files import encoding_of, open_bytes

# Small enough for all that is made of a block to stay in the processor's cache.
_BLOCK = 64 * 1024
_START = 512 * 1024
LONGEST_ENTRY = 64 * 1024**2
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class LogText:
    """An iterable of a file's blocks. Each ends with a newline, and before a line without a tab.

    Its counts grow as it is read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.characters = 0
        # A server logs each database's statements in that database's encoding.
        self.stray_bytes = 0
        self.lacks_last_newline = False

    def __iter__(self) -> Iterator[str]:
        self.characters = self.stray_bytes = 0
        with open_bytes(self.path) as raw:
            assert isinstance(raw, io.BufferedReader)
            head = raw.peek(4096)[:4096]
            # Only UTF-16 has zero bytes so soon, as a redirection in PowerShell writes it.
            encoding = encoding_of(head, self.path.name) if 0 in head[:4] else "utf_8"
            file = io.TextIOWrapper(raw, encoding, "surrogateescape", newline="\n")
            text = file.read(_BLOCK).removeprefix("\ufeff")
            ending = next(iter(re.findall(r"\r\n|\r|\n", text)), "\n")
            size = _BLOCK
            while more := file.read(size):
                end = _last_entry(text, ending)
                # Within a long entry, small steps would copy its start again and again.
                size = _BLOCK if end else min(2 * size, LONGEST_ENTRY // 16)
                if end:
                    yield self._tidy(text[:end], ending)
                elif len(text) > LONGEST_ENTRY:
                    most = format_value(LONGEST_ENTRY, Unit.BYTES)
                    message = f"{self.path.name} has a line of over {most}, the limit for a log."
                    raise InputError(message, "Check that it is the right file.")
                text = text[end:] + more
            if text:
                self.lacks_last_newline = not text.endswith(ending)
                yield self._tidy(text + ending if self.lacks_last_newline else text, ending)

    def _tidy(self, block: str, ending: str) -> str:
        self.characters += len(block)
        if not block.isascii() and (stray := len(_STRAY_BYTE.findall(block))):
            self.stray_bytes += stray
            block = storable(block)
        return block if ending == "\n" else block.replace(ending, "\n")


def _last_entry(text: str, ending: str) -> int:
    """Where the last line begins that does not continue the one before it; 0 if none does."""
    end = len(text) - 1
    while (end := text.rfind(ending, 0, end)) > 0:
        if text[end + len(ending)] not in "\t\r\n":
            return end + len(ending)
    return 0


def peeked(blocks: Iterator[str]) -> tuple[str, Iterator[str]]:
    """Enough of the text's start to tell its format, and all blocks, with that as the first."""
    start = ""
    while len(start) < _START and (block := next(blocks, "")):
        start += block
    return start, chain([start], blocks)


def in_whole_entries(blocks: Iterator[str]) -> Iterator[str]:
    """The same text in blocks as `LogText` gives them, after it has been taken out of a wrapper."""
    text = ""
    for block in blocks:
        text += block
        if len(text) > _BLOCK // 2 and (end := _last_entry(text, "\n")):
            yield text[:end]
            text = text[end:]
    if text:
        yield text if text.endswith("\n") else f"{text}\n"
