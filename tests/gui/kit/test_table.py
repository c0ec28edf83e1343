"""Typed tables in the window: how they read, sort, filter and copy."""

import pytest
from PySide6.QtCore import QPoint, Qt

from pgworkbench.domain.records.tables import Column, ColumnKind, Quantity, Table
from pgworkbench.domain.units import Unit
from pgworkbench.gui.kit.table import DataTable, FilteredTable

COLUMNS = ("Case", Column("Size", Unit.BYTES), Column("Change", kind=ColumnKind.CHANGE))
ROWS = {
    "a": ("clients 16", 2 * 1024**2, 0.965),
    "b": ("=1+1", None, "from zero"),
    "c": ("clients 8", Quantity(900 * 1024, prefix="≈ "), 1.5),
    "d": ("Clients 9", 3 * 1024**3, 1.1),
}


@pytest.fixture
def view(qtbot):
    qtbot.addWidget(shown := DataTable(Table.keyed("Sizes", COLUMNS, ROWS.items())))
    shown.show()
    return shown


def shown_in(view, column):
    model = view.model()
    return [model.index(row, column).data() for row in range(model.rowCount())]


def click_heading(qtbot, view, column):
    header = view.horizontalHeader()
    middle = header.sectionViewportPosition(column) + header.sectionSize(column) // 2
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(middle, 8))


def test_sizes_sort_by_value_with_the_missing_one_last_and_a_third_click_undoes_it(qtbot, view):
    as_given = ["2 MB", "not available", "≈ 900 kB", "3 GB"]
    assert shown_in(view, 1) == as_given
    for expected in (
        ["≈ 900 kB", "2 MB", "3 GB", "not available"],
        ["3 GB", "2 MB", "≈ 900 kB", "not available"],
        as_given,
    ):
        click_heading(qtbot, view, 1)
        assert shown_in(view, 1) == expected


def test_text_sorts_with_its_digits_as_numbers_and_in_any_case(qtbot, view):
    click_heading(qtbot, view, 0)
    assert shown_in(view, 0) == ["=1+1", "clients 8", "Clients 9", "clients 16"]


def test_a_selection_of_several_rows_outlasts_new_figures(view):
    view.selectAll()
    newer = {"a": ROWS["a"], "e": ROWS["b"], "d": ROWS["d"], "c": ROWS["c"]}
    view.set_table(Table.keyed("Sizes", COLUMNS, newer.items()))
    assert view.selected_keys() == ["a", "d", "c"]


def test_the_selection_and_the_order_outlast_new_figures(qtbot, view):
    click_heading(qtbot, view, 2)
    view.selectRow(1)
    assert view.selected_keys() == ["d"]
    newer = {"d": ("Clients 9", 1, 2.0), "c": ROWS["c"], "a": ROWS["a"]}
    view.set_table(Table.keyed("Sizes", COLUMNS, newer.items()))
    assert shown_in(view, 2) == ["−3.5%", "+50%", "2× higher"]
    assert view.selected_keys() == ["d"]


def test_numbers_stand_right_and_a_copy_has_the_order_shown_and_no_formula(qtbot, qapp, view):
    model, role = view.model(), Qt.ItemDataRole.TextAlignmentRole
    right = [bool(model.index(0, n).data(role) & Qt.AlignmentFlag.AlignRight) for n in range(3)]
    assert right == [False, True, True]
    click_heading(qtbot, view, 0)
    qtbot.keyClick(view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert qapp.clipboard().text().splitlines()[:3] == [
        "Case\tSize\tChange",
        "'=1+1\tnot available\tfrom zero",
        "clients 8\t≈ 900 kB\t+50%",
    ]


def test_a_table_of_formatted_figures_is_not_sorted_as_text(qtbot):
    qtbot.addWidget(view := DataTable(Table("Old", ("Size",), (("900 kB",), ("1.2 MB",)))))
    view.show()
    click_heading(qtbot, view, 0)
    assert shown_in(view, 0) == ["900 kB", "1.2 MB"]


def test_a_long_table_is_filtered_in_its_order_and_a_short_one_has_no_field(qtbot, view):
    rows = ((n, (f"SELECT *\n  FROM T{n}", n % 1000, 1.0)) for n in range(3000))
    qtbot.addWidget(whole := FilteredTable(DataTable(Table.keyed("Statements", COLUMNS, rows))))
    whole.show()
    whole.view.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    qtbot.keyClicks(whole.search, "* from t299")
    assert shown_in(whole.view, 1)[::5] == ["999 B", "994 B", "299 B"]
    whole.view.selectRow(0)
    assert whole.view.selected_keys() == ["2999"]
    qtbot.keyClick(whole.search, Qt.Key.Key_Escape)
    assert shown_in(whole.view, 1)[:4] == ["999 B", "999 B", "999 B", "998 B"]
    assert whole.search.isVisible()
    whole.view.set_table(view.table)
    assert not whole.search.isVisible()
