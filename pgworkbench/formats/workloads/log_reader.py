"""Telling what each of a log's entries is, when it was written, and by which session."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pgworkbench.formats.workloads.call_recorder import BLOCK, CallRecorder
from pgworkbench.formats.workloads.log_calls import LogCalls
from pgworkbench.formats.workloads.log_clock import LogClock, LogFilter
from pgworkbench.formats.workloads.log_entries import EntryParts, LogEntry
from pgworkbench.formats.workloads.log_files import LogFile
from pgworkbench.formats.workloads.log_sessions import LogSession, LogSessions, SessionLine
from pgworkbench.formats.workloads.prefixes import LineOrigin
from pgworkbench.formats.workloads.statement_table import StatementTable
from pgworkbench.library.captures import PARAMETERS

NOT_A_STATEMENT, EMPTY, FILTERED = "no statement", "empty", "outside the filter"
REPEATED = "repeated by auto_explain"
_VERB = re.compile(r"(statement|execute fetch from|execute|parse|bind|plan)(?: (.*))?")
# A plan's label ends its line, and so may any once the line's end has been trimmed.
_LABEL_ALONE = re.compile(r"(?:duration: )?[^:\n]*:(?=\n)")
_TIME_ALONE = re.compile(r"duration: (\d+\.\d+) ms")
_VALUE_LISTS = ("parameters", "Parameters")
_CONNECTIONS = ("connection authorized: ", "disconnection: ")
# The one context that a client's own statement can have.
_OF_A_PORTAL = ("unnamed portal ", 'portal "')
_LOOKS_TRANSLATED = re.compile(r"[^\n]*: (?:SELECT|INSERT|UPDATE|DELETE|BEGIN)\b", re.IGNORECASE)
_ERRORS = ("ERROR", "FATAL", "PANIC")
_REMARKS = ("LOG", "WARNING", "NOTICE", "INFO", "DEBUG")


class LogReader:
    """Reads one file after another, so that a session can go on in the next."""

    def __init__(self, table: StatementTable, recorder: CallRecorder, wanted: LogFilter) -> None:
        self._recorder, self.calls = recorder, LogCalls(table, recorder)
        self.sessions, self._clock = LogSessions(wanted), LogClock(wanted)
        # Lines, by the reason.
        self.ignored: Counter[str] = Counter()
        self.unread = 0
        self.has_times = self.has_fractions = False
        self.looks_translated = False
        # Why the last entry was ignored, if it was: so are the lines that belong to it.
        self._reason = ""
        self.last_second, self._seconds = "", 0.0

    def read(self, file: LogFile, entries: Sequence[LogEntry]) -> None:
        """Take some entries. What nearly all of them need is done here, since a call costs time."""
        lines, calls = self.sessions.lines, self.calls
        last_second, last_fraction, at, is_in_time = "", "", 0.0, True
        for second, fraction, head, message, parts in entries:
            level, session, origin = line = lines.get(head) or self.sessions.line_of(head, file)
            if "\n" in message:
                message = _as_it_was_said(message, file)
            label, colon, text = message.partition(": ")
            if level == "DETAIL" and calls.row and label in _VALUE_LISTS:
                calls.row[PARAMETERS] = text
                continue
            if fraction != last_fraction or second != last_second or not second:
                last_second, last_fraction = second, fraction
                at = self._time_of(second, fraction, origin)
                is_in_time = self._clock.since <= at < self._clock.until
            if level != "LOG" or not (session and is_in_time) or (parts and _is_nested(parts)):
                self._other(line, at, message, parts)
                continue
            if calls.put_off:
                calls.catch_up()
            self._reason, calls.row, duration = "", None, None
            if label == "duration":
                number, _, text = text.partition(" ms  ")
                try:
                    duration = float(number)
                except ValueError:
                    text = ""  # It is a time alone, or another message that begins alike.
                label, colon, text = text.partition(": ")
            verb, name = _verb_and_name(label if colon else "")
            if verb == "statement" or verb == "execute":
                calls.call(session, at, text, duration, name)
            elif verb == "bind" or verb == "parse":
                calls.before_call(session, text, duration or 0.0)
                session.began = at if verb == "bind" else None
            else:
                self._no_call(line, at, message, parts, label, duration)
            if parts and isinstance(parts, EntryParts) and parts.detail:
                self._detail(session, parts.detail)
        self._flush_if_full(is_at_a_second=False)

    def finish(self) -> None:
        self.calls.catch_up()
        for session in self.sessions.all():
            self.calls.count_plans(session)
        self._recorder.flush(has_whole_seconds=self._has_whole_seconds)

    def _time_of(self, second: str, fraction: str, origin: LineOrigin) -> float:
        if not second:
            second, fraction = origin.second, origin.fraction
        if second != self.last_second and second:
            self.last_second, self._seconds = second, self._clock.seconds(second, origin.zone)
            self.has_times, self.has_fractions = True, self.has_fractions or bool(fraction)
            if origin.level == "LOG":
                self._flush_if_full(is_at_a_second=True)
        return self._seconds + float(fraction) if fraction else self._seconds

    @property
    def _has_whole_seconds(self) -> bool:
        return self.has_times and not self.has_fractions

    def _flush_if_full(self, *, is_at_a_second: bool) -> None:
        # The calls of a whole second are spread over it together.
        may_cut = is_at_a_second or not self._has_whole_seconds
        if may_cut and len(self._recorder.rows) >= BLOCK:
            self.calls.catch_up()
            self._recorder.flush(has_whole_seconds=self._has_whole_seconds)

    def _no_call(
        self, line: SessionLine, at: float, message: str, parts: Any, label: str, ms: float | None
    ) -> None:
        (_, session, origin), (verb, name) = line, _verb_and_name(label)
        assert session
        if verb == "plan" and ms is not None:
            if not self.calls.plan(session, at, message.partition("\n")[2], ms):
                self._ignore(REPEATED, message, parts)
        elif verb == "execute fetch from":
            self.calls.fetch(session, name or "", ms)
        elif alone := _TIME_ALONE.fullmatch(message):
            self.calls.ended(session, float(alone[1]))
        elif message.startswith(_CONNECTIONS):
            self.calls.count_plans(session)
            self.sessions.begin_anew(origin, message, is_captured=True)
        else:
            self.looks_translated |= bool(_LOOKS_TRANSLATED.match(message))
            self._ignore(NOT_A_STATEMENT, message, parts)

    def _detail(self, session: LogSession, detail: str) -> None:
        label, _, text = detail.partition(": ")
        if label in _VALUE_LISTS:
            self.calls.values(text)
        elif label == "prepare":
            self.calls.prepares(session, text)

    def _other(self, line: SessionLine, at: float, message: str, parts: Any) -> None:
        """Take an entry that is not the server's own at the level LOG, or is not wanted."""
        level, session, origin = line
        if not level:
            self._stray(message, parts)
        elif session is None or not self._clock.since <= at < self._clock.until:
            if level == "LOG" and message.startswith(_CONNECTIONS) and not _is_nested(parts):
                self.sessions.begin_anew(origin, message, is_captured=at >= self._clock.since)
            self._ignore(FILTERED, message, parts)
        elif level in _ERRORS:
            self._error(session, level, at, parts or EntryParts())
        elif level in _REMARKS:
            self._ignore(NOT_A_STATEMENT, message, parts)
            if message == "there is no transaction in progress":
                self.calls.was_in_no_transaction(session)
        elif self._reason:
            self._ignore(self._reason, message, "")
        elif level == "DETAIL":
            self._detail(session, message)

    def _error(self, session: LogSession, level: str, at: float, parts: EntryParts) -> None:
        self.calls.catch_up()
        self._reason, self.calls.row = "", None
        if text := parts.statement:
            self.calls.failure(session, at, text, parts.context, has_fractions=self.has_fractions)
        elif level == "ERROR" and (parts.detail or parts.context):
            # One that has neither is about the next call, such as a name that was never prepared.
            self.calls.failed_commit(session)

    def _stray(self, message: str, parts: Any) -> None:
        said = "" if isinstance(parts, EntryParts) else parts
        lines = 1 + message.count("\n") + said.count("\n")
        if message or said.strip() or isinstance(parts, EntryParts):
            self.unread += lines
        else:
            self.ignored[EMPTY] += lines

    def _ignore(self, reason: str, message: str, parts: Any) -> None:
        self.calls.catch_up()
        lines = parts.lines if isinstance(parts, EntryParts) else 1 + message.count("\n")
        self.ignored[reason] += lines
        self._reason, self.calls.row = reason, None


def _as_it_was_said(message: str, file: LogFile) -> str:
    """A message of several lines without stderr's tabs, and with a space after its label."""
    message = message.replace("\n\t", "\n") if file.is_indented else message
    found = ":\n" in message and _LABEL_ALONE.match(message)
    return f"{found[0]} {message[found.end() :]}" if found else message


@lru_cache(maxsize=1024)
def _verb_and_name(label: str) -> tuple[str, str | None]:
    """The parts of a label such as `execute S_1`. Any other message has no verb."""
    found = _VERB.fullmatch(label)
    return (found[1], found[2]) if found else ("", None)


def _is_nested(parts: Any) -> bool:
    """Whether an entry was written from within a statement, as by RAISE LOG.

    Such a one can say anything. The server's entry for a call has no STATEMENT.
    """
    if not parts:
        return False
    return bool(parts.statement or (parts.context and not parts.context.startswith(_OF_A_PORTAL)))
