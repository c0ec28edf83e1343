"""What every page is given: the workbench, and a way to ask for another page."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from pgworkbench.domain.experiment.request import Request
from pgworkbench.workbench.bench import Workbench

if TYPE_CHECKING:
    from pgworkbench.gui.running import Running


class AppContext(QObject):
    """Pages know this and not each other. The main window answers the `*_wanted` signals."""

    library_changed = Signal()
    servers_changed = Signal()
    page_wanted = Signal(str)
    run_wanted = Signal(object)
    wizard_wanted = Signal(object)
    rerun_wanted = Signal(object, bool)
    run_started = Signal(object)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = bench
        # The runs that this window started, and that have not ended.
        self.running: list[Running] = []

    def open_page(self, name: str) -> None:
        """One of `experiments`, `runs`, `library`, `servers` and `monitor`."""
        self.page_wanted.emit(name)

    def open_run(self, run_id: int) -> None:
        self.run_wanted.emit(run_id)

    def open_wizard(self, request: Request) -> None:
        self.wizard_wanted.emit(request)

    def rerun(self, run_id: int, review: bool) -> None:
        """Open the run's wizard: at its review to repeat it, or else at its parameters."""
        self.rerun_wanted.emit(run_id, review)
