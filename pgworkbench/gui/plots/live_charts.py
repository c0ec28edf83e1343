"""A run's series on one time axis, as they arrive or as they were saved.

charts = LiveCharts()         # transparent: put it in a Card
charts.set_spec(spec); charts.feed(event)
charts.show_run(run)

With the focus: + and − zoom, 0 shows everything, ← and → move the crosshair.
"""

import math
from collections.abc import Iterable, Mapping

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from pgworkbench.domain.events import Event, Sample, Unavailable
from pgworkbench.domain.records.runs import Run, RunSpec
from pgworkbench.domain.records.series import (
    BEST_SERIES,
    LATENCY_SERIES,
    LIVE_SERIES,
    MACHINE_SERIES,
    Mark,
    MarkKind,
    Series,
    SeriesKind,
)
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.layout import clear, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.plots.legend import Legend, LegendEntry
from pgworkbench.gui.plots.painting import pen
from pgworkbench.gui.plots.panel import LivePanel
from pgworkbench.gui.plots.timeline import Timeline

# Drawing takes CPU from a local server, and most series have one sample a second.
_REDRAW_MS = 1000
_USUAL_PANELS = {kind.panel for kind in LIVE_SERIES}
_MACHINE_PANELS = {kind.panel for kind in MACHINE_SERIES}
_MOST_KEYS = 16


