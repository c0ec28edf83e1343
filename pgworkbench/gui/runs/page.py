"""The Runs page: a tab for each run that is going, waiting or opened."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from pgworkbench.domain.records.runs import Status
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.surfaces import EmptyState
from pgworkbench.gui.kit.text import plain_caption, plain_tooltip
from pgworkbench.gui.kit.turns import in_turns
from pgworkbench.gui.running import Running
from pgworkbench.gui.runs.live import LiveView
from pgworkbench.gui.runs.loaded import Result
from pgworkbench.gui.runs.result import ResultView
from pgworkbench.gui.tasks.task import Task

_MOST_RESULTS = 6
# In pixels. More tabs than fit are scrolled, since one that is cut to a word names nothing.
_TAB_TEXT = 270
_ICONS = {
    Status.RUNNING: ("play", "accent_text"),
    Status.COMPLETED: ("check", "good"),
    Status.FAILED: ("error", "bad"),
}
_EMPTY = "A run shows here while it goes. Runs on one machine wait for each other, also overnight."


@dataclass(eq=False)
class _Tab:
    view: LiveView | ResultView
    title: str
    running: Running | None = None

    @property
    def run_id(self) -> int | None:
        if isinstance(self.view, ResultView):
            return self.view.run.header.id
        return self.running.run_id if self.running else None

    @property
    def status(self) -> Status:
        if isinstance(self.view, ResultView):
            return self.view.run.header.status
        return self.running.status if self.running else Status.RUNNING

    @property
    def answer(self) -> str:
        """What came out, or else how the run stands."""
        if isinstance(self.view, ResultView):
            return self.view.headline or self.view.run.outcome.conclusion
        is_waiting = self.status is Status.RUNNING and self.run_id is None
        return "Waiting to begin" if is_waiting else self.status.capitalize()


class RunsPage(QWidget):
    """The Runs page: a tab for each run in progress, and for each opened result."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self._tabs: list[_Tab] = []
        self.bar = QTabBar(expanding=False, elideMode=Qt.TextElideMode.ElideNone)
        self.bar.setObjectName("runs")
        self.bar.setAccessibleName("Runs")
        self.close_tab = icon_button(
            "close", "Close this tab; the run stays in the library", self._close_current
        )
        browse = button(
            "Browse experiments", "primary", None, partial(context.open_page, "experiments")
        )
        library = button("Open the library", on_click=partial(context.open_page, "library"))
        self._views = QStackedWidget()
        self._empty = EmptyState("runs", "Nothing is running", _EMPTY, [browse, library])
        self._views.addWidget(self._empty)
        self._top = QWidget()
        self._top.setLayout(row((self.bar, 1), self.close_tab, margins=(28, 4, 28, 0)))
        self.setLayout(column(self._top, (self._views, 1), spacing=0))
        self.bar.currentChanged.connect(self._show)
        QShortcut(QKeySequence("Ctrl+W"), self).activated.connect(self.close_tab.click)
        self._show()

    @property
    def view(self) -> QWidget | None:
        return self._views.currentWidget()

    def follow(self, running: Running) -> None:
        earlier = running.job.earlier
        for stale in [tab for tab in self._tabs if earlier and tab.run_id == earlier.header.id]:
            self._remove(stale)
        tab = _Tab(LiveView(running), running.job.title, running)
        self._add(tab)
        running.stored.connect(self._show)
        running.ended.connect(partial(self._ended, tab))

    def shows(self, running: Running) -> bool:
        return self.isVisible() and any(
            t.running is running and t.view is self.view for t in self._tabs
        )

    def open_run(self, run_id: int) -> None:
        for index, tab in enumerate(self._tabs):
            if tab.run_id == run_id and isinstance(tab.view, LiveView):
                self.bar.setCurrentIndex(index)
                return
        Task(self).run(partial(Result.load, self._context.bench, run_id), self._opened)

    def _opened(self, result: Result) -> None:
        done = [tab for tab in self._tabs if isinstance(tab.view, ResultView)]
        for tab in done:
            if tab.run_id == result.run.header.id or tab not in done[1 - _MOST_RESULTS :]:
                self._remove(tab)
        self._add(_Tab(ResultView(self._context, result, self._views), result.run.header.title))

    def _ended(self, tab: _Tab) -> None:
        self._show()
        # The live view of a run that was refused has the error, and the way back to the wizard.
        if tab.run_id is not None and not (tab.running and tab.running.was_refused):
            load = partial(Result.load, self._context.bench, tab.run_id)
            Task(tab.view).run(load, partial(self._summed_up, tab))

    def _summed_up(self, tab: _Tab, result: Result) -> None:
        def pieces() -> Iterator[None]:
            details = tab.running.details if tab.running else {}
            view = ResultView(self._context, replace(result, details=details), self._views)
            self._views.addWidget(view)
            yield
            # Its tab may have been closed meanwhile.
            unused = tab.view if tab in self._tabs else view
            tab.view = view
            self._show()
            unused.deleteLater()

        in_turns(self, pieces())

    def _add(self, tab: _Tab) -> None:
        self._tabs.append(tab)
        self._views.addWidget(tab.view)
        self.bar.setCurrentIndex(self.bar.addTab(""))
        self._show()

    def _remove(self, tab: _Tab) -> None:
        index = self._tabs.index(tab)
        del self._tabs[index]
        self.bar.removeTab(index)
        tab.view.deleteLater()
        self._show()

    def _close_current(self) -> None:
        if self._tabs:
            self._remove(self._tabs[self.bar.currentIndex()])

    def _show(self) -> None:
        index = self.bar.currentIndex()
        current = self._tabs[index] if 0 <= index < len(self._tabs) else None
        self._views.setCurrentWidget(current.view if current else self._empty)
        self._top.setHidden(len(self._tabs) < 2)
        self.close_tab.setEnabled(
            current is not None and current.running not in self._context.running
        )
        for number, tab in enumerate(self._tabs):
            lines = [" ".join(text[:400].split()) for text in (tab.title, tab.answer)]
            self.bar.setTabText(number, plain_caption("\n".join(map(self._fitted, lines))))
            self.bar.setTabToolTip(number, plain_tooltip("\n".join(lines)))
            self.bar.setTabIcon(number, icon(*_ICONS.get(tab.status, ("warning", "warn"))))

    def _fitted(self, line: str) -> str:
        return self.bar.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, _TAB_TEXT)
