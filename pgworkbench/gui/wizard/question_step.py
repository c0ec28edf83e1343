"""Step 1: the mechanism, and what was published."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.plots.thumbnail import Thumbnail
from pgworkbench.workbench.descriptions import describe


def question_step(experiment: CatalogEntry) -> QWidget:
    mechanism = label(experiment.about.mechanism, "prose", selectable=True)
    cards = [Card(label(experiment.about.summary, "answer"), mechanism, spacing=12, margins=22)]
    if published := experiment.about.publication:
        head = row(
            label(f"Published by {published.credit}", "heading", wrap=False),
            Badge("on another machine"),
            STRETCH,
        )
        if url := published.url:
            head.addWidget(
                button("Read it", "ghost", "link", lambda: QDesktopServices.openUrl(QUrl(url)))
            )
        cards.append(Card(head, label(published.finding, "prose", selectable=True), margins=22))
    picture = Thumbnail(experiment.about.picture, experiment.id)
    picture.setFixedHeight(120)
    metrics = [metric["label"] for metric in describe(experiment)["metrics"]]
    measured = metrics or ["Whatever the other experiment does"]
    side = Card(
        picture,
        4,
        label("It measures", "strong"),
        *(label(m, "muted") for m in measured),
        spacing=5,
    )
    side.setFixedWidth(270)
    return scrolled(
        boxed(row((column(*cards, STRETCH, spacing=14), 1), column(side, STRETCH), spacing=14))
    )
