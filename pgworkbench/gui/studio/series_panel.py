"""Each series' name and colour, and whether it is shown."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QCheckBox, QColorDialog, QLineEdit, QMenu, QWidget

from pgworkbench.charts.palette import series_colour
from pgworkbench.charts.style import THEMES
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import BarChart, Bars, Chart, Line, LineChart
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.layout import STRETCH, clear, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.studio.panel import MARGINS, StudioPanel

_OFFERED = 8


class SeriesRow(QWidget):
    """The controls for one series. `colour` is empty while the palette chooses it."""

    changed = Signal()

    def __init__(self, series: Bars | Line, edits: ChartEdits) -> None:
        super().__init__()
        self.original, self.colour = series.name, edits.colours.get(series.name, "")
        self._dark = THEMES[edits.theme].dark
        inherited = None if self.colour else edits.colour(series)
        self._automatic = inherited or series_colour(series.colour, dark=self._dark)
        self.shown = QCheckBox()
        self.shown.setAccessibleName(f"Show {series.name}")
        self.shown.setChecked(series.name not in edits.hidden)
        self.swatch = icon_button("edit", f"Colour of {series.name}", self._offer, "secondary")
        self.name = QLineEdit(edits.names.get(series.name, series.name))
        self.name.setPlaceholderText(series.name)
        self.name.setAccessibleName(f"Name of {series.name}")
        self.name.setMaxLength(200)
        self.name.setCursorPosition(0)
        self.setLayout(row(self.shown, self.swatch, (self.name, 1), spacing=6))
        self._paint_swatch()
        self.shown.toggled.connect(self.changed)
        self.name.textEdited.connect(self.changed)

    def choose_colour(self, colour: str) -> None:
        self.colour = colour
        self._paint_swatch()
        self.changed.emit()

    def _current(self) -> str:
        return self.colour or self._automatic

    def _paint_swatch(self) -> None:
        self.swatch.setIcon(_swatch(self._current()))

    def _offer(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Automatic", partial(self.choose_colour, ""))
        menu.addSeparator()
        for slot in range(_OFFERED):
            colour = series_colour(slot, dark=self._dark)
            menu.addAction(_swatch(colour), colour, partial(self.choose_colour, colour))
        menu.addSeparator()
        menu.addAction("Another colour…", self._ask)
        menu.popup(self.swatch.mapToGlobal(self.swatch.rect().bottomLeft()))

    def _ask(self) -> None:
        dialog = QColorDialog(QColor(self._current()), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(self._picked)
        dialog.open()

    def _picked(self, colour: QColor) -> None:
        self.choose_colour(colour.name())


class SeriesPanel(StudioPanel):
    """The studio's panel for renaming, colouring and hiding series."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[SeriesRow] = []
        self._edits = ChartEdits()
        self._list = column(spacing=6)
        self._hint = label(role="caption")
        self.setLayout(column(self._list, self._hint, STRETCH, margins=MARGINS))

    def load(self, chart: Chart, edits: ChartEdits) -> None:
        clear(self._list)
        series: Sequence[Bars | Line] = (
            chart.series if isinstance(chart, BarChart | LineChart) else ()
        )
        # A published series may share its name, and so its edits, with the measured one.
        firsts = {one.name: one for one in reversed(series)}
        self._edits = edits
        self.rows = [SeriesRow(one, edits) for one in series if firsts[one.name] is one]
        for each in self.rows:
            self._list.addWidget(each)
            each.changed.connect(self._collect)
        shared = "A name or a colour goes with its series to the other charts."
        self._hint.setText(shared if self.rows else "This kind of chart has no series.")

    def _collect(self) -> None:
        names = self._edits.names | {one.original: one.name.text().strip() for one in self.rows}
        colours = self._edits.colours | {one.original: one.colour for one in self.rows}
        self.changed.emit(
            {
                "names": {old: new for old, new in names.items() if new not in ("", old)},
                "colours": {name: colour for name, colour in colours.items() if colour},
                "hidden": tuple(one.original for one in self.rows if not one.shown.isChecked()),
            }
        )


def _swatch(colour: str) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(QRectF(pixmap.rect()), 10, 10)
    return QIcon(pixmap)
