"""The editor of probes, with the ready-made ones to pick."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QMenu

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.kinds import Duration
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.workload.probes import USUAL_TIMEOUT, Probe, ProbeColumn, Schedule
from pgworkbench.experiments.questions.custom import params
from pgworkbench.experiments.questions.custom.ready_made import (
    READY_MADE,
    ReadyMadeProbe,
    relations_made,
)
from pgworkbench.experiments.shared.workload import on_existing
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import ElidedLabel, label, set_tooltip
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.custom.entries import Entry, EntryList
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.editors import Picker
from pgworkbench.sql.columns import column_names
from pgworkbench.sql.statements import tree_of

_EVERY = {"end": "Read at the end", "step": "Read at every step", "time": "Read every"}
_UNITS = {"": "no unit", "count": "count", "bytes": "bytes", "%": "percent", "s": "seconds"}
_UNITS |= {"ms": "ms", "1/s": "per second", "ratio": "ratio"}
_BETTER = {"": "not judged", "lower": "lower is better", "higher": "higher is better"}
_USUAL_INTERVAL = "1s"


class ColumnEntry(Entry):
    """What the user says of one of a probe's columns."""

    def __init__(self, name: str) -> None:
        super().__init__("column")
        self.remove.setParent(self)
        self.remove.hide()
        caption = ElidedLabel(name, "mono")
        caption.setFixedWidth(104)
        self.label = self.line(f"Label of {name}", "Label")
        self.unit = self.picker(f"Unit of {name}", _UNITS)
        self.better = self.picker(f"Better {name}", _BETTER)
        self.counter = QCheckBox("Counter")
        set_tooltip(self.counter, "Report its change since before the work.")
        self.counter.clicked.connect(self.changed)
        parts = (caption, (self.label, 1), self.unit, self.better, self.counter)
        self.setLayout(row(*parts, spacing=6))

    def raw(self) -> dict[str, object]:
        return {
            "label": self.label.text(),
            "unit": self.unit.currentData(),
            "better": self.better.currentData(),
            "counter": self.counter.isChecked(),
        }

    def show_value(self, value: ProbeColumn) -> None:
        if self.unit.findData(value.unit) < 0:
            self.unit.addItem(value.unit, value.unit)
        self.label.setText(value.label)
        self.label.setCursorPosition(0)
        self.unit.setCurrentIndex(self.unit.findData(value.unit))
        self.better.setCurrentIndex(self.better.findData(str(value.better or "")))
        self.counter.setChecked(value.counter)


class ProbeEntry(Entry):
    """A probe's query, its schedule, and a row for each column that the query is known to have."""

    def __init__(self) -> None:
        super().__init__("probe")
        self._naming, self._rows = Task(self, in_turn=True), column(spacing=4)
        self.columns: dict[str, ColumnEntry] = {}
        self.names: list[str] = []
        self.every = self.picker("When it is read", _EVERY)
        self.interval = self.line("Time between readings", _USUAL_INTERVAL, 70)
        self.timeout = self.line("Timeout", Duration().text(USUAL_TIMEOUT), 70)
        self.sql = self.sql_editor("SQL of the probe", "SELECT pg_relation_size('orders') AS size")
        limit = label("Cut off after", "muted", wrap=False)
        top = row(self.every, self.interval, STRETCH, limit, self.timeout, self.remove)
        self.frame(top, self.sql, self._rows)
        self.interval.hide()
        self.every.currentIndexChanged.connect(
            lambda: self.interval.setVisible(self.every.currentData() == "time")
        )
        self.sql.edited.connect(self._find_names)

    def raw(self) -> dict[str, object] | None:
        if not self.sql.raw().strip():
            return None
        every = self.every.currentData()
        described = {name: self.columns[name].raw() for name in self.names}
        return {
            "sql": self.sql.raw(),
            "every": self.interval.text().strip() or _USUAL_INTERVAL if every == "time" else every,
            "timeout": self.timeout.text(),
            "columns": {name: each for name, each in described.items() if any(each.values())},
        }

    def show_value(self, value: Probe) -> None:
        self.sql.show_text(value.script.sql)
        self.every.setCurrentIndex(self.every.findData("time" if value.interval else value.every))
        self.interval.setText(Duration().text(value.interval) if value.interval else "")
        self.timeout.setText(
            "" if value.timeout == USUAL_TIMEOUT else Duration().text(value.timeout)
        )
        self.show_columns(list(value.columns))
        for name, described in value.columns.items():
            self.columns[name].show_value(described)
        # Merely looking at a probe takes none of its columns away.
        self._find_names(keep=self.names)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        self.sql.show_problem(problem)

    def begin(self, number: int) -> None:
        self.sql.editor.setFocus()

    def show_columns(self, names: Sequence[str]) -> None:
        """Show a row for each of these columns. The others' are kept, for when they come back."""
        self.names = list(dict.fromkeys(names))
        for name in (each for each in self.names if each not in self.columns):
            self.columns[name] = ColumnEntry(name)
            self.columns[name].edited.connect(self.changed)
            self._rows.addWidget(self.columns[name])
        for name, entry in self.columns.items():
            entry.setHidden(name not in self.names)

    def _find_names(self, keep: Sequence[str] = ()) -> None:
        sql = self.sql.raw()

        def show(names: list[str] | None) -> None:
            before = self.raw()
            if names is not None:
                self.show_columns([*map(str.lower, names), *keep])
            if self.raw() != before:
                self.changed()

        self._naming.run(lambda: column_names(tree_of(sql)), show)


