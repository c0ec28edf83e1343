"""A path, typed or picked."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.dialogs import choose_file, choose_folder
from pgworkbench.gui.kit.layout import row


class PathField(QWidget):
    """A text field for a path, with a button that opens a file or folder dialog."""

    edited = Signal()

    def __init__(self, name: str, text: str = "", *, folder: bool = False) -> None:
        super().__init__()
        self.field = QLineEdit(text)
        self.field.setAccessibleName(name)
        self.field.textEdited.connect(lambda: self.edited.emit())

        def pick() -> None:
            if folder:
                choose_folder(self, name, self._picked)
            else:
                choose_file(self, name, "", self._picked)

        self.setLayout(row((self.field, 1), icon_button("folder", "Choose…", pick, "secondary")))
        self.setFocusProxy(self.field)

    def text(self) -> str:
        return self.field.text().strip()

    def _picked(self, path: Path) -> None:
        self.field.setText(str(path))
        self.edited.emit()
