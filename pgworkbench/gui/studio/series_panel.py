"""The name and colour of each series and each single bar, and whether a series is shown."""

from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QCheckBox, QColorDialog, QLineEdit, QMenu, QWidget

from pgworkbench.charts.palette import series_colour
from pgworkbench.charts.style import THEMES
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Chart
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.layout import STRETCH, clear, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.studio.panel import MARGINS, StudioPanel
from pgworkbench.gui.studio.parts import ChartPart, chart_parts

_OFFERED = 8


class SeriesRow(QWidget):
    """The controls for one series, bar or label. `colour` is empty while the palette chooses it."""

    changed = Signal()

    def __init__(self, part: ChartPart, edits: ChartEdits) -> None:
        super().__init__()
        self.original, self.colour = part.name, edits.colours.get(part.name, "")
        self._dark, self._automatic = THEMES[edits.theme].dark, part.colour
        self.shown = QCheckBox()
        self.shown.setAccessibleName(f"Show {part.name}")
        self.shown.setChecked(not part.is_series or part.name not in edits.hidden)
        self.swatch = icon_button("edit", f"Colour of {part.name}", self._offer, "secondary")
        self.name = QLineEdit()
        self.name.setPlaceholderText(part.name)
        self.name.setAccessibleName(f"Name of {part.name}")
        self.name.setMaxLength(max(len(part.name), 200))
        self.name.setText(edits.names.get(part.name, part.name))
        self.name.setCursorPosition(0)
        self.setLayout(row(self.shown, self.swatch, (self.name, 1), spacing=6))
        self.shown.setVisible(part.is_series)
        self.swatch.setVisible(bool(part.colour))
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
    """The studio's panel for renaming and colouring the parts of a chart, and hiding series."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[SeriesRow] = []
        self._edits = ChartEdits()
        self._list = column(spacing=6)
        self._hint = label(role="caption")
        self.setLayout(column(self._list, self._hint, STRETCH, margins=MARGINS))

    def load(self, chart: Chart, edits: ChartEdits) -> None:
        clear(self._list)
        self._edits, self.rows = edits, []
        for heading, parts in chart_parts(chart, edits).items():
            self._list.addWidget(label(heading, "caption"))
            for part in parts:
                self.rows.append(each := SeriesRow(part, edits))
                self._list.addWidget(each)
                each.changed.connect(self._collect)
        shared = "A name or a colour goes with its case to the other charts."
        self._hint.setText(shared if self.rows else "This chart has nothing to rename.")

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
