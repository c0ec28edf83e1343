"""The top of the first page: begin from a server, build an experiment, or run the demo."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import Profile
from pgworkbench.experiments.catalog import FIRST
from pgworkbench.experiments.questions.custom import params as custom
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.dialogs import choose_files
from pgworkbench.gui.kit.icons import IconLabel
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, Item, clear, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import label, set_tooltip
from pgworkbench.gui.tasks.task import Task

_MOST_SERVERS, _LONGEST_NAME = 4, 24
_FROM_A_SERVER = "Pick its worst statements, or drop its log here. Then find indexes or settings."
_OF_MY_OWN = "Bring your own data, SQL and measurements, or start from an example."
_DEMO = f"{FIRST.question} It needs no server: a throwaway one is downloaded once."


class StartCards(QWidget):
    """The three ways to begin. `servers` has a button for each of the first few saved servers."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._loading = context, Task(self)
        self.connect_server = button("Connect a server", "primary", "plus", self._add_server)
        self.import_log = button("Import a log", icon="workloads", on_click=self._choose_logs)
        self.build = button("Build my own experiment", on_click=self._build)
        self.demo = button("Run the demo", icon="play", on_click=self._run_demo)
        self.servers: dict[str, QWidget] = {}
        self._ways_in = FlowLayout(spacing=6)
        self._ways_in.addWidget(self.connect_server)
        self._ways_in.addWidget(self.import_log)
        self.setLayout(
            row(
                (_card("servers", "Start from your server", _FROM_A_SERVER, self._ways_in), 4),
                (_card("edit", "Ask your own question", _OF_MY_OWN, row(self.build, STRETCH)), 3),
                (_card("experiments", "See how it works", _DEMO, row(self.demo, STRETCH)), 3),
                spacing=14,
            )
        )
        context.servers_changed.connect(self._load)
        # Once the window is up: opening the library takes a moment.
        QTimer.singleShot(200, self, self._load)

    def _load(self) -> None:
        bench = self._context.bench
        self._loading.run(lambda: bench.servers.all(), self._offer, lambda _: None)

    def _offer(self, profiles: list[Profile]) -> None:
        self._ways_in.removeWidget(self.connect_server)
        self._ways_in.removeWidget(self.import_log)
        clear(self._ways_in)
        self.servers = {}
        for name in (profile.name for profile in profiles[:_MOST_SERVERS]):
            short = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
            made = button(short, icon="monitor", on_click=partial(self._context.open_monitor, name))
            set_tooltip(made, f"Show the worst statements of {name}")
            self._ways_in.addWidget(made)
            self.servers[name] = made
        self._ways_in.addWidget(self.connect_server)
        self._ways_in.addWidget(self.import_log)

    def _choose_logs(self) -> None:
        choose_files(self, "Import logs or SQL files", "", self._context.import_wanted.emit)

    def _add_server(self) -> None:
        from pgworkbench.gui.servers.editor import add_server

        add_server(self, self._context, lambda saved: self._context.open_monitor(saved.name))

    def _build(self) -> None:
        self._context.open_wizard(Request(custom.ID, size=Size.QUICK))

    def _run_demo(self) -> None:
        context, request = self._context, Request(FIRST.id)
        bench = context.bench
        Task(self).run(
            lambda: bench.experiments.start(bench.experiments.plan(request), keeps_refusal=True),
            lambda job: context.follow(job, request),
        )


def _card(icon: str, title: str, text: str, actions: Item) -> Card:
    heading = row(IconLabel(icon, "accent_text", 18), (label(title, "heading"), 1))
    return Card(heading, label(text, "muted"), STRETCH, actions, spacing=8)
