"""A chart's wording, its axes and its details."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit

from pgworkbench.charts.edits import edited
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import BarChart, Chart, IntervalChart, LineChart
from pgworkbench.gui.kit.layout import STRETCH, column
from pgworkbench.gui.studio.panel import MARGINS, StudioPanel, captioned

_TEXTS = {
    "title": "Title",
    "subtitle": "Subtitle",
    "y_label": "Value axis",
    "x_label": "Other axis",
}
_SWITCHES = {
    "log_y": "Logarithmic value axis",
    "log_x": "Logarithmic horizontal axis",
    "show_intervals": "Show 95% intervals",
    "show_trials": "Show single trials",
    "show_winner": "Mark the winner and the baseline",
    "footer": "Footer with version, machine and rounds",
}


class TextPanel(StudioPanel):
    """The studio's panel for a chart's titles, axes and details.

    `fields` and `switches` go by the names of the edits. Those that do not apply are hidden.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fields = {name: QLineEdit() for name in _TEXTS}
        self.switches = {name: QCheckBox(text) for name, text in _SWITCHES.items()}
        self._rows = {name: captioned(_TEXTS[name], field) for name, field in self.fields.items()}
        self._original: dict[str, str] = {}
        self.has_footer = True
        parts = (*self._rows.values(), 4, *self.switches.values(), STRETCH)
        self.setLayout(column(*parts, spacing=10, margins=MARGINS))
        for name, field in self.fields.items():
            field.setMaxLength(300)
            field.textEdited.connect(partial(self._typed, name))
        for name, switch in self.switches.items():
            switch.toggled.connect(partial(self._switched, name))

    def load(self, chart: Chart, edits: ChartEdits) -> None:
        # The title as it reads with the cases' new names is not yet an edit of the title.
        self._original = _texts(edited(chart, ChartEdits(names=edits.names)))
        texts = _texts(edited(chart, edits))
        for name, field in self.fields.items():
            self._rows[name].setVisible(name in texts)
            field.setText(texts.get(name, ""))
            field.setCursorPosition(0)
        states = _states(chart, edits) | ({"footer": edits.footer} if self.has_footer else {})
        for name, switch in self.switches.items():
            switch.setVisible(name in states)
            switch.setChecked(states.get(name, False))

    def _typed(self, name: str, text: str) -> None:
        self.changed.emit({name: None if text == self._original[name] else text})

    def _switched(self, name: str, on: bool) -> None:
        self.changed.emit({name: on})


def _texts(chart: Chart) -> dict[str, str]:
    texts = {"title": chart.title, "subtitle": chart.subtitle}
    if isinstance(chart, BarChart | LineChart):
        texts["y_label"] = chart.y.label
    if isinstance(chart, BarChart | IntervalChart):
        texts["x_label"] = chart.x_label
    if isinstance(chart, LineChart):
        texts["x_label"] = chart.x.label
    return texts


def _states(chart: Chart, edits: ChartEdits) -> dict[str, bool]:
    states, shown = {}, edited(chart, edits)
    if isinstance(shown, LineChart) or (isinstance(shown, BarChart) and not shown.stacked):
        states["log_y"] = bool(shown.y.log)
    if isinstance(shown, LineChart) and not shown.dates:
        states["log_x"] = bool(shown.x.log)
    series = chart.series if isinstance(chart, BarChart | LineChart) else ()
    if isinstance(chart, IntervalChart) or any(one.low for one in series):
        states["show_intervals"] = edits.show_intervals
    if any(one.trials for one in series):
        states["show_trials"] = edits.show_trials
    if chart.standings:
        states["show_winner"] = edits.show_winner
    return states
