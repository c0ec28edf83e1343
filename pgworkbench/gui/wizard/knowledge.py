"""What the wizard has learnt of the user's server: its tables, placeholders and settings."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.records.servers import Target
from pgworkbench.experiments.shared import my_data, workload
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.servers.conninfo import looks_like_conninfo

if TYPE_CHECKING:
    from pgworkbench.measure.catalog.suggested_values import SuggestedValues
    from pgworkbench.measure.preview.placeholders import Placeholder
    from pgworkbench.measure.preview.tables import KnownTable

_TYPING_PAUSE_MS = 300


class ServerKnowledge(QObject):
    """It is read in the background, whatever is wrong with the draft, and fails in silence.

    The review is what reports a server that cannot be reached, and asks for its password.
    """

    tables_read = Signal()
    placeholders_read = Signal()
    settings_read = Signal()

    def __init__(
        self, context: AppContext, draft: Draft, preflight: DraftReview, owner: QWidget
    ) -> None:
        super().__init__(owner)
        self._context, self._draft, self._preflight = context, draft, preflight
        # The server that has the workload's tables; empty if they are yet to be made.
        self.server = ""
        self.tables: list[KnownTable] | None = None
        self.columns: dict[str, tuple[str, ...]] = {}
        # By a script's text, and then by number.
        self.placeholders: dict[str, dict[str, Placeholder]] = {}
        self.settings: dict[str, SuggestedValues] = {}
        # Those of the workload, and those of the variants.
        self._texts: dict[QObject, list[str]] = {}
        self._settings_of: Target | None = None
        self._tables, self._settings = Task(owner), Task(owner)
        self._placeholders = Task(owner, in_turn=True)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._read_placeholders)
        draft.validated.connect(self._follow_draft)
        preflight.changed.connect(self._follow_review)
        self._follow_draft()

    def want_placeholders(
        self, asker: QObject, texts: Iterable[str], *, at_once: bool = False
    ) -> None:
        self._texts[asker] = [text for text in texts if "$" in text]
        if at_once:
            self._read_placeholders()
        else:
            self._pause.start()

    def want_settings(self) -> None:
        bench, target = self._context.bench, next(iter(self._draft.targets), None)
        # Starting a sandbox now would disturb the run that is being measured.
        if not target or target == self._settings_of or self._context.running:
            return
        if self._may_reach(target.name):
            self._settings_of = target
            self._settings.run_job(
                lambda stop, _: bench.previews.suggested_values(target, stop),
                self._take_settings,
                lambda _: None,
            )

    def abandon(self) -> None:
        self._pause.stop()
        for task in (self._tables, self._settings, self._placeholders):
            task.abandon()

    def _may_reach(self, name: str) -> bool:
        """Whether the user chose it. A file can name any host, and any folder of programs."""
        request = self._draft.request
        is_own = not request.origin or request.trusted
        return is_own or not (looks_like_conninfo(name) or "/" in name or "\\" in name)

    def _wanted_server(self) -> str:
        values, draft = self._draft.values, self._draft
        if not values.get(workload.DATA, "") or not draft.has_values:
            return ""
        if source := values[workload.FROM_SERVER] or values[my_data.TABLE_SERVER]:
            return source
        is_made = workload.on_scratch(values) and (
            values[workload.DUMP] or values[workload.SETUP].sql
        )
        return "" if is_made else next((t.name for t in draft.targets if t.kind == "server"), "")

    def _follow_draft(self) -> None:
        wanted = self._wanted_server()
        if (wanted := wanted if self._may_reach(wanted) else "") != self.server:
            self.server, self.tables, self.columns, self.placeholders = wanted, None, {}, {}
            self._placeholders.abandon()
            self._read_tables()
            self.tables_read.emit()

    def _follow_review(self) -> None:
        if not (review := self._preflight.review):
            return
        if (found := review.servers[0].suggested_values) and found is not self.settings:
            self._settings_of = next(iter(review.plan.targets.values()))
            self._take_settings(found)
            # The review may have been given the password that was lacking.
            if self.tables is None:
                self._read_tables()

    def _read_tables(self) -> None:
        bench, server = self._context.bench, self.server
        self._tables.abandon()
        if server:
            self._tables.run_job(
                lambda stop, _: bench.previews.tables(server, stop),
                self._take_tables,
                lambda _: None,
            )

    def _take_tables(self, tables: "list[KnownTable]") -> None:
        self.tables, self.columns = tables, {table.name: table.columns for table in tables}
        self.tables_read.emit()
        self._read_placeholders()

    def _read_placeholders(self) -> None:
        bench, server = self._context.bench, self.server
        wanted = [text for each in self._texts.values() for text in each]
        texts = [text for text in wanted if text not in self.placeholders]
        if wanted and not texts:
            self.placeholders_read.emit()
        elif texts and self.tables is not None:
            self._placeholders.run_job(
                lambda stop, _: bench.previews.placeholders(server, texts, stop),
                self._take_placeholders,
                lambda _: None,
            )

    def _take_placeholders(self, found: "dict[str, dict[str, Placeholder]]") -> None:
        self.placeholders |= found
        self.placeholders_read.emit()

    def _take_settings(self, found: "dict[str, SuggestedValues]") -> None:
        self.settings = found or self.settings
        self.settings_read.emit()
