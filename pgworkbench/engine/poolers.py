"""The user's word that a server which looks like a pooler is none."""

from contextlib import closing

import msgspec

from pgworkbench.domain import controls
from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.domain.params import Values
from pgworkbench.domain.servers import Capabilities
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.probe import probe
from pgworkbench.system.stop import Stop

_MARK = "pgworkbench.direct"


def capabilities(endpoint: Endpoint, values: Values, stop: Stop) -> Capabilities:
    """As `probe` finds them. A proxy that makes up process ids passes for a pooler there."""
    can = probe(endpoint, stop)
    if not can.pooler or values.get(controls.POOLER, "detect") == "detect":
        return can
    if not _keeps_startup_settings(endpoint, stop):
        raise InputError(
            f"{endpoint.profile.name} does not give a session the settings that it starts with, "
            "so it is a pooler after all.",
            "Leave pooler=none out, or connect to the server's own port.",
        )
    return msgspec.structs.replace(can, pooler=False)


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
