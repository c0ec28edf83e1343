"""The dialog that adds or edits a server."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit import icons
from pgworkbench.gui.kit.controls import Action, button
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Banner, Spinner, Toast
from pgworkbench.gui.servers.form import ServerForm
from pgworkbench.gui.tasks.task import Task
from pgworkbench.servers import conninfo

if TYPE_CHECKING:
    from pgworkbench.servers.report import ConnectionReport

Done = Callable[[Profile], object]
# So many characters at one stroke were pasted, not typed.
_PASTED = 8


def add_server(parent: QWidget, context: AppContext, done: Done) -> "ServerEditor":
    """Open the editor for a new server. `done` gets the saved profile, after `servers_changed`."""
    return _opened(ServerEditor(parent, context, None, done))


def edit_server(
    parent: QWidget, context: AppContext, profile: Profile, done: Done
) -> "ServerEditor":
    return _opened(ServerEditor(parent, context, profile, done))


class ServerEditor(Dialog):
    """The dialog that adds or edits a server.

    It stays open until the server is saved, so that an error loses nothing.
    """

    def __init__(
        self, parent: QWidget, context: AppContext, profile: Profile | None, done: Done
    ) -> None:
        super().__init__(parent, "Edit server" if profile else "Add a server", action="Save")
        self.setFixedWidth(640)
        self._parent, self._context, self._done = parent, context, done
        self._editing = profile.name if profile else ""
        self._task = Task(self)
        self._saving = self._closed = False
        self._typed = 0
        self.paste = QLineEdit()
        self.paste.setAccessibleName("Connection string")
        self.paste.setPlaceholderText(
            "Paste a connection string, URI or JDBC URL, or fill in below"
        )
        self.paste.addAction(icons.icon("link"), QLineEdit.ActionPosition.LeadingPosition)
        self.paste.textEdited.connect(self._edited)
        self.form = ServerForm(profile)
        self.banner = Banner()
        self.test = button("Test", icon="play", on_click=lambda: self._after_paste(self._test))
        self._spinner = Spinner()
        for widget in (self.paste, self.form, self.banner):
            self.body.addWidget(widget)
        buttons = next(r for r in self.findChildren(QHBoxLayout) if r.indexOf(self.ok) >= 0)
        buttons.insertWidget(0, self.test)
        buttons.insertWidget(1, self._spinner)
        self._spinner.hide()
        bench = context.bench
        Task(self).run(lambda: bench.servers.has_keyring(), self.form.set_has_keyring)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if enter and self.focusWidget() is self.paste and self.paste.text():
            self._after_paste(self.form.fields["name"].setFocus)
        else:
            super().keyPressEvent(event)

    def accept(self) -> None:
        if not self._saving:
            self._after_paste(self._save)

    def done(self, result: int) -> None:
        self._closed = True
        self._abandon_test()
        super().done(result)

    def _edited(self, text: str) -> None:
        grown, self._typed = len(text) - self._typed, len(text)
        if grown >= _PASTED:
            self._after_paste(self.form.fields["name"].setFocus)

    def _after_paste(self, then: Action) -> None:
        """Move a connection string into the fields, where its password is hidden."""
        self._abandon_test()
        self.banner.hide()
        text = self.paste.text()
        if not text.strip():
            then()
            return

        def fill(parsed: conninfo.Parsed) -> None:
            options, password, notices = parsed
            self.form.set_connection(options, password)
            self.paste.setText("")
            self._typed = 0
            if notices:
                self.banner.show_message("info", " ".join(notices[:3]))
            then()

        self._task.run(lambda: conninfo.parse(text), fill, self._failed)

    def _test(self) -> None:
        draft, bench, editing = self.form.draft(), self._context.bench, self._editing
        self._spinner.show()
        self._task.run_job(
            lambda stop, _: bench.servers.test_draft(
                draft.finished(), draft.password, editing, stop
            ),
            self._tested,
            self._failed,
        )

    def _tested(self, report: "ConnectionReport") -> None:
        self._spinner.hide()
        cautions = report.cautions()
        self.banner.show_message(
            "warn" if cautions else "good", report.summary(), " ".join(cautions)
        )

    def _abandon_test(self) -> None:
        self._task.abandon()
        self._spinner.hide()

    def _save(self) -> None:
        draft, bench, editing = self.form.draft(), self._context.bench, self._editing

        def save() -> tuple[Profile, list[str]]:
            profile = draft.finished()
            if editing:
                notices = bench.servers.edit(editing, profile, draft.password)
            else:
                notices = bench.servers.add(profile, draft.password)
            return bench.servers.get(profile.name), notices

        self._set_saving(True)
        # The parent hears of it, even if the dialog is closed while a keyring takes its time.
        Task(self._parent).run(save, self._saved, self._failed)

    def _saved(self, outcome: tuple[Profile, list[str]]) -> None:
        profile, notices = outcome
        if not self._closed:
            super().accept()
        if notices:
            Toast(self._parent, "Saved without its password: there is no keyring.", seconds=8)
        self._context.servers_changed.emit()
        self._done(profile)

    def _failed(self, error: WorkbenchError) -> None:
        if not self._closed:
            self._set_saving(False)
            self.banner.show_error(error)

    def _set_saving(self, saving: bool) -> None:
        self._saving = saving
        self.test.setEnabled(not saving)
        self._spinner.setVisible(saving)


def _opened(editor: ServerEditor) -> ServerEditor:
    editor.open()
    editor.paste.setFocus()
    return editor
