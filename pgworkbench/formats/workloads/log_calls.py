"""From what sessions log to their calls. A call can take five entries, and an entry hold many."""

import math
import re
from collections.abc import Callable
from functools import partial

from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.formats.workloads.auto_explain import explained_statement
from pgworkbench.formats.workloads.call_recorder import CallRecorder
from pgworkbench.formats.workloads.log_sessions import LogSession, Portal
from pgworkbench.formats.workloads.statement_table import Counted, StatementTable
from pgworkbench.formats.workloads.statement_texts import StatementTexts
from pgworkbench.library.captures import (
    EXTENDED,
    JOINED,
    MILLISECONDS,
    PARAMETERS,
    PREPARED,
    CallRow,
)
from pgworkbench.sql.shapes import SessionRole
from pgworkbench.sql.splitter import placeholders

_FAILED_TO_BIND = re.compile(r"portal .*parameter \$")
_BOUND_VALUES = re.compile(r"portal .*with parameters: (.*)", re.DOTALL)
# What log_statement = mod does not log.
_NOT_UNDER_MOD = (StatementKind.READ, StatementKind.SESSION)
_IN_A_TRANSACTION = (SessionRole.ENDS, SessionRole.MARKS, SessionRole.ROLLS_BACK_A_PART)
_MOST_PORTALS = 20


