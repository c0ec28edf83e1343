"""The sessions of a log that is being read, and which of them each line belongs to."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgworkbench.formats.workloads.log_clock import LogFilter
from pgworkbench.formats.workloads.log_files import LogFile
from pgworkbench.formats.workloads.prefixes import LineOrigin
from pgworkbench.formats.workloads.statement_table import Counted
from pgworkbench.library.captures import CallRow

_AUTHORIZED = re.compile(
    r"connection authorized: user=(.*?) database=(.*?)(?: application_name=(.*?))?"
    r"(?: SSL enabled .*| GSS \(.*)?"
)
# With a line number in the prefix, no head comes twice.
_MOST_HEADS = 20_000


class Portal(NamedTuple):
    """A call whose rows are fetched some at a time."""

    text: str
    call: int
    statement: Counted


@dataclass(eq=False, slots=True)
class LogSession:
    """What has to be remembered of a session between its entries."""

    # Its database, user and application.
    identity: tuple[str, str, str] = ("", "", "")
    # Given with its first call.
    number: int = -1
    # Whether it is known if the session was in a transaction when the capture began.
    has_shown_transactions: bool = False
    # Its last message, and the name of that in the extended protocol.
    text: str = ""
    name: str | None = None
    # Its last two messages, as long as auto_explain's plans of them may yet come.
    awaited: str = ""
    awaited_before: str = ""
    # The number and the statement of its last call, and the same for its last message of several.
    last_call: int = -1
    statement: Counted | None = None
    joined: tuple[int, Sequence[Counted]] = (-1, ())
    # Whether its last message was logged at its start, and nothing has shown its end.
    is_running: bool = False
    # When that message, or the call that is bound, began.
    began: float | None = None
    # The parse and bind of a call that is yet to come, as a row with its text in the first place.
    bound: CallRow | None = None
    # The name under which it last ran each statement, and what it has prepared with PREPARE.
    names: dict[Counted, str] = field(default_factory=dict)
    prepared: dict[str, str] = field(default_factory=dict)
    # Its last few named portals, by the name that the log gives their calls.
    portals: dict[str | None, Portal] = field(default_factory=dict)
    # Plans that are not yet known to be calls, each with its start, text, values and milliseconds.
    plans: list[tuple[float, str, str, float]] = field(default_factory=list)

    @property
    def calls(self) -> list[tuple[int, Counted]]:
        """The number and the statement of each call in its last message."""
        if not self.statement:
            return []
        together = self.joined[1] if self.joined[0] == self.last_call else [self.statement]
        return list(enumerate(together, self.last_call + 1 - len(together)))


class SessionLine(NamedTuple):
    """What a line's head stands for. It has no session if the filter leaves it out."""

    level: str
    session: LogSession | None
    origin: LineOrigin


class LogSessions:
    """The open sessions. `lines` remembers what `line_of` has found."""

    def __init__(self, wanted: LogFilter) -> None:
        self._wanted = (wanted.database, wanted.user, wanted.application)
        self._open: dict[str, LogSession] = {}
        self._heads: dict[str, list[Any]] = {}
        self._identities: dict[tuple[str, str, str], tuple[str, str, str]] = {}
        self.lines: dict[Any, SessionLine] = {}
        # The databases, the users and the applications that were seen, wanted or not.
        self.names: tuple[Counter[str], ...] = (Counter(), Counter(), Counter())
        self.has_ids = False

    def all(self) -> Iterable[LogSession]:
        return self._open.values()

    def line_of(self, head: Any, file: LogFile) -> SessionLine:
        origin = file.origin(head) if head else LineOrigin("")
        if len(self.lines) > _MOST_HEADS:
            self.forget_heads()
        self.has_ids |= bool(origin.session)
        session = self._open.get(origin.session) or LogSession()
        said = (origin.database, origin.user, origin.application)
        known = session.identity
        if any(new and old and new != old for new, old in zip(said[:2], known, strict=False)):
            # Its process id has been given out again.
            self._forget(origin.session)
            session, known = LogSession(), said
        database, user, application = (new or old for new, old in zip(said, known, strict=True))
        if (database, user, application) != session.identity:
            self._identify(session, (database, user, application))
        self._open[origin.session] = session
        pairs = zip(self._wanted, session.identity, strict=True)
        is_wanted = all(wanted in ("", name) for wanted, name in pairs)
        line = self.lines[head] = SessionLine(origin.level, session if is_wanted else None, origin)
        self._heads.setdefault(origin.session, []).append(head)
        return line

    def begin_anew(self, origin: LineOrigin, message: str, *, is_captured: bool) -> None:
        """Take the entry of a connection or a disconnection, after which its id means another."""
        self._forget(origin.session)
        if found := _AUTHORIZED.fullmatch(message):
            session = self._open[origin.session] = LogSession(has_shown_transactions=is_captured)
            self._identify(session, (found[2], found[1], found[3] or ""))

    def forget_heads(self) -> None:
        """Read each head anew, as for another file, whose prefix may differ."""
        self.lines.clear()
        self._heads.clear()
        self._identities.clear()

    def _identify(self, session: LogSession, identity: tuple[str, str, str]) -> None:
        # Sessions of one kind share one tuple, which is quick to compare.
        session.identity = self._identities.setdefault(identity, identity)
        for names, name in zip(self.names, identity, strict=True):
            if name and (name in names or len(names) < _MOST_HEADS):
                names[name] += 1

    def _forget(self, session: str) -> None:
        self._open.pop(session, None)
        for head in self._heads.pop(session, ()):
            self.lines.pop(head, None)
