"""The standing of a run's cases so far, which is no verdict."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.runs import RunSpec, TrialRecord
from pgworkbench.domain.units import format_value, plural
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.layout import STRETCH, boxed, clear, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.kit.theme import theme

_MOST_CASES = 64


class CaseRow(QWidget):
    """A case's name, over a bar in its colour and its mean so far."""

    def __init__(self, name: str, case: int) -> None:
        super().__init__()
        self._bar, self.value = _Bar(case), label("no trial yet", "caption", wrap=False)
        self.value.setMinimumWidth(104)
        self.setLayout(column(label(name, "caption"), row((self._bar, 1), self.value), spacing=0))

    def show_mean(self, text: str, share: float) -> None:
        self.value.setText(text)
        self._bar.share = share
        self._bar.update()


class _Bar(QWidget):
    def __init__(self, case: int) -> None:
        super().__init__()
        self._case, self.share = case, 0.0

    def paintEvent(self, event: QPaintEvent) -> None:
        # A stub even with no trial, so that the list is the charts' legend too.
        bar = QRectF(0, self.height() / 2 - 4, max(self.width() * self.share, 4), 8)
        with QPainter(self) as painter:
            painter.fillRect(bar, QColor(theme().series(self._case)))


class StandingCard(Card):
    """The mean of the deciding metric for each case, in `rows`. The cases keep their order."""

    def __init__(self) -> None:
        self.rows: list[CaseRow] = []
        self._list, self._caption = column(spacing=6, margins=(0, 6, 0, 0)), label(role="caption")
        top = row(
            label("So far", "heading", wrap=False), STRETCH, Badge("not yet a verdict", "warn")
        )
        cases = scrolled(boxed(column(self._list, STRETCH, spacing=0)))
        super().__init__(top, self._caption, (cases, 1), spacing=4, margins=(14, 12, 10, 8))
        self._metric: Metric | None = None
        self._readings: dict[int, list[float]] = defaultdict(list)

    def set_spec(self, spec: RunSpec) -> None:
        self._metric = next((m for m in spec.metrics if m.name == spec.method.primary), None)
        clear(self._list)
        cases = range(len(spec.cases))[:_MOST_CASES] if self._metric and spec.cases[1:] else ()
        self.rows = [CaseRow(spec.case_name(case), case) for case in cases]
        for each in self.rows:
            self._list.addWidget(each)
        if metric := self._metric:
            better = f" {metric.better.capitalize()} is better." if metric.better else ""
            self._caption.setText(f"{metric.label}, as the mean of the trials.{better}")
        self.add_trials(())

    def add_trials(self, trials: Iterable[TrialRecord]) -> None:
        if not (metric := self._metric):
            return
        for trial in (each for each in trials if not each.invalid and metric.name in each.values):
            self._readings[trial.case].append(trial.values[metric.name])
        means = {case: fmean(found) for case, found in self._readings.items()}
        longest = max(map(abs, means.values()), default=0) or 1
        for case, mean in means.items():
            if case < len(self.rows):
                trials_so_far = plural(len(self._readings[case]), "trial")
                text = f"{format_value(mean, metric.unit)}, {trials_so_far}"
                self.rows[case].show_mean(text, abs(mean) / longest)
