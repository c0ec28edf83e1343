"""Where the transactions of a pgbench script begin and end."""

from pgworkbench.sql import splitter
from pgworkbench.sql.effects import settings_made
from pgworkbench.sql.parser import Node
from pgworkbench.sql.statements import controls_transaction, sql_in, tree_of

_BEGINS = ("TRANS_STMT_BEGIN", "TRANS_STMT_START")


def is_open_after(tree: Node, was_open: bool) -> bool:
    """Whether a transaction block is open after this statement."""
    if tree.kind != "TransactionStmt" or not controls_transaction(tree):
        return was_open
    return tree["kind"] in _BEGINS or bool(tree["chain"])


def has_own_transactions(script: str) -> bool:
    return any(is_open_after(tree_of(each.text), False) for each in sql_in(script))


def stray_local_setting(script: str) -> splitter.Statement | None:
    """The first SET LOCAL or its like that would end before the statement that it is meant for."""
    stray, is_open, in_pipeline = None, False, False
    for command in splitter.statements(script):
        if command.meta:
            in_pipeline = {"startpipeline": True, "endpipeline": False}.get(
                command.meta, in_pipeline
            )
            continue
        if stray:
            return stray
        trees = [tree_of(piece.text) for piece in splitter.pieces(command)]
        for tree in trees:
            is_open = is_open_after(tree, is_open)
        if not (is_open or in_pipeline) and _sets_locally(trees[-1]):
            stray = command
    return None


def _sets_locally(tree: Node) -> bool:
    if tree.kind == "VariableSetStmt":
        return bool(tree["is_local"]) or controls_transaction(tree)
    return tree.kind == "SelectStmt" and any(local for _, _, local in settings_made(tree))
