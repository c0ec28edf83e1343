"""What becomes of each statement of a dump, when it fills a scratch database."""

from enum import Enum, auto

from pgworkbench.sql.effects import Reach, effects_defined_by, title_of
from pgworkbench.sql.parser import Node
from pgworkbench.sql.statements import functions_called

# The review says that these are left out.
_OWNERS_RIGHTS_AND_REPLICATION = {
    *("AlterOwnerStmt", "GrantStmt", "AlterDefaultPrivilegesStmt", "SecLabelStmt", "CommentStmt"),
    *("CreatePublicationStmt", "AlterPublicationStmt", "CreateEventTrigStmt", "AlterEventTrigStmt"),
    *("CreateUserMappingStmt", "AlterUserMappingStmt", "DropUserMappingStmt"),
}
_SETTINGS_LEFT_OUT = ("default_tablespace", "session_authorization", "role")


class Fate(Enum):
    """What a restore does with one statement of a dump."""

    RUN = auto()
    # Its failure changes nothing that a workload could measure.
    MAY_FAIL = auto()
    LEFT_OUT = auto()
    # Left out too, and named to the user: it would reach other servers, programs or files.
    CUT_OFF = auto()


def judged(text: str, tree: Node) -> tuple[Fate, str]:
    """A statement's fate, and a title that names the statement without any of its values."""
    effects = list(effects_defined_by(text))
    # A routine that could change the server does not do so by being defined.
    server_wide = tree.kind != "CreateFunctionStmt" and any(
        effect.reach is Reach.SERVER for effect in effects
    )
    if server_wide or _is_left_out(tree):
        return Fate.LEFT_OUT, _title(tree)
    for effect in effects:
        if effect.reach in (Reach.OUTSIDE, Reach.READS_FILES):
            plain = tree.kind == "CreateExtensionStmt" or effect.what == title_of(tree)
            title = _title(tree) if plain else f"{_title(tree)} ({effect.what.split(', in')[0]})"
            return Fate.CUT_OFF, title
    return Fate.MAY_FAIL if _may_fail(tree) else Fate.RUN, _title(tree)


def _is_left_out(tree: Node) -> bool:
    if tree.kind == "VariableSetStmt":
        return tree["name"] in _SETTINGS_LEFT_OUT
    if tree.kind == "CopyStmt":
        return not tree["is_from"] and not tree["filename"]
    return tree.kind in _OWNERS_RIGHTS_AND_REPLICATION or _alters_only(tree, "AT_ChangeOwner")


def _may_fail(tree: Node) -> bool:
    if tree.kind == "CreateSchemaStmt":
        return bool(tree["schemaname"] == "public")
    if tree.kind == "SelectStmt":
        return any(name.startswith("pg_restore_") for name in functions_called(tree))
    if tree.kind == "CreateExtensionStmt":
        return bool(tree["extname"] == "plpgsql")
    return tree.kind in ("VariableSetStmt", "DropStmt") or _alters_only(tree, "AT_DropConstraint")


def _alters_only(tree: Node, subtype: str) -> bool:
    changes = tree.children("cmds") if tree.kind == "AlterTableStmt" else []
    return bool(changes) and all(change["subtype"] == subtype for change in changes)


def _title(tree: Node) -> str:
    relation = tree.child("relation")["relname"] or tree.child("base").child("relation")["relname"]
    name = tree["extname"] or tree["trigname"] or relation or tree["servername"]
    return " ".join(filter(None, [title_of(tree), name or ".".join(tree.names("funcname"))]))
