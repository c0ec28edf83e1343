"""Dialogs that return at once and call back, so that no event loop is nested.

confirm(self, "Delete 3 runs?", "Their samples go too.", "Delete", self._delete, danger=True)
show_error(self, error)
choose_file(self, "Import", "Bundles (*.pgwb)", self._import)                     # then(Path)
choose_files(self, "Import", "", self._import_all)                                # then([Path])
choose_save_file(self, "Export", "chart.png", "PNG (*.png);;SVG (*.svg)", self._export)
choose_folder(self, "Export all", self._export_all)
Dialog(self, "Title", form, action="Save").open()     # .ok, .cancel, .body; `accepted`

Each returns its dialog. A test presses `dialog.ok`, or calls `selectFile(path)` and `accept()`.
"""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.gui.kit.controls import Action, button
from pgworkbench.gui.kit.layout import STRETCH, Item, column, row
from pgworkbench.gui.kit.text import label

# For Qt's own, where the desktop lends none. At its usual size, it cuts every column.
_CHOOSER_SIZE = QSize(860, 520)


class Dialog(QDialog):
    """A heading, some items and two buttons. It deletes itself once it is closed."""

    def __init__(
        self,
        parent: QWidget | None,
        title: str,
        *items: Item,
        action: str = "OK",
        danger: bool = False,
    ) -> None:
        # With no parent at all, nothing would keep it alive.
        shown = (window for window in QApplication.topLevelWidgets() if window.isVisible())
        super().__init__(parent or QApplication.activeWindow() or next(shown, None))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self.ok = button(action, "danger" if danger else "primary", on_click=self.accept)
        self.cancel = button("Cancel", on_click=self.reject)
        self.body = column(label(title, "heading"), *items, spacing=10)
        buttons = row(STRETCH, self.cancel, self.ok)
        self.setLayout(column((self.body, 1), buttons, spacing=20, margins=22))
        # A hasty Enter must not destroy anything.
        (self.cancel if danger else self.ok).setDefault(True)


def confirm(
    parent: QWidget, title: str, text: str, action: str, then: Action, *, danger: bool = False
) -> Dialog:
    dialog = Dialog(parent, title, label(text, "muted"), action=action, danger=danger)
    dialog.accepted.connect(lambda: then())
    dialog.open()
    (dialog.cancel if danger else dialog.ok).setFocus()
    return dialog


def show_error(
    parent: QWidget | None, error: WorkbenchError, title: str = "That did not work"
) -> Dialog:
    dialog = Dialog(parent, title, label(error.explanation, selectable=True), action="Close")
    if error.hint:
        dialog.body.addWidget(label(error.hint, "muted", selectable=True))
    dialog.cancel.hide()
    dialog.open()
    return dialog


def choose_file(
    parent: QWidget, title: str, filters: str, then: Callable[[Path], object]
) -> QFileDialog:
    mode = QFileDialog.FileMode.ExistingFile
    dialog = _chooser(parent, title, filters, mode, lambda paths: then(paths[0]))
    dialog.open()
    return dialog


def choose_files(
    parent: QWidget, title: str, filters: str, then: Callable[[list[Path]], object]
) -> QFileDialog:
    dialog = _chooser(parent, title, filters, QFileDialog.FileMode.ExistingFiles, then)
    dialog.open()
    return dialog


def choose_folder(parent: QWidget, title: str, then: Callable[[Path], object]) -> QFileDialog:
    mode = QFileDialog.FileMode.Directory
    dialog = _chooser(parent, title, "", mode, lambda paths: then(paths[0]))
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.open()
    return dialog


def choose_save_file(
    parent: QWidget, title: str, name: str, filters: str, then: Callable[[Path], object]
) -> QFileDialog:
    """Ask where to save a file. A name typed without a suffix gets that of the chosen filter."""
    mode = QFileDialog.FileMode.AnyFile
    dialog = _chooser(parent, title, filters, mode, lambda paths: then(paths[0]))

    def follow(chosen: str) -> None:
        found = re.search(r"\*\.(\w+)", chosen)
        dialog.setDefaultSuffix(found[1] if found else "")

    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.filterSelected.connect(follow)
    follow(filters)
    dialog.selectFile(name)
    dialog.open()
    return dialog


def _chooser(
    parent: QWidget,
    title: str,
    filters: str,
    mode: QFileDialog.FileMode,
    then: Callable[[list[Path]], object],
) -> QFileDialog:
    dialog = QFileDialog(parent, title, "", filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    dialog.resize(_CHOOSER_SIZE)
    dialog.accepted.connect(lambda: then([Path(file) for file in dialog.selectedFiles()]))
    return dialog
