"""`.env` files, and shell scripts that only set variables."""

import re
from collections.abc import Mapping

from pgworkbench.formats.connections import variables
from pgworkbench.formats.connections.listing import Listing
from pgworkbench.formats.connections.variables import Variable

ASSIGNMENT = re.compile(
    r"[ \t]*(?:(?:export|set)[ \t]+|\$env:)?([A-Za-z_][\w.-]*)[ \t]*=", re.IGNORECASE
)
_SKIPPED = re.compile(
    r"[ \t]*+(?:#.*+|set [+-]\w+|@?echo off|(?:unset|export)(?: +\w+)+)?[ \t]*(?:\n|\Z)"
)
# Docker takes the value of such a name, DEBUG or no_proxy, from the environment.
_BARE_NAME = re.compile(
    r"[ \t]*+(?:[A-Z_][A-Z\d_]*+|[a-z]++_[a-z_]++)(?:[ \t]++(?:#.*+)?)?(?:\n|\Z)"
)
# Atomic groups, because Python before 3.11.5 (Debian 12) gets a possessive repeat of a group wrong.
_VALUE = re.compile(
    r"""(?:[ \t]*+(?:'(?P<single>(?>(?:'\\''|[^'])*))'|"(?P<double>(?>(?:\\.|[^"\\])*))");?
          |(?![ \t]*+["'])(?P<bare>(?>(?:[ \t]*+(?:(?<![ \t])\#|[^\s\#]))*)))
        [ \t]*+(?:\#[^\n]*)?(?:\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_SPECIAL = re.compile(r"\\([\\\"$`])|\$\{(\w+)(?::?-([^}$]*))?\}|\$([A-Za-z_]\w*)|\$[({]|`")
_LONGEST = 100_000


def read(text: str, listing: Listing) -> None:
    found: dict[str, Variable] = {}
    position, line = 0, 1
    while position < len(text):
        if statement := _BARE_NAME.match(text, position):
            # It is not named, since it may be the end of a password that was wrapped.
            with listing.at(line):
                listing.notice("Skipped a name that has no value.")
        elif not (statement := _SKIPPED.match(text, position)):
            assignment = ASSIGNMENT.match(text, position)
            if not assignment:
                raise listing.broken(line, "This is not NAME=value.", "Start a comment with #.")
            if not (statement := _VALUE.match(text, assignment.end())):
                raise listing.broken(
                    line, "The value's quote is not closed, or something follows it."
                )
            # As in a shell, the last assignment counts.
            found[assignment[1]] = _variable(assignment[1], statement, line, found)
        line += text.count("\n", position, statement.end())
        position = statement.end()
    variables.read(list(found.values()), listing)


def _variable(
    name: str, value: re.Match[str], line: int, known: Mapping[str, Variable]
) -> Variable:
    if value["single"] is not None:
        return Variable(name, value["single"].replace("'\\''", "'"), line)
    text = value["bare"].strip() if value["double"] is None else value["double"]
    unknown, size = False, 0

    def expand(special: re.Match[str]) -> str:
        nonlocal unknown, size
        escaped, braced, default, bare = special.groups()
        if (other := known.get(braced or bare or "")) and size < _LONGEST:
            unknown |= other.unknown
            size += len(other.value)
            return other.value or default or ""
        if escaped or default is not None:
            return escaped or default
        # Loaders disagree on a lone $word; inside a password it is nearly always meant as it is.
        unknown |= not bare or special[0] == text or bare.isupper()
        return special[0]

    return Variable(name, _SPECIAL.sub(expand, text), line, unknown)
