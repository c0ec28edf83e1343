"""A table's cells as text, alike in the window, the terminal, reports and JSON."""

from datetime import datetime
from typing import assert_never

from pgworkbench.domain.records.tables import Cell, Column, ColumnKind, Quantity, Table
from pgworkbench.domain.units import (
    NOT_AVAILABLE,
    Unit,
    format_change,
    format_change_interval,
    format_share,
    format_value,
)


def text_rows(table: Table) -> list[tuple[str, ...]]:
    columns = table.typed_columns
    return [tuple(map(cell_text, row, columns)) for row in table.rows]


def cell_text(cell: Cell, column: Column) -> str:
    if cell is None:
        return NOT_AVAILABLE
    if isinstance(cell, str):
        return cell
    number = cell if isinstance(cell, Quantity) else Quantity(cell)
    match column.kind:
        case ColumnKind.QUANTITY | ColumnKind.TEXT:
            return quantity_text(number, column.unit)
        case ColumnKind.RATIO:
            return f"{number.value:.3f}×"
        case ColumnKind.CHANGE:
            return format_change(number.value)
        case ColumnKind.CHANGE_INTERVAL:
            if number.low is None or number.high is None:
                return NOT_AVAILABLE
            return format_change_interval(number.low, number.high)
        case ColumnKind.SIGNED_SHARE:
            return format_share(number.value)
        case ColumnKind.TIME:
            return f"{datetime.fromtimestamp(number.value):%Y-%m-%d %H:%M}"
        case ColumnKind.ID:
            return f"{number.value:.0f}"
        case _:
            assert_never(column.kind)


def quantity_text(number: Quantity, usual_unit: Unit) -> str:
    """A number with its interval, if it has one: `1,010/s (950/s to 1,070/s)`."""
    unit = usual_unit if number.unit is None else number.unit
    text = number.prefix + format_value(number.value, unit)
    if number.low is None or number.low == number.high:
        return text
    return f"{text} ({format_value(number.low, unit)} to {format_value(number.high, unit)})"
