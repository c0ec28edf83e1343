"""What a transaction has scanned and written, by the counts that its own backend keeps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pgworkbench.measure.session import PgSession

# Objects below this oid come with PostgreSQL.
_COUNTS = """
    SELECT oid::int8, scans, inserted + updated + deleted, updated, hot
    FROM pg_catalog.pg_class, LATERAL (
        SELECT pg_catalog.pg_stat_get_xact_numscans(oid) AS scans,
               pg_catalog.pg_stat_get_xact_tuples_inserted(oid) AS inserted,
               pg_catalog.pg_stat_get_xact_tuples_updated(oid) AS updated,
               pg_catalog.pg_stat_get_xact_tuples_deleted(oid) AS deleted,
               pg_catalog.pg_stat_get_xact_tuples_hot_updated(oid) AS hot) AS counts
    WHERE oid >= 16384 AND scans + inserted + updated + deleted > 0
"""
_EXEMPT = """
    SELECT oid::int8 FROM pg_catalog.pg_class
    WHERE relrowsecurity AND NOT pg_catalog.row_security_active(oid)
"""
_WAL = "SELECT pg_catalog.pg_wal_lsn_diff(pg_catalog.pg_current_wal_insert_lsn(), '0/0')::int8"


@dataclass(frozen=True)
class WriteFootprint:
    """Counts that include the work of triggers, functions and foreign keys.

    The mappings are by the oid of a table or an index. The WAL is that of the whole server.
    """

    scans: Mapping[int, int]
    written: Mapping[int, int]
    updated: int
    hot_updated: int
    wal_bytes: int
    # The tables whose policies do not hold for the transaction's role.
    exempt: frozenset[int]

    @classmethod
    def read(cls, session: PgSession) -> Self:
        rows = session.query(_COUNTS)
        return cls(
            scans={oid: scans for oid, scans, *_ in rows},
            written={oid: written for oid, _, written, *_ in rows},
            updated=sum(updated for *_, updated, _ in rows),
            hot_updated=sum(hot for *_, hot in rows),
            wal_bytes=session.query(_WAL)[0][0],
            exempt=frozenset(oid for (oid,) in session.query(_EXEMPT)),
        )

    def since(self, earlier: "WriteFootprint") -> "WriteFootprint":
        """What was added to a reading from earlier in the same transaction."""

        def grown(now: Mapping[int, int], then: Mapping[int, int]) -> dict[int, int]:
            return {oid: n - then.get(oid, 0) for oid, n in now.items() if n > then.get(oid, 0)}

        return WriteFootprint(
            grown(self.scans, earlier.scans),
            grown(self.written, earlier.written),
            self.updated - earlier.updated,
            self.hot_updated - earlier.hot_updated,
            self.wal_bytes - earlier.wal_bytes,
            self.exempt,
        )
