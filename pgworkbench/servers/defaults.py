"""What libpq would add to a profile from service files, `PG*` variables and its password file.

libpq has no call for this. A connection that it refuses to start, because of one impossible
value, has done all the look-ups and touched no network, and can then be asked what it found.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from psycopg import pq

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.servers import shell_variables
from pgworkbench.servers.conninfo import format_conninfo

_IMPOSSIBLE = "none-such"


def options_of(profile: Profile) -> dict[str, str]:
    """All the options that a login to the profile uses. A sandbox takes nothing from the shell."""
    if profile.sandbox:
        return dict(profile.options)
    return resolve(profile.options) | shell_variables.settings()


def resolve(options: Mapping[str, str]) -> dict[str, str]:
    """Every value in force that is not built into libpq. It may hold secrets."""
    given = dict(options)
    if "host" in given and "service" not in given:
        # A stray PGHOSTADDR or PGSERVICE would send us to another server than the one named.
        given.setdefault("hostaddr", "")
    found: dict[str, str] = {}
    # Each look hides the value that it spoils, so it takes two.
    for spoilt in ("gssencmode", "channel_binding"):
        with _refused(given, spoilt) as connection:
            values = {
                option.keyword.decode(): option.val.decode(errors="replace")
                for option in connection.info
                if option.val and option.val != option.compiled
            }
            if values.pop(spoilt, "") != _IMPOSSIBLE:
                reason = connection.error_message.decode(errors="replace").strip()
                raise InputError(
                    f"libpq cannot use these connection settings: {reason}.",
                    "Check the service's name, and the file ~/.pg_service.conf or PGSERVICEFILE.",
                )
        found |= values
    found |= {key: value for key, value in options.items() if value}
    found.pop("service", None)
    return found


def filed_password(options: Mapping[str, str]) -> str:
    """What libpq's password file holds for one host, or an empty string."""
    with _refused({**options, "password": ""}, "gssencmode") as connection:
        return connection.password.decode(errors="replace")


@contextmanager
def _refused(options: Mapping[str, str], spoilt: str) -> Iterator[pq.abc.PGconn]:
    keywords, _ = shell_variables.split(options)
    text = format_conninfo({**keywords, spoilt: _IMPOSSIBLE})
    with shell_variables.seen_by_libpq():
        connection = pq.PGconn.connect_start(text.encode())
    try:
        yield connection
    finally:
        connection.finish()
