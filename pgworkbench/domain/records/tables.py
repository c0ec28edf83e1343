"""Tables of results. They hold values, which `domain.table_text` formats where they are shown."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self

from msgspec import Struct

from pgworkbench.domain.units import Unit


class ColumnKind(StrEnum):
    """What a column's numbers are, which decides how they read."""

    # No numbers at all.
    TEXT = "text"
    # In the column's unit: 1.21 MB.
    QUANTITY = "quantity"
    # A ratio, as 1.034× or as +3.4%; or its interval, as +1.2% to +5.6%.
    RATIO = "ratio"
    CHANGE = "change"
    CHANGE_INTERVAL = "change-interval"
    # A fraction of a whole that is gained or lost, as +41% or −0.2%.
    SIGNED_SHARE = "signed-share"
    # Seconds since the epoch.
    TIME = "time"
    # A number that names something, such as a run.
    ID = "id"


class Column(Struct, frozen=True):
    """A column's heading and type."""

    heading: str
    unit: Unit = Unit.PLAIN
    kind: ColumnKind = ColumnKind.QUANTITY


CHANGE_COLUMN = Column("Change", kind=ColumnKind.CHANGE)
INTERVAL_COLUMN = Column("95% interval", kind=ColumnKind.CHANGE_INTERVAL)


class Quantity(Struct, frozen=True, omit_defaults=True):
    """A number with more to say: its 95% interval, a unit of its own, or a sign such as ≈."""

    value: float
    low: float | None = None
    high: float | None = None
    unit: Unit | None = None
    prefix: str = ""


# Among numbers, text says why there is none, and None is "not available".
Cell = str | float | Quantity | None


class Table(Struct, frozen=True):
    """Rows of cells under typed columns. A bare heading stands for a column of text."""

    title: str
    columns: tuple[Column | str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    # What each row is about, whatever the order of the rows; with none, that is its position.
    keys: tuple[str, ...] = ()
    # Whether it is part of the answer, and so comes before the measurements.
    leads: bool = False

    @classmethod
    def keyed(
        cls,
        title: str,
        columns: Iterable[Column | str],
        rows: Iterable[tuple[object, Iterable[Cell]]],
    ) -> Self:
        """A table from pairs of a key and a row."""
        pairs = list(rows)
        cells = tuple(tuple(row) for _, row in pairs)
        return cls(title, tuple(columns), cells, tuple(str(key) for key, _ in pairs))

    @property
    def typed_columns(self) -> list[Column]:
        return [
            Column(each, kind=ColumnKind.TEXT) if isinstance(each, str) else each
            for each in self.columns
        ]

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.typed_columns]

    @property
    def is_sortable(self) -> bool:
        """Whether the rows can be sorted.

        A table without types or keys cannot be, since its text may hide numbers in any unit.
        """
        return bool(self.keys) or any(isinstance(column, Column) for column in self.columns)

    def key(self, row: int) -> str:
        return self.keys[row] if self.keys else str(row)
