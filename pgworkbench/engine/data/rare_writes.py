"""Noticing that a workload has written after all, as in a branch that no dry run took."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.experiment.data_steps import DryRun
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.catalog.usage import wait_for_counters

if TYPE_CHECKING:
    from pgworkbench.engine.data.sessions import CaseContext

# It moves only when somebody writes, and unlike the counters it does so at once.
_NEXT_XID = "SELECT txid_snapshot_xmax(txid_current_snapshot())"
_ROWS_CHANGED = Sql("""
    SELECT coalesce(sum(pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid)
                        + pg_stat_get_tuples_deleted(c.oid)), 0)::bigint
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r' AND {which}
""")


@contextmanager
def watching_for_writes(case: "CaseContext") -> Iterator[None]:
    """Around a trial. If it changes scratch data that was thought to stay, that is put back."""
    workspace, site = case.workspace, case.site
    is_scratch = workspace.dbname or workspace.schema
    has_workload = any(isinstance(step, DryRun) for step in site.venue.plan.data(case.cell))
    if workspace.writes or not (is_scratch and has_workload):
        yield
        return
    with closing(case.aside()) as session:
        xid, rows = session.query(_NEXT_XID), session.query(_ROWS_CHANGED, **workspace.tables)
    try:
        yield
    except InvalidTrial:
        # It may have committed before it was cut short.
        _look(case, xid, rows)
        raise
    _look(case, xid, rows)


def _look(case: "CaseContext", xid: object, rows: object) -> None:
    with closing(case.aside()) as session:
        if session.query(_NEXT_XID) == xid:
            return
        wait_for_counters(session, case.site.stop)
        if session.query(_ROWS_CHANGED, **case.workspace.tables) != rows:
            case.workspace.found_written()
            message = "The workload sometimes writes, so its data is put back between trials."
            case.recorder.log("info", message, repeats=message)
