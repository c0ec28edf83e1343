"""Times in a table: seconds, times of day, or dates as any spreadsheet writes them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from itertools import starmap

import numpy as np

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.series import Floats
from pgworkbench.formats.imports.csv_cells import CsvColumn
from pgworkbench.formats.imports.csv_headings import unit_of
from pgworkbench.formats.imports.csv_numbers import UNITS
from pgworkbench.formats.imports.reading import EPOCHS

_DAY = 86_400
_CLOCK = re.compile(r"(\d{1,4}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?:\s?([ap])m\b)?", re.IGNORECASE)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# dateutil would also make a date of 15.6, or of the word "may".
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?(?!\d)|(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)\3(?:\d\d){1,2}\b"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?[-./ ]+{_MONTH}|{_MONTH}\.? +\d\d?)\b.*\d\d",
    re.IGNORECASE,
)
# Spreadsheets count days from 1899; these are the years 2000 to 2100, and the epoch.
_SERIALS, _SERIAL_EPOCH = (36_526, 73_050), 25_569


def is_moment(cell: str) -> bool:
    """Whether the cell is written as a date, a time of day or an interval."""
    return bool(_CLOCK.fullmatch(cell) or _DATE.match(cell))


def holds_moments(column: CsvColumn) -> bool:
    return 2 * sum(map(is_moment, column.sample)) > len(column.sample)


def is_interval(cell: str) -> bool:
    """Whether the cell is like psql's 00:00:01.25."""
    return bool((clock := _CLOCK.fullmatch(cell)) and clock[3] and not clock[4])


def holds_intervals(column: CsvColumn) -> bool:
    return bool(column.sample) and all(map(is_interval, column.sample))


def intervals(column: CsvColumn, unit: str = "s") -> Floats:
    found: Floats = np.fromiter(map(_of_day, column), float)
    return found * 1000 / UNITS[unit].size


def is_dated(column: CsvColumn) -> bool:
    """Whether the column's times may be recorded as a date.

    An ambiguous one such as 01/02/2026 serves only for intervals.
    """
    date = _DATE.match(column.sample[0])
    return not (date and date["one"]) or _day_first([date[0]]) is not None


def seconds(column: CsvColumn, decimal: str = "") -> Floats:
    """A time column in seconds, from the epoch if it has dates. NaN is a cell with no time."""
    if column.is_numeric:
        unit = unit_of(column.name) or next(iter(column.units), "s")
        return _of_numbers(column.numbers(decimal, unit), UNITS[unit].size / 1000)
    if column.sample and _CLOCK.fullmatch(column.sample[0]):
        times = intervals(column)
        # Times of day go on past midnight.
        if (known := times[np.isfinite(times)]).max() < _DAY:
            times[np.isfinite(times)] = np.unwrap(known, period=_DAY)
        return times
    return _of_dates(column)


def _of_numbers(numbers: Floats, scale: float) -> Floats:
    if not len(known := numbers[np.isfinite(numbers)]):
        return numbers
    low, high = known.min(), known.max()
    for per_second in (1, 1e3, 1e6, 1e9):
        if EPOCHS.start <= low / per_second <= high / per_second < EPOCHS.stop:
            return numbers / per_second
    # As seconds, a spreadsheet's days would be less than a twentieth of one apart.
    if _SERIALS[0] < low < high < _SERIALS[1] and np.median(np.diff(np.unique(known))) < 0.05:
        return np.round((numbers - _SERIAL_EPOCH) * _DAY, 3)
    return numbers * scale


def _order(column: CsvColumn) -> bool:
    """Whether the dates begin with the day."""
    first = _DATE.match(column.sample[0]) if column.sample else None
    if not (first and first["one"]):
        return False
    starts = {cell[:10] for cell in column}
    dates = list(dict.fromkeys(date[0] for date in map(_DATE.match, starts) if date))
    # Within one day the order changes no interval.
    if (day_first := _day_first(dates)) is None and len(dates) > 1:
        raise InputError(
            f'In the column "{column.name}", "{first[0]}" may begin with the day or the month.',
            "Write dates as 2026-03-01.",
        )
    return bool(day_first)


def _day_first(dates: Iterable[str]) -> bool | None:
    for date in filter(None, map(_DATE.match, dates)):
        if date["one"] and (date["mark"] == "." or int(date["one"]) > 12):
            return True
        if date["one"] and int(date["two"]) > 12:
            return False
    return None


def _of_dates(column: CsvColumn) -> Floats:
    with suppress(ValueError, OverflowError, OSError):
        return np.fromiter((datetime.fromisoformat(cell).timestamp() for cell in column), float)
    day_first = _order(column)
    # dateutil is too slow for each of a million cells, so it reads each day once.
    midnight = cache(lambda before, after: _midnight(f"{before} 00:00:00{after}", day_first))
    of_day = lru_cache(_DAY)(_of_day)
    spans = {shape: c.span() if (c := _CLOCK.search(shape)) else None for shape in column.shapes}

    def moment(cell: str, shape: str) -> float:
        if not (span := spans[shape]):
            return midnight(cell, "")
        start, end = span
        return midnight(cell[:start].removesuffix("T"), cell[end:]) + of_day(cell[start:end])

    return np.fromiter(starmap(moment, column.with_shapes()), float)


def _midnight(day: str, day_first: bool) -> float:
    from dateutil import parser

    if not _DATE.match(day.replace(" 00:00:00", " ")):
        return math.nan
    try:
        # A zone's name without an offset is taken for local time.
        found = parser.parse(day, dayfirst=day_first, tzinfos=lambda _, offset: offset)
        return float(found.timestamp())
    except (ValueError, OverflowError, OSError):
        return math.nan


def _of_day(cell: str) -> float:
    if not (clock := _CLOCK.fullmatch(cell)):
        return math.nan
    hours, minutes, rest, half = clock.groups()
    hour = int(hours) % 12 + (12 if half in "pP" else 0) if half else int(hours)
    return 3600 * hour + 60 * int(minutes) + float((rest or "0").replace(",", "."))
