"""One of the live charts: a heading with the current values, over a plot against time."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QLineF, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from pgworkbench.domain.records.charts import Scale
from pgworkbench.domain.records.series import Mark, MarkKind, SeriesKind
from pgworkbench.domain.units import NOT_AVAILABLE, format_value
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import label, set_tooltip
from pgworkbench.gui.kit.theme import font, theme
from pgworkbench.gui.plots import painting
from pgworkbench.gui.plots.legend import Legend, LegendEntry
from pgworkbench.gui.plots.plot import Plot
from pgworkbench.gui.plots.ruler import Clock, ScreenRuler, clock, fitted, time_of_day
from pgworkbench.gui.plots.timeline import Timeline
from pgworkbench.gui.plots.trace_layer import TraceLayer, TraceLine

_NARROW = 440


class LivePanel(QWidget):
    """One live chart, under its current values.

    The first of `kinds` leads; the others are dashed.
    """

    def __init__(self, timeline: Timeline, kinds: Sequence[SeriesKind], scale: float) -> None:
        super().__init__()
        self.kinds = tuple(kinds)
        self._timeline = timeline
        self.plot = TimePlot(timeline, self.kinds, scale)
        self.others = Legend(scale)
        title, self.value = label(kinds[0].label, wrap=False), label(role="strong", wrap=False)
        title.setFont(font(13 * scale))
        self.value.setFont(font(13 * scale, bold=True))
        # Room for any value, so that its neighbours stand still.
        self.value.setMinimumWidth(round(84 * scale))
        heading = row(title, self.value, STRETCH, (self.others, 100), spacing=round(10 * scale))
        self._heading, self._body = heading, column(heading, (self.plot, 1), spacing=2)
        self._narrow = round(_NARROW * scale)
        self.setLayout(self._body)
        self.setAccessibleName(kinds[0].label)

    def refresh(self) -> None:
        timeline, lead = self._timeline, self.kinds[0]
        self.value.setText(self._value(lead))
        keys = [
            LegendEntry(
                f"{kind.label} {self._value(kind)}", self.plot.slot(index, None), "line", index
            )
            for index, kind in enumerate(self.kinds)
            if index and (timeline.points(kind.name) or kind.name in timeline.unavailable)
        ]
        if lead.name in timeline.unavailable and timeline.points(lead.name):
            keys.append(LegendEntry(f"{NOT_AVAILABLE} for part of the run", shape="none"))
        self.others.set_keys(keys)
        reasons = [timeline.unavailable.get(kind.name, "") for kind in self.kinds]
        set_tooltip(self.others, "\n".join(filter(None, dict.fromkeys(reasons))))
        self.setAccessibleDescription(f"{self.value.text()} {reasons[0]}".strip())
        self.plot.refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow panel the other series stand below the heading, where they are not cut."""
        is_below = self._body.indexOf(self.others) >= 0
        if self.kinds[1:] and self.width() < self._narrow and not is_below:
            self._heading.removeWidget(self.others)
            self._body.insertWidget(1, self.others)
        elif is_below and self.width() >= self._narrow:
            self._body.removeWidget(self.others)
            self._heading.addWidget(self.others, 100)

    def _value(self, kind: SeriesKind) -> str:
        if reading := self._timeline.reading(kind.name):
            return format_value(reading.y, kind.unit)
        unread = kind.name in self._timeline.unavailable and not self._timeline.points(kind.name)
        return NOT_AVAILABLE if unread else "–"


