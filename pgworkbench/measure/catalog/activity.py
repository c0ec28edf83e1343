"""What else a server is doing: its sessions and its counters, as far as a plain role sees them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from pgworkbench.domain.sql import Sql
from pgworkbench.measure.catalog.usage import wal_position
from pgworkbench.measure.session import PgSession

# A plain role sees no state of another's session, but it does see whether it holds a snapshot.
_SESSIONS = Sql("""
    SELECT CASE WHEN application_name = {ours} THEN CASE WHEN state IS NOT NULL
                     THEN coalesce(wait_event_type || ': ' || wait_event, 'CPU') END END,
           coalesce(usesysid IS NOT NULL AND datid IS NOT NULL
                    AND NOT starts_with(application_name, {ours})
                    AND coalesce(backend_type, '') IN ('client backend', '')
                    AND coalesce(state = 'active', backend_xmin IS NOT NULL), false),
           coalesce(query LIKE 'autovacuum:%' AND backend_type = 'autovacuum worker', false)
    FROM pg_stat_get_activity(NULL)
""")
# A session of another database holds back nothing in ours, unless it feeds a standby.
# Every snapshot is as old as the oldest writer, so among equals the writer is the cause.
# It reads the functions behind the views, whose joins would take most of its time to plan.
_OLDEST = Sql("""
    WITH here AS (SELECT oid FROM pg_database WHERE datname = current_database())
    SELECT xmin::text, age(xmin), ours, began FROM (
        SELECT xmin, application_name = {ours} AS ours, xmin = backend_xid AS writes,
               extract(epoch FROM xact_start)::float8 AS began
        FROM pg_stat_get_activity(NULL), unnest(ARRAY[backend_xmin, backend_xid]) AS xmin
        WHERE coalesce(datid = (TABLE here), true) AND usesysid IS NOT NULL
          AND (application_name = {ours} OR NOT starts_with(application_name, {ours}))
        UNION ALL SELECT xmin, false, false, NULL FROM pg_get_replication_slots()
        UNION ALL SELECT transaction, false, true, NULL FROM pg_prepared_xact()
        WHERE dbid = (TABLE here)
    ) AS holders WHERE xmin IS NOT NULL ORDER BY 2 DESC, writes IS TRUE DESC, ours, began LIMIT 1
""")
_TOTALS = Sql("""
    SELECT (SELECT {checkpoint} FROM {checkpointer} AS c),
           (SELECT coalesce(j ->> 'buffers_written', j ->> 'buffers_checkpoint')::bigint
            FROM {checkpointer} AS c, to_jsonb(c) AS j),
           coalesce(sum(xact_commit + xact_rollback) FILTER (
               WHERE datname = current_database()), 0)::bigint,
           coalesce(sum(xact_commit + xact_rollback) FILTER (
               WHERE datname <> current_database() AND datname !~ '^pgwb_'), 0)::bigint,
           concat(pg_postmaster_start_time(), (SELECT stats_reset FROM {checkpointer}),
                  max(stats_reset) FILTER (WHERE datname = current_database() AND {dated})),
           extract(epoch FROM current_setting('checkpoint_timeout')::interval)::float8,
           pg_size_bytes(current_setting('max_wal_size'))
    FROM pg_stat_database
""")
_TABLES = Sql("""
    SELECT coalesce(sum(pg_relation_size(c.oid)), 0)::bigint,
           coalesce(sum(pg_stat_get_dead_tuples(c.oid)), 0)::bigint,
           coalesce(sum(pg_stat_get_autovacuum_count(c.oid)
                        + pg_stat_get_autoanalyze_count(c.oid)), 0)::bigint
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND {which}
""")
_ABILITIES = """
    SELECT pg_catalog.to_regclass('pg_catalog.pg_stat_checkpointer') IS NOT NULL,
           has_function_privilege('pg_control_checkpoint()', 'EXECUTE')
"""
_FINISHED = Sql("(SELECT checkpoint_lsn::text FROM pg_control_checkpoint())")
# It misses timed checkpoints, whose counter also rises when one is skipped; their writes show.
_REQUESTED = Sql("coalesce(to_jsonb(c) ->> 'num_requested', to_jsonb(c) ->> 'checkpoints_req')")


@dataclass(frozen=True)
class ActivitySample:
    """Our sessions' waits at one moment, and whether others or autovacuum were at work."""

    waits: list[str]
    foreign: bool
    autovacuum: bool


@dataclass(frozen=True)
class Snapshot:
    """The oldest xmin that holds back VACUUM, and whether one of our sessions holds it."""

    xmin: str
    age: int
    ours: bool
    # When its transaction began, where the role may see that.
    began: float | None


@dataclass(frozen=True)
class ServerTotals:
    """The counters of a server, and of a dataset's tables, at one moment."""

    at: float
    wal: int | None
    # It changes with each checkpoint.
    checkpoint: str
    checkpoint_buffers: int
    commits_here: int
    commits_elsewhere: int
    # It changes with a restart, or a reset of the statistics.
    epoch: str
    timeout: float
    max_wal: int
    bytes: int
    dead_tuples: int
    autovacuums: int


def sample(session: PgSession, ours: str) -> ActivitySample:
    rows = session.query(_SESSIONS, ours=ours)
    waits = [wait for wait, _, _ in rows if wait]
    return ActivitySample(waits, any(row[1] for row in rows), any(row[2] for row in rows))


def oldest_snapshot(session: PgSession, ours: str) -> Snapshot | None:
    return next((Snapshot(*row) for row in session.query(_OLDEST, ours=ours)), None)


def totals(session: PgSession, tables: Mapping[str, object]) -> ServerTotals:
    ((split, control),) = session.query(_ABILITIES)
    (server,) = session.query(
        _TOTALS,
        checkpointer=Sql("pg_stat_checkpointer" if split else "pg_stat_bgwriter"),
        checkpoint=_FINISHED if control else _REQUESTED,
        # Up to 14 a new database gets its date with its first statistics; a reset still shows in
        # the count of commits.
        dated=session.connection.info.server_version >= 150_000,
    )
    return ServerTotals(
        time.monotonic(), wal_position(session), *server, *session.query(_TABLES, **tables)[0]
    )
