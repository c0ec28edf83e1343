"""What a table's columns mean: what the user says, and what the table leaves no doubt about.

Rows become trials of one case only if they differ in nothing but measurements and a column that
numbers the repeats. Any other column in which they differ is in doubt, and is asked about.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.records.series import Floats
from pgworkbench.formats.imports import csv_headings as headings
from pgworkbench.formats.imports import csv_times
from pgworkbench.formats.imports.csv_cells import CsvColumn, Integers, first_rows
from pgworkbench.formats.imports.csv_failures import is_plain_status, is_status
from pgworkbench.formats.imports.csv_headings import identifier, with_unit
from pgworkbench.formats.imports.csv_table import CsvTable
from pgworkbench.formats.imports.reading import EPOCHS

_NOTES = re.compile(r"(?:note|remark|comment)s?")
# These number the rows only if they go up by one. `#` has no letters, and so is called "value".
_ROW_NUMBERS = re.compile(r"id|no|nr|num|number|index|idx|i|row|seq|value|column_1|unnamed_0")
_REPEAT = re.compile(r"(?:run|round|trial|iteration|rep|r)?[ _#-]*\d{1,9}(?:[.,]0*)?", re.I)


@dataclass(frozen=True, kw_only=True)
class CsvChoice:
    """What the user says about how to read a table.

    Columns are named by heading or by number from 1. Whatever is None or empty is worked out.
    """

    values: tuple[str, ...] = ()
    # Measured columns in which more, or less, is better whatever the heading says.
    higher: tuple[str, ...] = ()
    lower: tuple[str, ...] = ()
    # An empty tuple says that there are no factors: all rows are of one case.
    factors: tuple[str, ...] | None = None
    # An empty string says that there is no time column: each row is a trial.
    time: str | None = None
    repeats: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    # A factor's empty cell has the level above it, as in a spreadsheet's merged cells.
    fill_down: bool = False
    separator: str = ""
    decimal: str = ""


@dataclass
class Roles:
    """A table's columns by their role.

    Each column has one role, or is left out. A status counts among the values.
    """

    values: list[CsvColumn] = field(default_factory=list)
    factors: list[CsvColumn] = field(default_factory=list)
    time: CsvColumn | None = None
    repeats: list[CsvColumn] = field(default_factory=list)
    in_doubt: list[CsvColumn] = field(default_factory=list)
    # These tell of failures, also where the user has named other columns as the values.
    statuses: list[CsvColumn] = field(default_factory=list)
    failures: list[CsvColumn] = field(default_factory=list)


def roles_of(table: CsvTable, choice: CsvChoice) -> Roles:
    roles, free = _chosen(table, choice)
    statuses = list(filter(is_status, free))
    plain = list(filter(is_plain_status, statuses))
    free = [column for column in free if column not in statuses]
    roles.statuses = [*filter(is_status, roles.values), *plain]
    counts = (c for c in (*roles.values, *free) if c.is_numeric and c not in roles.statuses)
    roles.failures = [column for column in counts if headings.is_failure(column.name)]
    cases = _Cases(len(table.lines))
    for column in roles.factors:
        cases.split_by(column)
    for column in list(filter(_is_factor, free)):
        free.remove(column)
        # One that the user did not name, or that has gaps, counts only to keep rows apart.
        optional = choice.factors is not None or column.has_gaps
        if choice.factors != () and (not optional or cases.differ_in(column)):
            roles.factors.append(column)
            cases.split_by(column)
    # Where each row has its repeat's number, rows are trials.
    numbered = any(_is_counter(column) and cases.repeat(column).max() == 1 for column in free)
    if choice.time is None:
        roles.time = _clock(free, cases, alone=not roles.values, numbered=numbered)
    sampled = roles.time is not None
    open_clock = choice.time is None and not (sampled or numbered)
    unclear = []
    for column in (column for column in free if column is not roles.time):
        if _numbers_repeats(column, cases, sampled=sampled):
            roles.repeats.append(column)
        elif _is_measured(column, cases, sampled=sampled, open_clock=open_clock):
            roles.values += [] if choice.values else [column]
        elif cases.differ_in(column):
            unclear.append(column)
    _settle(roles, unclear, choice)
    roles.in_doubt += [column for column in statuses if column not in plain]
    if not choice.values:
        roles.values = sorted([*roles.values, *plain], key=table.columns.index)
    return roles


def heading_of(column: CsvColumn) -> str:
    """The column's name, with the unit that its cells have."""
    if column.is_numeric:
        return with_unit(column.name, next(iter(column.units), ""))
    return with_unit(column.name, "s") if csv_times.holds_intervals(column) else column.name


