"""The gallery's section of the experiments that the user has saved."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.request import Request
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.dialogs import confirm
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, clear, column, row
from pgworkbench.gui.kit.surfaces import CardButton
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task

if TYPE_CHECKING:
    from pgworkbench.workbench.saved_experiments import SavedExperiment


class MyExperiments(QWidget):
    """A card for each saved experiment, by its file's name. It is hidden while there is none.

    `opened` carries a request, its file, and whether it is to be edited.
    """

    opened = Signal(object, object, bool)
    loaded = Signal()

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._loading = context, Task(self)
        self.cards: dict[str, CardButton] = {}
        self._grid = FlowLayout(spacing=14, column_width=300)
        self.setLayout(column(label("My experiments", "heading"), self._grid, spacing=10))
        self.hide()

    def load(self) -> None:
        bench = self._context.bench
        if bench.has_saved_experiments:
            self._loading.run(lambda: bench.saved_experiments.all(), self._show)

    def show_matching(self, text: str) -> bool:
        """Show only the cards with all of these words, and return whether any is left."""
        for card in self.cards.values():
            whole = f"{card.accessibleName()} {card.accessibleDescription()}".casefold()
            card.setVisible(all(word in whole for word in text.casefold().split()))
        self.setVisible(found := any(not card.isHidden() for card in self.cards.values()))
        return found

    def _show(self, found: "list[SavedExperiment]") -> None:
        clear(self._grid)
        self.cards = {each.path.stem: self._card(each) for each in found}
        for card in self.cards.values():
            self._grid.addWidget(card)
        self.loaded.emit()

    def _card(self, saved: "SavedExperiment") -> CardButton:
        request, foot = saved.request, row(STRETCH, spacing=0)
        words = (
            label(str(saved.error), "error") if saved.error else label(saved.description, "caption")
        )
        items = (label(saved.title, "strong"), words, STRETCH, foot)
        card = CardButton(saved.title, saved.description, *items, spacing=6, margins=(15, 15, 9, 7))
        if not request:
            card.unsetCursor()
        else:
            card.clicked.connect(lambda: self.opened.emit(request, saved.path, False))
            edit = partial(self.opened.emit, request, saved.path, True)
            share = partial(self._hand_over, request)
            foot.addWidget(icon_button("edit", "Edit it", edit))
            foot.addWidget(icon_button("export", "Save it as one file, for a colleague", share))
        foot.addWidget(icon_button("trash", "Delete it", partial(self._delete, saved)))
        return card

    def _hand_over(self, request: Request) -> None:
        from pgworkbench.gui.wizard.custom.saving import hand_over

        hand_over(self, self._context, request)

    def _delete(self, saved: "SavedExperiment") -> None:
        def delete() -> None:
            bench = self._context.bench
            Task(self).run(
                lambda: bench.saved_experiments.remove(saved.path), lambda _: self.load()
            )

        text = f'"{saved.title}" is deleted for good. Its runs stay in the library.'
        confirm(self, "Delete this experiment?", text, "Delete", delete, danger=True)
