"""From a capture to the calls that a replay's workers get."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.capture import CapturedCall
from pgworkbench.domain.workload.load import Replaying
from pgworkbench.domain.workload.saved import SavedScript
from pgworkbench.loadgen.driver.binding import bare_text, captured_types, encoded, parameters_of
from pgworkbench.loadgen.driver.parameter_types import TypeFinder
from pgworkbench.loadgen.worker.jobs import BEGIN, CallBlock, Sendable, TimedCall
from pgworkbench.loadgen.worker.replay import FAILING
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.effects import settings_made
from pgworkbench.sql.literals import with_literals
from pgworkbench.sql.shapes import SessionRole, session_role
from pgworkbench.sql.splitter import placeholders
from pgworkbench.sql.statements import tree_of

# A worker reads a block at once, and meanwhile sends nothing.
_BLOCK = 400
_VALUES_READ = 20
# A call that failed in the log gets this many seconds to do so again, or as many as it took.
_LEAST_PATIENCE = 1.0


class CapturedFeed:
    """The calls of a replay. Implements `ReplayFeed`.

    `scripts` are the load's, with None for each that is left out. Call `prepare` first.
    """

    def __init__(
        self, replay: Replaying, scripts: Sequence[SavedScript | None], *, may_prepare: bool
    ) -> None:
        self._may_prepare = may_prepare
        self._replay, self._capture = replay, replay.snapshot.capture
        self.lanes = max(replay.snapshot.workload.connections, 1)
        self._scripts = {
            each.statement.number: (at, each) for at, each in enumerate(scripts) if each
        }
        self._roles: dict[int, SessionRole] = {}
        self._types: dict[str, tuple[int, ...]] = {}
        self._is_allowed: dict[str, bool] = {}
        self._sets_lock_timeout: set[str] = set()
        self._sets_search_path: set[str] = set()
        self._lock_timeout = Sendable(b"SET lock_timeout = %d" % round(1000 * replay.lock_timeout))
        # By script name: the guessed types, and how many calls are not allowed here.
        self.guessed: dict[str, dict[str, str]] = {}
        self.refused: Counter[str] = Counter()

    def prepare(self, session: PgSession, allows: Callable[[str], bool], stop: Stop) -> None:
        """Go through the calls once, for their types, and to judge those that make settings."""
        alike: defaultdict[str, list[CapturedCall]] = defaultdict(list)
        # What last set the search_path: in each lane, and before the first call of each text.
        paths: dict[int, str] = {}
        first_paths: dict[str, str] = {}
        for _, calls in self._blocks():
            stop.check()
            for call in (each for each in calls if each.statement in self._scripts):
                if call.parameters and len(alike[bare := bare_text(call)]) < _VALUES_READ:
                    alike[bare].append(call)
                    first_paths.setdefault(bare, paths.get(call.lane, ""))
                if call.statement not in self._roles:
                    self._roles[call.statement] = session_role(tree_of(call.text))
                if not self._is_judged_singly(call):
                    pass
                elif not self._judge(text := _written_out(call), allows):
                    self.refused[self._scripts[call.statement][1].name] += 1
                elif text in self._sets_search_path:
                    paths[call.lane] = text
                if call.ends_session:
                    paths.pop(call.lane, None)
        for text, calls in alike.items():
            self._find_types(session, text, calls, first_paths[text])

    def _find_types(
        self, session: PgSession, text: str, calls: Sequence[CapturedCall], set_path: str
    ) -> None:
        script = self._scripts[calls[0].statement][1]
        session.query("BEGIN READ ONLY")
        if set_path and not session.succeeds(set_path):
            session.query("ROLLBACK; BEGIN READ ONLY")
        found = captured_types(TypeFinder(session), calls, script.statement.types)
        session.query("ROLLBACK")
        self._types[text], guessed = found
        if guessed:
            self.guessed[script.name] = guessed

    def blocks(self, lanes: range) -> Iterator[CallBlock]:
        speed = self._replay.speed
        for later, calls in self._blocks():
            messages = _messages(call for call in calls if call.lane in lanes)
            timed = list(chain.from_iterable(map(self._timed, messages)))
            for start in range(0, len(timed), _BLOCK):
                earlier = min(later / speed, *(call.due for call in timed[start:])) if speed else 0
                yield CallBlock(earlier, timed[start : start + _BLOCK])
        yield CallBlock(0, [TimedCall(0, lane, None, None) for lane in lanes])

    def _blocks(self) -> Iterator[tuple[float, Sequence[CapturedCall]]]:
        assert self._capture
        length = self._replay.length
        for later, calls in self._capture.blocks():
            yield later, [call for call in calls if call.at <= length] if length else calls
            if length and later > length:
                return

    def _is_judged_singly(self, call: CapturedCall) -> bool:
        """Whether its values can decide what it does to the session, as in set_config($1, …)."""
        return self._roles[call.statement] in (SessionRole.SETS, SessionRole.BEGINS)

    def _judge(self, text: str, allows: Callable[[str], bool]) -> bool:
        if text not in self._is_allowed:
            names = {name for name, _, _ in settings_made(tree_of(text))}
            # A log has the server's encoding, whatever the client's was.
            self._is_allowed[text] = "client_encoding" not in names and allows(text)
            if names & {"lock_timeout", None}:
                self._sets_lock_timeout.add(text)
            if "search_path" in names:
                self._sets_search_path.add(text)
        return self._is_allowed[text]

    def _timed(self, message: list[CapturedCall]) -> Iterator[TimedCall]:
        first, lane = message[0], message[0].lane
        due = first.at / self._replay.speed if self._replay.speed else 0
        if first.lacks_begin:
            yield TimedCall(due, lane, None, BEGIN)
        kept = [call for call in message if call.statement in self._scripts]
        judged = {_written_out(call): call for call in kept if self._is_judged_singly(call)}
        refused = [call for text, call in judged.items() if not self._is_allowed[text]]
        failed_after = message[-1].failed_after
        if kept := [call for call in kept if call not in refused and _is_whole(call)]:
            yield self._as_one(kept, due, failed_after)
        elif failed_after is not None:
            # So that its transaction fails, as it did.
            yield TimedCall(due, lane, None, FAILING)
        if not self._sets_lock_timeout.isdisjoint(judged):
            yield TimedCall(due, lane, None, self._lock_timeout)
        if message[-1].ends_session:
            yield TimedCall(due, lane, None, None)

    def _as_one(
        self, calls: list[CapturedCall], due: float, failed_after: float | None
    ) -> TimedCall:
        first, roles = calls[0], {self._roles[call.statement] for call in calls}
        scripts = [self._scripts[call.statement] for call in calls]
        working = (at for at, each in scripts if each.statement.kind is not StatementKind.SESSION)
        sent = Sendable(
            encoded("\n; ".join(call.text for call in calls)),
            parameters_of(first),
            self._types.get(bare_text(first), ()),
            first.is_prepared and self._may_prepare,
            controls_transaction=not roles.isdisjoint((SessionRole.BEGINS, SessionRole.ENDS)),
        )
        recovers = not roles.isdisjoint((SessionRole.ENDS, SessionRole.ROLLS_BACK_A_PART))
        patience = 0 if failed_after is None else max(failed_after, _LEAST_PATIENCE)
        return TimedCall(due, first.lane, next(working, scripts[0][0]), sent, patience, recovers)


def _messages(calls: Iterator[CapturedCall]) -> list[list[CapturedCall]]:
    messages: list[list[CapturedCall]] = []
    for call in calls:
        if call.is_joined and messages:
            messages[-1].append(call)
        else:
            messages.append([call])
    return messages


def _is_whole(call: CapturedCall) -> bool:
    """Whether the log has its values."""
    return bool(call.parameters) or "$" not in call.text or not placeholders(call.text)


def _written_out(call: CapturedCall) -> str:
    return with_literals(call.text, call.parameters or ())
