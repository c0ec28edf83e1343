"""What a pooler allows, and the user's word that a server which looks like one is none."""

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
    """A server's capabilities. To `probe`, a proxy that makes up pids passes for a pooler."""
    can = probe(endpoint, stop)
    if not can.pooler or detects_pooler:
        return can
    if not _keeps_startup_settings(endpoint, stop):
        raise InputError(
            f"{endpoint.profile.name} does not give a session the settings that it starts with, "
            "so it is a pooler after all.",
            "Leave pooler=none out, or connect to the server's own port.",
        )
    return msgspec.structs.replace(can, pooler=False)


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
                "server's own port, or set protocol=extended.",
            )


def _tracks_prepared_statements(session: PgSession) -> bool:
    """Such a pooler prepares a statement under a name of its own."""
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
    """As in session mode. The uneven turns would show a pool that goes round, too."""
    turns = [(each, each.query("SELECT pg_backend_pid()")[0][0]) for each in [one, one, other] * 10]
    return len(set(turns)) == len({pid for _, pid in turns}) == 2


def _keeps_startup_settings(endpoint: Endpoint, stop: Stop) -> bool:
    """They are what keeps a run read-only, or inside its scratch schema."""
    try:
        connection = endpoint.connect(settings={_MARK: "on"}, stop=stop)
    except PasswordNeeded:
        raise
    except InputError:
        return False
    with closing(PgSession(connection, stop)) as session:
        return session.query(f"SELECT current_setting('{_MARK}', true)") == [("on",)]
