"""Below a script's SQL: its placeholders' values, and the rows and the plan that Try it gave."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from pgworkbench.analysis.report.plan_charts import shown_plans_chart
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.sql_kinds import Scripts
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.texts import storable
from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.experiments.shared import workload
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Segmented
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.plots.plan_view import PlanView
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.knowledge import ServerKnowledge
from pgworkbench.gui.wizard.scripts.bindings import BindingRows
from pgworkbench.gui.wizard.scripts.model import ScriptDraft
from pgworkbench.gui.wizard.try_bar import TryBar

if TYPE_CHECKING:
    from pgworkbench.loadgen.preview import ScriptPreview

_VALUES, _ROWS, _PLAN = "Values", "Rows", "Plan"
_ROW_HEIGHT, _MOST_ROWS_SHOWN, _RESULT_HEIGHT = 36, 4, 168
_LONGEST_CELL = 400
_WHAT = "A try shows the rows and the plan, and changes nothing of yours."


class PreviewPane(QWidget):
    """`failed` carries the error of a try. `shown` gives the script that is to be tried."""

    failed = Signal(object)

    def __init__(
        self,
        context: AppContext,
        draft: Draft,
        knowledge: ServerKnowledge,
        shown: Callable[[], ScriptDraft],
    ) -> None:
        super().__init__()
        self._context, self._draft, self._knowledge, self._shown = context, draft, knowledge, shown
        self.bar, self.banner = TryBar(context, self._start, _WHAT), Banner()
        self.values, self.rows = BindingRows(), DataTable(max_rows=None)
        self.plan = PlanView()
        self._pages = {
            _VALUES: scrolled(self.values),
            _ROWS: self.rows,
            _PLAN: Card(self.plan, margins=4),
        }
        self.tabs = Segmented({name: name for name in self._pages}, name="What is shown")
        self._stack, self._placeholders = QStackedWidget(), 0
        for page in self._pages.values():
            self._stack.addWidget(page)
        self.setLayout(column(row((self.bar, 1), self.tabs), self.banner, self._stack, spacing=6))
        self.tabs.changed.connect(self._arrange)
        self.clear()

    def clear(self) -> None:
        """Forget the last try, which was of other SQL."""
        self.bar.rest()
        self.banner.hide()
        for name in (_ROWS, _PLAN):
            self.tabs.buttons[name].hide()
        self.tabs.set_value(_VALUES)
        self._arrange()

    def show_placeholders(self, script: ScriptDraft) -> None:
        self.values.show_draft(script, self._knowledge.placeholders.get(script.sql, {}))
        self._placeholders = len(script.placeholders)
        self._arrange()

    def _arrange(self) -> None:
        buttons, name = self.tabs.buttons, self.tabs.value
        buttons[_VALUES].setVisible(self._placeholders > 0)
        self.tabs.setHidden(buttons[_PLAN].isHidden())
        self._stack.setCurrentWidget(self._pages[name])
        rows = min(self._placeholders, _MOST_ROWS_SHOWN)
        self._stack.setFixedHeight(rows * _ROW_HEIGHT if name == _VALUES else _RESULT_HEIGHT)
        self._stack.setVisible(name != _VALUES or rows > 0)

    def _server(self, ddl: str = "") -> str:
        """The server whose tables are just those of the run; empty if they must be made first."""
        values = self._draft.values
        is_in_place = not workload.on_scratch(values) or values[workload.FROM_SERVER]
        is_changed = ddl.strip() or values[workload.SETUP].sql
        return self._knowledge.server if is_in_place and not is_changed else ""

    def _start(self) -> None:
        bench, request, shown = self._context.bench, self._draft.request, self._shown()
        server, others = self._server(shown.setup), self._draft.values[workload.SCRIPTS]

        def work(stop: Stop, progress: ReportProgress) -> "ScriptPreview":
            # A variant with no statement of its own runs the workload.
            is_own = shown.sql.strip() or not others
            (script,) = Scripts().parse([shown.raw(as_variant=False)]) if is_own else others[:1]
            if server:
                return bench.previews.try_on_server(server, script, stop)
            return bench.previews.try_on_scratch(request, script, shown.setup, stop, progress)

        self.banner.hide()
        self.bar.run(work, self._show, self._show_error)

    def _show(self, preview: "ScriptPreview") -> None:
        found = [each for each in preview.statements if each.plan]
        rows = next((each.rows for each in reversed(found) if each.rows), None)
        titled = {f"Line {x.line}" if found[1:] else "": x.plan for x in found if x.plan}
        self.plan.show_plans(shown_plans_chart(titled))
        if rows:
            cells = [[_cell(each) for each in line] for line in rows.rows]
            self.rows.set_table(Table("Rows", rows.columns, tuple(map(tuple, cells))))
        self.tabs.buttons[_ROWS].setVisible(rows is not None)
        self.tabs.buttons[_PLAN].setVisible(bool(found))
        self.tabs.set_value(_ROWS if rows else _PLAN if found else _VALUES)
        self.bar.status.setText(_summary(preview))
        self._arrange()

    def _show_error(self, error: WorkbenchError) -> None:
        self.clear()
        self.banner.show_error(error)
        self.failed.emit(error)


def _cell(value: str | None) -> str:
    return "NULL" if value is None else storable(value[:_LONGEST_CELL])


def _summary(preview: "ScriptPreview") -> str:
    took = format_value(sum(each.seconds for each in preview.statements), Unit.SECONDS)
    if any(each.was_cut_short for each in preview.statements):
        return f"It was still running after {took}, and was cancelled."
    if not preview.has_run:
        return "It was only planned, as a write or anything on production is."
    rows = next((each.rows for each in reversed(preview.statements) if each.rows), None)
    if rows and not rows.count:
        return "It found no row. Check its values."
    return f"It returned {plural(rows.count, 'row')} in {took}." if rows else "It runs."
