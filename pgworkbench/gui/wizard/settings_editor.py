"""The editor of settings and their values."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QLineEdit

from pgworkbench.domain.setting_traits import text_of
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.wizard.editors import Editor
from pgworkbench.measure.catalog.suggested_values import SuggestedValues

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

    def _named(self, name: str) -> None:
        if self.name.completer() is None and self._suggestions():
            completer = QCompleter(sorted(self._suggestions()), self)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.activated.connect(self._named)
            self.name.setCompleter(completer)
        # Never over values that the user typed.
        if (offer := self._suggestions().get(name.strip().lower())) and self.values.text() in (
            "",
            self._offered,
        ):
            self._offered = text_of(
                name.strip().lower(), tuple(offer.values[: 1 if self._one_value else None])
            )
            self.values.setText(self._offered)
        self._describe()
        self.changed()

    def _describe(self) -> None:
        offer = self._suggestions().get(self.name.text().strip().lower())
        self._description.setText(f"{offer.description} Now: {offer.values[0]}." if offer else "")
        self._description.setHidden(offer is None)


class SettingsEditor(Editor):
    def __init__(self, noun: str, suggestions: Suggestions, *, one_value: bool = False) -> None:
        super().__init__()
        self._noun, self._suggestions, self._one_value = noun, suggestions, one_value
        self.rows: list[SettingRow] = []
        self._list = column(spacing=6)
        self.add = button(
            f"Add a {noun}", icon="plus", on_click=lambda: self._append("", ()).name.setFocus()
        )
        self.setLayout(column(self._list, row(self.add, STRETCH), spacing=8))

    def raw(self) -> object:
        return {r.name.text(): r.values.text() for r in self.rows if r.name.text().strip()}

    def show_value(self, value: Mapping[str, tuple[str, ...]]) -> None:
        for each in list(self.rows):
            self._drop(each)
        for name, values in value.items():
            self._append(name, values)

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
