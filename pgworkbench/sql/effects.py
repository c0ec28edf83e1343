"""What a statement does beyond reading and changing rows, as far as the parser can tell.

The server is asked too, inside a transaction: see `measure.guard.side_effects`. The parser sees
what no rollback would take back, and sees it before it has happened.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from pgworkbench.domain.experiment.kinds import boolean
from pgworkbench.sql.extensions import is_trusted_language, reaches_out
from pgworkbench.sql.parser import Node, parse
from pgworkbench.sql.routines import UNKNOWN_VALUE, UNREADABLE, body_of, calls_in, language_of
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import CHANGES_ROWS, functions_called, new_tables, tree_of


class Definition(NamedTuple):
    """SQL that is stored in the server, such as a routine's or a view's. `title` says whose."""

    title: str
    sql: str


# Gives the definitions behind what these statements name.
Definitions = Callable[[Sequence[Node]], Iterable[Definition]]


class Reach(Enum):
    """How far an effect goes."""

    # Roles, databases, settings, slots, statistics, other sessions.
    SERVER = auto()
    # What belongs to no schema, such as a publication or a large object.
    DATABASE = auto()
    # It outlasts the transaction, in this session.
    SESSION = auto()
    # A change or a strong lock that a read-only transaction does not prevent.
    PAST_READ_ONLY = auto()
    # Programs, other servers, and the writing of files.
    OUTSIDE = auto()
    READS_FILES = auto()
    # A table whose rows logical decoding would see.
    NEW_TABLE = auto()
    # A routine that ends the transaction that it is called in.
    COMMITS = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Effect:
    """Something that a statement does beyond reading and changing rows.

    `what` names it for the user, and never holds a value.
    """

    reach: Reach
    what: str


_STATEMENTS = {
    Reach.SERVER: """
        CreateRoleStmt AlterRoleStmt AlterRoleSetStmt DropRoleStmt GrantRoleStmt DropOwnedStmt
        ReassignOwnedStmt CreatedbStmt DropdbStmt AlterDatabaseStmt AlterDatabaseRefreshCollStmt
        CreateTableSpaceStmt DropTableSpaceStmt AlterTableSpaceOptionsStmt AlterSystemStmt
        CreateSubscriptionStmt AlterSubscriptionStmt DropSubscriptionStmt AlterDatabaseSetStmt
    """,
    Reach.DATABASE: """
        CreateSchemaStmt AlterObjectSchemaStmt CreatePublicationStmt AlterPublicationStmt
        CreateEventTrigStmt AlterEventTrigStmt AlterDefaultPrivilegesStmt CreatePLangStmt
        CreateAmStmt AlterExtensionStmt AlterTableMoveAllStmt NotifyStmt CreateFdwStmt AlterFdwStmt
        CreateForeignServerStmt AlterForeignServerStmt CreateUserMappingStmt AlterUserMappingStmt
        DropUserMappingStmt
    """,
    Reach.SESSION: "PrepareStmt DeallocateStmt ListenStmt UnlistenStmt DiscardStmt LoadStmt",
    Reach.PAST_READ_ONLY: "VacuumStmt ClusterStmt ReindexStmt CheckPointStmt NotifyStmt",
    Reach.OUTSIDE: """
        CreateFdwStmt AlterFdwStmt CreateForeignServerStmt AlterForeignServerStmt
        CreateForeignTableStmt ImportForeignSchemaStmt CreatePLangStmt CreateSubscriptionStmt
        CreateTableSpaceStmt
    """,
}
_OBJECTS = {
    Reach.SERVER: "DATABASE ROLE TABLESPACE SUBSCRIPTION PARAMETER_ACL",
    Reach.DATABASE: """
        SCHEMA PUBLICATION EVENT_TRIGGER EXTENSION LANGUAGE LARGEOBJECT FDW FOREIGN_SERVER
        ACCESS_METHOD CAST TRANSFORM
    """,
}
# Other sessions of the database notice these, and a read-only transaction allows them.
_NOTICED_BY_OTHERS = r"""
    lo_(creat|create|from_bytea|put|unlink|import|truncate|truncate64) | lowrite | pg_notify
    | pg_logical_emit_message | pg_(try_)?advisory_(xact_)?lock(_shared)?
