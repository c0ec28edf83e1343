"""From a log's entries to its calls. One call can take five entries, and one entry hold many."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.formats.workloads.auto_explain import explained_statement
from pgworkbench.formats.workloads.call_recorder import BLOCK, CallRecorder
from pgworkbench.formats.workloads.log_clock import LogClock, LogFilter
from pgworkbench.formats.workloads.log_files import EntryParts, LogEntry, LogFile
from pgworkbench.formats.workloads.log_sessions import LogSession, LogSessions, SessionLine
from pgworkbench.formats.workloads.prefixes import LineOrigin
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

NOT_A_STATEMENT, EMPTY, FILTERED = "no statement", "empty", "outside the filter"
REPEATED = "repeated by auto_explain"
_VERB = re.compile(r" *(statement|execute fetch from|execute|parse|bind|plan)(?: (.*))?")
_TIME_ALONE = re.compile(r"duration: [\d.]+ ms")
_VALUE_LISTS = ("parameters", "Parameters")
_CONNECTIONS = ("connection authorized: ", "disconnection: ")
_FAILED_TO_BIND = re.compile(r"portal .*parameter \$")
_BOUND_VALUES = re.compile(r"portal .*with parameters: (.*)", re.DOTALL)
_LOOKS_TRANSLATED = re.compile(r"[^\n]*: (?:SELECT|INSERT|UPDATE|DELETE|BEGIN)\b", re.IGNORECASE)
_ERRORS = ("ERROR", "FATAL", "PANIC")
# What log_statement = mod does not log.
_NOT_UNDER_MOD = (StatementKind.READ, StatementKind.SESSION)
_IN_A_TRANSACTION = (SessionRole.ENDS, SessionRole.MARKS, SessionRole.ROLLS_BACK_A_PART)


class LogReader:
    """Reads one file after another, so that a session can go on in the next."""

    def __init__(self, table: StatementTable, recorder: CallRecorder, wanted: LogFilter) -> None:
        self._recorder, self._texts = recorder, StatementTexts(table)
        self.sessions, self._clock = LogSessions(wanted), LogClock(wanted)
        # Lines, by the reason.
        self.ignored: Counter[str] = Counter()
        self.unread = 0
        # Calls that were logged for their own sake, and not for an error.
        self.logged_calls = 0
        self.shortest_ms = math.inf
        self.has_times = self.has_fractions = False
        # Whether any call was logged at its start, and any of those was no write and no DDL.
        self.has_untimed_calls = self.has_untimed_reads = False
        self.looks_translated = False
        # What the last entry was, for the lines that belong to it: they are `ignored` for the same
        # reason, or have the values of `_row`, or complete an error or an EXECUTE.
        self._reason = ""
        self._row: CallRow | None = None
        self._error: tuple[LogSession, float, list[str]] | None = None
        self._put_off: Callable[[], None] | None = None
        self.last_second, self._seconds = "", 0.0

    def read(self, file: LogFile, entries: Sequence[LogEntry]) -> None:
        """Take some entries. What nearly all of them need is done here, since a call costs time."""
        lines, is_indented = self.sessions.lines, file.is_indented
        last_second, last_fraction, at, is_in_time = "", "", 0.0, True
        for second, fraction, head, message, parts in entries:
            level, session, origin = line = lines.get(head) or self.sessions.line_of(head, file)
            if "\n" in message and is_indented:
                message = message.replace("\n\t", "\n")
            # A space follows the colon, or a newline where the line's end was trimmed.
            label, colon, text = message.partition(":")
            if level == "DETAIL" and self._row and label in _VALUE_LISTS:
                self._row[PARAMETERS] = text[1:]
                continue
            if fraction != last_fraction or second != last_second or not second:
                last_second, last_fraction = second, fraction
                at = self._time_of(second, fraction, origin)
                is_in_time = self._clock.since <= at < self._clock.until
            if level != "LOG" or session is None or not is_in_time:
                self._other(line, at, message, parts)
                continue
            if self._put_off:
                self._catch_up()
            self._reason, self._row, self._error = "", None, None
            duration = None
            if label == "duration":
                number, _, text = text.partition(" ms")
                try:
                    duration = float(number)
                except ValueError:
                    text = ""  # It is another message that begins alike.
                label, colon, text = text.partition(":")
            verb, name = _verb_and_name(label if colon else "")
            if verb == "statement" or verb == "execute":
                self._call(session, at, text[1:], duration, name)
            elif verb == "bind" or verb == "parse":
                self._before_call(session, text[1:], duration or 0.0)
                session.began = at if verb == "bind" else None
            else:
                self._no_call(line, at, message, parts, verb, duration)
            if parts and isinstance(parts, EntryParts) and parts.detail:
                self._detail(session, parts.detail)
        self._flush_soon()

    def finish(self) -> None:
        self._catch_up()
        for session in self.sessions.all():
            self._count_plans(session)
        self._flush()

    def _time_of(self, second: str, fraction: str, origin: LineOrigin) -> float:
        if not second:
            second, fraction = origin.second, origin.fraction
        if second != self.last_second and second:
            self.last_second, self._seconds = second, self._clock.seconds(second, origin.zone)
            self.has_times, self.has_fractions = True, self.has_fractions or bool(fraction)
            if len(self._recorder.rows) >= BLOCK and not (self.has_fractions or self._put_off):
                self._flush()
        return self._seconds + float(fraction) if fraction else self._seconds

    def _flush_soon(self) -> None:
        # Not before the last row has its values. With whole seconds, where a second ends.
        if len(self._recorder.rows) >= BLOCK and (self.has_fractions or not self.has_times):
            self._put_off = self._put_off or self._flush

    def _flush(self) -> None:
        self._recorder.flush(has_whole_seconds=self.has_times and not self.has_fractions)

    def _call(
        self, session: LogSession, at: float, text: str, duration: float | None, name: str | None
    ) -> None:
        """Take a statement's own entry. It has a `name` if it came by the extended protocol."""
        if session.plans:
            self._count_plans(session, unless_of=text)
        self.logged_calls += 1
        if duration is None:
            milliseconds = 0.0
            self.has_untimed_calls, session.began, session.is_running = True, at, True
        else:
            milliseconds, session.is_running = duration, False
            if milliseconds < self.shortest_ms:
                self.shortest_ms = milliseconds
            if session.bound and session.bound[0] == text:
                milliseconds += session.bound[MILLISECONDS]
            # Such an entry is written when its statement is over.
            at -= milliseconds / 1000
        session.bound, session.text_before, session.text = None, session.text, text
        if (counted := self._texts.statement(text)) is None:
            self._put_off = partial(self._unusual_call, session, at, text, milliseconds, name)
            return
        flags = 0 if name is None else EXTENDED
        if name and name != "<unnamed>":
            # Some drivers name every statement, and use each name once.
            name = name.partition("/")[0]
            flags |= PREPARED if session.names.get(counted) == name else 0
            session.names[counted] = name
        self._add(session, counted, at, text, milliseconds, flags)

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
        self._row = row if counted.is_kept else [None] * len(row)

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
            if self._row and flags & PREPARED:
                self._row[PARAMETERS] = piece.listed_values
        session.joined = (session.last_call, [piece.counted for piece in pieces])

    def _catch_up(self) -> None:
        put_off, self._put_off = self._put_off, None
        if put_off:
            put_off()

    def _before_call(self, session: LogSession, text: str, milliseconds: float) -> None:
        """Take a parse or a bind. Its time and its values belong to the call that follows."""
        if milliseconds < self.shortest_ms:
            self.shortest_ms = milliseconds
        if session.bound and session.bound[0] == text:
            milliseconds += session.bound[MILLISECONDS]
        session.is_running = False
        session.bound = self._row = [text, 0, 0, 0, "", "", milliseconds]

    def _more_of_last_call(
        self, session: LogSession, duration: float | None, *, is_fetch: bool
    ) -> None:
        """Take a fetch of more of its rows, or the time of a call that was logged at its start."""
        if duration is not None and (is_fetch or session.is_running):
            self.shortest_ms = min(self.shortest_ms, duration)
            for _, counted in (calls := session.calls):
                counted.total_ms += duration / len(calls)
        session.is_running = is_fetch and duration is None
        self._row = [None] * (MILLISECONDS + 1)

    def _no_call(
        self, line: SessionLine, at: float, message: str, parts: Any, verb: str, ms: float | None
    ) -> None:
        _, session, origin = line
        assert session
        if verb == "plan" and ms is not None:
            is_nested = isinstance(parts, EntryParts) and parts.context
            if is_nested or not self._plan(session, at, message.partition("plan:")[2][1:], ms):
                self._ignore(REPEATED, message, parts)
        elif verb == "execute fetch from" or _TIME_ALONE.fullmatch(message):
            self._more_of_last_call(session, ms, is_fetch=bool(verb))
        elif message.startswith(_CONNECTIONS):
            self._count_plans(session)
            self.sessions.begin_anew(origin, message, is_captured=True)
        else:
            self.looks_translated |= bool(_LOOKS_TRANSLATED.match(message))
            self._ignore(NOT_A_STATEMENT, message, parts)

    def _plan(self, session: LogSession, at: float, plan: str, milliseconds: float) -> bool:
        """Take auto_explain's entry, and return whether it may be the only one of its call."""
        if not (statement := explained_statement(plan)):
            return False
        text, listed = statement
        if text in (session.text, session.text_before) or self._texts.is_prepare(
            text, session.text
        ):
            return False
        # Each query of a message is explained, and each plan has the text of all of them.
        is_next = session.plans and session.plans[0][1] == text
        if not (is_next and len(session.plans) < len(self._texts.queries_of_plan(text))):
            self._count_plans(session)
        session.plans.append((at - milliseconds / 1000, text, listed, milliseconds))
        self._row = None
        return True

    def _count_plans(self, session: LogSession, unless_of: str = "") -> None:
        """Count the plans of the session's last message as calls, unless it has its own entry."""
        plans, session.plans = session.plans, []
        if (
            not plans
            or (text := plans[0][1]) == unless_of
            or self._texts.is_prepare(text, unless_of)
        ):
            return
        queries = self._texts.queries_of_plan(text)
        for (at, _, listed, milliseconds), (counted, query) in zip(plans, queries, strict=False):
            self.logged_calls += 1
            self.shortest_ms = min(self.shortest_ms, milliseconds)
            self.sessions.has_plans = True
            flags = EXTENDED if placeholders(query) else 0
            self._add(session, counted, at, query, milliseconds, flags)
            if self._row:
                self._row[PARAMETERS], self._row = listed, None

    def _detail(self, session: LogSession, detail: str) -> None:
        label, _, text = detail.partition(": ")
        if label in _VALUE_LISTS:
            self._catch_up()
            if self._row:
                self._row[PARAMETERS] = text
        elif label == "prepare":
            self._texts.pieces(text, session.prepared, only_prepares=True)

    def _other(self, line: SessionLine, at: float, message: str, parts: Any) -> None:
        """Take an entry that is not at the level LOG, or is not wanted."""
        level, session, _ = line
        if not level:
            lines = 1 + message.count("\n") + str(parts).count("\n")
            if message or str(parts).strip():
                self.unread += lines
            else:
                self.ignored[EMPTY] += lines
        elif session is None or not self._clock.since <= at < self._clock.until:
            self._catch_up()
            if level == "LOG" and message.startswith(_CONNECTIONS):
                self.sessions.begin_anew(line.origin, message, is_captured=at >= self._clock.since)
            self._ignore(FILTERED, message, parts)
        elif level in _ERRORS:
            self._catch_up()
            self._reason, self._row, self._error = "", None, (session, at, [])
            if isinstance(parts, EntryParts):
                self._error[2].append(parts.context)
                self._failed(parts.statement)
        elif level == "STATEMENT" and self._error:
            self._failed(message)
        elif level in ("WARNING", "NOTICE", "INFO", "DEBUG"):
            self._catch_up()
            if message == "there is no transaction in progress":
                self._was_in_no_transaction(session)
            self._ignore(NOT_A_STATEMENT, message, parts)
        else:
            self._attached(session, level, message)

    def _attached(self, session: LogSession, level: str, message: str) -> None:
        """Take a line such as DETAIL or CONTEXT, which is a part of the entry before it."""
        if self._reason:
            self._ignore(self._reason, message, "")
        elif self._error:
            self._error[2].append(message if level == "CONTEXT" else "")
        elif level == "DETAIL":
            self._detail(session, message)
        elif level == "CONTEXT" and session.plans and not (self._row or self._put_off):
            session.plans.pop()  # It is that of a statement in a function.

    def _failed(self, text: str) -> None:
        assert self._error
        (session, at, contexts), self._error = self._error, None
        if not text:
            return
        context = "\n".join(contexts)
        was_logged = session.is_running and session.text == text
        is_new = not was_logged or _FAILED_TO_BIND.search(context)
        bound = session.bound if session.bound and session.bound[0] == text else None
        # The error is at the call's end. Only a bind, or an entry at its start, has its beginning.
        began = session.began if session.began and (bound or not is_new) else at
        if is_new:
            values = _BOUND_VALUES.search(context)
            before = self.logged_calls, self.has_untimed_calls, self.has_untimed_reads
            self._call(session, began, text, None, "" if bound or placeholders(text) else None)
            self._catch_up()
            self.logged_calls, self.has_untimed_calls, self.has_untimed_reads = before
            if self._row and (bound or values):
                self._row[PARAMETERS] = bound[PARAMETERS] if bound else values and values[1]
        seconds = max(at - began, 0) if self.has_fractions else 0
        for number, counted in (calls := session.calls):
            self._recorder.failed[number] = seconds
            counted.failed += 1
            counted.total_ms += 1000 * seconds / len(calls)
        session.is_running, self._row = False, None

    def _was_in_no_transaction(self, session: LogSession) -> None:
        lacking = self._recorder.lacking_begin
        # The warning may follow the entry of its COMMIT, if that is written at its start.
        if session.is_running and session.number >= 0 and session.calls:
            first = self._recorder.first_call(session.number)
            if first in lacking[-10:]:
                lacking.remove(first)
        session.has_shown_transactions = True

    def _ignore(self, reason: str, message: str, parts: Any) -> None:
        lines = parts.lines if isinstance(parts, EntryParts) else 1 + message.count("\n")
        self.ignored[reason] += lines
        self._reason, self._row, self._error = reason, None, None


@lru_cache(maxsize=1024)
def _verb_and_name(label: str) -> tuple[str, str | None]:
    """The parts of a label such as `execute S_1`. Any other message has no verb."""
    found = _VERB.fullmatch(label)
    return (found[1], found[2]) if found else ("", None)
