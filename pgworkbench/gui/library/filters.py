"""The search field and the filters above the list of runs."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from PySide6.QtCore import QDate, QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QDateEdit, QWidget

from pgworkbench.gui.kit.controls import SearchField, button
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.library.search import RunFilter
from pgworkbench.workbench.run_metadata import Facets

_BETWEEN = -1
_PERIODS = {
    "Any date": 0,
    "Today": 1,
    "Last 7 days": 7,
    "Last 30 days": 30,
    "Last 12 months": 365,
    "Between…": _BETWEEN,
}


class Filters(QWidget):
    """The search field and filters of the library. `query()` is what they select."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.search = SearchField("Search titles, tags, notes and answers")
        self.experiment = _choice("Experiment", "All experiments", 11)
        self.server = _choice("Server", "All servers", 7)
        self.version = _choice("PostgreSQL version", "All versions", 7)
        self.period = QComboBox()
        self.period.setAccessibleName("Date")
        for text, days in _PERIODS.items():
            self.period.addItem(text, days)
        self.starred = button("Starred", icon="star")
        self.starred.setCheckable(True)
        self.first_day, self.last_day = _day("First day", -30), _day("Last day", 0)
        words = [label(word, "muted", wrap=False) for word in ("From", "to")]
        self._days = boxed(row(STRETCH, words[0], self.first_day, words[1], self.last_day))
        self._choices = (self.experiment, self.server, self.version, self.period)
        self.setLayout(
            column(row((self.search, 1), *self._choices, self.starred), self._days, spacing=8)
        )
        self._days.hide()
        self.search.searched.connect(self._changed)
        self.starred.toggled.connect(self._changed)
        for choice in self._choices:
            choice.currentIndexChanged.connect(self._changed)
        for day in (self.first_day, self.last_day):
            day.dateChanged.connect(self._changed)

    def query(self) -> RunFilter:
        days, since, until = self.period.currentData(), None, None
        if days == _BETWEEN:
            first, last = sorted(_date(day) for day in (self.first_day, self.last_day))
            since, until = _midnight(first), _midnight(last + timedelta(1))
        elif days:
            since = _midnight(date.today() - timedelta(days - 1))
        return RunFilter(
            text=self.search.text().strip(),
            experiment=self.experiment.currentData(),
            server=self.server.currentData(),
            version=self.version.currentData(),
            since=since,
            until=until,
            starred=self.starred.isChecked(),
        )

    def offer(self, facets: Facets) -> None:
        _offer(self.experiment, facets.experiments)
        _offer(self.server, facets.servers)
        _offer(self.version, facets.versions)

    def clear(self) -> None:
        with QSignalBlocker(self):
            self.search.clear()
            self.starred.setChecked(False)
            for choice in self._choices:
                choice.setCurrentIndex(0)
        self.changed.emit()

    def _changed(self) -> None:
        self._days.setVisible(self.period.currentData() == _BETWEEN)
        on = self.starred.isChecked()
        self.starred.setIcon(icon("star-filled", "warn") if on else icon("star"))
        self.changed.emit()


def _choice(name: str, everything: str, characters: int) -> QComboBox:
    choice = QComboBox()
    choice.setAccessibleName(name)
    choice.addItem(everything, "")
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    choice.setMinimumContentsLength(characters)
    return choice


def _offer(choice: QComboBox, values: Sequence[str]) -> None:
    """Fill a combo box. The chosen value stays in it, even when its last run has gone."""
    chosen = choice.currentData()
    values = [*values, *([chosen] if chosen and chosen not in values else [])]
    if values == [choice.itemData(index) for index in range(1, choice.count())]:
        return
    with QSignalBlocker(choice):
        while choice.count() > 1:
            choice.removeItem(1)
        for value in values:
            choice.addItem(value, value)
        choice.setCurrentIndex(choice.findData(chosen))
    choice.view().setMinimumWidth(min(choice.view().sizeHintForColumn(0) + 24, 420))


def _day(name: str, days_from_today: int) -> QDateEdit:
    day = QDateEdit(QDate.currentDate().addDays(days_from_today))
    day.setAccessibleName(name)
    day.setDisplayFormat("yyyy-MM-dd")
    day.setDateRange(QDate(2000, 1, 1), QDate(2999, 1, 1))
    day.setCalendarPopup(True)
    return day


def _date(day: QDateEdit) -> date:
    return date(day.date().year(), day.date().month(), day.date().day())


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()