"""
# No catalog says what a function that is written in C does, so PostgreSQL's own are listed.
_FUNCTIONS = {
    Reach.SERVER: r"""
        pg_(terminate|cancel)_backend | pg_reload_conf | pg_rotate_logfile | pg_promote
        | pg_stat_reset\w* | pg_stat_statements_reset | pg_switch_wal | pg_create_restore_point
        | pg_(create|copy)_\w+_replication_slot | pg_drop_replication_slot
        | pg_replication_slot_advance | pg_sync_replication_slots | pg_logical_slot_get_\w+
        | pg_replication_origin_(create|drop|advance) | pg_(start|stop)_backup
        | pg_backup_(start|stop) | pg_wal_replay_(pause|resume) | pg_buffercache_evict\w*
    """,
    Reach.DATABASE: _NOTICED_BY_OTHERS,
    Reach.SESSION: r"""
        pg_(try_)?advisory_lock(_shared)? | pg_advisory_unlock\w* | setseed | dblink_connect\w*
    """,
    Reach.PAST_READ_ONLY: rf"""
        {_NOTICED_BY_OTHERS} | brin_(de)?summarize_\w+ | gin_clean_pending_list
        | heap_force_\w+ | pg_truncate_visibility_map | pg_(restore|clear)_\w+_stats
    """,
    Reach.OUTSIDE: r"dblink\w* | lo_export | pg_file_(write|rename|unlink|sync)",
    Reach.READS_FILES: r"pg_read_(binary_)?file | pg_ls_dir | pg_stat_file | lo_import",
}
_SHARED_CATALOGS = frozenset(
    {"pg_authid", "pg_auth_members", "pg_database", "pg_db_role_setting", "pg_tablespace"}
)
_TITLES = {
    "CreatedbStmt": "CREATE DATABASE",
    "DropdbStmt": "DROP DATABASE",
    "CheckPointStmt": "CHECKPOINT",
    "CreateTrigStmt": "CREATE TRIGGER",
    "CreateEventTrigStmt": "CREATE EVENT TRIGGER",
    "CreateStmt": "CREATE TABLE",
    "IndexStmt": "CREATE INDEX",
    "ViewStmt": "CREATE VIEW",
    "CreateSeqStmt": "CREATE SEQUENCE",
    "VacuumStmt": "VACUUM or ANALYZE",
    "VariableSetStmt": "SET",
    "Unreadable": "a statement",
}
_READ_ONLY_SETTINGS = ("transaction_read_only", "default_transaction_read_only")
_TWO_PHASE = ("TRANS_STMT_PREPARE", "TRANS_STMT_COMMIT_PREPARED", "TRANS_STMT_ROLLBACK_PREPARED")
_CURSOR_WITH_HOLD = 0x20
_ROW_SHARE_LOCK = 2


def trees_run_by(text: str, definitions: Definitions | None = None) -> Iterator[tuple[Node, str]]:
    """The statement, and those that the server runs for it, each with its routine or view."""
    level = list(_with_blocks(tree_of(text), ""))
    if level[0][0] is UNREADABLE:
        level += [(call, "") for call in calls_in(text, list(tokens(text)))]
    followed: set[Definition] = set()
    while level:
        yield from level
        found = definitions([tree for tree, _ in level]) if definitions else ()
        level = []
        for definition in found:
            if definition not in followed and (defined := parse(definition.sql)):
                followed.add(definition)
                is_routine = defined.kind == "CreateFunctionStmt"
                for tree in body_of(defined) if is_routine else [defined]:
                    level += _with_blocks(tree, definition.title)


def _with_blocks(tree: Node, routine: str) -> Iterator[tuple[Node, str]]:
    """The statement, and what stands in it if it is a DO block."""
    yield tree, routine
    if tree.kind == "DoStmt":
        for each in body_of(tree):
            yield from _with_blocks(each, routine or "DO")


def effects_of(tree: Node, routine: str = "") -> Iterator[Effect]:
    """The effects of one statement alone. `routine` names the routine that it is in, if any."""
    for reach, what in (*_by_kind(tree), *_by_options(tree), *_by_calls(tree)):
        yield Effect(reach, f"{what}, in {routine}" if routine else what)
    if routine and tree.kind == "TransactionStmt":
        yield Effect(Reach.COMMITS, f"COMMIT, in {routine}")


def effects_defined_by(text: str) -> Iterator[Effect]:
    """The effects of a statement, and of the routine that it defines, as if that were called."""
    for tree, routine in trees_run_by(text):
        yield from effects_of(tree, routine)
        if tree.kind == "CreateFunctionStmt":
            name = f"{tree.names('funcname')[-1]}()"
            yield from (effect for each in body_of(tree) for effect in effects_of(each, name))


def title_of(tree: Node) -> str:
    """The kind of a statement, much as its first words say it."""
    words = re.findall(r"[A-Z][a-z]*", tree.kind.removesuffix("Stmt").replace("Space", "space"))
    return _TITLES.get(tree.kind) or " ".join(words).upper()


def object_type(tree: Node) -> str:
    """What a DROP, GRANT, COMMENT or RENAME is about, such as `TABLE`."""
    named = tree["objtype"] or tree["removeType"] or tree["renameType"] or tree["objectType"]
    return str(named or "").removeprefix("OBJECT_")


def settings_made(tree: Node) -> Iterator[tuple[str | None, list[str | None], bool | None]]:
    """Each SET and set_config: the name, the values, and whether it is local. None is unknown."""
    for node in tree.walk():
        if node.kind == "VariableSetStmt" and node["kind"] != "VAR_SET_MULTI":
            # Below the top it is a function's SET clause, which ends with the call.
            local = bool(node["is_local"]) or node is not tree
            values = [argument.constant for argument in node.children("args")]
            spelt = (node["name"] or "all").lower()
            yield None if UNKNOWN_VALUE in spelt else spelt, values, local
        elif node.names("funcname")[-1:] == ["set_config"] and len(node["args"] or ()) == 3:
            name, value, local_ = (argument.constant for argument in node.children("args"))
            yield name and name.lower(), [value], boolean(local_ or "")


def _by_kind(tree: Node) -> Iterator[tuple[Reach, str]]:
    title, about = title_of(tree), object_type(tree)
    for reach, kinds in _STATEMENTS.items():
        if tree.kind in kinds.split():
            yield reach, title
    for reach, kinds in _OBJECTS.items():
        if about in kinds.split():
            yield reach, f"{title} on a {about.lower().replace('_', ' ')}"
    if tree is UNREADABLE:
        yield Reach.UNKNOWN, "SQL that cannot be read beforehand"
    if tree.kind in CHANGES_ROWS and tree.child("relation")["relname"] in _SHARED_CATALOGS:
        yield Reach.SERVER, f"{title} of {tree.child('relation')['relname']}"
    for table, on_commit in new_tables(tree):
        if table["relpersistence"] == "p":
            yield Reach.NEW_TABLE, "CREATE TABLE"
        elif table["relpersistence"] == "t" and on_commit != "ONCOMMIT_DROP":
            yield Reach.SESSION, "a temporary table without ON COMMIT DROP"
    if "t" in (tree.child("view")["relpersistence"], tree.child("sequence")["relpersistence"]):
        yield Reach.SESSION, f"{title}, temporary"


def _by_options(tree: Node) -> Iterator[tuple[Reach, str]]:
    match tree.kind:
        case "CopyStmt" if tree["is_program"]:
            yield Reach.OUTSIDE, "COPY with a program"
        case "CopyStmt" if tree["filename"]:
            yield Reach.READS_FILES if tree["is_from"] else Reach.OUTSIDE, "COPY with a file"
        case "LoadStmt" if re.search(r"[/\\]", tree["filename"] or ""):
            yield Reach.OUTSIDE, "LOAD of a file"
        case "CreateExtensionStmt" if reaches_out(tree["extname"]):
            yield Reach.OUTSIDE, f"the extension {tree['extname']}"
        case "DoStmt" | "CreateFunctionStmt" if not is_trusted_language(language_of(tree)):
            yield Reach.OUTSIDE, f"code in the language {language_of(tree)}"
        case "LockStmt" if tree["mode"] > _ROW_SHARE_LOCK:
            yield Reach.PAST_READ_ONLY, "LOCK"
        case "DeclareCursorStmt" if tree["options"] & _CURSOR_WITH_HOLD:
            yield Reach.SESSION, "a cursor WITH HOLD"
        case "TransactionStmt" if tree["kind"] in _TWO_PHASE:
            yield Reach.SERVER, "a prepared transaction"
        case "VacuumStmt" | "ClusterStmt" | "ReindexStmt" if _works_on_all_tables(tree):
            yield Reach.DATABASE, f"{title_of(tree)} of every table"


def _by_calls(tree: Node) -> Iterator[tuple[Reach, str]]:
    for function in sorted(functions_called(tree)):
        for reach, pattern in _FUNCTIONS.items():
            if re.fullmatch(pattern, function, re.VERBOSE):
                yield reach, f"{function}()"
    for name, values, local in settings_made(tree):
        if not local:
            how_long = ", perhaps for the session" if local is None else " for the session"
            yield Reach.SESSION, f"setting {name or 'a parameter'}{how_long}"
        turned_on = bool(values) and all(boolean(value or "") for value in values)
        if name in _READ_ONLY_SETTINGS and not turned_on:
            yield Reach.PAST_READ_ONLY, f"turning {name} off"
    if tree.kind in ("TransactionStmt", "VariableSetStmt"):
        if tree["name"] == "SESSION CHARACTERISTICS":
            yield Reach.SESSION, "SET SESSION CHARACTERISTICS"
        modes = (tree.option("transaction_read_only", field) for field in ("options", "args"))
        if any(mode and mode.constant == "0" for mode in modes):
            yield Reach.PAST_READ_ONLY, "READ WRITE"


def is_vacuum_of_everything(tree: Node) -> bool:
    """Whether it is a VACUUM or an ANALYZE that names no table."""
    return tree.kind == "VacuumStmt" and _works_on_all_tables(tree)


def _works_on_all_tables(tree: Node) -> bool:
    """Whether a VACUUM, ANALYZE, CLUSTER or REINDEX names no table."""
    return not (tree["rels"] or tree["relation"])
