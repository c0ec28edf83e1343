"""What the run will cost, beside the parameters and the review."""

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.params import ValueProblem
from pgworkbench.gui.kit.layout import STRETCH, clear, column
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.wizard.draft_review import DraftReview


class EstimateCard(QWidget):
    def __init__(self, preflight: DraftReview) -> None:
        super().__init__()
        self._preflight = preflight
        self._figures = column(spacing=1)
        self.setLayout(
            column(Card(label("Estimate", "heading"), self._figures, spacing=2), STRETCH)
        )
        self.setFixedWidth(200)
        preflight.changed.connect(self._show)

    def _show(self) -> None:
        plan, estimate, error = (
            self._preflight.plan,
            self._preflight.estimate,
            self._preflight.error,
        )
        # While the next one is made, the last one stays, in grey.
        self.setEnabled(plan is not None or error is not None)
        if plan and estimate:
            from pgworkbench.workbench.review_text import cost_figures

            clear(self._figures)
            for name, figure in cost_figures(plan, estimate).items():
                self._figures.addSpacing(9)
                self._figures.addWidget(label(name, "caption"))
                self._figures.addWidget(label(figure, "strong"))
        elif error:
            clear(self._figures)
            # A field says what is wrong with it, and once is enough.
            is_of_a_field = isinstance(error, ValueProblem)
            text = "It shows once the form is complete." if is_of_a_field else str(error)
            self._figures.addWidget(label(text, "caption" if is_of_a_field else "error"))
