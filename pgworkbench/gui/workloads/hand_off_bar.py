"""The foot of the Workloads page, from which a workload goes to an experiment."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.workloads import SavedWorkload, WorkloadSource
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.saved import is_in_mix
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.editors import Picker

_WORST = 10
_INDEXES, _UPGRADE, _REPLAY = "index-advisor", "statement-impact", "replay"


class HandOffBar(QWidget):
    """The server that has a workload's data, and in `buttons` one for each experiment by its id."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._loading = context, Task(self)
        self._workload: SavedWorkload | None = None
        self.server, self.worst = (
            Picker("Server that has its data"),
            QCheckBox("Only the worst ten"),
        )
        self.server.setMinimumWidth(150)
        self.worst.setToolTip("Those that took the most time. A replay sends all of them.")
        self.buttons = {
            _INDEXES: button("Find indexes", "primary", "search"),
            "auto-tune": button("Tune it", "primary", "settings"),
            "setting-sweep": button("Try settings", icon="settings"),
            "query-comparison": button("Compare indexes", icon="compare"),
            _UPGRADE: button("Test an upgrade", icon="trend"),
            _REPLAY: button("Replay", icon="play"),
        }
        for experiment, each in self.buttons.items():
            each.clicked.connect(partial(self._hand_over, experiment))
        on = label("On", "strong", wrap=False)
        where = row(on, self.server, self.worst, STRETCH)
        self.setLayout(column(where, row(*self.buttons.values(), STRETCH), spacing=8))
        context.servers_changed.connect(self._load_servers)
        self._load_servers()

    @property
    def chosen_server(self) -> str:
        return str(self.server.currentData() or "")

    def show_workload(self, workload: SavedWorkload) -> None:
        is_other = not self._workload or self._workload.uid != workload.uid
        self._workload, queries = workload, sum(map(is_in_mix, workload.statements))
        self.worst.setVisible(queries > _WORST)
        for experiment, each in self.buttons.items():
            is_possible = experiment != _REPLAY or workload.source is WorkloadSource.LOG
            each.setEnabled(queries > 0 and is_possible)
            each.setToolTip("" if is_possible else "Only a log has sessions and times to replay.")
        if is_other:
            self._choose(workload.server)

    def _load_servers(self) -> None:
        bench = self._context.bench
        self._loading.run(lambda: [each.name for each in bench.servers.all()], self._offer)

    def _offer(self, names: list[str]) -> None:
        chosen = self.chosen_server or (self._workload.server if self._workload else "")
        self.server.clear()
        for name in (*names, ""):
            self.server.addItem(name or "A sandbox", name)
        self._choose(chosen)

    def _choose(self, server: str) -> None:
        if server and (index := self.server.findData(server)) >= 0:
            self.server.setCurrentIndex(index)

    def _hand_over(self, experiment: str, _checked: bool = False) -> None:
        if not self._workload:
            return
        bench, name, server = self._context.bench, self._workload.name, self.chosen_server
        is_cut = self.worst.isVisible() and self.worst.isChecked() and experiment != _REPLAY

        def fill_in(stop: Stop, _: ReportProgress) -> Request:
            from pgworkbench.workbench.hand_offs import request_for_saved

            needs_version = server and experiment in (_INDEXES, _UPGRADE)
            major = bench.previews.major_version(server, stop) if needs_version else 0
            snapshot = bench.workloads.snapshot(name, _WORST if is_cut else 0)
            return request_for_saved(experiment, snapshot, server, major)

        task = Task(self, self._context, retry=partial(self._hand_over, experiment))
        task.run_job(fill_in, self._context.workload_picked.emit)
