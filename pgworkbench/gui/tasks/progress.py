"""A task's progress, with its Cancel button: in a page, or floating over the window."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.tasks.task import Task

_REFRESH_MS = 100
# Work that ends sooner than this shows nothing.
_FLOAT_AFTER_MS = 400
_FLOATING_WIDTH, _FLOATING_MARGIN = 420, 24


class ProgressCard(Card):
    """The step and the bar of the task that it follows. It hides when that task ends."""

    def __init__(self) -> None:
        super().__init__(margins=(16, 10, 12, 12))
        self.step = ElidedLabel(role="strong")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setAccessibleName("Progress")
        self.cancel = button("Cancel", on_click=self._cancel)
        self.body.addLayout(row((column(self.step, self.bar, spacing=6), 1), 8, self.cancel))
        self._task: Task | None = None
        self._title = ""
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self.refresh)
        self.hide()

    def follow(self, task: Task, title: str, *, cancellable: bool = True) -> None:
        """Show a task that has been started. `title` stands until it reports a step."""
        self._task, self._title = task, title
        self.cancel.setVisible(cancellable)
        self.cancel.setEnabled(True)
        self._timer.start()
        self.refresh()

    def refresh(self) -> None:
        if not (self._task and self._task.busy):
            self._timer.stop()
            self.hide()
            return
        step, fraction = self._task.progress
        if not self.cancel.isEnabled():
            step, fraction = "Cancelling", None
        step = step or self._title
        self.step.setText(step if fraction is None else f"{step} · {fraction:.0%}")
        self.bar.setRange(0, 0 if fraction is None else 100)
        self.bar.setValue(round(100 * (fraction or 0)))
        self.show()

    def _cancel(self) -> None:
        self.cancel.setEnabled(False)
        if self._task:
            self._task.cancel()


class _FloatingCard(ProgressCard):
    """A card in a window's corner, above those of earlier tasks. It deletes itself at the end."""

    def refresh(self) -> None:
        super().refresh()
        window = self.window()
        if self.isHidden():
            self.deleteLater()
            return
        cards = [each for each in window.findChildren(_FloatingCard) if not each.isHidden()]
        height = self.sizeHint().height()
        above = (cards.index(self) + 1) * (height + 8) + 3 * _FLOATING_MARGIN
        left = window.width() - _FLOATING_WIDTH - _FLOATING_MARGIN
        self.setGeometry(left, window.height() - above, _FLOATING_WIDTH, height)


def show_progress(parent: QWidget, task: Task, title: str, *, cancellable: bool = True) -> None:
    """Float a started task's progress over the window, unless it ends within a moment."""

    def appear() -> None:
        if task.busy:
            card = _FloatingCard()
            card.setParent(parent.window())
            # A task whose owner is gone is never told that it has ended.
            parent.destroyed.connect(card.deleteLater)
            card.follow(task, title, cancellable=cancellable)

    QTimer.singleShot(_FLOAT_AFTER_MS, parent, appear)
