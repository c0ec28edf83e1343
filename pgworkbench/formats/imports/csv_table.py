"""Finds the table in a CSV file: its separator, its header and its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, zip_longest

import numpy as np

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.imports.csv_cells import CsvColumn, Integers, RowMask, label
from pgworkbench.formats.imports.csv_headings import identifier, is_quantity, with_unit
from pgworkbench.formats.imports.csv_numbers import UNITS, is_missing, is_number
from pgworkbench.formats.imports.csv_rows import (
    Body,
    CsvRow,
    is_comment,
    is_figure,
    is_value,
    rows_of,
    without_emphasis,
)

# The rarer first, since they win a tie.
_SEPARATORS = "\t;|,"
MOST_COLUMNS = 100
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 256 * 1024
_BRACKETED = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True, eq=False)
class CsvTable:
    """A table found in a text, by column.

    `lines` has each row's line number. `notes` has the other lines by number, with their text if it
    may be a title.
    """

    name: str
    separator: str
    columns: tuple[CsvColumn, ...]
    lines: Integers
    notes: dict[int, str]
    # False if rows beyond those asked for may have been left unread.
    whole: bool

    def only(self, kept: RowMask) -> "CsvTable":
        columns = tuple(column.only(kept) for column in self.columns)
        return replace(self, columns=columns, lines=self.lines[kept])


def find_table(
    text: str, name: str, separator: str = "", most_rows: int | None = None
) -> CsvTable | None:
    """The table in the text, or None if it has none with numbers in it.

    Reading ends soon after `most_rows`.
    """
    if "\0" in text:
        return None
    separator = separator or max(_SEPARATORS, key=lambda each: _fit(text, each))
    sample = _sample(text, name, separator)
    if not (data := [row for _, row in sample if any(map(is_figure, row))]):
        return None
    numeric = _numeric_places(data)
    top = _header_rows(sample, numeric, _usual_width(data))
    width = len(top[0][1]) if top else _usual_width(data)
    # A single column is a table only under a heading; else every list of numbers would be one.
    if width == 1 and not top:
        return None
    numeric = [min(place, width - 1) for place in numeric]
    body = Body(name, separator, [row for _, row in top], width, numeric)
    body.notes |= {line: "" for line, _ in sample if top and line < top[0][0]}
    # A heading may have several lines.
    after = top[-1][0] + "".join(top[-1][1]).count("\n") if top else 0
    whole = body.read(text, after, most_rows)
    if not body.lines:
        return None
    lines = np.frombuffer(body.lines, np.int64)
    return CsvTable(name, separator, _columns(body), lines, body.notes, whole)


def _sample(text: str, name: str, separator: str) -> list[CsvRow]:
    sample = []
    for line, row in islice(rows_of(text, name, separator), _SAMPLE_ROWS):
        # Spreadsheets add empty columns, so the exact count comes later.
        if len(row) > 10 * MOST_COLUMNS:
            raise _too_wide(name, len(row))
        sample.append((line, row))
    return sample


def _fit(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first rows the separator splits alike, and whether those hold numbers."""
    start = text[:_SAMPLE_CHARACTERS]
    # A stray quote is reported later, and must not hide the separator.
    start = re.sub(r'("[^"\n]*")|"', r"\1", start)
    try:
        rows = [row for _, row in _sample(start, "", separator)]
    except InputError:
        return start.count(separator), False
    if not rows:
        return 0, False
    width = _usual_width(rows)
    alike = [row for row in rows if len(row) == width]
    figures = any(is_figure(cell) for row in alike for cell in row)
    if width > 1:
        return len(alike), figures
    # One column of numbers with decimal commas must not be split at them.
    heading = next((row[0] for row, below in pairwise(alike) if is_number(below[0])), "")
    single = figures and separator == "\t" and not re.search(r",\D", heading)
    return (len(alike) if single else 0), False


def _usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _numeric_places(data: Sequence[list[str]]) -> list[int]:
    counts = Counter(place for row in data for place, cell in enumerate(row) if is_figure(cell))
    return sorted(place for place, count in counts.items() if 2 * count >= max(counts.values()))


def _header_rows(sample: Sequence[CsvRow], numeric: Sequence[int], width: int) -> list[CsvRow]:
    """The header, and any row of units below it. Titles may precede it, and it may be absent."""
    last = max(index for index, (_, row) in enumerate(sample) if any(map(is_figure, row)))
    ranks = {}
    for index, (line, row) in enumerate(sample[:last]):
        words = [row[place] for place in numeric if place < len(row) and not is_value(row[place])]
        if words and not any(map(is_number, row)) and 2 * len(row) > width:
            named, adjoins = any(map(is_quantity, words)), sample[index + 1][0] == line + 1
            units = index - 1 in ranks and _are_units(row)
            ranks[index] = (len(words), not is_comment(row), not units, named, adjoins)
    if not ranks:
        return []
    index = max(ranks, key=ranks.__getitem__)
    return list(sample[index : index + (2 if _are_units(sample[index + 1][1]) else 1)])


def _are_units(row: Sequence[str]) -> bool:
    filled = [cell for cell in row if not is_missing(cell)]
    return bool(filled) and all(c.lower() in UNITS or _BRACKETED.fullmatch(c) for c in filled)


def _columns(body: Body) -> tuple[CsvColumn, ...]:
    titles, units = [*body.headers, [], []][:2]
    columns: dict[str, CsvColumn] = {}
    for blocks, title, unit in zip_longest(
        zip(*body.blocks, strict=True), titles, units[: body.width], fillvalue=""
    ):
        if not (title or any(block.strip("\n") for block in blocks)):
            continue
        place = len(columns) + 1
        name = label(without_emphasis(title)) or f"column {place}"
        name = with_unit(name, "" if is_missing(unit) else unit.strip("()[]"))
        while identifier(name) in columns:
            name = f"{name} {place}"
        columns[identifier(name)] = CsvColumn(name, blocks)
    if len(columns) > MOST_COLUMNS:
        raise _too_wide(body.name, len(columns))
    return tuple(columns.values())


def _too_wide(name: str, width: int) -> InputError:
    return InputError(
        f"{name} has {width:,} columns, and the limit is {MOST_COLUMNS}.",
        "Keep the columns that you need.",
    )
