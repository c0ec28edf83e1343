"""The Monitor page. It reaches a server only between Start and Stop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from pgworkbench.domain.errors import PasswordNeeded, WorkbenchError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.servers import Profile, Target
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Badge, Banner, Spinner, Toast
from pgworkbench.gui.kit.layout import PAGE_MARGINS, column
from pgworkbench.gui.kit.surfaces import EmptyState, PageHeader
from pgworkbench.gui.servers.editor import add_server
from pgworkbench.gui.tasks.task import Task

if TYPE_CHECKING:
    from pgworkbench.gui.monitor.dashboard import Dashboard
    from pgworkbench.monitor.report import MonitorReport
    from pgworkbench.monitor.statements import CountedStatement
    from pgworkbench.workbench.monitor import Recording

_SUBTITLE = "Find what is worth an experiment"


class MonitorPage(QWidget):
    """The Monitor page. `interval` is the seconds between two samples of the server."""

    def __init__(self, context: AppContext, *, interval: float = 2.0) -> None:
        super().__init__()
        self.dashboard: Dashboard | None = None
        self._context, self._interval = context, interval
        # Whether the user wants it to run: from Start until Stop or a refusal.
        self._is_started = False
        self._watched = ""
        self._opens_at_statements = False
        self._servers, self._starting = Task(self), Task(self, context, retry=self.start)
        self.picker = QComboBox()
        self.picker.setAccessibleName("Server")
        self.picker.setFixedWidth(200)
        self.start_button = button("Start", "primary", "play", self.start)
        self.stop_button = button("Stop", icon="stop", on_click=self.stop)
        self.save_button = button("Save recording", icon="library", on_click=self.save)
        self._state, self._spinner = Badge(), Spinner()
        buttons = (self.picker, self.start_button, self.stop_button, self.save_button)
        self._header = PageHeader("Monitor", _SUBTITLE, (self._spinner, self._state, *buttons))
        self.banner = Banner()
        self._idle = EmptyState(
            "monitor",
            "See what a server is doing",
            "Pick a server and press Start for its load, waits, costliest statements and biggest "
            "tables. The Monitor only reads, and keeps the last hour.",
        )
        add = button("Add a server", "primary", "plus", self._add_server)
        self.no_servers = EmptyState(
            "servers", "No servers yet", "Save a connection, then watch it here.", [add]
        )
        self._stack = QStackedWidget()
        self._connecting = EmptyState("monitor", "")
        for state in (self._idle, self.no_servers, self._connecting):
            self._stack.addWidget(state)
        self.setLayout(column(self._header, self.banner, (self._stack, 1), margins=PAGE_MARGINS))
        context.servers_changed.connect(self._load_servers)
        self._load_servers()
        self._show_state()

    def watch(self, server: str) -> None:
        """Record a saved server, and show its statements, the worst first.

        A recording of that server that is running goes on.
        """
        if self.dashboard is not None and self._recording() and self._watched == server:
            self.dashboard.setCurrentWidget(self.dashboard.statements)
            self.dashboard.statements.rank_next_report()
            return
        self.stop()
        # A list that is on its way may be older than this server.
        self._load_servers()
        if self.picker.findText(server) < 0:
            self.picker.addItem(server)
        self.picker.setCurrentText(server)
        self._opens_at_statements = True
        self.start()

    def start(self) -> None:
        bench, name, interval = self._context.bench, self.picker.currentText(), self._interval
        self._is_started = True
        self.banner.hide()
        self._connecting.title.setText(f"Connecting to {name}…")
        self._starting.run_job(
            lambda stop, _: bench.monitor.start(name, interval=interval, stop=stop),
            lambda recording: self._started(name, recording),
            self._refused,
        )
        self._show_state()

    def stop(self) -> None:
        self._starting.abandon()
        if self.dashboard is not None:
            self.dashboard.recording.stop()
        self._is_started = False
        self.banner.hide()
        self._show_state()

    def save(self) -> None:
        if self.dashboard is not None:
            bench, recording = self._context.bench, self.dashboard.recording
            Task(self).run(lambda: bench.monitor.save(recording), self._saved)

    def shutdown(self) -> None:
        """Stop before the app quits, and wait briefly for the connection and tunnel to close."""
        self.stop()
        if self.dashboard is not None:
            self.dashboard.recording.stop(wait=3)

    def showEvent(self, event: QShowEvent) -> None:
        self._load_servers()

    def _add_server(self) -> None:
        add_server(self, self._context, lambda profile: self.watch(profile.name))

    def _load_servers(self) -> None:
        bench = self._context.bench
        self._servers.run(lambda: bench.servers.all(), self._list, self.banner.show_error)

    def _list(self, profiles: list[Profile]) -> None:
        names, chosen = [profile.name for profile in profiles], self.picker.currentText()
        if self._is_started and chosen not in names:
            self.stop()
        self.picker.clear()
        self.picker.addItems(names)
        self.picker.setCurrentIndex(names.index(chosen) if chosen in names else 0)
        self._show_state()

    def _started(self, name: str, recording: Recording) -> None:
        from pgworkbench.gui.monitor.dashboard import Dashboard  # It brings pyqtgraph.

        if self.dashboard is not None:
            self.dashboard.deleteLater()
        self._watched, self.dashboard = name, Dashboard(recording)
        self.dashboard.reported.connect(self._reported)
        self.dashboard.wanted.connect(self._open_wizard)
        self.dashboard.statements.picked.connect(self._test_statements)
        self.dashboard.statements.save_wanted.connect(self._save_statements)
        if self._opens_at_statements:
            self.dashboard.setCurrentWidget(self.dashboard.statements)
        self._opens_at_statements = False
        self._stack.addWidget(self.dashboard)
        self._show_state()

    def _refused(self, error: WorkbenchError) -> None:
        self.stop()
        self.banner.show_message("bad", error.explanation, error.hint)

    def _reported(self, report: MonitorReport) -> None:
        identity = report.subject.identity
        version = f"PostgreSQL {identity.version}" if identity.version else "PgBouncer"
        self._header.set_subtitle(
            f"{self._watched}: {version}, {identity.database} as {identity.role}"
        )
        if not self._recording():
            if isinstance(report.trouble, PasswordNeeded) and self._state.text() != "stopped":
                self._refused(report.trouble)
                self._starting.ask_password(report.trouble, self.start)
        elif report.trouble:
            hint = "The Monitor keeps trying, and goes on when the server is back."
            self.banner.show_message("warn", report.trouble.explanation, hint)
            self._state.set("reconnecting", "warn")
        else:
            self.banner.hide()
            self._state.set("live", "good")

    def _recording(self) -> bool:
        return self.dashboard is not None and self.dashboard.recording.running

    def _show_state(self) -> None:
        started, live = self._is_started, self._recording()
        focused = self.start_button.hasFocus() or self.stop_button.hasFocus()
        self.picker.setEnabled(not started)
        self.picker.setVisible(self.picker.count() > 0)
        self.start_button.setVisible(not started and self.picker.count() > 0)
        self.stop_button.setVisible(started)
        self.save_button.setVisible(self.dashboard is not None)
        self._spinner.setVisible(started and not live)
        self._state.setVisible(self.dashboard is not None)
        self._state.set("live" if live else "stopped", "good" if live else "neutral")
        if self._starting.busy:
            self._stack.setCurrentWidget(self._connecting)
        elif self.dashboard is not None:
            self._stack.setCurrentWidget(self.dashboard)
        else:
            has_none = not (self.picker.count() or self._servers.busy)
            self._stack.setCurrentWidget(self.no_servers if has_none else self._idle)
        if focused:
            (self.stop_button if started else self.start_button).setFocus()

    def _saved(self, run_id: int) -> None:
        self._context.library_changed.emit()
        Toast(self, "Saved to the library.", ("Open", lambda: self._context.open_run(run_id)))

    def _save_statements(self, statements: Sequence[CountedStatement]) -> None:
        self._context.save_statements(self._watched, statements)

    def _test_statements(self, statements: Sequence[CountedStatement], experiment: str) -> None:
        self._context.test_statements(self._watched, statements, experiment)

    def _open_wizard(self, experiment: str, values: Mapping[str, object]) -> None:
        targets = (Target("server", self._watched),)
        self._context.open_wizard(Request(experiment, values, targets))