def find_column(name: str, table: CsvTable) -> CsvColumn:
    for same in (str.strip, identifier):
        for column in table.columns:
            if same(name) in (same(column.name), same(heading_of(column))):
                return column
    if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(table.columns):
        return table.columns[int(name) - 1]
    names = [column.name for column in table.columns]
    raise InputError(f'The table has no column "{name}".', suggest(name, names))


def unnumbered_row(column: CsvColumn) -> int | None:
    """In a column that numbers the repeats, the first row without a number."""
    if not (column.is_numeric and headings.is_counter(column.name)):
        return None
    return column.first(lambda cell: not _REPEAT.fullmatch(cell))


def looks_set(values: Floats) -> bool:
    """Whether all are numbers that people pick, such as 4, 25, 96 and 1000."""
    distinct = np.unique(np.abs(values[np.isfinite(values)]))
    return len(distinct) <= 100 and all(map(_is_round, distinct.tolist()))


class _Cases:
    """The rows, grouped by the factors so far. `firsts` has the first row of each one's case."""

    def __init__(self, count: int) -> None:
        self.firsts: Integers = np.zeros(count, np.int64)

    def split_by(self, column: CsvColumn) -> None:
        # Gaps are filled or refused when the levels are read.
        keys = column.filled_down().keys()
        self.firsts = first_rows([self.firsts, keys], len(keys))

    def differ_in(self, column: CsvColumn) -> bool:
        keys = column.keys()
        return bool((keys != keys[self.firsts]).any())

    def repeat(self, column: CsvColumn) -> Integers:
        """How often each of the column's values occurs within a case."""
        counts = np.bincount(first_rows([self.firsts, column.keys()], len(self.firsts)))
        return counts[counts > 0]

    def least(self, values: Floats) -> Floats:
        """The least value of each case that has any."""
        least = np.full(self.firsts.max() + 1, np.nan)
        np.fmin.at(least, self.firsts, values)
        return least[np.isfinite(least)]

    def steps(self, values: Floats) -> Floats:
        """The changes from one row of a case to its next."""
        order = np.argsort(self.firsts, kind="stable")
        steps: Floats = np.diff(values[order])[np.diff(self.firsts[order]) == 0]
        return steps[np.isfinite(steps)]


def _chosen(table: CsvTable, choice: CsvChoice) -> tuple[Roles, list[CsvColumn]]:
    """The roles that the user gave, and the other columns that hold anything."""

    def found(*names: str) -> list[CsvColumn]:
        return list(dict.fromkeys(find_column(name, table) for name in names))

    roles = Roles(found(*choice.values, *choice.higher, *choice.lower))
    roles.factors, roles.repeats = found(*choice.factors or ()), found(*choice.repeats)
    times = found(choice.time) if choice.time else []
    roles.time = next(iter(times), None)
    named = [*roles.values, *roles.factors, *times, *roles.repeats, *found(*choice.ignored)]
    for listed in (named, [*found(*choice.higher), *found(*choice.lower)]):
        if twice := next((column for column in listed if listed.count(column) > 1), None):
            message = f'The column "{twice.name}" is chosen twice.'
            raise InputError(message, "Give each column one role.")
    return roles, [column for column in table.columns if column not in named and any(column)]


def _is_factor(column: CsvColumn) -> bool:
    name = column.name
    if headings.is_setting(name):
        return True
    if column.is_numeric or csv_times.holds_moments(column) or _NOTES.fullmatch(identifier(name)):
        return False
    # A result that could not be read is no factor, even where every cell says "failed".
    unread = headings.is_quantity(name) and (not column.sample or _mostly_digits(column))
    return not unread and not _is_counter(column)


def _mostly_digits(column: CsvColumn) -> bool:
    return headings.is_result(column.name) and any(c[0].isdigit() for c in column.sample)


def _is_counter(column: CsvColumn) -> bool:
    numbered = column.sample and all(map(_REPEAT.fullmatch, column.sample))
    return bool(numbered) and headings.is_counter(column.name)


