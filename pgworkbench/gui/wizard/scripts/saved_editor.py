"""The field of a saved workload: which one, how much of it, and its statements."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtGui import QIntValidator
from PySide6.QtWidgets import QLineEdit, QSizePolicy

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.saved import WorkloadSnapshot, description_of, snapshot_of
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.saved_statements import statements_table
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.editors import Editor, Picker

_MOST_ROWS, _LEAST_HEIGHT = 100, 170


class SavedWorkloadEditor(Editor):
    """Its value is `snapshot`. `typing_wanted` asks for scripts of the user's own in its place."""

    typing_wanted = Signal()
    names_read = Signal(object)

    def __init__(self, context: AppContext, *, is_replayed: bool = False) -> None:
        super().__init__()
        self._context, self._is_replayed = context, is_replayed
        self._listing, self._loading = Task(self), Task(self)
        self.snapshot: WorkloadSnapshot | None = None
        self._names: list[str] = []
        self.picker, self.worst = Picker("Saved workload"), QLineEdit(placeholderText="all")
        self.picker.setMinimumWidth(200)
        self.worst.setAccessibleName("Only the worst")
        self.worst.setValidator(QIntValidator(0, 1_000_000, self))
        self.worst.setFixedWidth(64)
        self.description, self.table = ElidedLabel(role="muted"), DataTable(max_rows=None)
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.table.setMinimumHeight(_LEAST_HEIGHT)
        self.open = button("Open in Workloads", icon="workloads", on_click=self._open)
        self.type = button("Type scripts instead", "ghost", "edit", self.typing_wanted.emit)
        cut = (label("Only the worst", wrap=False), self.worst)
        top = row(self.picker, 8, *cut, STRETCH, self.type, self.open)
        self.setLayout(column(top, self.description, (self.table, 1), spacing=8))
        for each in (*cut, self.type):
            each.setHidden(is_replayed)
        self.picker.activated.connect(lambda: self.choose(self.picker.currentText()))
        self.worst.textEdited.connect(self._cut)
        context.workloads_changed.connect(self._follow_changes)
        self._read_names()

    def raw(self) -> object:
        return self.snapshot

    def show_value(self, value: Sequence[Script]) -> None:
        self.snapshot = snapshot_of(value)
        self.worst.setText(str(self.snapshot.worst or "") if self.snapshot else "")
        self._show()

    def choose(self, name: str) -> None:
        """Take the saved workload of that name, as it is now."""
        bench, worst = self._context.bench, self.snapshot.worst if self.snapshot else 0
        if name in self._names:
            self._loading.run(lambda: bench.workloads.snapshot(name, worst), self._take)

    def _take(self, snapshot: WorkloadSnapshot) -> None:
        self.snapshot = snapshot
        self._show()
        self.changed()

    def _cut(self, text: str) -> None:
        if self.snapshot:
            self._take(replace(self.snapshot, worst=int(text) if text.isdecimal() else 0, only=""))

    def _show(self) -> None:
        if not (snapshot := self.snapshot):
            return
        workload = snapshot.workload
        self.picker.clear()
        self.picker.addItems(list(dict.fromkeys([*self._names, workload.name])))
        self.picker.setCurrentText(workload.name)
        scripts = snapshot.replayed if self._is_replayed else snapshot.mix
        used = (
            f"{len(scripts):,} of the statements {'are replayed' if self._is_replayed else 'run'}."
        )
        self.description.setText(f"{description_of(workload)}. {used}")
        shown = [each.statement for each in scripts[:_MOST_ROWS]]
        self.table.set_table(statements_table(shown, workload.statements))

    def _open(self) -> None:
        self._context.workload_wanted.emit(self.snapshot.workload.name if self.snapshot else "")

    def _read_names(self) -> None:
        bench = self._context.bench
        self._listing.run(lambda: bench.workloads.names(), self._take_names, lambda _: None)

    def _take_names(self, names: list[str]) -> None:
        self._names = names
        self._show()
        self.names_read.emit(names)

    def _follow_changes(self) -> None:
        self._read_names()
        if shown := self.snapshot:
            bench, name = self._context.bench, shown.workload.name
            self._loading.run(
                lambda: bench.workloads.snapshot(name, shown.worst, shown.only),
                lambda new: None if new.digest == shown.digest else self._take(new),
                lambda _: None,
            )
