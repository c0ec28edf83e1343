"""A production server's name, which has to be typed before a run may use it."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.layout import clear, column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import label


class TypedNames(QWidget):
    """The fields in which the user confirms each production server by typing its name."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        self._rows = column()
        self.setLayout(self._rows)
        self.hide()

    @property
    def confirmed(self) -> bool:
        return all(field.text().strip() == name for name, field in self.fields.items())

    def ask_for(self, names: Sequence[str]) -> None:
        clear(self._rows)
        self.fields = {name: QLineEdit() for name in names}
        for name, field in self.fields.items():
            field.setAccessibleName(f"Type {name} to confirm")
            field.textChanged.connect(lambda: self.changed.emit())
            request = label(f"To use {name}, type its name.")
            self._rows.addWidget(Card(row(Badge("production", "bad"), (request, 1), (field, 1))))
        self.setHidden(not names)