class TimePlot(Plot):
    """A plot of series against time.

    Ctrl and the wheel zoom, a drag pans, and a double click shows everything again.
    """

    moved = Signal()

    def __init__(self, timeline: Timeline, kinds: tuple[SeriesKind, ...], scale: float) -> None:
        super().__init__(scale=scale)
        self.labels_marks = False
        self.message = ""
        self._timeline, self._kinds = timeline, kinds
        self._held: float | None = None
        self._layer = TraceLayer(self)
        self.setMinimumHeight(round(64 * scale))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)

    def slot(self, kind: int, case: int | None) -> int | None:
        """The palette slot of a line: by its case or, where there is only one, by its kind."""
        spec = self._timeline.spec
        return kind if spec and len(spec.cases) == 1 else case

    def refresh(self) -> None:
        timeline, lead = self._timeline, self._kinds[0]
        left, right = timeline.window
        # A replay keeps the scale of the whole run.
        traces = [trace for kind in self._kinds for _, trace in timeline.traces(kind.name)]
        reach = [end for trace in traces for end in trace.reach(left, right)]
        self.message = ""
        if not any(traces):
            waiting = "Waiting for the first sample" if timeline.growing else "No samples"
            self.message = timeline.unavailable.get(lead.name, waiting)
        headed = self.labels_marks and any(m.kind is not MarkKind.WARMUP for m in timeline.marks)
        up = fitted(reach, Scale("", lead.unit), zero=True, room=0.28 if headed else 0.12)
        across = Clock(left, right, began=timeline.began)
        self.set_rulers(across, up if reach else ScreenRuler(fixed=()))

    def draw(self, painter: QPainter) -> None:
        area, timeline, colours = self.area, self._timeline, theme().colours
        if self.message:
            painter.setPen(painting.pen(colours.muted))
            centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(area, centred, self.message)
            return
        painter.setClipRect(area.adjusted(0, -4, 0, 4))
        if marks := [mark for mark in timeline.marks if mark.start <= timeline.until]:
            self._draw_marks(painter, marks)
        self._layer.draw(painter, self._lines(), timeline.until)
        if timeline.cursor is not None:
            x = float(self.px(timeline.cursor))
            painter.setPen(painting.pen(colours.faint))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        if timeline.cursor is not None or timeline.growing or timeline.until < timeline.extent[1]:
            for index, kind in enumerate(self._kinds):
                if reading := timeline.reading(kind.name):
                    colour = theme().series(self.slot(index, reading.case) or 0)
                    at = self.px([reading.x]), self.py([reading.y])
                    painting.draw_dots(painter, *at, colour, 3 * self.zoom, hollow=bool(index))

    def describe(self, point: QPointF) -> list[str]:
        timeline, moment = self._timeline, self._moment(point)
        readings = [(k, found) for k in self._kinds if (found := timeline.reading(k.name))]
        heading = clock(moment) if timeline.began is None else time_of_day(timeline.began + moment)
        if readings and timeline.spec and 1 < len(timeline.spec.cases) > readings[0][1].case:
            heading += f"  {timeline.spec.case_name(readings[0][1].case)}"
        near = 4 * (self.x_ruler.high - self.x_ruler.low) / self.area.width()
        marks = [m.label for m in timeline.marks if m.start - near < moment < self._end(m) + near]
        values = [f"{kind.label}: {format_value(found.y, kind.unit)}" for kind, found in readings]
        return [] if self.message else [heading, *values, *dict.fromkeys(marks)]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = self._moment(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._timeline.zoomed = None
        self.moved.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if self._held is not None:
            self._timeline.pan(self._held - self._moment(event.position()))
        self._timeline.cursor = None if self.pointer is None else self._moment(self.pointer)
        self.moved.emit()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._timeline.cursor = None
        # Later, since the pointer also leaves a chart whose page is half deleted.
        QTimer.singleShot(0, self, self.moved.emit)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.setAccepted(bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))
        if event.isAccepted():
            factor = 1.3 ** (event.angleDelta().y() / 120)
            self._timeline.zoom(factor, self._moment(event.position()))
            self.moved.emit()

    def _moment(self, point: QPointF) -> float:
        left, right = self._timeline.window
        return left + (point.x() - self.area.left()) / self.area.width() * (right - left)

    def _end(self, mark: Mark) -> float:
        return min(mark.start if mark.end is None else mark.end, self._timeline.until)

    def _draw_marks(self, painter: QPainter, marks: Sequence[Mark]) -> None:
        starts, ends = self.px([mark.start for mark in marks]), self.px([*map(self._end, marks)])
        spans = zip(marks, starts.tolist(), ends.tolist(), strict=True)
        placed = [(mark.kind, mark.label, left, right) for mark, left, right in spans]
        painting.draw_marks(painter, self.area, placed, labelled=self.labels_marks)

    def _lines(self) -> list[TraceLine]:
        return [
            TraceLine(trace, theme().series(self.slot(index, case) or 0), dash=index)
            for index, kind in enumerate(self._kinds)
            for case, trace in self._timeline.traces(kind.name)
        ]
