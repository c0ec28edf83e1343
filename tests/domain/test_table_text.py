"""How a table's cells read, and that they survive storage."""

from datetime import datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.records.tables import Column, ColumnKind, Quantity, Table
from pgworkbench.domain.table_text import cell_text, text_rows
from pgworkbench.domain.units import Unit

RATE = Column("TPS", Unit.PER_SECOND)


@pytest.mark.parametrize(
    ("cell", "column", "text"),
    [
        (Quantity(1010, 950, 1070), RATE, "1,010/s (950/s to 1,070/s)"),
        (Quantity(8192, 8192, 8192, Unit.BYTES), RATE, "8 kB"),
        (Quantity(3, unit=Unit.PLAIN), RATE, "3"),
        (0, RATE, "0/s"),
        (None, RATE, "not available"),
        ("locked", RATE, "locked"),
        (1.034, Column("", kind=ColumnKind.RATIO), "1.034×"),
        (0.6, Column("", kind=ColumnKind.CHANGE), "−40%"),
        (Quantity(1.1, 0.98, 1.2), Column("", kind=ColumnKind.CHANGE_INTERVAL), "−2% to +20%"),
        (12345, Column("", kind=ColumnKind.ID), "12345"),
        (
            datetime(2026, 3, 1, 9, 5).timestamp(),
            Column("", kind=ColumnKind.TIME),
            "2026-03-01 09:05",
        ),
    ],
)
def test_a_cell_reads_as_its_column_says(cell, column, text):
    assert cell_text(cell, column) == text


NUMBERS = st.floats(-1e15, 1e15)
CELLS = st.one_of(
    st.none(),
    st.text(),
    NUMBERS,
    st.builds(
        Quantity,
        NUMBERS,
        st.none() | NUMBERS,
        st.none() | NUMBERS,
        st.none() | st.sampled_from(Unit),
    ),
)


@given(st.sampled_from(Unit), st.lists(st.tuples(st.text(), CELLS)))
def test_a_stored_table_reads_as_it_did(unit, rows):
    table = Table.keyed("T", ("Name", Column("Figure", unit)), enumerate(rows))
    stored = msgspec.json.decode(msgspec.json.encode(table), type=Table)
    assert (stored, text_rows(stored)) == (table, text_rows(table))
