"""The builder's first step: an empty experiment, or an example to start from."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.request import Request
from pgworkbench.experiments.questions.custom import params
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Action, button
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, CardButton
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft

if TYPE_CHECKING:
    from pgworkbench.workbench.saved_experiments import SavedExperiment

_EMPTY = Request(params.ID, {params.WORK.name: ""})


class StartStep(QWidget):
    """`cards` are by the name of an example's file. `chosen` carries the request of one."""

    chosen = Signal(object)

    def __init__(self, context: AppContext, draft: Draft) -> None:
        super().__init__()
        self.cards: dict[str, CardButton] = {}
        self._draft, self._requests = draft, list[Request]()
        self._grid = FlowLayout(spacing=12, column_width=250)
        intro = label(draft.experiment.about.mechanism, "prose")
        heading = label("Start from one of these, or go on with what is filled in", "heading")
        self.setLayout(column(scrolled(boxed(column(intro, 2, heading, self._grid, STRETCH)))))
        self._offer("empty", "An empty experiment", "Bring your own data, SQL and probes.", _EMPTY)
        Task(self).run(lambda: context.bench.saved_experiments.examples(), self._offer_examples)

    def _offer_examples(self, examples: "list[SavedExperiment]") -> None:
        for each in examples:
            if each.request:
                self._offer(each.path.stem, each.title, each.description, each.request)

    def _offer(self, name: str, title: str, description: str, request: Request) -> None:
        words = (label(title, "strong"), label(description, "caption"), STRETCH)
        card = self.cards[name] = CardButton(title, description, *words, spacing=6)
        card.clicked.connect(lambda: self._choose(request))
        self._grid.addWidget(card)
        self._requests.append(request)

    def _choose(self, request: Request) -> None:
        """Keep the servers that the user has chosen, but not those of another example."""
        targets = self._draft.request.targets
        is_own = all(each.targets != targets for each in self._requests)
        self.chosen.emit(request.with_own({}, targets if is_own else ()))


def saved_step(request: Request, edit: Action) -> QWidget:
    """The first step of a saved experiment: what it is for, and the way into the builder."""
    description = str(request.values.get(params.DESCRIPTION.name, ""))
    how = "Its variables are in the third step, and the review shows all of its SQL."
    change = row(button("Edit the experiment", icon="edit", on_click=edit), STRETCH)
    card = Card(
        label(description or request.title, "answer"), label(how, "prose"), change, margins=22
    )
    return boxed(column(card, STRETCH))
