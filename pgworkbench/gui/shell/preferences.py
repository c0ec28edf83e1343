"""The preferences dialog."""

import msgspec
from PySide6.QtWidgets import QCheckBox, QFormLayout, QPlainTextEdit, QWidget

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Segmented, button
from pgworkbench.gui.kit.dialogs import Dialog, choose_folder
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.path_field import PathField
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.tasks.task import Task
from pgworkbench.workbench.preferences import check_folders


class PreferencesDialog(Dialog):
    """The dialog that edits the preferences. A chosen theme shows at once."""

    def __init__(self, parent: QWidget, context: AppContext) -> None:
        super().__init__(parent, "Preferences", action="Save")
        self._bench, now = context.bench, context.bench.preferences
        themes = {"system": "As the system", "light": "Light", "dark": "Dark"}
        self.theme = Segmented(themes, now.theme, name="Theme")
        self.notify = QCheckBox("Notify me when a run ends")
        self.notify.setChecked(now.notify)
        self.exports = PathField("Folder for exports", now.export_folder, folder=True)
        self.sandboxes = PathField("Folder for sandboxes", now.sandbox_folder, folder=True)
        self.sandboxes.field.setPlaceholderText("A temporary folder on disk")
        self.binaries = QPlainTextEdit("\n".join(now.binary_folders))
        self.binaries.setAccessibleName("Folders of PostgreSQL binaries")
        self.binaries.setPlaceholderText("One folder on each line, besides those that are found")
        self.binaries.setTabChangesFocus(True)
        self.binaries.setFixedHeight(72)
        self.used, self.banner = label("…", wrap=False), Banner()
        self.free = button("Free it", icon="trash", on_click=self._free)
        add = button("Add a folder", icon="folder", on_click=self._add_binaries)
        form = QFormLayout(horizontalSpacing=16, verticalSpacing=12)
        form.addRow("Theme", self.theme)
        form.addRow("", self.notify)
        form.addRow("Exports go to", self.exports)
        form.addRow("Sandboxes live in", self.sandboxes)
        form.addRow("PostgreSQL binaries", column(self.binaries, row(add, STRETCH), spacing=6))
        form.addRow("Downloaded builds", row(self.used, self.free, STRETCH, spacing=12))
        self.body.addLayout(form)
        self.body.addWidget(self.banner)
        self.setMinimumWidth(620)
        self.theme.changed.connect(theme().apply)
        self.rejected.connect(lambda: theme().apply(now.theme))
        self._weigh()

    def accept(self) -> None:
        folders = (line.strip() for line in self.binaries.toPlainText().splitlines())
        changed = msgspec.structs.replace(
            self._bench.preferences,
            theme=self.theme.value,
            notify=self.notify.isChecked(),
            export_folder=self.exports.text(),
            sandbox_folder=self.sandboxes.text(),
            binary_folders=tuple(filter(None, folders)),
        )
        try:
            check_folders(changed)
            self._bench.save_preferences(changed)
        except InputError as error:
            self.banner.show_error(error)
        except OSError as error:
            self.banner.show_message("bad", f"They could not be saved: {error.strerror}.")
        else:
            super().accept()

    def _add_binaries(self) -> None:
        choose_folder(self, "PostgreSQL binaries", lambda f: self.binaries.appendPlainText(str(f)))

    def _weigh(self, _: object = None) -> None:
        bench = self._bench
        Task(self).run(
            lambda: bench.sandboxes.download_bytes(), self._show_used, self.banner.show_error
        )

    def _show_used(self, used: int) -> None:
        self.used.setText(format_value(used, Unit.BYTES))
        self.free.setEnabled(used > 0)

    def _free(self) -> None:
        bench = self._bench
        self.free.setEnabled(False)
        Task(self).run(lambda: bench.sandboxes.free_disk(), self._weigh, self.banner.show_error)
