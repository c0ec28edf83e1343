"""The editor of variables and their values."""

import csv
import io
from functools import partial
from typing import Any

from pgworkbench.domain.experiment.custom_kinds import VariableValue, as_level
from pgworkbench.domain.records.runs import Level
from pgworkbench.gui.kit.layout import row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.wizard.custom.entries import Entry, EntryList

_ONE, _SEVERAL = "one", "several"


class VariableEntry(Entry):
    """A variable's name and its value, or the values to compare."""

    def __init__(self, *, may_vary: bool, is_named: bool) -> None:
        super().__init__("variable")
        self.name = self.line("Name of the variable", "Name", 140)
        self.kind = self.picker("How many values", {_ONE: "One value", _SEVERAL: "Compare several"})
        self.value = self.line("Value")
        self._caption = label(role="mono", wrap=False)
        self._caption.setMinimumWidth(110)
        parts = (self._caption, self.name, self.kind, (self.value, 1), self.remove)
        self.setLayout(row(*parts))
        self.kind.setVisible(may_vary)
        self._caption.setVisible(is_named)
        for each in (self.name, self.remove):
            each.setHidden(is_named)
        self.kind.currentIndexChanged.connect(self._show_example)
        self._show_example()

    def raw(self) -> tuple[str, object] | None:
        name, text = self.name.text().strip().lstrip(":"), self.value.text()
        if not (name or text.strip()):
            return None
        if self.kind.currentData() == _ONE:
            return name, as_level(text)
        words = next(csv.reader([text], skipinitialspace=True), [])
        return name, [as_level(word) for word in words if word.strip()]

    def show_value(self, value: tuple[str, VariableValue]) -> None:
        name, given = value
        self.name.setText(name)
        self._caption.setText(f":{name}")
        self.kind.setCurrentIndex(
            self.kind.findData(_SEVERAL if isinstance(given, tuple) else _ONE)
        )
        self.value.setText(
            ", ".join(map(_listed, given)) if isinstance(given, tuple) else str(given)
        )
        self.value.setAccessibleName(f"Value of {name}")
        self.value.setCursorPosition(0)

    def begin(self, number: int) -> None:
        self.name.setFocus()

    def _show_example(self) -> None:
        several = self.kind.currentData() == _SEVERAL
        self.value.setPlaceholderText('100, 90, "one, with a comma"' if several else "Value")


class VariablesEditor(EntryList[VariableEntry]):
    """With `is_named`, only the values can be changed. A variant's may not vary."""

    def __init__(self, *, may_vary: bool = True, is_named: bool = False) -> None:
        make = partial(VariableEntry, may_vary=may_vary, is_named=is_named)
        super().__init__("Add a variable", make)
        self.add.setHidden(is_named)

    def raw(self) -> object:
        found: dict[str, object] = {}
        for name, value in filter(None, (entry.raw() for entry in self.entries)):
            # A second one of a name must reach the check, which ignores spaces.
            found[name + " " * len(found) if name in found else name] = value
        return found

    def show_value(self, value: Any) -> None:
        super().show_value(list(value.items()))


def _listed(level: Level) -> str:
    cell = io.StringIO()
    csv.writer(cell, lineterminator="").writerow([level])
    return cell.getvalue()
