"""Finding the statements of a saved workload that cannot run here, so that the others can.

Nobody has read a captured workload, so it is held to the rules of a shared server even in a
sandbox, and never reaches another server or a file.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, WorkbenchError
from pgworkbench.domain.records.outcome import STATEMENTS_LEFT_OUT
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

_KEY_VIOLATIONS = ("23505", "23P01")
_DRAWS_OF_A_WRITE = 8
_MOST_NAMED = 5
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
        if any(error and error.sqlstate in _KEY_VIOLATIONS for error in (first, again)):
            raise InputError(
                "its captured values break a unique key when they are sent again.",
                place=script.place(1),
            )
        if first and len(statements) == 1:
            cause = first if sqlstates.is_about_names(first.sqlstate) else None
            raise InputError(sqlstates.refused(first.sqlstate), place=script.place(1), cause=cause)


def leave_out_what_fails(
    scripts: Sequence[SavedScript],
    check: Callable[[SavedScript], None],
    common: CommonWorkload,
    recorder: Recorder,
    server_name: str,
) -> None:
    """Check each script, and leave those out of the whole run that raise InputError."""
    faults: dict[str, WorkbenchError] = {}
    for done, script in enumerate(scripts):
        recorder.estimator.reach(done / len(scripts))
        try:
            if script.name not in common.left_out:
                check(script)
        except InputError as error:
            # The servers and cases that have been measured ran it.
            if common.is_settled:
                raise
            faults[script.name] = error
    if not faults:
        return
    first = next(iter(faults.values()))
    common.left_out.update(faults)
    if all(each.name in common.left_out for each in scripts if each.statement.kind in IN_A_MIX):
        raise InputError(
            f"No statement of the workload can run on this data. {first.message}",
            _GIVE_DATA,
            cause=first,
        )
    for fault in list(faults.values())[_MOST_NAMED:]:
        recorder.log("warning", f"Left out: {fault.message}")
    lost = [each.statement for each in scripts if each.name in faults]
    share = share_of(lost, (each.statement for each in scripts))
    reasons = " ".join(error.message for error in list(faults.values())[:_MOST_NAMED])
    more = " The run's log names the others." if len(faults) > _MOST_NAMED else ""
    if first.sqlstate in sqlstates.UNDEFINED:
        more += " If the application has a search_path of its own, give it to the server's role."
    recorder.warn(
        STATEMENTS_LEFT_OUT,
        f"{server_name}: {plural(len(faults), 'statement')}, {share:.0%} of the workload, cannot "
        f"run here, and no case runs {'them' if lost[1:] else 'it'}. "
        f"{reasons}{more}",
        None if lost[1:] else first,
    )
