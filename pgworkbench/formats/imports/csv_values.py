"""Reads a table's columns as numbers, times or levels, and names the cell that is none of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Level
from pgworkbench.domain.records.series import Floats
from pgworkbench.formats.imports import csv_times
from pgworkbench.formats.imports.csv_cells import CsvColumn, Integers, label, label_key
from pgworkbench.formats.imports.csv_columns import CsvChoice, Roles
from pgworkbench.formats.imports.csv_headings import unit_of
from pgworkbench.formats.imports.csv_numbers import is_missing, marks_of, plain, split_unit
from pgworkbench.formats.imports.csv_table import CsvTable
from pgworkbench.formats.imports.reading import check_cases

_VERSIONS = re.compile(r"server|version|release", re.IGNORECASE)


@dataclass(frozen=True)
class CellReader:
    """Reads a table's columns with one decimal mark, and refuses a cell that does not fit."""

    table: CsvTable
    decimal: str
    fill_down: bool

    @classmethod
    def of(cls, table: CsvTable, roles: Roles, choice: CsvChoice) -> "CellReader":
        return cls(table, choice.decimal or _decimal_mark(table, roles), choice.fill_down)

    def numbers(self, column: CsvColumn) -> Floats:
        """The column's values in the unit of its heading, with NaN for those that are missing."""
        unit = unit_of(column.name)
        if csv_times.holds_intervals(column):
            return self._checked(column, csv_times.intervals(column, unit or "s"), "an interval")
        return self._checked(column, column.numbers(self.decimal, unit), "a number")

    def seconds(self, column: CsvColumn) -> Floats:
        times = csv_times.seconds(column, self.decimal)
        return self._checked(column, times, "seconds, a time or a date")

    def levels(self, column: CsvColumn) -> tuple[Integers, Sequence[Level]]:
        """The factor's levels, and for each row the place of its own among them."""
        column = column.filled_down() if self.fill_down else column
        if column.has_gaps:
            line = self.table.lines[column.first(lambda cell: not cell)]
            raise InputError(
                f'The column "{column.name}" is empty in line {line} of {self.table.name}, '
                "so the case of that row is unknown.",
                "Fill in the cell, or let it repeat the one above, as merged cells do, "
                "with --fill-down.",
            )
        spellings: dict[str, None] = {}
        for block in column.blocks:
            spellings |= dict.fromkeys(block.split("\n"))
            # Several spellings may be one level.
            check_cases(len(spellings) // 10, self.table.name)
        level_of = self._as_numbers(column, list(spellings)) or _as_labels(list(spellings))
        levels = list(dict.fromkeys(level_of.values()))
        places = {cell: levels.index(level) for cell, level in level_of.items()}
        return np.fromiter(map(places.__getitem__, column), np.int64), levels

    def _as_numbers(self, column: CsvColumn, cells: Sequence[str]) -> dict[str, Level]:
        levels: dict[str, Level] = {}
        for cell in cells:
            found = split_unit(cell, self.decimal)
            if not found or found[1] or _VERSIONS.search(column.name):
                return {}
            number = float(plain(found[0], self.decimal))
            # As numbers, the versions 15.1 and 15.10 would be one, and so would two long ids.
            if abs(number) >= 2**53 or (cell.endswith("0") and not number.is_integer()):
                return {}
            levels[cell] = int(number) if number.is_integer() else number
        return levels

    def _checked(self, column: CsvColumn, values: Floats, expected: str) -> Floats:
        unread = np.isnan(values)
        if not unread.any():
            return values
        for row, cell in compress(enumerate(column), unread.tolist()):
            if not is_missing(cell):
                raise InputError(
                    f"In line {self.table.lines[row]} of {self.table.name}, the column "
                    f'"{column.name}" has "{cell[:40]}", where {expected} should be.',
                    "Correct the cell, or choose other columns.",
                )
        return values


def _as_labels(cells: Sequence[str]) -> dict[str, Level]:
    first = {label_key(cell): label(cell) for cell in reversed(cells)}
    return {cell: first[label_key(cell)] for cell in cells}


def _decimal_mark(table: CsvTable, roles: Roles) -> str:
    """The mark that the cells leave no doubt about."""

    def quoted(column: CsvColumn, row: int) -> str:
        return f'"{column.cell(row)[:40]}" in line {table.lines[row]} of {table.name}'

    numeric = [c for c in table.columns if c.is_numeric and not _VERSIONS.search(c.name)]
    read = [column for column in numeric if column in (*roles.values, roles.time)]
    # A factor such as 15.6 may be a version, which says nothing about how numbers are written.
    for columns in (read, [column for column in numeric if column not in roles.factors]):
        proofs = {mark: column for column in columns for mark in sorted(column.proven_marks)}
        if len(proofs) == 1:
            return next(iter(proofs))
        if proofs and columns is read:
            one, other = (quoted(c, _first_proof(c, mark)) for mark, c in proofs.items())
            raise InputError(
                f"The table mixes decimal marks: {one}, and {other}.",
                "Write all its numbers in one way.",
            )
    for column in (column for column in numeric if column in (*read, *roles.factors)):
        if (row := _first_in_doubt(column, table.separator)) is not None:
            raise InputError(
                f"The number {quoted(column, row)} may be a fraction or thousands.",
                "Choose the decimal mark: --decimal point or --decimal comma.",
            )
    return "."


def _first_proof(column: CsvColumn, mark: str) -> int:
    return column.first_like(lambda shape: marks_of(shape) == [mark]) or 0


def _first_in_doubt(column: CsvColumn, separator: str) -> int | None:
    # Points group thousands in a spreadsheet's tabs and semicolons, or beside a number like 980.
    grouped = separator in ";\t" or any(re.fullmatch(r"\d{3}\D*", s) for s in column.shapes)
    marks = ".," if grouped else ","
    return column.first_like(lambda s: len(marks_of(s)) > 1 and any(mark in s for mark in marks))
