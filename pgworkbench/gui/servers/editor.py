"""The dialog that adds or edits a server."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit import icons
from pgworkbench.gui.kit.controls import Action, button
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Banner, Spinner, Toast
from pgworkbench.gui.servers.form import ServerDraft, ServerForm
from pgworkbench.gui.tasks.task import OnError, Task
from pgworkbench.servers import conninfo
from pgworkbench.servers.profiles import checked

if TYPE_CHECKING:
    from pgworkbench.servers.report import ConnectionReport

Done = Callable[[Profile], object]
Tested = Callable[["ConnectionReport"], object]
# So many characters at one stroke were pasted, not typed.
_PASTED = 8


def add_server(
    parent: QWidget, context: AppContext, done: Done, tested: Tested | None = None
) -> "ServerEditor":
    """Open the editor for a new server.

    `done` gets the saved profile, after `servers_changed`. Before that, `tested` gets the report of
    its connection, unless it was saved without one.
    """
    return _opened(ServerEditor(parent, context, None, done, tested))


def edit_server(
    parent: QWidget, context: AppContext, profile: Profile, done: Done, tested: Tested | None = None
) -> "ServerEditor":
    return _opened(ServerEditor(parent, context, profile, done, tested))


class ServerEditor(Dialog):
    """The dialog that adds or edits a server. Save tests the connection first.

    It stays open until the server is saved, so that an error loses nothing.
    """

    def __init__(
        self,
        parent: QWidget,
        context: AppContext,
        profile: Profile | None,
        done: Done,
        tested: Tested | None,
    ) -> None:
        title = "Edit server" if profile else "Add a server"
        super().__init__(parent, title, action="Save" if profile else "Connect and save")
        self.setFixedWidth(640)
        self._parent, self._context, self._done, self._tested = parent, context, done, tested
        self._original, self._editing = profile, profile.name if profile else ""
        self._task, self._reading = Task(self), Task(self, in_turn=True)
        self._saving = self._closed = False
        # The connection string as it was last seen, and as the form last took it.
        self._typed = self._taken = ""
        self.paste = QLineEdit()
        self.paste.setAccessibleName("Connection string")
        self.paste.setPlaceholderText(
            "Paste or type a URI, a connection string or a JDBC URL, or fill in the form"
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
        Task(self).run(self._names_in_use, self.form.set_names_in_use)

    def accept(self) -> None:
        if not self._saving:
            self._after_paste(self._test_and_save)

    def done(self, result: int) -> None:
        self._closed = True
        self._abandon_test()
        super().done(result)

    def _edited(self, text: str) -> None:
        grown, self._typed = len(text) - len(self._typed), text
        if grown >= _PASTED:
            self._after_paste(self.form.fields["name"].setFocus)
            return
        self._abandon_test()
        self.banner.hide()
        # Half a connection string is no mistake yet.
        self._reading.run(lambda: conninfo.parse(text), partial(self._take, text), lambda _: None)

    def _take(self, text: str, parsed: conninfo.Parsed) -> None:
        options, password, notices = parsed
        # What the user has changed in the form since it took this text must stay.
        if text != self._taken:
            self._taken = text
            self.form.set_connection(options, password)
        if notices:
            self.banner.show_message("info", " ".join(notices[:3]))

    def _after_paste(self, then: Action) -> None:
        """Move a connection string into the fields, where its password is hidden."""
        self._reading.abandon()
        self._abandon_test()
        self.banner.hide()
        text = self.paste.text()
        if not text.strip():
            then()
            return

        def fill(parsed: conninfo.Parsed) -> None:
            self._take(text, parsed)
            self.paste.setText("")
            self._typed = self._taken = ""
            then()

        self._task.run(lambda: conninfo.parse(text), fill, self._failed)

    def _names_in_use(self) -> set[str]:
        return self._context.bench.servers.names_in_use() - {self._editing}

    def _test(self) -> None:
        self._with_profile(partial(self._connect, then=self._show_report, failed=self._failed))

    def _test_and_save(self) -> None:
        def test(draft: ServerDraft, profile: Profile) -> None:
            def passed(report: "ConnectionReport") -> None:
                if self.form.draft() == draft:
                    self._save(draft, profile, report)
                else:
                    self.accept()

            if self._connects_as_before(draft, profile):
                self._save(draft, profile)
                return
            offer = ("Save without waiting", self._save_anyway)
            self.banner.show_message("neutral", "Testing the connection…", action=offer)
            self._connect(draft, profile, passed, self._unreachable)

        self._with_profile(test)

    def _save_anyway(self) -> None:
        self._after_paste(lambda: self._with_profile(self._save))

    def _with_profile(self, then: Callable[[ServerDraft, Profile], object]) -> None:
        """Go on with the form's profile, or show what is wrong with it."""
        draft = self.form.draft()
        self._task.run(
            lambda: checked(draft.finished(self._names_in_use())),
            partial(then, draft),
            self._failed,
        )

    def _connects_as_before(self, draft: ServerDraft, profile: Profile) -> bool:
        if (old := self._original) is None or draft.password:
            return False
        return replace(profile, name=old.name, label=old.label, system_id=old.system_id) == old

    def _connect(self, draft: ServerDraft, profile: Profile, then: Tested, failed: OnError) -> None:
        bench, editing = self._context.bench, self._editing
        self._spinner.show()
        self._task.run_job(
            lambda stop, _: bench.servers.test_draft(profile, draft.password, editing, stop),
            then,
            failed,
            ended=self._spinner.hide,
        )

    def _show_report(self, report: "ConnectionReport") -> None:
        cautions = report.cautions()
        self.banner.show_message(
            "warn" if cautions else "good", report.summary(), " ".join(cautions)
        )

    def _unreachable(self, error: WorkbenchError) -> None:
        self.banner.show_error(error, ("Save anyway", self._save_anyway))

    def _abandon_test(self) -> None:
        self._task.abandon()
        self._spinner.hide()

    def _save(
        self, draft: ServerDraft, profile: Profile, report: "ConnectionReport | None" = None
    ) -> None:
        bench, editing = self._context.bench, self._editing

        def save() -> tuple[Profile, list[str]]:
            servers = bench.servers
            if editing:
                notices = servers.edit(editing, profile, draft.password)
            else:
                notices = servers.add(profile, draft.password)
            if report:
                # This notes its cluster, by which a production server is known on any route.
                servers.production_name(profile, report.capabilities)
            return servers.get(profile.name), notices

        self.banner.hide()
        self._set_saving(True)
        # The parent hears of it, even if the dialog is closed while a keyring takes its time.
        Task(self._parent).run(save, lambda saved: self._saved(*saved, report), self._failed)

    def _saved(
        self, profile: Profile, notices: list[str], report: "ConnectionReport | None"
    ) -> None:
        if not self._closed:
            super().accept()
        words = [f'Saved "{profile.name}".']
        if report:
            can = report.capabilities
            words += [f"Connected to PostgreSQL {can.version} as {can.role}.", *report.cautions()]
        if notices:
            words.append("There is no keyring, so its password lasts until you close the app.")
        Toast(self._parent, " ".join(words), seconds=2 + 2 * len(words))
        if report and self._tested:
            self._tested(report)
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
