"""Annotations of a point or a span."""

from datetime import datetime
from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from pgworkbench.domain.records.chart_edits import Annotation, ChartEdits
from pgworkbench.domain.records.charts import BarChart, Chart, LineChart
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.gui.kit.controls import Segmented, button, icon_button
from pgworkbench.gui.kit.layout import STRETCH, boxed, clear, column, row
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.studio.panel import MARGINS, StudioPanel, captioned, choice

# Up to this many places are offered in a list; past it, the place is typed.
_LISTED = 40


class NotePosition(QWidget):
    """A place along a chart: one of a list, or any number in a range."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._list, self._number = choice(name), QDoubleSpinBox()
        self._number.setAccessibleName(name)
        self._number.setDecimals(1)
        self.setLayout(row(self._list, self._number))

    @property
    def value(self) -> float:
        return float(self._list.currentData()) if self._list.count() else self._number.value()

    def set_value(self, value: float) -> None:
        self._list.setCurrentIndex(max(self._list.findData(float(value)), 0))
        self._number.setValue(value)

    def offer(self, chart: BarChart | LineChart) -> None:
        places = _places(chart)
        listed = isinstance(chart, BarChart) or chart.dates or len(places) <= _LISTED
        self._list.clear()
        if listed:
            for place in places:
                self._list.addItem(_spell(chart, place), place)
        elif isinstance(chart, LineChart):
            self._number.setRange(places[0], places[-1])
            self._number.setSuffix(" s" if chart.x.unit is Unit.SECONDS else "")
        self._list.setVisible(listed)
        self._number.setVisible(not listed)


class NotesPanel(StudioPanel):
    """The studio's panel for adding and removing annotations."""

    def __init__(self) -> None:
        super().__init__()
        self._chart: BarChart | LineChart | None = None
        self._notes: tuple[Annotation, ...] = ()
        self.text = QLineEdit(placeholderText="What should the reader notice?", maxLength=160)
        self.kind = Segmented({"point": "A point", "span": "A span"}, name="What the note is about")
        self.series, self.start, self.end = choice(), NotePosition("At"), NotePosition("Up to")
        self.add = button("Add", icon="plus", on_click=self._add)
        self._series_row = captioned("Series", self.series)
        self._end_row = captioned("Up to", self.end)
        places = row((self._series_row, 1), (captioned("At", self.start), 1), (self._end_row, 1))
        form = column(self.kind, places, captioned("Text", self.text), row(STRETCH, self.add))
        self._form = boxed(form)
        self._hint = label("Only bars and curves take notes.", "caption")
        self._list = column(spacing=2)
        self.setLayout(column(self._form, self._hint, self._list, STRETCH, margins=MARGINS))
        self.kind.changed.connect(self._arrange)
        self.text.textChanged.connect(self._arrange)
        self.text.returnPressed.connect(self.add.click)
        self.series.activated.connect(self._go_to_peak)
        self._arrange()

    def load(self, chart: Chart, edits: ChartEdits) -> None:
        self._chart = chart if isinstance(chart, BarChart | LineChart) and _places(chart) else None
        self._form.setVisible(self._chart is not None)
        self._hint.setVisible(self._chart is None)
        self.series.clear()
        if self._chart is not None:
            for name in dict.fromkeys(one.name for one in self._chart.series):
                self.series.addItem(edits.names.get(name, name), name)
            self.start.offer(self._chart)
            self.end.offer(self._chart)
            self.end.set_value(_places(self._chart)[-1])
            self._go_to_peak()
        self._show(edits.annotations)

    def _go_to_peak(self) -> None:
        """Move the position to the series' highest point.

        That is the one that people most often want to name, and the hardest to type.
        """
        if isinstance(self._chart, LineChart):
            line = next(one for one in self._chart.series if one.name == self.series.currentData())
            known = [(y, x) for x, y in zip(line.x, line.y, strict=False) if y is not None]
            self.start.set_value(max(known, default=(0, 0))[1])

    def _arrange(self) -> None:
        self._series_row.setVisible(self.kind.value == "point")
        self._end_row.setVisible(self.kind.value == "span")
        self.add.setEnabled(bool(self.text.text().strip()))

    def _add(self) -> None:
        text = self.text.text().strip()
        if self.kind.value == "span":
            start, end = sorted((self.start.value, self.end.value))
            note = Annotation(text, start, end)
        else:
            note = Annotation(text, self.start.value, series=self.series.currentData() or "")
        self.text.setFocus()
        self.text.clear()
        self._change((*self._notes, note))

    def _remove(self, index: int) -> None:
        self._change(self._notes[:index] + self._notes[index + 1 :])

    def _change(self, notes: tuple[Annotation, ...]) -> None:
        self._show(notes)
        self.changed.emit({"annotations": notes})

    def _show(self, notes: tuple[Annotation, ...]) -> None:
        self._notes = notes
        clear(self._list)
        for index, note in enumerate(notes):
            remove = icon_button("trash", f"Remove {note.text}", partial(self._remove, index))
            self._list.addLayout(row((ElidedLabel(note.text), 1), remove))


def _places(chart: BarChart | LineChart) -> list[float]:
    if isinstance(chart, BarChart):
        return list(map(float, range(len(chart.categories))))
    return sorted({float(x) for line in chart.series for x in line.x})


def _spell(chart: BarChart | LineChart, place: float) -> str:
    if isinstance(chart, BarChart):
        return chart.categories[int(place)]
    if chart.dates:
        return f"{datetime.fromtimestamp(place):%d %b %Y %H:%M}"
    return format_value(place, chart.x.unit)
