"""Finds the table in a CSV file: its separator, its header and its rows."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise, zip_longest

import numpy as np

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.imports.csv_cells import Column, Integers, Mask, label
from pgworkbench.formats.imports.csv_headings import identifier, is_quantity, with_unit
from pgworkbench.formats.imports.csv_numbers import UNITS, is_missing, is_number
from pgworkbench.formats.imports.csv_times import is_interval, is_moment

# The rarer first, since they win a tie.
_SEPARATORS = "\t;|,"
MOST_COLUMNS = 100
_SAMPLE_ROWS = 200
_BLOCK_CELLS = 20_000
_BLOCK_CHARACTERS = 256 * 1024
# Excel's `sep=`, and the rules and footer of psql's and Markdown's tables.
_FURNITURE = re.compile(r"sep=.?|[-+=: \u2500-\u257f]*|\(\d+ [^\W\d]+\)|```\w*")
_COMMENT = re.compile(r"(?:#|--|//)\s")
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_EMPHASIS = re.compile(r"(?m)^(\*\*|`)(.+)\1$")

# A row's first line, and its cells.
Row = tuple[int, list[str]]


@dataclass(frozen=True, eq=False)
class CsvTable:
    """`lines` has each row's line number. `notes` are the other lines with text, by number."""

    name: str
    separator: str
    columns: tuple[Column, ...]
    lines: Integers
    notes: dict[int, str]
    # False if rows beyond those asked for were left unread.
    whole: bool = True

    def only(self, kept: Mask) -> "CsvTable":
        columns = tuple(column.only(kept) for column in self.columns)
        return replace(self, columns=columns, lines=self.lines[kept])


