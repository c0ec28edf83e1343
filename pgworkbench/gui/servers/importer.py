"""Importing another tool's servers, with a look at them first."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.units import plural
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.dialogs import Dialog, show_error
from pgworkbench.gui.kit.feedback import Banner, Toast
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.servers.server_list import ServerList, address
from pgworkbench.gui.tasks.task import Task

if TYPE_CHECKING:
    from pgworkbench.workbench.servers import ImportPreview, ListedServer

_ROWS_SHOWN = 5


class ImportDialog(Dialog):
    """The dialog that lists the servers in a file, and asks which to import."""

    def __init__(
        self, parent: QWidget, name: str, preview: "ImportPreview", has_keyring: bool
    ) -> None:
        found = label(f"{name} holds {plural(len(preview.candidates), 'server')}.", "muted")
        super().__init__(parent, "Import servers", found, action="Import")
        self.setFixedWidth(640)
        self._candidates = preview.candidates
        self.list = ServerList("Servers in the file")
        self._items = self.list.fill(
            [candidate.profile for candidate in self._candidates],
            [_note(candidate) for candidate in self._candidates],
        )
        for item, candidate in zip(self._items, self._candidates, strict=True):
            item.setCheckState(
                Qt.CheckState.Unchecked if candidate.known else Qt.CheckState.Checked
            )
            if candidate.known:
                item.setFlags(Qt.ItemFlag.NoItemFlags)
        rows = min(len(self._items), _ROWS_SHOWN)
        self.list.setFixedHeight(rows * self.list.sizeHintForRow(0) + 14)
        self.body.addWidget(self.list)
        if not has_keyring and any(c.password and not c.known for c in self._candidates):
            message = "There is no system keyring here, so the passwords will not be saved."
            self.body.addWidget(Banner("warn", message, "They last until you close the app."))
        if preview.notices:
            notices = CodeView("\n".join(preview.notices), max_lines=4, sql=False, name="Notices")
            self.body.addWidget(notices)
        self.list.itemChanged.connect(self._count)
        self._count()
        self.resize(self.width(), self.heightForWidth(self.width()))

    def chosen(self) -> list["ListedServer"]:
        pairs = zip(self._items, self._candidates, strict=True)
        return [each for item, each in pairs if item.checkState() == Qt.CheckState.Checked]

    def _count(self) -> None:
        count = len(self.chosen())
        self.ok.setText(f"Import {plural(count, 'server')}" if count else "Nothing to import")
        self.ok.setEnabled(bool(count))


def import_servers(
    parent: QWidget, context: AppContext, path: Path, done: Callable[[str], object]
) -> None:
    """Preview the file; `done` gets the name of the first server that was added."""
    bench = context.bench

    def show(read: tuple["ImportPreview", bool]) -> None:
        dialog = ImportDialog(parent, path.name, *read)
        dialog.accepted.connect(lambda: take(dialog.chosen()))
        dialog.open()

    def take(chosen: list["ListedServer"]) -> None:
        def taken(notices: list[str]) -> None:
            lost = " No password was saved." if notices else ""
            Toast(parent, f"Imported {plural(len(chosen), 'server')}.{lost}")
            context.servers_changed.emit()
            done(chosen[0].profile.name)

        Task(parent).run(lambda: bench.servers.take(chosen), taken)

    Task(parent).run(
        lambda: (bench.servers.preview(path), bench.servers.has_keyring()),
        show,
        lambda error: show_error(parent, error, "Nothing was imported"),
    )


def _note(candidate: "ListedServer") -> str:
    state = "already saved" if candidate.known else "with a password" if candidate.password else ""
    return " · ".join(filter(None, (address(candidate.profile), state)))
