"""The Experiments page: a card for each question."""

from collections.abc import Iterable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QPaintEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.about import Topic
from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.units import format_wait
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import SearchField, button
from pgworkbench.gui.kit.icons import IconLabel
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import CardButton, EmptyState, PageHeader
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.my_experiments import MyExperiments
from pgworkbench.gui.plots.thumbnail import Thumbnail
from pgworkbench.gui.start_cards import StartCards
from pgworkbench.gui.tasks.task import Task


class Gallery(QWidget):
    """The Experiments page: a searchable card for each experiment, by topic."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self.search = SearchField("Search experiments")
        self.search.setFixedWidth(260)
        self.durations = {each.id: label(role="caption", wrap=False) for each in EXPERIMENTS}
        self.cards = {experiment.id: self._card(experiment) for experiment in EXPERIMENTS}
        self._sections: dict[Topic, QWidget] = {}
        self._topics = column(spacing=22)
        self.start, self.mine = StartCards(context), MyExperiments(context)
        everything = button("Show all", on_click=self.search.clear)
        self.nothing = EmptyState("search", "No experiment matches", "", [everything])
        header = PageHeader(
            "Experiments",
            "Start from your server, or pick the question that you want answered.",
            [self.search],
        )
        parts = (self.start, self.mine, self._topics, self.nothing, STRETCH)
        body = scrolled(boxed(column(*parts, spacing=22, margins=(28, 4, 28, 22))))
        self.setLayout(column(row(header, margins=(28, 22, 28, 0)), (body, 1)))
        self.search.textChanged.connect(self._filter)
        self.mine.loaded.connect(lambda: self._filter(self.search.text()))
        self.search.returnPressed.connect(self._open_first_match)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        self.nothing.hide()
        # Once the window is up: the estimates load the planning code and the SQL parser.
        QTimer.singleShot(100, self, lambda: Task(self).run(_estimates, self._show_durations))

    def showEvent(self, event: QShowEvent) -> None:
        self.search.setFocus()
        self._add_sections(list(Topic)[:1])
        self.mine.load()

    def paintEvent(self, event: QPaintEvent) -> None:
        # The other topics lie below the fold, and laying them out would delay the first frame.
        if len(self._sections) < len(Topic):
            QTimer.singleShot(0, self, lambda: self._add_sections(Topic))

    def _card(self, experiment: CatalogEntry) -> CardButton:
        picture = Thumbnail(experiment.about.picture, experiment.id)
        picture.setFixedSize(72, 52)
        words = column(label(experiment.about.summary, "caption"), STRETCH)
        foot = row(
            label(experiment.id, "caption", wrap=False),
            STRETCH,
            IconLabel("clock", size=13),
            self.durations[experiment.id],
            spacing=4,
        )
        middle = row(column(picture, STRETCH), (words, 1), spacing=12)
        question = label(experiment.question, "strong")
        card = CardButton(
            experiment.question, experiment.about.summary, question, STRETCH, middle, foot
        )
        card.clicked.connect(lambda: self._open(experiment.id))
        return card

    def _show_durations(self, estimates: dict[str, float | None]) -> None:
        for name, seconds in estimates.items():
            text = f"from {format_wait(seconds)}" if seconds else "some minutes"
            self.durations[name].setText(text)

    def _add_sections(self, topics: Iterable[Topic]) -> None:
        for topic in (each for each in topics if each not in self._sections):
            self._sections[topic] = self._section(topic)
            self._topics.addWidget(self._sections[topic])

    def _section(self, topic: Topic) -> QWidget:
        grid = FlowLayout(spacing=14, column_width=300)
        for experiment in EXPERIMENTS:
            if experiment.about.topic is topic:
                grid.addWidget(self.cards[experiment.id])
        return boxed(column(label(topic.value, "heading"), grid, spacing=10))

    def _filter(self, text: str) -> None:
        self._add_sections(Topic)
        self.start.setHidden(bool(text.strip()))
        found = [each for each in EXPERIMENTS if _matches(each, text)]
        for experiment in EXPERIMENTS:
            self.cards[experiment.id].setHidden(experiment not in found)
        for topic, section in self._sections.items():
            section.setHidden(all(experiment.about.topic is not topic for experiment in found))
        self.nothing.setHidden(self.mine.show_matching(text) or bool(found))

    def _open_first_match(self) -> None:
        cards = (*self.mine.cards.values(), *self.cards.values())
        if shown := [card for card in cards if not card.isHidden()]:
            shown[0].click()

    def _open(self, name: str) -> None:
        self._context.open_wizard(Request(name, size=Size.QUICK))


def _estimates() -> dict[str, float | None]:
    """The seconds that each experiment takes at its smallest size, by its id."""
    from pgworkbench.workbench.descriptions import usual_seconds

    return {each.id: usual_seconds(each, Size.QUICK) for each in EXPERIMENTS}


def _matches(experiment: CatalogEntry, text: str) -> bool:
    fields = (experiment.id, experiment.question, experiment.about.topic, experiment.about.summary)
    whole = " ".join((*fields, experiment.about.mechanism, *experiment.about.keywords)).casefold()
    return all(word in whole for word in text.casefold().split())
