"""Clicking through the real window, with a picture of each page."""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QDialog, QWidget

from pgworkbench.domain.errors import Cancelled, InputError, WorkbenchError
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.runs import Status
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.gui.runs.live import LiveView
from pgworkbench.gui.runs.result import ResultView
from pgworkbench.gui.shell.window import MainWindow
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.gui.wizard.steps import WizardStep
from pgworkbench.gui.wizard.wizard import Wizard


def take_tour(window: MainWindow, args: argparse.Namespace) -> int:
    request = Request(find_experiment(args.id).id, args.values, tuple(args.targets), Size.QUICK)
    faults: list[BaseException] = []
    # As a smoke test, it must not pass over an error in a slot.
    sys.excepthook = lambda _, error, __: faults.append(error)
    window.show()
    try:
        for path in Tour(window, args.screenshots, faults).take(request):
            print(path, flush=True)
    finally:
        window.stop_and_close()
        while window.isVisible():
            _pause(0.05)
    return 0


class Tour:
    """Clicks through the window and saves a screenshot of each page.

    It ends by raising the first error that appears in `faults`.
    """

    def __init__(self, window: MainWindow, folder: Path, faults: list[BaseException]) -> None:
        self._window, self._folder, self._faults, self._count = window, folder, faults, 0

    def take(self, request: Request) -> Iterator[Path]:
        window = self._window
        yield self._picture("gallery")
        window.gallery.cards[request.experiment].click()
        assert window.wizard
        yield from self._wizard(window.wizard, request)
        yield from self._run()
        for name in ("library", "servers", "monitor", "workloads"):
            window.rail.buttons[name].click()
            yield self._picture(name)

    def _wizard(self, wizard: Wizard, request: Request) -> Iterator[Path]:
        preflight = wizard.preflight
        wizard.draft.set_targets(request.targets)
        for name, raw in request.values.items():
            wizard.draft.set(name, raw)
        for step in wizard.order:
            self._until(lambda: bool(preflight.plan or preflight.error) and dispatcher.idle())
            yield self._picture(f"wizard-{step.name.lower()}")
            if step is not WizardStep.QUESTION and (
                refusal := preflight.error or (preflight.review and preflight.review.blocker)
            ):
                raise refusal
            wizard.next.click()

    def _run(self) -> Iterator[Path]:
        window = self._window
        self._until(lambda: bool(window.context.running))
        running, live = window.context.running[0], window.runs.view
        assert isinstance(live, LiveView)
        # It is taken again and again, since nobody knows which moment is the last.
        latest, shown = window.grab(), 0
        while running.status is Status.RUNNING:
            self._until(lambda: True)
            if (
                running.status is Status.RUNNING
                and (points := live.charts.points("tps")) > 1.15 * shown
            ):
                live.charts.redraw()
                latest, shown = window.grab(), points
        path = self._path("live")
        latest.save(str(path))
        yield path
        if running.status is not Status.COMPLETED:
            raise running.error or Cancelled()
        self._until(lambda: isinstance(view := window.runs.view, ResultView) and view.complete)
        result = window.runs.view
        assert isinstance(result, ResultView)
        yield self._picture("result")
        for index in reversed(range(result.tabs.count())):
            result.tabs.setCurrentIndex(index)
            if index:
                yield self._picture(f"result-{result.tabs.tabText(index).lower()}")
        result.export.menu().actions()[0].trigger()
        for studio in result.findChildren(QDialog):
            _pause(0.5)
            yield self._picture("studio", studio)
            studio.reject()

    def _picture(self, name: str, widget: QWidget | None = None) -> Path:
        for _ in range(2):
            self._until(dispatcher.idle)
        path = self._path(name)
        if not (widget or self._window).grab().save(str(path)):
            raise WorkbenchError(f"Cannot write {path}.", "Choose another folder.")
        return path

    def _path(self, name: str) -> Path:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot create {self._folder}: {error.strerror}.") from None
        self._count += 1
        return self._folder / f"{self._count:02}-{name}.png"

    def _until(self, condition: Callable[[], bool]) -> None:
        while True:
            _pause(0.1)
            if self._faults:
                raise self._faults[0]
            if not self._window.isVisible():
                raise Cancelled
            if condition():
                return


def _pause(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()
