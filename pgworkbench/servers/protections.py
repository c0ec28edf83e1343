"""The keywords that protect a connection, and that a client program's libpq may be too old for.

libpq ignores a variable that it does not know, but refuses such a keyword before it connects.
So a protection always goes into the connection string, and is either honoured or refused.
"""

import re
from collections.abc import Mapping

from pgworkbench.domain.errors import InputError
from pgworkbench.servers.conninfo import format_conninfo

# Each with the first libpq that has it, and the values that ask nothing of an older one.
_PROTECTIONS: dict[str, tuple[int, tuple[str, ...]]] = {
    "requirepeer": (9, ()),
    "gssencmode": (12, ("disable", "prefer")),
    "channel_binding": (13, ("disable", "prefer")),
    "ssl_min_protocol_version": (13, ("TLSv1",)),
    "ssl_max_protocol_version": (13, ()),
    "sslcrldir": (14, ()),
    "require_auth": (16, ()),
    "sslcertmode": (16, ("allow",)),
    "sslnegotiation": (17, ("postgres",)),
    "min_protocol_version": (18, ("3.0",)),
    "oauth_issuer": (18, ()),
    "oauth_client_id": (18, ()),
    "oauth_scope": (18, ()),
}
# libpq checks this after it has read every keyword, and before it touches the network.
_DEAD_END = {"sslmode": "none-such"}


def demanded(options: Mapping[str, str]) -> dict[str, str]:
    """Those of the options that no program may ignore."""
    return {
        key: options[key]
        for key, (_, lenient) in _PROTECTIONS.items()
        if options.get(key) and options[key] not in lenient
    }


def oldest_libpq(options: Mapping[str, str]) -> int:
    """The first major version that honours all of the options; 0 if any does."""
    return max((_PROTECTIONS[key][0] for key in demanded(options)), default=0)


def rehearsal(options: Mapping[str, str]) -> str:
    """A connection string that leads nowhere, but that only a libpq new enough can read."""
    return format_conninfo(demanded(options) | _DEAD_END)


def refuse_too_old(program: str, output: str, options: Mapping[str, str]) -> None:
    """Raise InputError if a program's output says that its libpq lacks one of the protections."""
    unknown = re.search(r'invalid connection option "(\w+)"', output)
    if unknown and unknown[1] in demanded(options):
        raise InputError(
            f"{program} has a libpq that is too old for {unknown[1]}, "
            "which this server's connection asks for.",
            f"Install the client programs of PostgreSQL {oldest_libpq(options)} or later there.",
        )
