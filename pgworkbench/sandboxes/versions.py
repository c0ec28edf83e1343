"""PostgreSQL's version numbers, as users ask for them."""

import re
from collections.abc import Sequence

from pgworkbench.domain.errors import InputError

OLDEST_MAJOR = 11
_HINT = 'Give a version such as "17" or "15.5", or a folder of PostgreSQL binaries.'


def is_number(version: str) -> bool:
    """Whether `version` is meant as a number and not as a folder."""
    return bool(re.fullmatch(r"[0-9.]+", version.strip()) and version.strip(" ."))


def checked(version: str) -> str:
    """A version such as `17` or `15.5` in its plain spelling.

    InputError if it is bad or too old.
    """
    match = re.fullmatch(r"([0-9]{1,2})(?:\.([0-9]{1,2}))?", version.strip())
    if not match:
        raise InputError(f'"{version}" is neither a PostgreSQL version nor a folder.', _HINT)
    if int(match[1]) < OLDEST_MAJOR:
        raise too_old(version)
    return ".".join(str(int(part)) for part in match.groups() if part)


def too_old(version: str) -> InputError:
    return InputError(
        f"PostgreSQL {version} is too old for a sandbox.", f"Use {OLDEST_MAJOR} or later."
    )


def order(version: str) -> tuple[int, int]:
    """Major and minor, to sort by. `18beta1` and `19devel` come before their `.0`."""
    match = re.match(r"(\d+)(?:\.(\d+))?", version)
    return (int(match[1]), int(match[2] or -1)) if match else (0, -1)


def matches(asked: str, version: str) -> bool:
    """Whether `version` is the one asked for. A major matches each of its minors."""
    return version == asked or str(order(version)[0]) == asked


def nearest(asked: str, known: Sequence[str]) -> list[str]:
    """A few of the known versions to offer in place of one that is not there."""
    major, minor = order(asked if "." in asked else f"{asked}.99")
    by_distance = sorted(known, key=lambda v: (abs(order(v)[0] - major), abs(order(v)[1] - minor)))
    return sorted(by_distance[:3], key=order)
