"""What else a server does, and what it imposes on our role: all that a run must fit in with."""

from dataclasses import dataclass

from pgworkbench.measure.session import PgSession

STATEMENT_TIMEOUTS = ("statement_timeout", "lock_timeout", "transaction_timeout")
# pgoutput sends only what a publication names. Any other plug-in is given every table.
_CAPTURES = """
    SELECT 'the publication ' || pubname FROM pg_publication WHERE puballtables
    UNION ALL SELECT 'the replication slot ' || slot_name FROM pg_replication_slots
    WHERE database = current_database() AND plugin <> 'pgoutput'
"""
_SCHEMA_PUBLICATIONS = """
    SELECT DISTINCT 'the publication ' || pubname
    FROM pg_publication_namespace JOIN pg_publication p ON p.oid = pnpubid
"""
_EVENT_TRIGGERS = """
    SELECT evtname::text FROM pg_event_trigger
    WHERE evtenabled IN ('O', 'A') AND evtevent <> 'login' ORDER BY 1
"""
_TIMEOUTS = """
    SELECT name, setting FROM pg_settings WHERE setting <> '0' AND name IN (
        'statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_session_timeout',
        'idle_in_transaction_session_timeout')
"""
_SETTINGS = """
    SELECT current_setting('default_transaction_read_only')::bool,
           current_setting('track_counts')::bool,
           coalesce(current_setting('allow_alter_system', true)::bool, true),
           EXISTS (SELECT FROM pg_settings
                   WHERE name = 'pg_stat_statements.track' AND setting <> 'none'),
           coalesce(has_function_privilege(to_regprocedure('pg_ls_tmpdir()'), 'EXECUTE'), false)
"""
_HIDE_STATEMENTS = "SELECT set_config('pg_stat_statements.track', 'none', true)"


@dataclass(frozen=True)
class Surroundings:
    """The publications, event triggers and settings that a run has to fit in with on a server."""

    # Of the server's own database. What would send on the rows of any new table, and what would
    # send on those of a new table in one of the user's schemas.
    captures_all: tuple[str, ...]
    captures_schemas: tuple[str, ...]
    event_triggers: tuple[str, ...]
    # Those that are on for this role, in milliseconds.
    timeouts: dict[str, str]
    read_only_by_default: bool
    counts_changes: bool
    allows_alter_system: bool
    # Whether pg_stat_statements would record what we run, and whether we may ask it not to.
    tracks_statements: bool
    may_hide_statements: bool
    shows_temporary_files: bool


def read_surroundings(session: PgSession) -> Surroundings:
    def names(query: str) -> tuple[str, ...]:
        return tuple(each for (each,) in session.query(query))

    ((read_only, counts, alter_system, tracked, temporary_files),) = session.query(_SETTINGS)
    by_schema = session.connection.info.server_version >= 150_000
    return Surroundings(
        captures_all=names(_CAPTURES),
        captures_schemas=names(_SCHEMA_PUBLICATIONS) if by_schema else (),
        event_triggers=names(_EVENT_TRIGGERS),
        timeouts=timeouts(session),
        read_only_by_default=read_only,
        counts_changes=counts,
        allows_alter_system=alter_system,
        tracks_statements=tracked,
        may_hide_statements=tracked and session.attempt(_HIDE_STATEMENTS).ok,
        shows_temporary_files=temporary_files,
    )


def timeouts(session: PgSession) -> dict[str, str]:
    return dict(session.query(_TIMEOUTS))
