"""The last step: exactly what will be run, changed and undone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, Item, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, Fold
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.servers.typed_names import TypedNames
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.estimate import EstimateCard
from pgworkbench.gui.wizard.findings import FindingCards
from pgworkbench.gui.wizard.sql_check_card import SqlCheckCard

if TYPE_CHECKING:
    from pgworkbench.engine.preflight.readiness import Readiness


class ReviewStep(QWidget):
    def __init__(self, context: AppContext, preflight: DraftReview) -> None:
        super().__init__()
        self._preflight = preflight
        self.names, self.sql_check = TypedNames(), SqlCheckCard(context, preflight)
        self.script = CodeView(max_lines=400, name="SQL and commands")
        self.command = CodeView(sql=False, max_lines=12, name="The same run as a command")
        command = Fold("The same run as a command", self.command)
        self._details = Card(label("What it runs", "heading"), self.script, command)
        self.findings = FindingCards(preflight, self._changes)
        parts = (self.sql_check, self.findings, self.names, self._details, STRETCH)
        page = boxed(column(*parts, spacing=10))
        self.setLayout(row((scrolled(page), 1), EstimateCard(preflight), spacing=14))
        preflight.changed.connect(self._show)
        self._show()

    @property
    def may_run(self) -> bool:
        review, check = self._preflight.review, self._preflight.sql_check
        if not (review and check):
            return False
        return not (review.blocker or review.plan.asks or check.fault) and self.names.confirmed

    def _show(self) -> None:
        review = self._preflight.review
        self._details.setHidden(review is None)
        self.names.ask_for(review.production if review else ())
        # The check of the SQL comes later, and must not scroll the script back to its top.
        if review and (review.script, review.plan.command) != (self.script.text, self.command.text):
            self.script.set_text(review.script)
            self.command.set_text(review.plan.command)

    def _changes(self, server: "Readiness") -> Iterator[Item]:
        if not (review := self._preflight.review):
            return
        yield from (label(text, "muted") for text in review.changes[server.server])
        yield from (
            Banner("warn", f"Server-wide: {text}") for text in review.server_wide[server.server]
        )
