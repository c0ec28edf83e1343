"""The Servers page: a list of the saved ones with the chosen one beside it, and the sandboxes."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from pgworkbench.domain.records.servers import Profile
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import SearchField, button
from pgworkbench.gui.kit.dialogs import choose_file, confirm
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import PAGE_MARGINS, boxed, column, row
from pgworkbench.gui.kit.surfaces import EmptyState, PageHeader
from pgworkbench.gui.sandboxes.panel import SandboxesPanel
from pgworkbench.gui.servers.details import ServerDetails
from pgworkbench.gui.servers.editor import add_server, edit_server
from pgworkbench.gui.servers.importer import import_servers
from pgworkbench.gui.servers.server_list import ServerList, address
from pgworkbench.gui.tasks.task import Task

_TAB = (0, 16, 0, 0)
_EMPTY = (
    "Paste a connection string, or import the servers that you keep in pg_service.conf, .pgpass, "
    "pgAdmin, DBeaver, a .env file or Terraform. Experiments also run without one, in a sandbox."
)


class ServersPage(QWidget):
    """The Servers page: a tab for the saved servers, and one for the sandboxes."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self._loads = Task(self)
        self._profiles: list[Profile] = []
        self._listed: list[Profile] = []
        self._wanted = ""
        self.add_button = button("Add server", "primary", "plus", self.add)
        self.import_button = button("Import", icon="import", on_click=self.choose_import)
        self.search = SearchField("Search servers")
        self.list = ServerList("Saved servers")
        self.details = ServerDetails(context)
        self.banner = Banner()
        first_steps = [
            button("Add a server", "primary", "plus", self.add),
            button("Import from a file", icon="import", on_click=self.choose_import),
        ]
        self.empty = EmptyState("servers", "No servers yet", _EMPTY, first_steps)
        self._side = QStackedWidget()
        self._side.addWidget(self.details)
        self._side.addWidget(EmptyState("search", "No server matches"))
        left = boxed(column(self.search, (self.list, 1), spacing=8))
        left.setFixedWidth(330)
        self._saved = boxed(row(left, (self._side, 1), spacing=16))
        self._states = QStackedWidget()
        for state in (QWidget(), self.empty, self._saved):
            self._states.addWidget(state)
        header = PageHeader(
            "Servers", "Where experiments run", [self.import_button, self.add_button]
        )
        self.sandboxes = SandboxesPanel(context)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Kinds of server")
        self.tabs.addTab(boxed(column(self.banner, (self._states, 1), margins=_TAB)), "Saved")
        self.tabs.addTab(boxed(column(self.sandboxes, margins=_TAB)), "Sandboxes")
        self.setLayout(column(header, (self.tabs, 1), spacing=8, margins=PAGE_MARGINS))
        self.setAcceptDrops(True)
        self._connect()

    def add(self) -> None:
        add_server(self, self._context, self._saved_one, self.details.keep_report)

    def choose_import(self) -> None:
        choose_file(self, "Import servers", "", self.import_file)

    def import_file(self, path: Path) -> None:
        import_servers(self, self._context, path, self.select)

    def select(self, name: str) -> None:
        self._wanted = name
        self.tabs.setCurrentIndex(0)
        self.search.clear()
        self.reload()

    def reload(self) -> None:
        bench = self._context.bench
        self._loads.run(lambda: bench.servers.all(), self._loaded, self.banner.show_error)

    def showEvent(self, event: QShowEvent) -> None:
        self.reload()  # The command line may have changed them meanwhile.

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(bool(urls) and urls[0].isLocalFile())

    def dropEvent(self, event: QDropEvent) -> None:
        self.import_file(Path(event.mimeData().urls()[0].toLocalFile()))

    def _connect(self) -> None:
        self._context.servers_changed.connect(self.reload)
        self.search.searched.connect(self._fill)
        self.list.currentRowChanged.connect(self._chosen)
        self.list.itemActivated.connect(self.details.run_test)
        self.details.edit.clicked.connect(self._edit)
        self.details.duplicate.clicked.connect(self._duplicate)
        self.details.remove.clicked.connect(self._remove)
        delete = QShortcut(QKeySequence.StandardKey.Delete, self.list, self._remove)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)

    def _loaded(self, profiles: list[Profile]) -> None:
        self._profiles = profiles
        self.banner.hide()
        self._states.setCurrentWidget(self._saved if profiles else self.empty)
        self._fill()

    def _fill(self) -> None:
        words = self.search.text().casefold().split()
        wanted = self._wanted
        self._listed = [
            profile
            for profile in self._profiles
            if all(
                w in f"{profile.name} {profile.label} {address(profile)}".casefold() for w in words
            )
        ]
        with QSignalBlocker(self.list):
            self.list.fill(self._listed)
        names = [profile.name for profile in self._listed]
        self.list.setCurrentRow(names.index(wanted) if wanted in names else 0)
        self._wanted = wanted
        self._side.setCurrentIndex(0 if names else 1)

    def _chosen(self, index: int) -> None:
        if index >= 0:
            self._wanted = self._listed[index].name
            self.details.show_profile(self._listed[index])

    def _saved_one(self, profile: Profile) -> None:
        self.select(profile.name)

    def _edit(self) -> None:
        if profile := self.details.profile:
            edit_server(self, self._context, profile, self._saved_one, self.details.keep_report)

    def _duplicate(self) -> None:
        if profile := self.details.profile:
            bench = self._context.bench
            Task(self).run(lambda: bench.servers.duplicate(profile.name).name, self._changed)

    def _remove(self) -> None:
        profile, bench = self.details.profile, self._context.bench
        if profile is None or not self._listed:
            return

        def remove() -> None:
            Task(self).run(lambda: bench.servers.remove(profile.name), lambda _: self._changed(""))

        text = "The app forgets it and its password. The server and your runs are not touched."
        confirm(self, f'Remove "{profile.name}"?', text, "Remove", remove, danger=True)

    def _changed(self, name: str) -> None:
        self._context.servers_changed.emit()
        self.select(name)
