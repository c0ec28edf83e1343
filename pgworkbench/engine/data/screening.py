"""Finding the statements of a saved workload that cannot run here, so that the others can.

Nobody has read a captured workload, so it is held to the rules of a shared server even in a
sandbox, and never reaches another server or a file.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, WorkbenchError
from pgworkbench.domain.records.outcome import STATEMENTS_LEFT_OUT
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import plural, some_of
from pgworkbench.domain.workload.saved import IN_A_MIX, SavedScript, share_of, unbound
from pgworkbench.engine.data.loader import CommonWorkload
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.loadgen.rehearsal import Rehearsal
from pgworkbench.measure.guard.sql_guard import Bounds, SqlGuard
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.effects import Reach
from pgworkbench.sql.shapes import NEVER_REPLAYED
from pgworkbench.sql.statements import tables_named

_DRAWS_OF_A_WRITE = 8
_MOST_NAMED = 5
_Script = TypeVar("_Script", bound=Script)
_ANY_TABLE = Sql("SELECT FROM pg_catalog.pg_class WHERE relname = ANY ({names}::name[]) LIMIT 1")
_GIVE_DATA = "Give it the data that it was captured on: a clone, a dump or a server to copy."


class CapturedGuard:
    """Judges captured statements with the parser, and follows what they call."""

    def __init__(self, session: PgSession, bounds: Bounds) -> None:
        rules = replace(bounds.rules, shared_server=True)
        self._guard = SqlGuard(session, replace(bounds, rules=rules))

    def check(self, text: str, place: Place) -> set[Reach]:
        """Raise InputError unless it may run, and else return how far it goes."""
        reaches = self._guard.check(text, place)
        if not reaches.isdisjoint(NEVER_REPLAYED):
            raise InputError(
                "this calls something that reaches other servers or files.", place=place
            )
        return reaches

    def allows(self, text: str) -> bool:
        try:
            self.check(text, Place("", 1))
        except InputError:
            return False
        return True


def check_has_values(script: SavedScript) -> None:
    if missing := unbound(script.statement):
        raise InputError(f"${missing[0]} has no values.", place=script.place(1))


def check_tables_exist(scripts: Sequence[SavedScript], session: PgSession) -> None:
    """Raise InputError if the data has no table by any name that the workload's queries use."""
    queries = (each for each in scripts if each.statement.kind in IN_A_MIX)
    named = sorted({table for each in queries for table in tables_named(each.sql)})
    if named and not session.query(_ANY_TABLE, names=named):
        raise InputError(
            f"This data has none of the workload's tables: {some_of(named)}.", _GIVE_DATA
        )


def check_can_be_repeated(script: SavedScript, rehearsal: Rehearsal) -> None:
    """Raise InputError unless a captured write works with its first few calls, and twice with each.

    A mix draws each call many times, so an INSERT of a unique key would soon abort it.
    """
    for draw in range(_DRAWS_OF_A_WRITE if rehearsal.varies else 1):
        with rehearsal.drawn(draw) as found:
            statements = list(found)
            first = next(filter(None, map(rehearsal.run, statements)), None)
            again = None if first else next(filter(None, map(rehearsal.run, statements)), None)
        if any(error and error.sqlstate in sqlstates.KEY_VIOLATIONS for error in (first, again)):
            raise InputError(
                "its captured values break a unique key when they are sent again.",
                place=script.place(1),
            )
        if first and len(statements) == 1:
            cause = first if sqlstates.is_about_names(first.sqlstate) else None
            raise InputError(sqlstates.refused(first.sqlstate), place=script.place(1), cause=cause)


def leave_out_what_fails(
    scripts: Sequence[_Script],
    check: Callable[[_Script], None],
    common: CommonWorkload,
    recorder: Recorder,
    server_name: str,
) -> dict[str, str]:
    """Check each script, and leave those out of the whole run that raise InputError.

    Return the SQLSTATEs of those that the server refused, by their names.
    """
    faults: dict[str, WorkbenchError] = {}
    for done, script in enumerate(scripts):
        recorder.estimator.reach(done / len(scripts))
        try:
            check(script)
        except InputError as error:
            # The servers and cases that have been measured ran it.
            if common.is_settled and script.name not in common.left_out:
                raise
            faults[script.name] = error
    if new := {name: error for name, error in faults.items() if name not in common.left_out}:
        _check_some_are_left(scripts, new, common)
        common.left_out |= {name: _reason(error) for name, error in new.items()}
        _warn_of(new, scripts, recorder, server_name)
    return {name: error.sqlstate for name, error in faults.items() if error.sqlstate}


def _reason(error: WorkbenchError) -> str:
    return error.message.removeprefix(f"{error.place}: ")


def _check_some_are_left(
    scripts: Sequence[Script], faults: Mapping[str, WorkbenchError], common: CommonWorkload
) -> None:
    queries = (s for s in scripts if not isinstance(s, SavedScript) or s.statement.kind in IN_A_MIX)
    if all(each.name in faults or each.name in common.left_out for each in queries):
        first = next(iter(faults.values()))
        raise InputError(
            f"No statement of the workload can run on this data. {first.message}",
            _GIVE_DATA,
            cause=first,
        )


def _warn_of(
    faults: Mapping[str, WorkbenchError],
    scripts: Sequence[Script],
    recorder: Recorder,
    server_name: str,
) -> None:
    first, *others = errors = list(faults.values())
    for fault in errors[_MOST_NAMED:]:
        recorder.log("warning", f"Left out: {fault.message}")
    lost = [each for each in scripts if each.name in faults]
    reasons = " ".join(error.message for error in errors[:_MOST_NAMED])
    more = " The run's log names the others." if len(faults) > _MOST_NAMED else ""
    if first.sqlstate in sqlstates.UNDEFINED:
        more += " If the application has a search_path of its own, give it to the server's role."
    recorder.warn(
        STATEMENTS_LEFT_OUT,
        f"{server_name}: {plural(len(faults), 'statement')}, {_share(lost, scripts):.0%} of the "
        f"workload, cannot run here, and no case runs {'them' if others else 'it'}. "
        f"{reasons}{more}",
        None if others else first,
    )


def _share(part: Sequence[Script], whole: Sequence[Script]) -> float:
    if saved := [each.statement for each in whole if isinstance(each, SavedScript)]:
        return share_of((each.statement for each in part if isinstance(each, SavedScript)), saved)
    return sum(each.weight for each in part) / sum(each.weight for each in whole)
