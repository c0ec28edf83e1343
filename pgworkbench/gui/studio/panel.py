"""What the studio's panels have in common."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Chart
from pgworkbench.gui.kit.layout import boxed, column
from pgworkbench.gui.kit.text import label

MARGINS = (2, 14, 8, 2)


class StudioPanel(QWidget):
    """The base of the studio's panels, each of which shows some fields of a chart's edits.

    `changed` carries new values by field name.
    """

    changed = Signal(object)

    def load(self, chart: Chart, edits: ChartEdits) -> None:
        raise NotImplementedError


def captioned(caption: str, field: QWidget) -> QWidget:
    field.setAccessibleName(caption)
    return boxed(column(label(caption, "caption"), field, spacing=4))


def choice(name: str = "") -> QComboBox:
    """A combo box that long entries do not widen."""
    made = QComboBox()
    made.setAccessibleName(name)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setMinimumContentsLength(6)
    return made
