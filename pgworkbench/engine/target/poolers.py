"""Checking what a pooler allows, and whether a server that looks like one really is."""

from contextlib import closing

import msgspec
from psycopg.pq import ExecStatus

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.probe import probe

_MARK = "pgworkbench.direct"
_PROBE = "pgwb_probe"
_PREPARED = f"SELECT FROM pg_prepared_statements WHERE name = '{_PROBE}'"


def probe_target(endpoint: Endpoint, stop: Stop, *, detects_pooler: bool) -> Capabilities:
    """Read a server's capabilities.

    `probe` takes a proxy that makes up pids for a pooler. With `detects_pooler` off it counts as
    none, provided that it keeps a session's startup settings.
    """
    capabilities = probe(endpoint, stop)
    if not capabilities.pooler or detects_pooler:
        return capabilities
    if not _keeps_startup_settings(endpoint, stop):
        raise InputError(
            f"{endpoint.profile.name} does not give a session the settings that it starts with, "
            "so it is a pooler after all.",
            "Leave pooler=none out, or connect to the server's own port.",
        )
    return msgspec.structs.replace(capabilities, pooler=False)


def check_prepared_statements(endpoint: Endpoint, stop: Stop) -> None:
    """Raise InputError unless the pooler keeps a client's prepared statements to that client."""
    with (
        closing(PgSession(endpoint.connect(stop=stop), stop)) as one,
        closing(PgSession(endpoint.connect(stop=stop), stop)) as other,
    ):
        if not (_tracks_prepared_statements(one) or _gives_own_backends(one, other)):
            raise InputError(
                "This pooler shares backends and does not keep track of prepared statements, so "
                "they would fail, and stay for other clients.",
                "Set max_prepared_statements (PgBouncer 1.21 or later), use session mode or the "
                "server's own port, or choose the extended protocol (protocol=extended).",
            )


def _tracks_prepared_statements(session: PgSession) -> bool:
    """Whether the pooler keeps track of prepared statements."""
    # Such a pooler prepares a statement under a name of its own.
    session.query("BEGIN")
    try:
        line = session.connection.pgconn
        with session.guarded():
            is_prepared = line.prepare(_PROBE.encode(), b"SELECT").status == ExecStatus.COMMAND_OK
        is_on_backend = is_prepared and bool(session.query(_PREPARED))
        if is_on_backend:
            session.query(f"DEALLOCATE {_PROBE}")
    finally:
        session.query("ROLLBACK")
    return is_prepared and not is_on_backend


def _gives_own_backends(one: PgSession, other: PgSession) -> bool:
    """Whether each session keeps a backend of its own, as in session mode."""
    # The turns are uneven, so that a round-robin pool shows too.
    turns = [(each, each.query("SELECT pg_backend_pid()")[0][0]) for each in [one, one, other] * 10]
    return len(set(turns)) == len({pid for _, pid in turns}) == 2


def _keeps_startup_settings(endpoint: Endpoint, stop: Stop) -> bool:
    """Whether a session gets the settings that it starts with.

    They are what keeps a run read-only, or inside its scratch schema.
    """
    try:
        connection = endpoint.connect(settings={_MARK: "on"}, stop=stop)
    except PasswordNeeded:
        raise
    except InputError:
        return False
    with closing(PgSession(connection, stop)) as session:
        return session.query(f"SELECT current_setting('{_MARK}', true)") == [("on",)]
