"""What every page is given: the workbench, and a way to ask for another page."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from pgworkbench.domain.experiment.request import Request
from pgworkbench.gui.running import Running
from pgworkbench.workbench.bench import Workbench

if TYPE_CHECKING:
    from pgworkbench.engine.run.job import Job
    from pgworkbench.monitor.statements import CountedStatement


class AppContext(QObject):
    """What pages share, since they do not know each other. The window answers `*_wanted`."""

    library_changed = Signal()
    servers_changed = Signal()
    page_wanted = Signal(str)
    run_wanted = Signal(object)
    wizard_wanted = Signal(object)
    statements_picked = Signal(str, object, str)
    saving_wanted = Signal(str, object)
    monitor_wanted = Signal(str)
    workloads_changed = Signal()
    # With a workload's name; with some files to import; and with a request that has a saved one.
    workload_wanted = Signal(str)
    import_wanted = Signal(object)
    workload_picked = Signal(object)
    # With a request for one statement of a result.
    follow_up_wanted = Signal(object)
    rerun_wanted = Signal(object, bool)
    run_started = Signal(object)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = bench
        # The runs that this window started, and that have not ended.
        self.running: list[Running] = []
        # What was typed for each placeholder in a wizard, by its statement and then its number:
        # the kind of source, and the text.
        self.typed_values: dict[str, dict[str, tuple[str, str]]] = {}

    def follow(self, job: "Job", request: Request | None = None) -> Running:
        """Announce a run that has been started, and pass its events on."""
        running = Running(self, job, request)
        running.stored.connect(self.library_changed)
        running.ended.connect(lambda: self._forget(running))
        self.running.append(running)
        self.run_started.emit(running)
        return running

    def _forget(self, running: Running) -> None:
        self.running.remove(running)
        self.library_changed.emit()

    def open_page(self, name: str) -> None:
        """Show a page: `experiments`, `runs`, `library`, `servers`, `monitor` or `workloads`."""
        self.page_wanted.emit(name)

    def open_run(self, run_id: int) -> None:
        self.run_wanted.emit(run_id)

    def open_wizard(self, request: Request) -> None:
        self.wizard_wanted.emit(request)

    def open_monitor(self, server: str) -> None:
        """Show the Monitor, recording this saved server, at its worst statements."""
        self.monitor_wanted.emit(server)

    def test_statements(
        self, server: str, statements: "Sequence[CountedStatement]", experiment: str
    ) -> None:
        """Open an experiment's wizard with these statements of a server."""
        self.statements_picked.emit(server, statements, experiment)

    def save_statements(self, server: str, statements: "Sequence[CountedStatement]") -> None:
        """Make a saved workload of these statements of a server."""
        self.saving_wanted.emit(server, statements)

    def rerun(self, run_id: int, review: bool) -> None:
        """Open the run's wizard: at its review to repeat it, or else at its parameters."""
        self.rerun_wanted.emit(run_id, review)
