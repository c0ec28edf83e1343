"""The choice of the metric that decides."""

from pgworkbench.experiments.questions.custom import metrics
from pgworkbench.gui.kit.layout import row
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.editors import Editor, Picker


class DecideEditor(Editor):
    """Offers each metric of the draft that says which way is better."""

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, self._chosen, self.picker = draft, "", Picker("Decided by")
        self.picker.activated.connect(self._choose)
        draft.validated.connect(self._offer)
        self.setLayout(row(self.picker))

    def raw(self) -> str:
        return self._chosen

    def show_value(self, value: str) -> None:
        self._chosen = value.lower()
        self._offer()

    def _choose(self) -> None:
        self._chosen = self.picker.currentData()
        self.changed()

    def _offer(self) -> None:
        judged = (each for each in metrics.known(self._draft.values) if each.better)
        texts = {each.name: f"{each.label}: {each.better} is better" for each in judged}
        self.picker.clear()
        for name in dict.fromkeys([*texts, self._chosen]):
            self.picker.addItem(texts.get(name, name), name)
        self.picker.setCurrentIndex(self.picker.findData(self._chosen))
