"""SQL that needs a superuser: what is harmless in a sandbox, and what must be confirmed first."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from pgworkbench.domain.errors import Place
from pgworkbench.domain.records.scripts import Script
from pgworkbench.sql.effects import Reach, effects_defined_by
from pgworkbench.sql.extensions import is_self_contained
from pgworkbench.sql.parser import Node
from pgworkbench.sql.splitter import Statement, without_rows
from pgworkbench.sql.statements import sql_in

# A statement's shape has a letter for each word or string: n for a name, and c for a constant.
_KEYWORDS = {"insert": "I", "into": "T", "values": "V", "null": "c", "true": "c", "false": "c"}
_MARKS = {"quoted": "n", "text": "c"}
_INSERT_OF_CONSTANTS = re.compile(r"ITn(?:\.n)?(?:\([n,]+\))?V[-c\d.,()]+")
_HARMLESS_ROLE_OPTIONS = {"canlogin", "inherit", "password", "connectionlimit", "validUntil"}
_HARMLESS_ROLE_OPTIONS |= {"bypassrls"}


def powers_asked(script: Script) -> Iterator[tuple[Place, str]]:
    """Each place where a script plainly starts a program, touches a file or reaches another server.

    This only lets us ask beforehand. It is the server that refuses unconfirmed SQL these powers.
    """
    return ((script.place(line), what) for line, what in _powers_in(script.sql))


@lru_cache(maxsize=16)
def _powers_in(sql: str) -> list[tuple[int, str]]:
    return [
        (statement.line, effect.what)
        for statement in sql_in(without_rows(sql))
        if not _only_inserts_constants(statement)
        for effect in effects_defined_by(statement.text)
        if effect.reach in (Reach.OUTSIDE, Reach.READS_FILES)
    ]


def _only_inserts_constants(statement: Statement) -> bool:
    """Whether the statement is an INSERT of constants alone."""
    # Most of a large set-up is such statements. They call nothing, so need no parsing.
    shape = "".join(
        _KEYWORDS.get(token.name, "n")
        if token.kind == "word"
        else _MARKS.get(token.kind, token.text)
        for token in statement.tokens
    )
    return bool(_INSERT_OF_CONSTANTS.fullmatch(shape))


def is_harmless(tree: Node) -> bool:
    """Whether a superuser may run it on behalf of unconfirmed SQL, which gains no power by it."""
    match tree.kind:
        case "CreateExtensionStmt":
            older = tree.option("new_version")
            return is_self_contained(tree["extname"]) and older is None
        case "CreateRoleStmt":
            return all(
                option["defname"] in _HARMLESS_ROLE_OPTIONS
                or option.child("arg").constant in ("false", "0")
                for option in tree.children("options")
            )
    return tree.kind in ("CheckPointStmt", "DropRoleStmt")


def is_harmless_setting(name: str, kind: str, context: str, values: Sequence[str]) -> bool:
    """Whether unconfirmed input may set it. Only text can name a program, a library or a file."""
    if kind != "string" or context == "user":
        return True
    installed = all(re.fullmatch(r'[\w\s,"]*', value) for value in values)
    return name.endswith("_preload_libraries") and installed
