"""A spreadsheet's rows of totals and averages, which are no trials."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from pgworkbench.domain.records.series import Floats
from pgworkbench.formats.imports.csv_cells import CsvColumn, RowMask
from pgworkbench.formats.imports.csv_headings import is_counter
from pgworkbench.formats.imports.csv_table import CsvTable
from pgworkbench.formats.imports.csv_times import holds_moments

_LABEL = re.compile(
    r"(?:(?P<sum>(?:grand |sub)?totals?|sum|summe|gesamt|somme|suma)"
    r"|(?P<mean>averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia)"
    r"|(?P<spread>std?[ ._]*dev(?:[ ._]?[sp])?|std|sd|standard deviation|stabw)"
    r"|(?P<median>median)|(?P<other>geomean|variance|cv)|min|max|minimum|maximum|count)[:.]?",
    re.IGNORECASE,
)
# The least and the greatest prove nothing: any two rows may be equal.
_STATISTICS: dict[str | None, Sequence[Callable[[Floats], float]]] = {
    "sum": [np.sum],
    "mean": [np.mean],
    "spread": [np.std, lambda values: float(np.std(values, ddof=1))],
    "median": [np.median],
}
_MOST_SUMMARIES = 2_000


def summary_rows(table: CsvTable) -> RowMask:
    """Which rows sum up others. A label is not enough: `sum` and `avg` may be what was compared.

    It must stand where the other rows have a number, or its figures must follow from theirs.
    """
    found = np.zeros(len(table.lines), bool)
    for column in table.columns:
        if 0 < len(labels := _labels(column)) <= _MOST_SUMMARIES:
            found[list(_summaries(table, column, labels))] = True
    return found


def _labels(column: CsvColumn) -> dict[int, str | None]:
    """The rows with a label such as Average, and the statistic that it names."""
    if column.is_numeric or holds_moments(column):
        distinct: Iterable[str] = column.shapes
    else:
        distinct = (cell for block in column.blocks for cell in set(block.split("\n")))
    if not any(map(_LABEL.fullmatch, distinct)):
        return {}
    found = enumerate(map(_LABEL.fullmatch, column))
    return {row: label.lastgroup for row, label in found if label}


def _summaries(table: CsvTable, column: CsvColumn, labels: dict[int, str | None]) -> Iterator[int]:
    ordinary = np.ones(len(table.lines), bool)
    ordinary[list(labels)] = False
    if not ordinary.any():
        return
    others = column.only(ordinary)
    counted = is_counter(column.name) and all(cell[-1].isdigit() for cell in others.sample)
    figures = [other.numbers() for other in table.columns if other.is_numeric]
    start = 0
    for _, neighbours in groupby(enumerate(labels), lambda pair: pair[1] - pair[0]):
        rows = [row for _, row in neighbours]
        # Among numbers, `max` alone may be a setting's value.
        misplaced = counted or (others.is_numeric and any(labels[row] for row in rows))
        if misplaced or any(
            _follows(values[row], labels[row], values[group][ordinary[group]])
            for group in (slice(start, rows[0]), slice(rows[0]))
            for values in figures
            for row in rows
            if not _is_constant(values)
        ):
            yield from rows
        start = rows[-1] + 1


def _is_constant(values: Floats) -> bool:
    return bool((values == values[0]).all())


def _follows(figure: float, statistic: str | None, values: Floats) -> bool:
    """Whether the figure is that statistic of the values, to as many places as it is written."""
    if len(values := values[np.isfinite(values)]) < 2 or not np.isfinite(figure):
        return False
    places = next((n for n in range(6) if round(figure, n) == figure), 6)
    error = 0.501 * 10.0**-places
    return any(abs(of(values) - figure) <= error for of in _STATISTICS.get(statistic, ()))
