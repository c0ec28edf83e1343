"""Waiting until the cumulative statistics that backends have flushed can be read."""

import time

from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession

# A backend's report travels by UDP, and may be a moment behind the clock.
_AFTER_THE_REPORT = "SELECT (clock_timestamp() + interval '10 ms')::text"
_IS_NEWER = Sql("""
    SELECT pg_stat_get_db_xact_commit(0) IS NOT NULL
           AND pg_stat_get_snapshot_timestamp() > {moment}::timestamptz
""")
_PATIENCE = 5


def wait_until_readable(session: PgSession, stop: Stop) -> None:
    """Wait until what backends have handed in can be read. Up to 14 it goes through a file."""
    if session.connection.info.server_version >= 150_000:
        return
    moment, deadline = session.query(_AFTER_THE_REPORT)[0][0], time.monotonic() + _PATIENCE
    stop.sleep(0.02)
    while not session.query(_IS_NEWER, moment=moment)[0][0] and time.monotonic() < deadline:
        stop.sleep(0.05)
