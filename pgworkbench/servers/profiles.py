"""What a profile has to be like before it is saved or used."""

import re
from collections.abc import Container
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import PasswordSource, Profile
from pgworkbench.servers import conninfo
from pgworkbench.servers.ssh import check_destination

# Controls, line breaks, stray bytes, and the marks that make text show in another order.
NOT_IN_A_NAME = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_NAME = 300
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl", "passfile")


def checked(profile: Profile) -> Profile:
    """The profile with its name trimmed and its files' paths made absolute, or an InputError."""
    name = profile.name.strip()
    if not name or len(name) > _LONGEST_NAME or NOT_IN_A_NAME.search(name):
        raise InputError(
            f"A server needs a name, of at most {_LONGEST_NAME} characters on one line."
        )
    if conninfo.is_postgres_uri(name) or re.search(r"password\s*=", name):
        raise InputError("A connection string cannot be a name.", "Give the name first.")
    if profile.options.keys() - (conninfo.keywords().keys() - set(conninfo.SECRETS)):
        raise InputError("A server's options may hold only libpq's keywords, and no password.")
    options, _, _ = conninfo.clean(profile.options)
    if not options:
        raise InputError("The server has no host.", "Give a host, a socket's folder or a service.")
    for destination in filter(None, (profile.ssh_tunnel, profile.ssh_machine)):
        check_destination(destination)
    by_command = profile.password_source is PasswordSource.COMMAND
    if by_command and not profile.password_command.strip():
        raise InputError(
            "The password command is empty.",
            "Give a command, or choose another source for the password.",
        )
    options |= {key: _absolute(options[key]) for key in _FILES if key in options}
    command = profile.password_command.strip() if by_command else ""
    return replace(profile, name=name, options=options, password_command=command)


def free_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, or else `wanted (2)` and so on."""
    stem = wanted[: _LONGEST_NAME - 10]
    names = (f"{stem} ({number})" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)


def _absolute(file: str) -> str:
    """The app is started from any folder, and libpq does not expand `~`."""
    try:
        path = Path(file).expanduser()
        return str(path.absolute()) if file.startswith("~") or path.is_file() else file
    except (OSError, RuntimeError):
        return file
