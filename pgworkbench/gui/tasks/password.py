"""Asking for a password that a server turned out to need."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from pgworkbench.domain.errors import PasswordNeeded, WorkbenchError
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import Dialog, show_error
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.dispatcher import Raised, submit


class PasswordDialog(Dialog):
    """The prompt for one server's password. After Cancel, `then` does not run."""

    def __init__(
        self,
        parent: QWidget,
        context: AppContext,
        error: PasswordNeeded,
        then: Callable[[], object],
    ) -> None:
        super().__init__(parent, "Password", label(error.message), action="Connect")
        self.field = QLineEdit()
        self.field.setAccessibleName("Password")
        self.field.setEchoMode(QLineEdit.EchoMode.Password)
        self.keep = QCheckBox("Save it in the system keyring")
        self._note = label("It is remembered until you close the app.", "caption")
        for widget in (self.field, self.keep, self._note):
            self.body.addWidget(widget)
        self.keep.hide()
        self.ok.setEnabled(False)
        self.field.textChanged.connect(self._typed)
        QWidget.setTabOrder(self.field, self.keep)
        self.field.setFocus()
        self.accepted.connect(
            lambda: _remember(
                parent, context, error.server, self.field.text(), self.keep.isChecked(), then
            )
        )
        bench = context.bench
        submit(self, lambda: bench.servers.can_keep_password(error.server), self._offer_keyring)

    def _offer_keyring(self, possible: bool | Raised) -> None:
        self.keep.setVisible(possible is True)
        self._note.setVisible(possible is not True)

    def _typed(self, text: str) -> None:
        self.ok.setEnabled(bool(text))


def _remember(
    parent: QWidget,
    context: AppContext,
    server: str,
    password: str,
    keep: bool,
    then: Callable[[], object],
) -> None:
    def remembered(notices: list[str] | Raised) -> None:
        if isinstance(notices, Raised):
            if not isinstance(notices.error, WorkbenchError):
                raise notices.error
            show_error(parent, notices.error)
            return
        if notices:
            Toast(parent, "The keyring did not take the password.")
        if keep:
            context.servers_changed.emit()
        then()

    bench = context.bench
    submit(parent, lambda: bench.servers.remember_password(server, password, keep=keep), remembered)
