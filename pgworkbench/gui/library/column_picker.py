"""Asks what the columns of a table mean, and shows at once what would be imported."""

import re
from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import plural
from pgworkbench.formats.imports.csv_columns import CsvChoice
from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.gui.kit.controls import Segmented
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, boxed, clear, column, row, scrolled
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.imports import TablePreview

MEASURED, HIGHER, LOWER, FACTOR, REPEAT, TIME, IGNORED = ROLES = (
    "Measured",
    "Measured, higher is better",
    "Measured, lower is better",
    "Factor",
    "Number of the repeat",
    "Time",
    "Leave out",
)
_SEPARATORS = {"": "Auto", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}
_DECIMALS = {"": "Auto", ".": "1.5", ",": "1,5"}
_HELP = (
    "Factors, such as clients, tell cases apart. Rows are trials, or with a time column, samples."
)
# Hints end with the command line's option for what is a control here.
_OPTIONS = re.compile(r"(?:,? with|:) --.*")


class ColumnPicker(Dialog):
    """The dialog that asks what each column of a table means.

    `roles` has a box for each column. `choice()` is what was picked.
    """

    def __init__(
        self, parent: QWidget, bench: Workbench, source: ImportSource, preview: TablePreview
    ) -> None:
        self.separator = Segmented(_SEPARATORS, name="Separator")
        self.decimal = Segmented(_DECIMALS, name="Decimal mark")
        self.fill_down = QCheckBox("A factor's empty cell repeats the one above")
        self.banner = Banner()
        self.roles: dict[str, QComboBox] = {}
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(16)
        self._grid.setColumnStretch(0, 2)
        self._grid.setColumnStretch(1, 3)
        names = [label(name, "muted", wrap=False) for name in ("Separator", "Decimal mark")]
        super().__init__(
            parent,
            f"What do the columns of {source.name} mean?",
            label(_HELP, "muted"),
            row(names[0], self.separator, STRETCH, names[1], self.decimal),
            (scrolled(boxed(column(self._grid, STRETCH, margins=(0, 4, 4, 0)))), 1),
            self.fill_down,
            self.banner,
            action="Import",
        )
        self._bench, self._source, self._latest = bench, source, Task(self)
        self._reading = False
        self.resize(740, min(400 + 42 * len(preview.columns), 680))
        self.separator.changed.connect(self._split_again)
        self.decimal.changed.connect(self._check)
        self.fill_down.toggled.connect(self._check)
        self._show(preview)

    def choice(self) -> CsvChoice:
        having = self._having
        return CsvChoice(
            values=having(MEASURED, HIGHER, LOWER),
            higher=having(HIGHER),
            lower=having(LOWER),
            factors=having(FACTOR),
            time=next(iter(having(TIME)), ""),
            repeats=having(REPEAT),
            ignored=having(IGNORED),
            fill_down=self.fill_down.isChecked(),
            separator=self.separator.value,
            decimal=self.decimal.value,
        )

    def _having(self, *roles: str) -> tuple[str, ...]:
        return tuple(name for name, box in self.roles.items() if box.currentText() in roles)

    def _show(self, preview: TablePreview) -> None:
        clear(self._grid)
        self.roles = {}
        for place, text in enumerate(("Column", "First values", "Meaning")):
            self._grid.addWidget(label(text, "caption"), 0, place)
        previous: QWidget = self.decimal.buttons[","]
        for place, (name, cells) in enumerate(preview.columns.items()):
            box = self.roles[name] = QComboBox()
            box.setAccessibleName(f"Meaning of {name}")
            box.setPlaceholderText("Choose…")
            box.addItems(ROLES)
            if name not in preview.in_doubt:
                box.setCurrentText(_role(name, preview.choice))
            box.currentTextChanged.connect(self._role_changed)
            samples = "  ·  ".join(cell[:40] for cell in cells)
            self._grid.addWidget(ElidedLabel(name, "strong"), place + 1, 0)
            self._grid.addWidget(ElidedLabel(samples, "muted"), place + 1, 1)
            self._grid.addWidget(box, place + 1, 2)
            self.setTabOrder(previous, box)
            previous = box
        self.setTabOrder(previous, self.fill_down)
        self._check()

    def _role_changed(self, role: str) -> None:
        for box in self.roles.values():
            if role == TIME == box.currentText() and box is not self.sender():
                box.setCurrentText(IGNORED)
        self._check()

    def _split_again(self, separator: str) -> None:
        bench, source = self._bench, self._source
        self.ok.setEnabled(False)
        self._latest.run(lambda: bench.imports.preview(source, separator), self._show, self._refuse)

    def _check(self) -> None:
        self.ok.setEnabled(False)
        if unanswered := self._having(""):
            self.banner.show_message(
                "warn",
                f'What does the column "{unanswered[0]}" mean?',
                "Rows that are otherwise alike differ in it. If it was set, it is a factor. "
                "If it says which rows failed, it is measured.",
            )
        elif not (choice := self.choice()).values:
            self.banner.show_message("info", "Mark at least one column as measured.")
        # A large table takes much memory, so it is read for one choice at a time.
        elif not self._reading:
            self._reading = True
            bench, source, answer = self._bench, self._source, partial(self._answer, choice)
            Task(self).run(lambda: bench.imports.read([source], choice), answer, answer)

    def _answer(self, asked: CsvChoice, found: Run | WorkbenchError) -> None:
        self._reading = False
        if asked != self.choice():
            self._check()
        elif isinstance(found, WorkbenchError):
            self._refuse(found)
        else:
            self._tell(found)

    def _tell(self, run: Run) -> None:
        found = f"{plural(len(run.trials), 'trial')} of {plural(len(run.spec.cases), 'case')}"
        metrics = ", ".join(map(_described, run.spec.metrics))[:300]
        details = "\n".join([metrics, *(warning.message for warning in run.outcome.warnings)])
        self.banner.show_message("good", f"This gives {found}.", details)
        self.ok.setEnabled(True)

    def _refuse(self, error: WorkbenchError) -> None:
        self.banner.show_message("bad", error.message, _OPTIONS.sub(".", error.hint))


def _role(name: str, choice: CsvChoice) -> str:
    having = {
        MEASURED: choice.values,
        FACTOR: choice.factors or (),
        REPEAT: choice.repeats,
        TIME: (choice.time,),
    }
    return next((role for role, names in having.items() if name in names), IGNORED)


def _described(metric: Metric) -> str:
    direction = f"{metric.better} is better" if metric.better else "not judged"
    return f"{metric.label} ({metric.unit or 'no unit'}, {direction})"