class LogCalls:
    """Makes the recorder's rows. Call `catch_up` before each entry that is no part of the last."""

    def __init__(self, table: StatementTable, recorder: CallRecorder) -> None:
        self._recorder, self._texts = recorder, StatementTexts(table)
        # Calls that were logged for their own sake, and not for an error.
        self.logged = 0
        self.shortest_ms = math.inf
        # Whether any call was logged at its start, and any of those was no write and no DDL.
        self.has_untimed = self.has_untimed_reads = False
        # Whether any is known only from auto_explain.
        self.has_plans = False
        # The row that gets the values of a DETAIL, and a call that may need one to be understood.
        self.row: CallRow | None = None
        self.put_off: Callable[[], None] | None = None

    def catch_up(self) -> None:
        put_off, self.put_off = self.put_off, None
        if put_off:
            put_off()

    def call(
        self, session: LogSession, at: float, text: str, duration: float | None, name: str | None
    ) -> None:
        """Take a statement's own entry. It has a `name` if it came by the extended protocol."""
        session.awaited_before, session.awaited = session.awaited, text
        if session.plans:
            self._settle_plans(session, text, is_over=duration is not None, name=name)
        self.logged += 1
        if duration is None:
            milliseconds = 0.0
            self.has_untimed, session.began, session.is_running = True, at, True
        else:
            milliseconds, session.is_running = duration, False
            if milliseconds < self.shortest_ms:
                self.shortest_ms = milliseconds
            if session.bound and session.bound[0] == text:
                milliseconds += session.bound[MILLISECONDS]
            # Such an entry is written when its statement is over.
            at -= milliseconds / 1000
        session.bound, session.text, session.name = None, text, name
        if (counted := self._texts.statement(text)) is None:
            self.put_off = partial(self._unusual_call, session, at, text, milliseconds, name)
        elif name is None:
            self._add(session, counted, at, text, milliseconds, 0)
        elif name == "<unnamed>":
            self._add(session, counted, at, text, milliseconds, EXTENDED)
        else:
            self._named_call(session, counted, at, milliseconds, name)

    def _named_call(
        self, session: LogSession, counted: Counted, at: float, ms: float, name: str
    ) -> None:
        statement, _, portal = name.partition("/")
        # Some drivers name every statement, and use each name once.
        is_prepared = statement not in ("", "<unnamed>") and session.names.get(counted) == statement
        session.names[counted] = statement
        flags = EXTENDED | PREPARED if is_prepared else EXTENDED
        self._add(session, counted, at, session.text, ms, flags)
        if portal:
            if len(session.portals) >= _MOST_PORTALS:
                del session.portals[next(iter(session.portals))]
            session.portals[name] = Portal(session.text, session.last_call, counted)
            session.awaited = ""

    def _add(
        self, session: LogSession, counted: Counted, at: float, text: str, ms: float, flags: int
    ) -> None:
        recorder, rows = self._recorder, self._recorder.rows
        if session.number < 0:
            session.number = recorder.new_session()
        if not session.has_shown_transactions:
            self._look_for_begin(session, counted.shape.role)
        if not (ms or self.has_untimed_reads):
            self.has_untimed_reads = counted.shape.kind in _NOT_UNDER_MOD
        if counted.last_identity is not session.identity:
            counted.identities.add(session.identity)
            counted.last_identity = session.identity
        session.last_call, session.statement = recorder.written + len(rows), counted
        kept = text if counted.is_kept else ""
        rows.append(row := [at, session.number, counted.number, flags, kept, "", ms])
        self.row = row if counted.is_kept else None

    def _look_for_begin(self, session: LogSession, role: SessionRole) -> None:
        if role in _IN_A_TRANSACTION:
            self._recorder.lacking_begin.append(self._recorder.first_call(session.number))
        session.has_shown_transactions = role is SessionRole.BEGINS or role in _IN_A_TRANSACTION

    def _unusual_call(
        self, session: LogSession, at: float, text: str, ms: float, name: str | None
    ) -> None:
        """Take several statements in one message, or a PREPARE, an EXECUTE or a DEALLOCATE."""
        pieces = self._texts.pieces(text, session.prepared)
        session.statement = None
        for number, piece in enumerate(pieces):
            flags = JOINED if number else 0
            if piece.values is not None and len(pieces) == 1:
                flags |= EXTENDED | PREPARED
            elif name is not None:
                flags |= EXTENDED
            sent = piece.text if flags & EXTENDED else piece.written_out
            self._add(session, piece.counted, at, sent, ms / len(pieces), flags)
            if self.row and flags & PREPARED:
                self.row[PARAMETERS] = piece.listed_values
        session.joined = (session.last_call, [piece.counted for piece in pieces])

    def values(self, listed: str) -> None:
        """Take the values of the last entry."""
        self.catch_up()
        if self.row:
            self.row[PARAMETERS] = listed

    def prepares(self, session: LogSession, text: str) -> None:
        """Take the PREPARE of the last entry's EXECUTE."""
        self._texts.pieces(text, session.prepared, only_prepares=True)

    def before_call(self, session: LogSession, text: str, milliseconds: float) -> None:
        """Take a parse or a bind. Its time and its values belong to the call that follows."""
        if milliseconds < self.shortest_ms:
            self.shortest_ms = milliseconds
        if session.bound and session.bound[0] == text:
            milliseconds += session.bound[MILLISECONDS]
        session.is_running = False
        session.bound = self.row = [text, 0, 0, 0, "", "", milliseconds]

    def fetch(self, session: LogSession, name: str, duration: float | None) -> None:
        """Take a fetch of more rows. Other calls may have come since that of its portal."""
        if portal := session.portals.get(name):
            session.text, session.last_call, session.statement = portal
            session.name = name
        session.is_running = True
        if duration is not None:
            self.ended(session, duration)

    def ended(self, session: LogSession, milliseconds: float) -> None:
        """Take the time of what was logged at its start."""
        if session.is_running:
            self.shortest_ms = min(self.shortest_ms, milliseconds)
            for _, counted in (calls := session.calls):
                counted.total_ms += milliseconds / len(calls)
        session.is_running = False

    def plan(self, session: LogSession, at: float, plan: str, milliseconds: float) -> bool:
        """Take auto_explain's entry, and return whether it may be the only one of its call."""
        statement = explained_statement(plan)
        if not statement or self._was_awaited(session, statement[0]):
            return False
        text, listed = statement
        if not self._is_partly_explained(session, text):
            self.count_plans(session)
        session.plans.append((at - milliseconds / 1000, text, listed, milliseconds))
        return True

    def _is_partly_explained(self, session: LogSession, text: str) -> bool:
        """Whether the session's plans are of some queries of this message, and not yet of all."""
        # Each query of a message is explained, and each plan has the text of all of them.
        if not session.plans or session.plans[0][1] != text:
            return False
        return len(session.plans) < len(self._texts.queries_of_plan(text))

    def _was_awaited(self, session: LogSession, text: str) -> bool:
        """Whether a plan is that of a call with an entry of its own, which then awaits no other."""
        if name := next((name for name, each in session.portals.items() if each.text == text), ""):
            del session.portals[name]
        elif text == session.awaited_before:
            session.awaited_before = ""
        elif text == session.awaited or self._texts.is_prepare(text, session.awaited):
            # A message of several statements has a plan for each.
            session.awaited = "" if len(session.calls) == 1 else session.awaited
        else:
            return False
        return True

    def _settle_plans(
        self, session: LogSession, text: str, *, is_over: bool, name: str | None
    ) -> None:
        """Count the plans that came before a call's entry, unless they are that call's."""
        explained, counted = session.plans[0][1], self._texts.statement(text)
        is_alike = explained == text or self._texts.is_prepare(explained, text)
        # In the extended protocol, a read is explained only when its portal is closed.
        comes_later = name is not None and counted and counted.shape.kind is StatementKind.READ
        if is_over and is_alike and not comes_later:
            session.plans, session.awaited = [], ""
        self.count_plans(session)

    def count_plans(self, session: LogSession) -> None:
        """Count the plans of the session's last message as calls."""
        plans, session.plans = session.plans, []
        queries = self._texts.queries_of_plan(plans[0][1]) if plans else ()
        for (at, _, listed, milliseconds), (counted, query) in zip(plans, queries, strict=False):
            self.logged += 1
            self.shortest_ms, self.has_plans = min(self.shortest_ms, milliseconds), True
            flags = EXTENDED if placeholders(query) else 0
            self._add(session, counted, at, query, milliseconds, flags)
            if self.row:
                self.row[PARAMETERS], self.row = listed, None

    def failure(
        self, session: LogSession, at: float, text: str, context: str, *, has_fractions: bool
    ) -> None:
        """Take an error in the statement `text`, which may or may not have had an entry."""
        bound = session.bound if session.bound and session.bound[0] == text else None
        is_open = session.is_running or (session.name in session.portals and not bound)
        is_new = not (is_open and session.text == text) or _FAILED_TO_BIND.search(context)
        # The error is at the call's end. Only a bind, or an entry at its start, has its beginning.
        has_start = bound or (session.is_running and not is_new)
        began = session.began if session.began and has_start else at
        if is_new:
            before = self.logged, self.has_untimed, self.has_untimed_reads
            if self._is_partly_explained(session, text):
                session.plans = []  # They are of its own first queries.
            self.count_plans(session)
            name = "" if bound or placeholders(text) else None
            self.call(session, began, text, None, name)
            self.catch_up()
            self.logged, self.has_untimed, self.has_untimed_reads = before
            if bound:
                self.values(bound[PARAMETERS])
            elif values := _BOUND_VALUES.search(context):
                self.values(values[1])
        self._mark_as_failed(session, max(at - began, 0) if has_fractions else 0)

    def failed_commit(self, session: LogSession) -> None:
        """Take an error without a statement, as when a constraint is checked after an Execute."""
        last = session.statement
        is_a_write = last and last.shape.kind is StatementKind.WRITE and session.name is not None
        if is_a_write and not session.bound and session.last_call not in self._recorder.failed:
            self._mark_as_failed(session, 0)

    def _mark_as_failed(self, session: LogSession, seconds: float) -> None:
        for number, counted in (calls := session.calls):
            self._recorder.failed[number] = seconds
            counted.failed += 1
            counted.total_ms += 1000 * seconds / len(calls)
        session.is_running, session.awaited, self.row = False, "", None
        session.portals.clear()

    def was_in_no_transaction(self, session: LogSession) -> None:
        """Take the server's warning about a COMMIT or a ROLLBACK."""
        lacking = self._recorder.lacking_begin
        # The warning may follow the entry of its COMMIT, if that is written at its start.
        if session.is_running and session.number >= 0 and session.calls:
            first = self._recorder.first_call(session.number)
            if first in lacking[-10:]:
                lacking.remove(first)
        session.has_shown_transactions = True
