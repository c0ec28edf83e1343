"""Finding out whether anybody else wrote or spilled during a load.

WAL is counted for the whole server, and temporary files for a whole database. So they are the
load's own only if nobody else did.
"""

from dataclasses import dataclass
from typing import Self

from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession

# Reading takes no transaction id, so this moves only when somebody writes.
_MARKS = """
    SELECT extract(epoch FROM clock_timestamp())::float8,
           txid_snapshot_xmax(txid_current_snapshot()),
           (SELECT coalesce(sum(tup_inserted + tup_updated + tup_deleted), 0)::bigint
            FROM pg_stat_database WHERE datname <> current_database() AND datname !~ '^pgwb_')
"""
# A role may not see when others' sessions last worked, and so takes any of them for busy.
_BUSY = Sql("""
    SELECT count(*) FILTER (WHERE datname = current_database()),
           count(*) FILTER (WHERE backend_xid IS NOT NULL)
    FROM pg_stat_activity
    WHERE usesysid IS NOT NULL AND datname IS NOT NULL
      AND NOT starts_with(coalesce(application_name, ''), {ours})
      AND (state IS DISTINCT FROM 'idle' OR state_change > to_timestamp({since}))
""")


@dataclass(frozen=True)
class Marks:
    """A reading of the server's clock, next transaction id and rows changed in other databases."""

    clock: float
    next_xid: int
    rows_elsewhere: int

    @classmethod
    def read(cls, session: PgSession) -> Self | None:
        return next((cls(*row) for row in session.attempt(_MARKS).rows), None)


@dataclass(frozen=True)
class OtherWork:
    """Whether other sessions may have written WAL or temporary files during a load."""

    may_have_written: bool
    may_have_spilled: bool


def other_work(session: PgSession, before: Marks | None, ours: str, *, we_wrote: bool) -> OtherWork:
    """Find out what other sessions may have done since `before`.

    `session` is in the load's database, and our sessions' names begin with `ours`.
    """
    if not (before and (after := Marks.read(session))):
        return OtherWork(True, True)
    ((beside_us, writing),) = session.query(_BUSY, ours=ours, since=before.clock)
    if we_wrote:
        wrote = beside_us or after.rows_elsewhere != before.rows_elsewhere
    else:
        wrote = after.next_xid != before.next_xid
    return OtherWork(bool(wrote or writing), bool(beside_us))
