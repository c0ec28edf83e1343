"""What pre-flight found on each server."""

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.needs import Severity
from pgworkbench.domain.experiment.params import ValueProblem
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import AnyTone, Badge, Banner, NamedAction, Spinner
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


def _state(server: "Readiness", preflight: DraftReview, *, speaks_of_sql: bool) -> Badge:
    """A server's state in a word. "Ready" means that the run's SQL has been seen to run too."""
    severities, check = {finding.severity for finding in server.findings}, preflight.sql_check
    if Severity.BLOCKS in severities or (speaks_of_sql and check and check.fault):
        return Badge("cannot run", "bad")
    if not server.version:
        return Badge("checked when the run starts")
    if speaks_of_sql and not (check and check.has_run):
        return Badge("SQL not tried yet", "warn" if check else "neutral")
    word = "ready" if speaks_of_sql else "suitable"
    return (
        Badge(f"{word}, with limits", "warn")
        if severities - {Severity.NOTE}
        else Badge(word, "good")
    )


def _card(server: "Readiness", state: Badge, body: Iterable[Item], *, baseline: bool) -> Card:
    name = f"Sandbox {server.server}" if server.sandbox else server.server
    version = label(f"PostgreSQL {server.version}" if server.version else "", "muted", wrap=False)
    badges = [Badge("production", "bad")] if server.production else []
    badges += [Badge("baseline", "info")] if baseline else []
    top = row(ElidedLabel(name, "strong"), version, *badges, STRETCH, state)
    return Card(top, *body, spacing=8)


class FindingCards(QWidget):
    """A card for each server, below what a file asks for. The review adds `more` to each.

    A problem of the parameters that are `still_to_come` is shown as no fault. `fix_wanted` carries
    an error that the user wants to be led to.
    """

    fix_wanted = Signal(object)

    def __init__(
        self, preflight: DraftReview, more: More | None = None, still_to_come: Collection[str] = ()
    ) -> None:
        super().__init__()
        self._preflight, self._more, self._still_to_come = preflight, more, still_to_come
        self._cards = column(spacing=10)
        self.trust = TrustCard()
        self.trust.changed.connect(preflight.draft.set_trusted)
        self.setLayout(column(self.trust, self._cards, spacing=10))
        self._shown: tuple[object, object] = (self, self)
        preflight.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        review, error = self._preflight.review, self._preflight.error
        trusted = self._preflight.draft.request.trusted
        self.trust.show_plan(self._preflight.plan, error, trusted=trusted)
        shown = (error or review, self._preflight.sql_check)
        if all(new is old for new, old in zip(shown, self._shown, strict=True)):
            return
        self._shown = shown
        clear(self._cards)
        if isinstance(error, ValueProblem) and error.name in self._still_to_come:
            later = "The servers are checked in the review, once the next steps are filled in."
            self._cards.addWidget(Banner("neutral", later, error.explanation))
            return
        if error:
            self._cards.addWidget(Banner("bad", error.explanation, error.hint, self._way_to(error)))
        elif review is None:
            waiting = label(
                "Checking the values, the SQL and the servers. Nothing is changed.", "muted"
            )
            self._cards.addWidget(Card(row(Spinner(), (waiting, 1))))
        for note in review.notes if review else ():
            self._cards.addWidget(Banner("neutral", note))
        for number, server in enumerate(review.servers if review else ()):
            first = number == 0 and review is not None and len(review.servers) > 1
            state = _state(server, self._preflight, speaks_of_sql=self._more is not None)
            more = self._more(server) if self._more else ()
            findings = (
                Banner(_TONES[each.severity], each.message, each.fix, self._way_to(each.error))
                for each in server.findings
            )
            self._cards.addWidget(_card(server, state, (*findings, *more), baseline=first))
        if error or (review and any(server.findings for server in review.servers)):
            again = button("Check again", "ghost", "refresh", self._preflight.restart)
            self._cards.addLayout(row(again, STRETCH))

    def _way_to(self, error: WorkbenchError | None) -> NamedAction | None:
        if error and (error.place or isinstance(error, ValueProblem)):
            return "Go there", lambda: self.fix_wanted.emit(error)
        return None