class ProbesEditor(EntryList[ProbeEntry]):
    def __init__(self, draft: Draft) -> None:
        super().__init__("Add a probe", ProbeEntry)
        self._draft = draft
        self.ready_made = button("Ready-made", icon="table")
        self.ready_made.setMenu(menu := QMenu(self))
        for each in READY_MADE:
            menu.addAction(each.title, partial(self._pick, each))
        self.buttons.insertWidget(1, self.ready_made)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        for title, entry in self._by_title().items():
            entry.sql.title = title
        super().show_problem(problem)

    def show_tried(self, readings: Table) -> None:
        """Offer the columns that a try found, which the text of a `SELECT *` does not tell."""
        for title, entry in self._by_title().items():
            entry.show_columns([str(name) for name, _, probe in readings.rows if probe == title])

    def _by_title(self) -> dict[str, ProbeEntry]:
        filled = (entry for entry in self.entries if entry.raw())
        return {f"probe {number}": entry for number, entry in enumerate(filled, 1)}

    def _pick(self, chosen: ReadyMadeProbe) -> None:
        setup = self._draft.values[params.SETUP].sql
        if chosen.of:
            Task(self).run(lambda: relations_made(setup, chosen.of), partial(self._ask, chosen))
        else:
            self._add_ready_made(chosen, "")

    def _ask(self, chosen: ReadyMadeProbe, names: list[str]) -> None:
        picker = Picker(f"Name of the {chosen.of}")
        picker.setEditable(True)
        picker.addItems(names)
        question = label(f"Of which {chosen.of}?", "muted")
        dialog = Dialog(self, chosen.title, question, picker, action="Add the probe")
        dialog.ok.setEnabled(bool(names))
        picker.editTextChanged.connect(lambda text: dialog.ok.setEnabled(bool(text.strip())))
        dialog.accepted.connect(lambda: self._add_ready_made(chosen, picker.currentText().strip()))
        dialog.open()

    def _add_ready_made(self, chosen: ReadyMadeProbe, relation: str) -> None:
        values, taken = self._draft.values, [name for each in self.entries for name in each.names]
        every: Schedule = 1.0
        if params.is_fixed(values):
            every = "step" if values[params.STEPS] > 1 else "end"
        self.append().show_value(chosen.probe(relation, chosen.interval or every, taken))
        self.changed()
        setup = values[params.SETUP].sql
        if chosen.extension and chosen.extension not in setup and not on_existing(values):
            creation = f"CREATE EXTENSION IF NOT EXISTS {chosen.extension};"
            self._draft.set(params.SETUP.name, f"{creation}\n{setup}")
            Toast(self, f"The set-up now creates the extension {chosen.extension}.")