class LiveCharts(QWidget):
    """A run's series, as panels on one time axis.

    `scale` enlarges type and strokes, for a projector.
    """

    def __init__(self, *, columns: int = 1, scale: float = 1.0) -> None:
        super().__init__()
        self.timeline = Timeline()
        self.panels: dict[str, LivePanel] = {}
        self.legend = Legend(scale)
        self._columns, self._scale = columns, scale
        # Whether its legend names the cases, which something beside it may do instead.
        self.names_cases = True
        self._changed = self._ringed = False
        # The series with new samples, and the stretch of time, since the last redraw.
        self._fresh: set[str] = set()
        self._drawn_window = self.timeline.window
        self._grid = QGridLayout()
        self._grid.setSpacing(round(8 * scale))
        self._nothing = label("Nothing was sampled over time in this run.", "muted")
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._zoom_buttons = (
            icon_button("minus", "Zoom out", lambda: self.zoom(1 / 2)),
            icon_button("plus", "Zoom in (Ctrl and the wheel; drag to pan)", lambda: self.zoom(2)),
            icon_button("fit", "Show everything", self.show_all),
        )
        self.machine = icon_button(
            "servers", "Show the server's machine: CPU, memory and disks", self.redraw
        )
        self.machine.setCheckable(True)
        top = row((self.legend, 1), self.machine, *self._zoom_buttons, spacing=0)
        self.setLayout(column(top, (self._grid, 1), self._nothing, spacing=0, margins=3))
        self._nothing.hide()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName("Charts over time")
        self._timer = QTimer(self, interval=_REDRAW_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def set_spec(self, spec: RunSpec) -> None:
        """Set the run's spec.

        Samples are kept, so it can be called again when a run gains cases.
        """
        self.timeline.spec = spec
        self.redraw()

    def feed(self, event: Event) -> None:
        match event:
            case Sample():
                self.timeline.add_sample(event)
                self._fresh.add(event.name)
                return
            case Mark():
                self.timeline.marks.append(event)
            case Unavailable():
                self.timeline.unavailable[event.name] = event.reason
            case _:
                return
        self._changed = True

    def show_run(self, run: Run) -> None:
        self.timeline.growing, self.timeline.zoomed, self.timeline.until = False, None, math.inf
        self.show_series(run.spec, run.series, run.marks, run.unavailable)

    def show_series(
        self,
        spec: RunSpec,
        series: Iterable[Series],
        marks: Iterable[Mark],
        unavailable: Mapping[str, str],
    ) -> None:
        """Show these series in place of the current ones. The user's zoom stays."""
        self.timeline.clear()
        self.timeline.spec = spec
        self.timeline.marks += marks
        self.timeline.unavailable |= unavailable
        for each in sorted(series, key=lambda each: float(each.x[0]) if len(each.x) else 0):
            self.timeline.add_series(each)
        self.redraw()

    def show_until(self, seconds: float) -> None:
        """Hide what came later, for a replay."""
        self.timeline.until = seconds
        self.redraw()

    def points(self, name: str) -> int:
        return self.timeline.points(name)

    def zoom(self, factor: float) -> None:
        self.timeline.zoom(factor, self.timeline.cursor)
        self.redraw()

    def show_all(self) -> None:
        self.timeline.zoomed = None
        self.redraw()

    def redraw(self) -> None:
        self._changed, self._fresh, self._drawn_window = False, set(), self.timeline.window
        self._arrange()
        self.legend.set_keys(self._keys())
        for panel in self.panels.values():
            panel.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._tick()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Plus | Qt.Key.Key_Equal:
                self.zoom(2)
            case Qt.Key.Key_Minus:
                self.zoom(1 / 2)
            case Qt.Key.Key_0:
                self.show_all()
            case Qt.Key.Key_Left:
                self._step(-1)
            case Qt.Key.Key_Right:
                self._step(1)
            case _:
                super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        tabbed = (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)
        self._ringed = event.reason() in tabbed
        self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.timeline.cursor, self._changed, self._ringed = None, True, False
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._ringed:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(pen(theme().colours.accent_text, 1.5))
                painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 6, 6)

    def _tick(self) -> None:
        if not (self.isVisible() and (self._changed or self._fresh)):
            return
        same = (
            self._wanted().keys() == self.panels.keys()
            and self.timeline.window == self._drawn_window
        )
        if self._changed or not same:
            self.redraw()
        for panel in self.panels.values():
            if self._fresh.intersection(kind.name for kind in panel.kinds):
                panel.refresh()
        self._fresh.clear()

    def _step(self, direction: int) -> None:
        timeline = self.timeline
        left, right = timeline.window
        start = (left + right) / 2 if timeline.cursor is None else timeline.cursor
        cursor = start + direction * (right - left) / 50
        timeline.pan(min(cursor - left, 0) + max(cursor - right, 0))
        timeline.cursor = min(max(cursor, timeline.whole[0]), timeline.whole[1])
        self.redraw()

    def _wanted(self) -> dict[str, tuple[SeriesKind, ...]]:
        timeline = self.timeline
        if not timeline.spec:
            return {}
        panels: dict[str, tuple[SeriesKind, ...]] = {}
        for kind in timeline.spec.series:
            if kind.panel and (self.machine.isChecked() or kind.panel not in _MACHINE_PANELS):
                panels[kind.panel] = (*panels.get(kind.panel, ()), kind)
        has_a_load = any(metric.name == LATENCY_SERIES.name for metric in timeline.spec.metrics)
        awaited = _USUAL_PANELS | ({LATENCY_SERIES.panel} if has_a_load else set())
        if timeline.spec.method.budget:
            # A search has no TPS until it confirms, and an empty panel would only take room.
            awaited = {BEST_SERIES.panel}
        return {
            name: kinds
            for name, kinds in panels.items()
            if any(timeline.points(kind.name) for kind in kinds)
            or (name in awaited and timeline.growing)
            or (name in _USUAL_PANELS | _MACHINE_PANELS and kinds[0].name in timeline.unavailable)
        }

    def _arrange(self) -> None:
        wanted = self._wanted()
        self._nothing.setVisible(not wanted and not self.timeline.growing)
        spec = self.timeline.spec
        self.machine.setVisible(bool(spec and any(k.panel in _MACHINE_PANELS for k in spec.series)))
        for each in self._zoom_buttons:
            each.setVisible(bool(wanted))
        if wanted == {name: panel.kinds for name, panel in self.panels.items()}:
            return
        # A panel takes a while to make, so those that stay as they are are kept.
        kept = {name: p for name, p in self.panels.items() if wanted.get(name) == p.kinds}
        for panel in kept.values():
            self._grid.removeWidget(panel)
        clear(self._grid)
        self.panels = {name: kept.get(name) or self._panel(kinds) for name, kinds in wanted.items()}
        # With four panels or more there are two columns, which puts latency beside TPS.
        columns = max(self._columns, 2 if len(wanted) > 3 else 1)
        for index in range(self._grid.rowCount()):
            self._grid.setRowStretch(index, 0)
        for index in range(max(self._grid.columnCount(), columns)):
            self._grid.setColumnStretch(index, 1 if index < columns else 0)
        for index, panel in enumerate(self.panels.values()):
            lowest = index + columns >= len(wanted)
            panel.plot.set_margins(left=58 * self._scale, bottom=24 * self._scale if lowest else 7)
            panel.plot.labels_marks = index == 0
            self._grid.addWidget(panel, *divmod(index, columns))
            self._grid.setRowStretch(index // columns, 8 if lowest else 7)

    def _panel(self, kinds: tuple[SeriesKind, ...]) -> LivePanel:
        panel = LivePanel(self.timeline, kinds, self._scale)
        panel.plot.moved.connect(self.redraw)
        return panel

    def _keys(self) -> list[LegendEntry]:
        spec = self.timeline.spec
        count = len(spec.cases) if spec and len(spec.cases) > 1 and self.panels else 0
        count = count if self.names_cases else 0
        keys = [
            LegendEntry(spec.case_name(case), case) for case in range(count)[:_MOST_KEYS] if spec
        ]
        if count > _MOST_KEYS:
            keys.append(
                LegendEntry(f"and {count - _MOST_KEYS} more: point at a line", shape="none")
            )
        if any(mark.kind is MarkKind.WARMUP for mark in self.timeline.marks):
            keys.append(LegendEntry("warm-up", shape="shade"))
        return keys
