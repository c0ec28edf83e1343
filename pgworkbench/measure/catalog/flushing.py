"""Making a session's cumulative statistics readable at once, on every version."""

import time

from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession

# Up to 14, a backend reports at most this often, and only as it goes idle.
_REPORT_INTERVAL = 0.51
# The report travels by UDP, and may be a moment behind the clock.
_AFTER_THE_REPORT = "SELECT (clock_timestamp() + interval '10 ms')::text"
_IS_NEWER = Sql("""
    SELECT pg_stat_get_db_xact_commit(0) IS NOT NULL
           AND pg_stat_get_snapshot_timestamp() > {moment}::timestamptz
""")
_PATIENCE = 5


def flush_statistics(session: PgSession, stop: Stop) -> None:
    """Have a session hand in its statistics. Inside a transaction it cannot."""
    if session.in_transaction:
        return
    if session.connection.info.server_version >= 150_000:
        session.query("SELECT pg_catalog.pg_stat_force_next_flush()")
    else:
        stop.sleep(_REPORT_INTERVAL)
        session.query("SELECT")


def wait_until_readable(session: PgSession, stop: Stop) -> None:
    """Wait until what backends have handed in can be read. Up to 14 it goes through a file."""
    if session.connection.info.server_version >= 150_000:
        return
    moment, deadline = session.query(_AFTER_THE_REPORT)[0][0], time.monotonic() + _PATIENCE
    stop.sleep(0.02)
    while not session.query(_IS_NEWER, moment=moment)[0][0] and time.monotonic() < deadline:
        stop.sleep(0.05)