def _clock(
    free: Sequence[CsvColumn], cases: _Cases, *, alone: bool, numbered: bool
) -> CsvColumn | None:
    """The column that is the time axis. `alone` says that the user has named no measured column."""
    for column in (column for column in free if headings.is_clock(column.name)):
        if not column.sample:
            continue
        if not headings.may_be_duration(column.name) or (
            csv_times.holds_moments(column) and not _is_duration(column)
        ):
            return column
        others = (other for other in free if other is not column and not _is_counter(other))
        if alone and not any(other.is_numeric for other in others):
            continue
        times = csv_times.seconds(column)
        if np.isfinite(times).any() and np.nanmin(times) >= EPOCHS.start:
            return column
        if not numbered and _ticks(times, cases):
            return column
    return None


def _ticks(times: Floats, cases: _Cases) -> bool:
    """Whether the times go on in even steps, as a clock's do and durations do not."""
    if not len(steps := cases.steps(times)) or not (step := float(np.median(steps))):
        return False
    even = np.abs(steps - step) <= abs(step) / 10
    # A clock may start again for the next trial, or miss a sample.
    regular = even.sum() >= 0.8 * (steps * step >= 0).sum()
    starts = cases.least(times)
    return bool(regular and (even.sum() >= 5 * len(starts) or starts.max() <= 1.1 * abs(step)))


def _numbers_repeats(column: CsvColumn, cases: _Cases, *, sampled: bool) -> bool:
    if _is_counter(column) or (csv_times.holds_moments(column) and not _is_duration(column)):
        return not column.has_gaps and (sampled or bool(cases.repeat(column).max() == 1))
    if not (column.is_numeric and _ROW_NUMBERS.fullmatch(identifier(column.name))):
        return False
    values = column.numbers()
    return bool((np.diff(values) == 1).all() or (cases.steps(values) == 1).all())


def _is_duration(column: CsvColumn) -> bool:
    return csv_times.holds_intervals(column) and column.sample[0].startswith(("0:", "00:"))


def _is_measured(column: CsvColumn, cases: _Cases, *, sampled: bool, open_clock: bool) -> bool:
    heading = heading_of(column)
    if not (column.is_numeric or _is_duration(column)):
        return _mostly_digits(column)
    if not cases.differ_in(column):
        return True
    if headings.is_result(heading):
        return sampled or not _may_be_imposed(column, cases)
    if not headings.is_quantity(heading):
        return False
    # A time or a size may have been set as well as measured, and `seconds` may be a clock.
    values = column.numbers() if column.is_numeric else csv_times.intervals(column)
    if open_clock and headings.is_clock(column.name) and _keeps_rising(cases.steps(values)):
        return False
    if sampled:
        return not looks_set(values) or bool(cases.repeat(column).max() == 1)
    return not looks_set(values) and bool(cases.repeat(column).min() == 1)


def _may_be_imposed(column: CsvColumn, cases: _Cases) -> bool:
    """Whether a latency reads like a delay that was put in: round, and repeated or far apart."""
    if not (column.is_numeric and headings.is_plain_latency(column.name)):
        return False
    values = column.numbers()
    far_apart = (-cases.least(-values) >= 10 * cases.least(values)).any()
    return looks_set(values) and bool(far_apart or cases.repeat(column).min() > 1)


def _keeps_rising(steps: Floats) -> bool:
    """Whether values with these steps rise as a clock does.

    Durations seldom do: not for long, and not by equal steps.
    """
    if len(steps) < 5:
        return len(steps) > 1 and bool(steps[0] >= 1 and (steps == steps[0]).all())
    return bool((steps >= 0).mean() >= 0.9 and (steps > 0).mean() > 0.5)


def _settle(roles: Roles, unclear: list[CsvColumn], choice: CsvChoice) -> None:
    """Put the unclear columns in doubt, unless only one of them can be what was measured."""
    quantities = [column for column in unclear if headings.is_quantity(heading_of(column))]
    candidates = quantities or [column for column in unclear if column.is_numeric]
    named = any(headings.is_quantity(heading_of(column)) for column in roles.values)
    if len(candidates) == 1 and not (named or choice.values or choice.higher or choice.lower):
        roles.values += candidates
        unclear.remove(candidates[0])
    # A repeat's number is mostly in doubt only because another column is.
    roles.in_doubt = [] if choice.factors == () else sorted(unclear, key=_is_counter)


def _is_round(value: float) -> bool:
    digits = f"{value:.9e}".partition("e")[0].replace(".", "").rstrip("0")
    binary = value.is_integer() and bin(int(value)).rstrip("0") in ("0b1", "0b11")
    minutes = len(digits) == 2 and value % 60 == 0
    return len(digits) < 2 or digits in ("15", "25", "75", "125") or binary or minutes
