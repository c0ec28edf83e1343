"""The fields in which a script's placeholders get their values."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import ElidedLabel, label, set_tooltip
from pgworkbench.gui.wizard.editors import Picker
from pgworkbench.gui.wizard.scripts.model import BindingDraft, ScriptDraft

if TYPE_CHECKING:
    from pgworkbench.measure.preview.placeholders import Placeholder

# QLineEdit's default would cut a long list without a word.
_LONGEST_BINDING = 10_000_000
_SOURCES = {"range": "A range", "values": "A list", "query": "A query"}
_WHOLE_NUMBERS = ("smallint", "integer", "bigint")
# By the first word of a type's name.
_LISTS = {
    **dict.fromkeys(_WHOLE_NUMBERS, "1, 2, 3"),
    **dict.fromkeys(("numeric", "real", "double"), "0.5, 9.99"),
    "date": "2025-01-31, 2025-06-30",
    "timestamp": "2025-01-31 09:00, 2025-06-30 18:00",
    "time": "09:00, 18:00",
    "interval": "1 hour, 7 days",
    "boolean": "true, false",
    "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
}
_ARRAYS = '"{1,2}", "{3}" (each array in double quotes)'
_EXAMPLES = {
    "range": "1 to 100000",
    "values": "new, paid, shipped",
    "query": "SELECT id FROM orders TABLESAMPLE SYSTEM (1)",
}


class BindingRow(QWidget):
    """The fields of one placeholder. `edited` carries its number and its new BindingDraft."""

    edited = Signal(str, object)

    def __init__(self, number: str) -> None:
        super().__init__()
        self._number = number
        # What an empty field stands for, if it needs no values.
        self.empty_means = ""
        self.type_name, self.badge = ElidedLabel(role="caption"), Badge()
        self.type_name.setFixedWidth(150)
        self.source, self.field = Picker(f"Values of ${number} come from"), QLineEdit()
        self.source.setMinimumContentsLength(6)
        self.field.setAccessibleName(f"Values of ${number}")
        self.field.setMaxLength(_LONGEST_BINDING)
        for key, title in _SOURCES.items():
            self.source.addItem(title, key)
        self.source.currentIndexChanged.connect(self._show_example)
        self.source.activated.connect(self._changed)
        self.field.textEdited.connect(self._changed)
        name = label(f"${number}", "mono", wrap=False)
        name.setFixedWidth(26)
        self.setLayout(row(name, self.type_name, self.source, (self.field, 1), self.badge))

    def show_draft(self, draft: BindingDraft | None, known: "Placeholder | None") -> None:
        type_name = known.type_name if known else ""
        takes_a_range = known is None or type_name in _WHOLE_NUMBERS
        shown = draft or BindingDraft("range" if takes_a_range else "values")
        self.type_name.setText(type_name)
        self.type_name.setVisible(known is not None)
        self.source.setCurrentIndex(self.source.findData(shown.source))
        if self.field.text() != shown.text:
            self.field.setText(shown.text)
            self.field.setCursorPosition(0)
        if not shown.raw:
            self.badge.set("not a range" if shown.text.strip() else "needs values", "warn")
        elif shown.source == "query" and not (known and known.is_guess):
            self.badge.set("proposed", "info")
        else:
            self.badge.set("a guess", "warn")
        self.badge.setVisible(shown.is_proposed or not shown.raw)
        set_tooltip(self.badge, known.remark if known else "")
        self._show_example()

    def _show_example(self) -> None:
        source, kind = self.source.currentData(), self.type_name.text().partition(" ")[0]
        listed = _ARRAYS if self.type_name.text().endswith("[]") else _LISTS.get(kind)
        example = listed if source == "values" else None
        self.field.setPlaceholderText(
            self.empty_means or f"Such as: {example or _EXAMPLES[source]}"
        )

    def _changed(self) -> None:
        self.edited.emit(self._number, BindingDraft(self.source.currentData(), self.field.text()))


class BindingRows(QWidget):
    """A row for each placeholder of a script, in `rows`. `edited` is that of each row."""

    edited = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, BindingRow] = {}
        self._list = column(spacing=4)
        self.setLayout(column(self._list, STRETCH, spacing=0))

    def show_draft(self, draft: ScriptDraft, known: "Mapping[str, Placeholder]") -> None:
        for number in draft.placeholders:
            if number not in self.rows:
                self.rows[number] = BindingRow(number)
                self.rows[number].edited.connect(self.edited)
                self._list.insertWidget(sorted(self.rows, key=int).index(number), self.rows[number])
            self.rows[number].show_draft(draft.bindings.get(number), known.get(number))
        for number, each in self.rows.items():
            each.setHidden(number not in draft.placeholders)
