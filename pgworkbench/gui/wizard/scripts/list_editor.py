"""The field of a workload or of variants: their list, and the editor of the selected one."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QModelIndex, QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QListView

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.scripts import Script, Variant
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.wizard.editors import Editor
from pgworkbench.gui.wizard.scripts.item_editor import ScriptEditor
from pgworkbench.gui.wizard.scripts.model import ROW_HEIGHT, ScriptDraft, ScriptListModel

# It opens a picker, and hands it what to call with the statements that were picked.
PickStatements = Callable[[Callable[[Sequence[str]], None]], object]
_MOST_ROWS_SHOWN = 6


class ScriptListEditor(Editor):
    """The editor of a `Scripts` or a `Variants` value. A list of one shows only its editor."""

    def __init__(self, pick: PickStatements, *, of_variants: bool) -> None:
        super().__init__()
        self._of_variants, self._noun = of_variants, "variant" if of_variants else "script"
        self._problem: WorkbenchError | None = None
        self.model, self.list = ScriptListModel(self), QListView()
        self.list.setModel(self.model)
        self.list.setAccessibleName(f"{self._noun.capitalize()}s")
        self.list.setUniformItemSizes(True)
        self.list.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.list.setIconSize(QSize(14, 14))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.item = ScriptEditor(self.model, self._noun, of_variants=of_variants)
        self.add = button(f"Add a {self._noun}", icon="plus", on_click=self._add_empty)
        self.pick = button(
            "From pg_stat_statements", icon="import", on_click=lambda: pick(self._add_picked)
        )
        self.setLayout(column(self.list, self.item, row(self.add, self.pick, STRETCH), spacing=8))
        self.model.edited.connect(self.changed)
        self.list.selectionModel().currentChanged.connect(self._show_current)
        self.item.remove.clicked.connect(self._remove)

    def raw(self) -> object:
        return [draft.raw(as_variant=self._of_variants) for draft in self.model.drafts]

    def show_value(self, value: Sequence[Script | Variant]) -> None:
        self.model.reset_to(map(ScriptDraft.of, value))
        self.select(0)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        is_new, self._problem = str(problem) != str(self._problem), problem
        self.model.mark(problem)
        blamed = [at for at, each in enumerate(self.model.drafts) if each.is_blamed_by(problem)]
        # Never away from the script in which the user is working.
        if (
            blamed
            and is_new
            and not self.isAncestorOf(QApplication.focusWidget() or self.list.window())
        ):
            self.select(blamed[0])
        if self.model.drafts:
            self.item.show_problem(problem)

    def select(self, row: int) -> None:
        """Show that row, or the last if there are fewer, and fit the list to its rows."""
        rows = len(self.model.drafts)
        self.item.setVisible(rows > 0)
        self.list.setVisible(rows > 1)
        if rows:
            frame = self.list.contentsMargins()
            shown = min(rows, _MOST_ROWS_SHOWN) * ROW_HEIGHT
            self.list.setFixedHeight(shown + frame.top() + frame.bottom())
            self.list.setCurrentIndex(self.model.index(min(row, rows - 1)))

    def showEvent(self, event: QShowEvent) -> None:
        # Only now does the list have its style, and so its frame.
        self.list.ensurePolished()
        self.select(max(self.list.currentIndex().row(), 0))

    def _show_current(self, index: QModelIndex) -> None:
        if index.isValid():
            self.item.show_row(index.row())
            self.item.show_problem(self._problem)

    def _add_empty(self) -> None:
        self.model.add(self._noun, [""])
        self.select(len(self.model.drafts) - 1)
        self.item.sql.editor.setFocus()

    def _add_picked(self, texts: Sequence[str]) -> None:
        """Add the user's statements, in place of any built-in script."""
        self.model.reset_to(draft for draft in self.model.drafts if not draft.builtin)
        first = len(self.model.drafts)
        self.model.add(self._noun, texts)
        self.select(first)

    def _remove(self) -> None:
        row = self.list.currentIndex().row()
        removed = self.model.drafts[row]

        def undo() -> None:
            self.model.insert(row, removed)
            self.select(row)

        self.model.remove(row)
        self.select(row)
        Toast(self, f"Removed {removed.name}.", ("Undo", undo))
