"""The dialogs that ask for a new sandbox, and for a build to download."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.dialogs import Dialog, choose_folder
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task


class VersionBox(QComboBox):
    """A combo box of PostgreSQL versions.

    It offers those on this machine at once, and those to download when conda-forge has answered.
    """

    def __init__(self, context: AppContext, here: Sequence[str], offline: Banner) -> None:
        super().__init__()
        self.setEditable(True)
        self.setAccessibleName("PostgreSQL version")
        self.setMaxVisibleItems(14)
        self._here = list(here)
        self._offer([])
        Task(self).run(
            lambda: context.bench.sandboxes.available(),
            self._offer,
            lambda _: offline.show_message(
                "warn",
                "conda-forge did not answer.",
                "Only the builds on this machine can be used.",
            ),
        )

    @property
    def version(self) -> str:
        return self.currentText().strip()

    def _offer(self, available: Sequence[str]) -> None:
        typed = self.version
        minors = list(dict.fromkeys([*reversed(available), *reversed(self._here)]))
        majors = sorted({minor.partition(".")[0] for minor in minors}, reverse=True)
        self.clear()
        self.addItems(list(dict.fromkeys([*majors, *minors])))
        if typed:
            self.setCurrentText(typed)


class DownloadDialog(Dialog):
    """The dialog that asks which PostgreSQL version to download."""

    def __init__(self, parent: QWidget, context: AppContext, then: Callable[[str], None]) -> None:
        self.banner = Banner()
        self.version = VersionBox(context, [], self.banner)
        note = label("A major version, such as 17, stands for its newest release.", "muted")
        super().__init__(
            parent, "Download a build", self.banner, note, self.version, action="Download"
        )
        self.accepted.connect(lambda: then(self.version.version))


class CreateDialog(Dialog):
    """The dialog that asks for a new kept sandbox.

    It stays open until its fields are valid, so that nothing typed is lost.
    """

    def __init__(
        self,
        parent: QWidget,
        context: AppContext,
        here: Sequence[str],
        then: Callable[[str | None, str, dict[str, str]], None],
    ) -> None:
        self.banner = Banner()
        self.version = VersionBox(context, here, self.banner)
        self.name = QLineEdit(placeholderText="Optional; pg17 for version 17")
        self.name.setAccessibleName("Name")
        self.settings = QPlainTextEdit(placeholderText="shared_buffers = 1GB")
        self.settings.setAccessibleName("Settings")
        self.settings.setTabChangesFocus(True)
        self.settings.setFixedHeight(88)
        browse = button("Binaries…", icon="folder", on_click=self._browse)
        fields = {
            "PostgreSQL version, or a folder of binaries": row((self.version, 1), browse),
            "Name": row(self.name),
            "Settings, one per line": row(self.settings),
        }
        groups = [column(label(text, "strong"), field, spacing=4) for text, field in fields.items()]
        note = label(
            "The sandbox keeps its data, and keeps running after you quit, until you stop it.",
            "muted",
        )
        super().__init__(
            parent, "New sandbox", note, self.banner, *groups, STRETCH, action="Create"
        )
        self._context, self._then = context, then
        self.setMinimumWidth(480)

    def accept(self) -> None:
        name, version = self.name.text().strip() or None, self.version.version
        lines, bench = self.settings.toPlainText().splitlines(), self._context.bench

        def check() -> dict[str, str]:
            from pgworkbench.workbench.sandboxes import parse_settings

            bench.builds.find(version)
            if name:
                bench.sandboxes.check_name(name)
            return parse_settings(lines)

        def passed(settings: dict[str, str]) -> None:
            if self.isVisible():
                self.done(Dialog.DialogCode.Accepted)
                self._then(name, version, settings)

        self.ok.setEnabled(False)
        Task(self).run(check, passed, self._refuse)

    def _refuse(self, error: WorkbenchError) -> None:
        self.ok.setEnabled(True)
        self.banner.show_error(error)

    def _browse(self) -> None:
        choose_folder(
            self, "PostgreSQL binaries", lambda folder: self.version.setCurrentText(str(folder))
        )
