"""A saved run's live charts, replayed on a full screen with no server.

Presenter(run, parent).showFullScreen()       # it plays once shown, and deletes itself when closed
"""

import math
from collections.abc import Callable

from PySide6.QtCore import QElapsedTimer, Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QLabel, QSlider, QWidget

from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import significant
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.kit.theme import font
from pgworkbench.gui.plots.live_charts import LiveCharts
from pgworkbench.gui.plots.ruler import clock

SPEEDS = (0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
# The first speed is the slowest that ends the replay within this time.
_PATIENCE_SECONDS = 40
_STEPS = 1000
_FRAME_MS = 50
_KEYS = "Space: play or pause     ← →: seek     ↑ ↓: speed     Home, End     Esc: close"


class Presenter(QWidget):
    """A window that replays a run's live charts. `position` is in the run's own seconds."""

    def __init__(self, run: Run, parent: QWidget | None = None) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Replay: {run.header.title}")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.resize(1280, 720)
        scale = min(max(self.screen().size().height() / 600, 1.25), 2)
        self.charts = LiveCharts(scale=scale)
        self.charts.show_run(run)
        self._start, self._end = self.charts.timeline.extent
        self.position = self._start
        length = self._end - self._start
        self.speed: float = next(
            (s for s in SPEEDS[2:] if length / s <= _PATIENCE_SECONDS), SPEEDS[-1]
        )
        self._shown = False
        self._watch = QElapsedTimer()
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)

        self.badge = Badge(
            f"Replay of a run from {run.header.started.astimezone():%Y-%m-%d}", "info"
        )
        self.badge.setStyleSheet(f"font-size: {round(12 * scale)}px")
        self.badge.setFixedHeight(round(24 * scale))
        title = ElidedLabel(run.header.title)
        title.setFont(font(22 * scale, bold=True))
        self.conclusion = label(run.outcome.conclusion or run.header.conclusion)
        self.conclusion.setFont(font(17 * scale, bold=True))
        # Its room is kept, so that the charts do not jump when it appears.
        policy = self.conclusion.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.conclusion.setSizePolicy(policy)
        top = row((title, 1), self.badge, icon_button("close", "Close", self.close), spacing=16)
        stage = Card(self.charts, margins=(20, 8, 16, 12))
        parts = (top, (stage, 1), self.conclusion, self._transport())
        self.setLayout(column(*parts, spacing=10, margins=(36, 20, 36, 14)))
        self.seek(self._start)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def toggle(self) -> None:
        if self.playing:
            self._timer.stop()
        else:
            if self.position >= self._end:
                self.position = self._start
            self._watch.start()
            self._timer.start()
        self.seek(self.position)

    def seek(self, seconds: float) -> None:
        self.position = min(max(seconds, self._start), self._end)
        ended, length = self.position >= self._end, self._end - self._start
        if ended:
            self._timer.stop()
        self.charts.show_until(math.inf if ended else self.position)
        self.conclusion.setVisible(ended)
        self.slider.blockSignals(True)
        self.slider.setValue(round(_STEPS * (self.position - self._start) / (length or 1)))
        self.slider.blockSignals(False)
        self._time.setText(f"{clock(self.position)} / {clock(self._end)}")
        self._speed.setText(f"{significant(self.speed)}×")
        self._play.setIcon(icon("pause" if self.playing else "play", "on_accent"))

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]
        self.seek(self.position)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._shown:
            self._shown = True
            self.setFocus()
            self.toggle()

    def hideEvent(self, event: QHideEvent) -> None:
        if self.playing and not event.spontaneous() and not self.isVisible():
            self.toggle()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, jump = Qt.Key, (self._end - self._start) / 20
        actions: dict[int, Callable[[], object]] = {
            key.Key_Space: self.toggle,
            key.Key_Escape: self.close,
            key.Key_Left: lambda: self.seek(self.position - jump),
            key.Key_Right: lambda: self.seek(self.position + jump),
            # What a presenter's clicker sends.
            key.Key_PageUp: lambda: self.seek(self.position - jump),
            key.Key_PageDown: lambda: self.seek(self.position + jump),
            key.Key_Home: lambda: self.seek(self._start),
            key.Key_End: lambda: self.seek(self._end),
            key.Key_Up: lambda: self.change_speed(1),
            key.Key_Down: lambda: self.change_speed(-1),
        }
        if action := actions.get(event.key()):
            action()
        else:
            super().keyPressEvent(event)

    def _transport(self) -> QWidget:
        self._play = icon_button("play", "Play or pause", self.toggle, "primary")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_STEPS)
        self.slider.setPageStep(_STEPS // 10)
        self.slider.setAccessibleName("Position")
        self.slider.valueChanged.connect(self._scrub)
        self._time: QLabel = label(role="mono", wrap=False)
        self._speed: QLabel = label(role="strong", wrap=False)
        self._speed.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._speed.setMinimumWidth(56)
        slower = icon_button("minus", "Slower", lambda: self.change_speed(-1))
        faster = icon_button("plus", "Faster", lambda: self.change_speed(1))
        # The keys always mean the same, whatever was clicked last.
        for each in (self._play, self.slider, slower, faster):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        keys = label(_KEYS, "caption")
        keys.setAlignment(Qt.AlignmentFlag.AlignCenter)
        controls = row(
            self._play, 6, (self.slider, 1), 6, self._time, 6, slower, self._speed, faster
        )
        transport = QWidget()
        transport.setLayout(column(controls, keys, spacing=2))
        return transport

    def _scrub(self, step: int) -> None:
        self.seek(self._end - (self._end - self._start) * (1 - step / _STEPS))

    def _advance(self) -> None:
        seconds = self._watch.restart() / 1000
        if not self.slider.isSliderDown():
            self.seek(self.position + seconds * self.speed)
