"""A statement's shape: what all of its calls have in common, whatever their values."""

import hashlib
import re
from dataclasses import dataclass
from enum import Enum, auto

from pgworkbench.domain.records.workloads import StatementKind
from pgworkbench.sql.effects import Reach, effects_of, settings_made, title_of
from pgworkbench.sql.literals import without_comments, without_values
from pgworkbench.sql.parser import Node, fingerprint, parse
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import QUERIES, new_tables, seems_to_write
from pgworkbench.sql.subjects import is_about_the_server, relations_of

# Each branch begins with a character of its own, which lets the search skip all others quickly.
_VALUE = re.compile(
    r"""[0-9'/](?:(?<=[0-9])(?<![\w$][0-9])[\w.]*
               |(?<=\b[eE]')(?:[^'\\]|\\.|'')*'
               |(?<=')[^']*(?:''[^']*)*'
               |(?<=/)\*(?:[^*/]|\*(?!/)|/(?!\*))*\*/)""",
    re.VERBOSE | re.DOTALL,
)
masked = _VALUE.sub
NEVER_REPLAYED = (Reach.SERVER, Reach.OUTSIDE, Reach.READS_FILES)
_OF_A_SESSION = {
    *("TransactionStmt", "VariableSetStmt", "VariableShowStmt", "ConstraintsSetStmt", "LockStmt"),
    *("DeclareCursorStmt", "FetchStmt", "ClosePortalStmt", "DiscardStmt", "DeallocateStmt"),
    "TruncateStmt",
}


class SessionRole(Enum):
    """What a statement does to the session that runs it."""

    NONE = auto()
    BEGINS = auto()
    ENDS = auto()
    # SAVEPOINT and RELEASE.
    MARKS = auto()
    ROLLS_BACK_A_PART = auto()
    SETS = auto()


_ROLES = {
    **dict.fromkeys(("TRANS_STMT_BEGIN", "TRANS_STMT_START"), SessionRole.BEGINS),
    **dict.fromkeys(("TRANS_STMT_SAVEPOINT", "TRANS_STMT_RELEASE"), SessionRole.MARKS),
    "TRANS_STMT_ROLLBACK_TO": SessionRole.ROLLS_BACK_A_PART,
}


@dataclass(frozen=True)
class StatementShape:
    """One statement without its values and its comments. `reason` says why it never runs."""

    id: str
    sql: str
    kind: StatementKind
    role: SessionRole = SessionRole.NONE
    reason: str = ""


def shape_of(text: str) -> StatementShape:
    sql = without_passwords(without_values(without_comments(text).rstrip("; \t\n")))
    if not (tree := parse(text)):
        return StatementShape(
            digest_of(sql), sql, StatementKind.OTHER, reason="the parser cannot read it"
        )
    # The fingerprint leaves out a name's digits, the order of columns, and a transaction's modes.
    role = session_role(tree)
    apart = sql.lower() if role is SessionRole.BEGINS else _names_in(tree)
    kind, reason = _kind_of(tree, role)
    return StatementShape(digest_of(f"{fingerprint(text)} {apart}"), sql, kind, role, reason)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def session_role(tree: Node) -> SessionRole:
    if tree.kind == "TransactionStmt":
        return _ROLES.get(tree["kind"], SessionRole.ENDS)
    sets = tree.kind == "VariableSetStmt" or any(True for _ in settings_made(tree))
    return SessionRole.SETS if sets else SessionRole.NONE


def is_masked_rightly(text: str) -> bool:
    """Whether `masked` hides only values and comments, so that texts with one mask are alike.

    It can be misled, as by an apostrophe in a quoted name.
    """
    starts = {
        token.start + (token.text[0] in "eE" and token.kind == "text")
        for token in tokens(text, comments=True)
        if token.kind not in ("word", "quoted")
    }
    return all(found.start() in starts for found in _VALUE.finditer(text))


def _names_in(tree: Node) -> list[object]:
    """Its tables, and its columns in their order."""
    columns = (
        ".".join(node.names("fields")) or node["name"]
        for node in tree.walk()
        if node.kind in ("ColumnRef", "ResTarget")
    )
    return [*sorted(relations_of(tree)), *dict.fromkeys(filter(None, columns))]


def _makes_temporary_table(tree: Node) -> bool:
    is_create = tree.kind in ("CreateStmt", "CreateTableAsStmt")
    return is_create and any(table["relpersistence"] == "t" for table, _ in new_tables(tree))


def _kind_of(tree: Node, role: SessionRole) -> tuple[StatementKind, str]:
    if far := next((e for e in effects_of(tree) if e.reach in NEVER_REPLAYED), None):
        return StatementKind.OTHER, f"it reaches beyond the data ({far.what})"
    if tree.kind in _OF_A_SESSION or _makes_temporary_table(tree):
        return StatementKind.SESSION, ""
    if tree["intoClause"] or tree.kind not in {*QUERIES, "CallStmt"}:
        title = "SELECT INTO" if tree["intoClause"] else title_of(tree)
        return StatementKind.OTHER, f"{title} is no query or change of rows"
    if role is SessionRole.SETS or is_about_the_server(tree):
        return StatementKind.SESSION, ""
    return StatementKind.WRITE if seems_to_write(tree) else StatementKind.READ, ""
