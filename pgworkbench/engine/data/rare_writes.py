"""Noticing that a workload has written after all, as in a branch that no dry run took."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.measure.catalog.flushing import wait_until_readable
from pgworkbench.measure.catalog.usage import ROWS_CHANGED

# It moves only when somebody writes, and unlike the counters it does so at once.
_NEXT_XID = "SELECT txid_snapshot_xmax(txid_current_snapshot())"


@contextmanager
def watching_for_writes(
    dataset: Dataset, sessions: CaseSessions, recorder: Recorder, stop: Stop
) -> Iterator[None]:
    """Watch a trial for unexpected writes to scratch data.

    If there are any, the data is put back between trials from then on.
    """
    if dataset.writes or not (dataset.dbname or dataset.schema):
        yield
        return
    with closing(sessions.side_session()) as session:
        xid, rows = session.query(_NEXT_XID), session.query(ROWS_CHANGED, **dataset.tables)

    def check() -> None:
        with closing(sessions.side_session()) as session:
            if session.query(_NEXT_XID) == xid:
                return
            wait_until_readable(session, stop)
            if session.query(ROWS_CHANGED, **dataset.tables) != rows:
                dataset.found_written()
                message = "The workload sometimes writes, so its data is put back between trials."
                recorder.log("info", message, repeats=message)

    try:
        yield
    except InvalidTrial:
        # It may have committed before it was cut short.
        check()
        raise
    check()
