"""Splits a table's text into rows, and tells those with data from rules, titles and notes."""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.imports.csv_cells import label
from pgworkbench.formats.imports.csv_numbers import is_missing, is_number
from pgworkbench.formats.imports.csv_times import is_interval, is_moment

_PIECE_CHARACTERS = 128 * 1024
_LONGEST_LINE = 1024**2
_BATCH_CELLS = 20_000
# Excel's `sep=`, and the rules and footer of psql's and Markdown's tables.
_FURNITURE = re.compile(r"sep=.?|[-+=: \u2500-\u257f]*|\(\d+ [^\W\d]+\)|```\w*")
_COMMENTS = ("# ", "-- ", "// ")
_NO_FIGURE = re.compile(r"\n(?!-?\d|(?:NA|NaN|nan|NULL)\n|\Z)")
_EMPHASIS = re.compile(r"(?m)^(\*\*|`)(.+)\1$")

# A row's first line, and its cells.
CsvRow = tuple[int, list[str]]


@dataclass
class Body:
    """The rows below a header, gathered into blocks that each have a text for every column."""

    name: str
    separator: str
    headers: Sequence[list[str]]
    width: int
    # The columns in which a row with data has numbers.
    numeric: Sequence[int]
    blocks: list[list[str]] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    notes: dict[int, str] = field(default_factory=dict)

    def read(self, text: str, after: int, most_rows: int | None) -> bool:
        """Read below the line `after`, or stop soon after `most_rows`. Say if all was read."""
        for _ in self._steps(text, after):
            if most_rows is not None and len(self.lines) > most_rows:
                return False
        return True

    def _steps(self, text: str, after: int) -> Iterator[None]:
        for first, piece in _pieces(text, self.name, self.separator, after):
            if self._take_plain(first, piece):
                yield
                continue
            rows = _rows_in(first, piece, self.name, self.separator)
            while batch := list(islice(rows, _BATCH_CELLS // self.width)):
                self._take([(line, row) for line, row in batch if self._holds_data(line, row)])
                yield

    def _take_plain(self, first: int, piece: str) -> bool:
        """Take a whole piece at once if all its rows are alike, and return whether they were.

        They nearly always are, which saves checking each row.
        """
        if len(piece) > 2 * _PIECE_CHARACTERS or any(f"\n{s}" in f"\n{piece}" for s in _COMMENTS):
            return False
        lines = piece.split("\n")
        if not (columns := self._split(list(filter(None, lines)))):
            return False
        block = list(map(self._packed, columns))
        if all(_NO_FIGURE.search(f"\n{block[place]}\n") for place in self.numeric):
            return False
        self.blocks.append(block)
        filled = np.flatnonzero(np.fromiter(map(len, lines), np.int64, len(lines)))
        self.lines.frombytes((first + filled).astype(np.int64).tobytes())
        return True

    def _split(self, lines: Sequence[str]) -> list[Sequence[str]]:
        """The lines' cells by column, if each line is one row with all of them."""
        # As one long row, with a zero byte where each line ends: a list for each line is slow.
        separator, step = self.separator, self.width + 1
        joined = f"{separator}\0{separator}".join(lines) + f"{separator}\0"
        reader = csv.reader([joined], delimiter=separator, skipinitialspace=True)
        try:
            cells = next(reader) if '"' in joined else joined.split(separator)
        except csv.Error:
            return []
        alike = len(cells) == step * len(lines) and cells[self.width :: step] == ["\0"] * len(lines)
        return [cells[place::step] for place in range(self.width)] if alike else []

    def _take(self, rows: Sequence[CsvRow]) -> None:
        if rows:
            width = self.width
            padded = (row if len(row) == width else (row + [""] * width)[:width] for _, row in rows)
            self.blocks.append([self._packed(cells) for cells in zip(*padded, strict=True)])
            self.lines.extend([line for line, _ in rows])

    def _holds_data(self, line: int, cells: list[str]) -> bool:
        usual = len(cells) == self.width and cells[self.numeric[-1]][:1].isdigit()
        if usual and not is_comment(cells):
            return True
        row = [cell.strip() for cell in cells]
        if is_furniture(row) or row in self.headers:
            return False
        filled = [cell for cell in row if cell]
        if is_comment(row) or (len(filled) == 1 and self.width > 1 and not is_value(filled[0])):
            # A row that is commented out is no title.
            self.notes[line] = (
                "" if usual and is_figure(row[self.numeric[-1]]) else label(filled[0])
            )
            return False
        if any(row[self.width :]):
            raise InputError(
                f"In line {line} of {self.name} there are {len(row)} cells, "
                f"and the table has {self.width} columns.",
                "Put quotes around cells that hold the separator, or name it with --separator.",
            )
        return True

    def _packed(self, cells: Sequence[str]) -> str:
        block = "\n".join(map(str.strip, cells))
        if block.count("\n") >= len(cells):
            block = "\n".join(" ".join(cell.split()) for cell in cells)
        return without_emphasis(block) if self.separator == "|" else block


def rows_of(text: str, name: str, separator: str) -> Iterator[CsvRow]:
    """All rows but empty ones and rules, without spaces around their cells."""
    for first, piece in _pieces(text, name, separator, 0):
        for line, cells in _rows_in(first, piece, name, separator):
            if not is_furniture(row := [cell.strip() for cell in cells]):
                yield line, row


def is_figure(cell: str) -> bool:
    return is_number(cell) or is_interval(cell)


def is_value(cell: str) -> bool:
    """Whether the cell is anything but words."""
    return is_number(cell) or is_missing(cell) or is_moment(cell)


def is_furniture(row: Sequence[str]) -> bool:
    return all(_FURNITURE.fullmatch(cell) for cell in row)


def is_comment(row: Sequence[str]) -> bool:
    return row[0].startswith(_COMMENTS)


def without_emphasis(cells: str) -> str:
    """The cells without Markdown's emphasis: `**12**` is `12`."""
    return _EMPHASIS.sub(r"\2", cells) if "**" in cells or "`" in cells else cells


def _pieces(text: str, name: str, separator: str, after: int) -> Iterator[tuple[int, str]]:
    """The text below the line `after` in pieces of whole rows, each with its first line."""
    start, line = 0, after + 1
    for _ in range(after):
        start = text.find("\n", start) + 1 or len(text)
    while start < len(text):
        end, quotes = start, 0
        while end < len(text) and (end == start or quotes % 2):
            last, end = end, text.find("\n", end + _PIECE_CHARACTERS) + 1 or len(text)
            quotes += text.count('"', last, end)
            if end - last > _PIECE_CHARACTERS + _LONGEST_LINE:
                raise InputError(
                    f"A line of {name} is past the limit of {_LONGEST_LINE:,} characters.",
                    "Check that it is the right file.",
                )
        piece = text[start:end].removesuffix("\n")
        if separator == "|":
            piece = piece.replace("│", "|").replace("║", "|").replace("┃", "|")
        yield line, piece
        start, line = end, line + piece.count("\n") + 1


def _rows_in(first: int, piece: str, name: str, separator: str) -> Iterator[CsvRow]:
    # Only a quote that is never closed takes the two last, empty lines into its row.
    lines = chain((found[0] for found in re.finditer(r".*\n", f"{piece}\n")), "\n\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first
    try:
        for row in reader:
            following = first + reader.line_num
            if following > line + 1 and _swallows_rows(row, separator):
                raise _open_quote(line, name)
            if row:
                yield line, row
            line = following
    except csv.Error:  # A cell is longer than the module allows.
        raise _open_quote(line, name) from None


def _swallows_rows(row: Sequence[str], separator: str) -> bool:
    """Whether a cell of several lines holds the table's own rows, or runs to the file's end."""
    for cell in row:
        lines = [line for line in cell.split("\n") if line.strip()]
        parts = [part.strip('" ') for line in lines for part in line.split(separator)]
        as_wide = len(parts) - len(lines) >= (len(row) - 1) * (len(lines) - 1)
        if len(lines) > 1 and as_wide and any(map(is_number, parts)):
            return True
    return row[-1].endswith("\n\n\n")


def _open_quote(line: int, name: str) -> InputError:
    return InputError(
        f"In line {line} of {name} a quote is not closed, or a cell is far too long.",
        "Close the quote, or remove it.",
    )
