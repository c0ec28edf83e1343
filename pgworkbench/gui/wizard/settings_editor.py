"""The editor of settings and their values."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCompleter, QLineEdit

from pgworkbench.domain.setting_traits import text_of
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.layout import FlowLayout, column, row
from pgworkbench.gui.kit.text import label, set_tooltip
from pgworkbench.gui.wizard.editors import Editor
from pgworkbench.measure.catalog.suggested_values import SuggestedValues

# The settings that most often change a workload's speed, each with the value to try first.
_USUAL = {
    "work_mem": "64MB",
    "random_page_cost": "1.1",
    "jit": "off",
    "effective_cache_size": "",
    "max_parallel_workers_per_gather": "0",
    "synchronous_commit": "off",
}
_OF_WRITES = {"synchronous_commit"}
Suggestions = Callable[[], Mapping[str, "SuggestedValues"]]


class SettingRow(Editor):
    def __init__(self, noun: str, suggestions: Suggestions, one_value: bool) -> None:
        super().__init__()
        self._suggestions, self._offered, self._one_value = suggestions, "", one_value
        self.name = QLineEdit(placeholderText=noun.capitalize())
        self.values = QLineEdit(
            placeholderText="Value" if one_value else "Values, separated by commas"
        )
        self.name.setAccessibleName(noun.capitalize())
        self.values.setAccessibleName("Values")
        self.remove = icon_button("trash", f"Remove this {noun}")
        self._description = label(role="caption")
        self.setLayout(
            column(row((self.name, 1), (self.values, 1), self.remove), self._description, spacing=2)
        )
        self.name.textEdited.connect(self._named)
        self.values.textEdited.connect(self.changed)

    def show_value(self, value: tuple[str, tuple[str, ...]]) -> None:
        self.name.setText(value[0])
        self.values.setText(text_of(*value))
        self._offered = self.values.text()
        self._describe()

    def learn(self) -> None:
        """Take up what is now known of the server's settings."""
        if self.name.completer() is None and self._suggestions():
            completer = QCompleter(sorted(self._suggestions()), self)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.activated.connect(self._named)
            self.name.setCompleter(completer)
        self._describe()

    def _named(self, name: str) -> None:
        self.learn()
        # Never over values that the user typed.
        if (offer := self._suggestions().get(name.strip().lower())) and self.values.text() in (
            "",
            self._offered,
        ):
            self._offered = text_of(
                name.strip().lower(), tuple(offer.values[: 1 if self._one_value else None])
            )
            self.values.setText(self._offered)
        self.changed()

    def _describe(self) -> None:
        offer = self._suggestions().get(self.name.text().strip().lower())
        self._description.setText(
            f"{offer.description} It is {offer.values[0]} now." if offer else ""
        )
        self._description.setHidden(offer is None)


class SettingsEditor(Editor):
    """A row for each setting. `shown` asks for the suggestions, and `learn` takes them up.

    With `offers_usual`, one click on any of `usual` adds that setting with two values to compare.
    """

    shown = Signal()

    def __init__(
        self,
        noun: str,
        suggestions: Suggestions,
        *,
        one_value: bool = False,
        offers_usual: bool = False,
    ) -> None:
        super().__init__()
        self._noun, self._suggestions, self._one_value = noun, suggestions, one_value
        self.rows: list[SettingRow] = []
        self.workload_writes = True
        self._list, buttons = column(spacing=6), FlowLayout(spacing=6)
        self.add = button(
            f"Add a {noun}", icon="plus", on_click=lambda: self._append("", ()).name.setFocus()
        )
        self.usual = {
            name: button(name, "chip", on_click=partial(self._add_usual, name))
            for name in (_USUAL if offers_usual else ())
        }
        for each in (*self.usual.values(), self.add):
            buttons.addWidget(each)
        # The buttons come first, so that they stay under the pointer as rows are added.
        self.setLayout(
            column(buttons, self._list, spacing=8)
            if offers_usual
            else column(self._list, buttons, spacing=8)
        )
        self.edited.connect(self.learn)
        self.learn()

    def learn(self) -> None:
        known, taken = self._suggestions(), {each.name.text().strip().lower() for each in self.rows}
        for each in self.rows:
            each.learn()
        for name, chip in self.usual.items():
            bears = self.workload_writes or name not in _OF_WRITES
            chip.setVisible(bears and name in known and bool(known[name].values[1:]))
            chip.setEnabled(name not in taken)
            set_tooltip(chip, known[name].description if name in known else "")

    def showEvent(self, event: QShowEvent) -> None:
        self.shown.emit()

    def _add_usual(self, name: str) -> None:
        now, *others = self._suggestions()[name].values
        added = self._append(name, (now, _USUAL[name] if _USUAL[name] in others else others[-1]))
        added.values.setFocus()  # Its chip is about to be disabled.
        self.changed()

    def raw(self) -> object:
        return {r.name.text(): r.values.text() for r in self.rows if r.name.text().strip()}

    def show_value(self, value: Mapping[str, tuple[str, ...]]) -> None:
        for each in list(self.rows):
            self._drop(each)
        for name, values in value.items():
            self._append(name, values)
        self.learn()

    def _append(self, name: str, values: tuple[str, ...]) -> SettingRow:
        new = SettingRow(self._noun, self._suggestions, self._one_value)
        new.show_value((name, values))
        new.edited.connect(self.changed)
        new.remove.clicked.connect(lambda: self._drop(new))
        new.remove.clicked.connect(self.changed)
        self.rows.append(new)
        self._list.addWidget(new)
        return new

    def _drop(self, each: SettingRow) -> None:
        self.rows.remove(each)
        each.hide()
        each.deleteLater()
