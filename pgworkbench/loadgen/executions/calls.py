"""Which of a script's values are tried, and what a captured write needs before it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.capture import CapturedCall
from pgworkbench.domain.workload.saved import SavedScript, WorkloadSnapshot
from pgworkbench.loadgen.driver.binding import captured_calls
from pgworkbench.sql.literals import with_literals
from pgworkbench.sql.shapes import SessionRole, session_role
from pgworkbench.sql.statements import tree_of

_MOST_CALLS = 8
_MOST_EARLIER = 20

_Key = tuple[str, tuple[str | None, ...]]
# By a captured call: the writes that its transaction made before it. They hold the user's values.
EarlierWrites = Mapping[_Key, Sequence[str]]


@dataclass(frozen=True)
class Call:
    """One draw of a script's values, which is the same in every case."""

    draw: int
    # How many of the script's calls it stands for; None for an equal share of the rest.
    share: float | None = None
    earlier: Sequence[str] = field(default=(), repr=False)
    commits: bool = False


def calls_of(script: Script, earlier: EarlierWrites) -> list[Call]:
    """The calls to try. Of captured ones, the slowest comes first."""
    if not (captured := _sent_as_captured(script)):
        return [Call(draw) for draw in range(_MOST_CALLS)]
    slowest = max(range(len(captured)), key=lambda at: captured[at].ms)
    others = [at for at in range(min(len(captured), _MOST_CALLS)) if at != slowest]
    # It is no random draw, so it counts only for itself.
    shares = {slowest: 1 / len(captured)} if captured[slowest].ms and others else {}
    return [
        Call(at, shares.get(at), earlier.get(_key(captured[at]), ())) for at in (slowest, *others)
    ]


def weights_of(calls: Sequence[Call]) -> list[float]:
    """The calls' shares of their script's mean time, which add up to 1."""
    given = sum(call.share or 0 for call in calls)
    if not (others := sum(call.share is None for call in calls)):
        return [1 / len(calls)] * len(calls)
    return [call.share or (1 - given) / others for call in calls]


def earlier_writes(scripts: Sequence[Script], stop: Stop) -> EarlierWrites:
    """Go through the capture for the transactions of the writes among these scripts."""
    saved = (each for each in scripts if isinstance(each, SavedScript))
    writes = [each for each in saved if each.statement.kind is StatementKind.WRITE]
    wanted = {
        _key(captured[call.draw])
        for script in writes
        if (captured := _sent_as_captured(script))
        for call in calls_of(script, {})
    }
    found: dict[_Key, Sequence[str]] = {}
    numbers = {each.statement.number for each in writes}
    for call, before in _writes_in(writes[0].snapshot, numbers, stop) if wanted else ():
        if (key := _key(call)) in wanted and key not in found:
            found[key] = [with_literals(each.text, each.parameters or ()) for each in before]
    return found


def _writes_in(
    snapshot: WorkloadSnapshot, numbers: Collection[int | None], stop: Stop
) -> Iterator[tuple[CapturedCall, Sequence[CapturedCall]]]:
    """Each call of these statements in a transaction block, with those before it there."""
    statements = snapshot.workload.statements
    roles = {
        each.number: session_role(tree_of(each.sql))
        for each in statements
        if each.kind is StatementKind.SESSION
    }
    if not snapshot.capture or SessionRole.BEGINS not in roles.values():
        return
    open_ones: dict[int, list[CapturedCall]] = {}
    for _, calls in snapshot.capture.blocks():
        stop.check()
        for call in calls:
            role = roles.get(call.statement)
            if role is SessionRole.BEGINS or call.lacks_begin:
                open_ones[call.lane] = []
            if call.statement in numbers and call.lane in open_ones and call.failed_after is None:
                yield call, open_ones[call.lane]
                open_ones[call.lane] = [*open_ones[call.lane], call][-_MOST_EARLIER:]
            if role is SessionRole.ENDS or call.ends_session:
                open_ones.pop(call.lane, None)


def _sent_as_captured(script: Script) -> Sequence[CapturedCall]:
    return () if script.bindings else captured_calls(script)


def _key(call: CapturedCall) -> _Key:
    return call.text, tuple(call.parameters or ())
