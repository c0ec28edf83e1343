"""Showing, sorting and filtering a table of 3,000 rows."""

import random
import time

from pgworkbench.domain.records.tables import Column, ColumnKind, Quantity, Table
from pgworkbench.domain.units import Unit
from pgworkbench.gui.tasks import dispatcher
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import open_window, spin_until

ROWS = 3000
COLUMNS = (
    "Statement",
    Column("Calls", Unit.COUNT),
    Column("Before", Unit.MILLISECONDS),
    Column("After", Unit.MILLISECONDS),
    Column("Change", kind=ColumnKind.CHANGE),
    Column("95% interval", kind=ColumnKind.CHANGE_INTERVAL),
    "Verdict",
)


def _row(draw):
    before, ratio = draw.lognormvariate(0, 2), draw.uniform(0.5, 2)
    sql = f"SELECT id, total FROM orders_{draw.randrange(ROWS)} WHERE customer = $1 ORDER BY day"
    interval = Quantity(ratio, 0.9 * ratio, 1.1 * ratio)
    verdict = "worse" if ratio > 1 else "better"
    return sql, draw.randrange(10**6), before, before * ratio, ratio, interval, verdict


def measure():
    draw = random.Random(1)
    table = Table.keyed("Statements", COLUMNS, ((n, _row(draw)) for n in range(ROWS)))
    with open_window():
        from PySide6.QtCore import Qt

        from pgworkbench.gui.kit.table import DataTable, FilteredTable

        view = DataTable(Table.keyed("Warm-up", COLUMNS, [(0, _row(draw))]), max_rows=None)
        whole = FilteredTable(view)
        whole.resize(1200, 700)
        whole.show()
        # The window opens its library in the background in its first second.
        settled = time.monotonic() + 1
        spin_until(lambda: whole.isVisible() and time.monotonic() > settled and dispatcher.idle())

        def timed(action, *arguments):
            start = time.perf_counter()
            action(*arguments)
            view.viewport().repaint()
            return 1000 * (time.perf_counter() - start)

        orders = [(column, order) for column in range(len(COLUMNS)) for order in Qt.SortOrder]
        times = {
            "showing": timed(view.set_table, table),
            "sorting": max(timed(view.sortByColumn, *each) for each in orders),
            "filtering": max(timed(whole.search.setText, t) for t in ("o", "orders_1", "x", "")),
        }
        whole.close()
    detail = ", ".join(f"{what} {ms:.0f} ms" for what, ms in times.items())
    name = "Slowest step with a table of 3,000 rows, drawn, in ms"
    return [Figure(name, max(times.values()), detail, at_most=100)]
