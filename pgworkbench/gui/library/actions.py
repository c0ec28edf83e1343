"""What can be done with the selected runs, for the buttons, the menu and the keyboard alike."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence

from pgworkbench.domain.records.runs import RunHeader, Status
from pgworkbench.domain.units import plural
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Action
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.library.run_table import RunTable
from pgworkbench.gui.tasks.task import Task


class RunActions(QObject):
    """The actions on the selected runs.

    `named` has them by name; each one's data is the name of its icon.
    """

    def __init__(self, context: AppContext, table: RunTable) -> None:
        super().__init__(table)
        self._context, self._table = context, table
        self._last_deleted: list[int] = []
        self.named: dict[str, QAction] = {}
        self._add("open", "Open", "", lambda: context.open_run(self._ids()[0]))
        self._add("rerun", "Run again", "refresh", lambda: context.rerun(self._ids()[0], True))
        self._add(
            "change", "Run with changes", "edit", lambda: context.rerun(self._ids()[0], False)
        )
        self._add("compare", "Compare", "compare", self._compare)
        self._add("trend", "Trend", "trend", self._trend)
        self._add("star", "Star", "star", lambda: self.toggle_star(*table.selected()), "Ctrl+D")
        self._add("delete", "Delete", "trash", lambda: self._set_deleted(self._ids(), True), "Del")
        self._add("restore", "Restore", "undo", lambda: self._set_deleted(self._ids(), False))
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        table.opened.connect(self.named["open"].trigger)
        table.star_clicked.connect(self.toggle_star)

    def update(self, *, deleted: bool) -> None:
        headers = self._table.selected()
        some, one = bool(headers) and not deleted, len(headers) == 1 and not deleted
        repeatable = one and not headers[0].experiment.startswith("import-")
        possible = {
            "open": one,
            "rerun": repeatable,
            "change": repeatable,
            "compare": some,
            "trend": some and len({header.experiment for header in headers}) == 1,
            "star": some,
            "delete": some and all(header.status is not Status.RUNNING for header in headers),
            "restore": bool(headers) and deleted,
        }
        for name, action in self.named.items():
            action.setVisible(possible[name])
            action.setEnabled(possible[name])
        starred = some and all(header.starred for header in headers)
        self.named["star"].setText("Remove the star" if starred else "Star")
        self.named["star"].setIcon(icon("star-filled", "warn") if starred else icon("star"))

    def toggle_star(self, *headers: RunHeader) -> None:
        bench, starred = self._context.bench, not all(header.starred for header in headers)
        if self.named["star"].isEnabled():
            Task(self._table).run(
                lambda: [bench.run_metadata.edit(header.id, starred=starred) for header in headers],
                lambda _: self._context.library_changed.emit(),
            )

    def undo_delete(self) -> None:
        if self._last_deleted:
            self._set_deleted(self._last_deleted, False)

    def _add(self, name: str, text: str, picture: str, act: Action, keys: str = "") -> None:
        action = self.named[name] = QAction(text, self)
        if picture:
            action.setIcon(icon(picture))
            action.setData(picture)
        action.setShortcut(QKeySequence(keys))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(lambda: act())
        self._table.addAction(action)

    def _ids(self) -> list[int]:
        """The ids of the selected runs, oldest first."""
        return [header.id for header in reversed(self._table.selected())]

    def _compare(self) -> None:
        from pgworkbench.gui.library.compare_dialog import CompareDialog

        CompareDialog(self._context, self._ids(), self._table).open()

    def _trend(self) -> None:
        from pgworkbench.gui.library.trend_dialog import TrendDialog

        query = replace(self._table.query, experiment=self._table.selected()[0].experiment)
        TrendDialog(self._context, query, self._table).open()

    def _set_deleted(self, run_ids: Sequence[int], deleted: bool) -> None:
        def done(_: None) -> None:
            self._last_deleted = list(run_ids) if deleted else []
            self._context.library_changed.emit()
            text = f"{'Deleted' if deleted else 'Restored'} {plural(len(run_ids), 'run')}."
            Toast(self._table, text, ("Undo", self.undo_delete) if deleted else None)

        bench = self._context.bench
        Task(self._table).run(lambda: bench.runs.store.set_deleted(run_ids, deleted), done)