@dataclass
class _Body:
    """The rows below the header, gathered into blocks of columns."""

    name: str
    separator: str
    width: int
    blocks: list[list[str]] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    notes: dict[int, str] = field(default_factory=dict)

    def take(self, rows: Iterator[Row], headers: Sequence[list[str]], numeric: int) -> int:
        """Take the next block of rows, and say how many there were."""
        width, lines, kept, count = self.width, self.lines, [], 0
        for line, row in islice(rows, _BLOCK_CELLS // width):
            count += 1
            # Nearly every row is like the others, and needs no closer look.
            if len(row) != width or not row[numeric][:1].isdigit():
                if not self._holds_data(line, row, headers):
                    continue
                row = (row + [""] * width)[:width]
            lines.append(line)
            kept.append(row)
        if kept:
            self.blocks.append([self._packed(cells) for cells in zip(*kept, strict=True)])
        return count

    def _holds_data(self, line: int, cells: list[str], headers: Sequence[list[str]]) -> bool:
        row = [cell.strip() for cell in cells]
        if _is_furniture(row) or row in headers:
            return False
        filled = [cell for cell in row if cell]
        lone = len(filled) == 1 and self.width > 1 and not _is_value(filled[0])
        if lone or _COMMENT.match(filled[0]):
            self.notes[line] = label(filled[0])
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
        emphasised = self.separator == "|" and ("**" in block or "`" in block)
        return _EMPHASIS.sub(r"\2", block) if emphasised else block


def find_table(
    text: str, name: str, separator: str = "", most_rows: int | None = None
) -> CsvTable | None:
    """None if the text is no table with numbers in it. Reading ends soon after `most_rows`."""
    if "\0" in text:
        return None
    separator = separator or max(_SEPARATORS, key=lambda each: _fit(text, each))
    sample = _sample(text, name, separator)
    data = [row for _, row in sample if any(map(_is_figure, row))]
    if not data:
        return None
    numeric = _numeric_places(data)
    top = _header_rows(sample, numeric, _usual_width(data))
    headers = [row for _, row in top]
    width = len(headers[0]) if top else _usual_width(data)
    # A single column is a table only under a heading; else every list of numbers would be one.
    if width == 1 and not top:
        return None
    end = top[-1][0] if top else 0
    body = _Body(name, separator, width)
    body.notes |= {n: "" for n, _ in sample if top and n < top[0][0]}
    rows = _rows(text, name, separator, after=end)
    while (most_rows is None or len(body.lines) <= most_rows) and body.take(
        rows, headers, min(numeric[-1], width - 1)
    ):
        pass
    if not body.lines:
        return None
    columns = _columns(headers, body)
    lines = np.frombuffer(body.lines, np.int64)
    return CsvTable(name, separator, columns, lines, body.notes, whole=next(rows, None) is None)


def _lines(text: str, separator: str) -> Iterator[list[str]]:
    """The text's lines in blocks, with bars in place of psql's Unicode lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        block = text[start:end].removesuffix("\n")
        if separator == "|":
            block = block.replace("│", "|").replace("║", "|").replace("┃", "|")
        yield [f"{line}\n" for line in block.split("\n")]
        start = end
    # Only a quote that is never closed takes this line into its row.
    yield ["\n"]


def _rows(text: str, name: str, separator: str, after: int = 0) -> Iterator[Row]:
    lines = islice(chain.from_iterable(_lines(text, separator)), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = after + 1
    try:
        for row in reader:
            following = after + reader.line_num + 1
            if following > line + 1 and _swallows_rows(row, separator):
                break
            if row:
                yield line, row
            line = following
        else:
            return
    except csv.Error:  # A cell is longer than the module allows.
        pass
    raise InputError(
        f"In line {line} of {name} a quote is not closed, or a cell is far too long.",
        "Close the quote, or remove it.",
    )


def _swallows_rows(row: Sequence[str], separator: str) -> bool:
    """Whether a cell of several lines holds the table's own rows, or runs to the file's end."""
    for cell in row:
        lines = [line for line in cell.split("\n") if line.strip()]
        pieces = [piece.strip('" ') for line in lines for piece in line.split(separator)]
        as_wide = len(pieces) - len(lines) >= (len(row) - 1) * (len(lines) - 1)
        if len(lines) > 1 and as_wide and any(map(is_number, pieces)):
            return True
    return row[-1].endswith("\n\n")


def _sample(text: str, name: str, separator: str) -> list[Row]:
    rows = ((line, [cell.strip() for cell in row]) for line, row in _rows(text, name, separator))
    sample: list[Row] = []
    for line, row in rows:
        if len(row) > 10 * MOST_COLUMNS:
            raise _too_wide(name, len(row))
        if not _is_furniture(row):
            sample.append((line, row))
        if len(sample) == _SAMPLE_ROWS:
            break
    return sample


def _is_furniture(row: Sequence[str]) -> bool:
    return all(_FURNITURE.fullmatch(cell) for cell in row)


def _is_figure(cell: str) -> bool:
    return is_number(cell) or is_interval(cell)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell) or is_moment(cell)


def _fit(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first rows it splits alike, and whether those hold numbers."""
    start = text[: 4 * _BLOCK_CHARACTERS]
    # A stray quote is reported later, and must not hide the separator.
    start = re.sub(r'"[^"\n]*"|"', lambda found: found[0] if found[0] != '"' else "", start)
    try:
        rows = [row for _, row in _sample(start, "", separator)]
    except InputError:
        return start.count(separator), False
    if not rows:
        return 0, False
    width = _usual_width(rows)
    alike = [row for row in rows if len(row) == width]
    numbers = any(_is_figure(cell) for row in alike for cell in row)
    if width == 1:
        # One column of numbers with decimal commas must not be split at them.
        above = [row[0] for row, below in pairwise(alike) if is_number(below[0])]
        single = numbers and separator == "\t" and not (above and re.search(r",\D", above[0]))
        return (len(alike) if single else 0), False
    return len(alike), numbers


def _usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _numeric_places(data: Sequence[list[str]]) -> list[int]:
    counts = Counter(place for row in data for place, cell in enumerate(row) if _is_figure(cell))
    return sorted(place for place, count in counts.items() if 2 * count >= max(counts.values()))


def _header_rows(sample: Sequence[Row], numeric: Sequence[int], width: int) -> list[Row]:
    """The header, and any row of units below it. Titles may precede it; it may be absent."""
    last = max(index for index, (_, row) in enumerate(sample) if any(map(_is_figure, row)))
    ranks = {}
    for index, (line, row) in enumerate(sample[:last]):
        words = {i: cell for i, cell in enumerate(row) if not _is_value(cell)}
        over_numbers = [words[place] for place in numeric if place in words]
        if over_numbers and not any(map(is_number, row)) and 2 * len(row) > width:
            named = any(map(is_quantity, over_numbers))
            adjoins = sample[index + 1][0] == line + 1
            plain = not _COMMENT.match(row[0])
            ranks[index] = (len(over_numbers), plain, not _are_units(row), named, adjoins)
    if not ranks:
        return []
    index = max(ranks, key=ranks.__getitem__)
    return list(sample[index : index + (2 if _are_units(sample[index + 1][1]) else 1)])


def _are_units(row: Sequence[str]) -> bool:
    filled = [cell for cell in row if not is_missing(cell)]
    return bool(filled) and all(c.lower() in UNITS or _BRACKETED.fullmatch(c) for c in filled)


def _columns(headers: Sequence[list[str]], body: _Body) -> tuple[Column, ...]:
    titles, units = [*headers, [], []][:2]
    columns: dict[str, Column] = {}
    for blocks, title, unit in zip_longest(
        zip(*body.blocks, strict=True), titles, units[: body.width], fillvalue=""
    ):
        if not (title or any(block.strip("\n") for block in blocks)):
            continue
        place = len(columns) + 1
        name = label(_EMPHASIS.sub(r"\2", title)) or f"column {place}"
        name = with_unit(name, "" if is_missing(unit) else unit.strip("()[]"))
        while identifier(name) in columns:
            name = f"{name} {place}"
        columns[identifier(name)] = Column(name, blocks)
    if len(columns) > MOST_COLUMNS:
        raise _too_wide(body.name, len(columns))
    return tuple(columns.values())


def _too_wide(name: str, width: int) -> InputError:
    return InputError(
        f"{name} has {width:,} columns, and the limit is {MOST_COLUMNS}.",
        "Keep the columns that you need.",
    )
