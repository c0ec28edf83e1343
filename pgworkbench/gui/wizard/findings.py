"""What pre-flight found on each server."""

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.needs import Severity
from pgworkbench.domain.experiment.params import ValueProblem
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import AnyTone, Badge, Banner, Spinner
from pgworkbench.gui.kit.layout import STRETCH, Item, clear, column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.trust_card import TrustCard

if TYPE_CHECKING:
    from pgworkbench.engine.preflight.readiness import Readiness

_TONES: dict[Severity, AnyTone] = {
    Severity.BLOCKS: "bad",
    Severity.SKIPS: "warn",
    Severity.LACKS: "warn",
    Severity.NOTE: "neutral",
}
More = Callable[["Readiness"], Iterable[Item]]


def readiness_card(
    server: "Readiness", more: Iterable[Item] = (), *, baseline: bool = False
) -> Card:
    severities = {finding.severity for finding in server.findings}
    state = Badge(
        "ready" if server.version else "checked at the start",
        "good" if server.version else "neutral",
    )
    if severities - {Severity.NOTE}:
        blocked = Severity.BLOCKS in severities
        state.set("cannot run" if blocked else "runs, with limits", "bad" if blocked else "warn")
    name = f"Sandbox {server.server}" if server.sandbox else server.server
    version = label(f"PostgreSQL {server.version}" if server.version else "", "muted", wrap=False)
    badges = [Badge("production", "bad")] if server.production else []
    badges += [Badge("baseline", "info")] if baseline else []
    findings = (
        Banner(_TONES[found.severity], found.message, found.fix) for found in server.findings
    )
    return Card(
        row(ElidedLabel(name, "strong"), version, *badges, STRETCH, state),
        *findings,
        *more,
        spacing=8,
    )


class FindingCards(QWidget):
    """A card for each server, below what a file asks for. `more` adds to each server's card.

    A problem of the parameters that are `still_to_come` is shown as no fault.
    """

    def __init__(
        self, preflight: DraftReview, more: More = lambda _: (), still_to_come: Collection[str] = ()
    ) -> None:
        super().__init__()
        self._preflight, self._more, self._still_to_come = preflight, more, still_to_come
        self._cards = column(spacing=10)
        self.trust = TrustCard()
        self.trust.changed.connect(preflight.draft.set_trusted)
        self.setLayout(column(self.trust, self._cards, spacing=10))
        self._shown: object = self
        preflight.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        review, error = self._preflight.review, self._preflight.error
        trusted = self._preflight.draft.request.trusted
        self.trust.show_plan(self._preflight.plan, error, trusted=trusted)
        if (review or error) is self._shown:
            return
        self._shown = review or error
        clear(self._cards)
        if isinstance(error, ValueProblem) and error.name in self._still_to_come:
            later = "The servers are checked once a later step has the SQL to measure."
            self._cards.addWidget(Banner("neutral", later, error.explanation))
            return
        if error:
            self._cards.addWidget(Banner("bad", error.explanation, error.hint))
        elif review is None:
            waiting = label(
                "Checking the values, the SQL and the servers. Nothing is changed.", "muted"
            )
            self._cards.addWidget(Card(row(Spinner(), (waiting, 1))))
        for note in review.notes if review else ():
            self._cards.addWidget(Banner("neutral", note))
        for number, server in enumerate(review.servers if review else ()):
            first = number == 0 and review is not None and len(review.servers) > 1
            self._cards.addWidget(readiness_card(server, self._more(server), baseline=first))
        if error or (review and any(server.findings for server in review.servers)):
            again = button("Check again", "ghost", "refresh", self._preflight.restart)
            self._cards.addLayout(row(again, STRETCH))
