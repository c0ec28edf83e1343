"""The objects that a statement names, and behind which the catalog may hold more SQL."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pgworkbench.sql.parser import Node
from pgworkbench.sql.statements import CHANGES_ROWS, sql_in, tree_of

Use = Literal["routine", "operator", "type", "read", "write"]
_ROW_SECURITY = ("AT_EnableRowSecurity", "AT_DisableRowSecurity", "AT_ForceRowSecurity")


class Mention(NamedTuple):
    """An object that a statement names, and how it is used.

    `read` and `write` are uses of a relation. `schema` is empty where the SQL gives none.
    """

    use: Use
    schema: str
    name: str


def mentions_in(tree: Node) -> Iterator[Mention]:
    for node in tree.walk():
        if node.kind == "RangeVar":
            yield _relation("read", node)
        elif node.kind == "TypeName":
            yield from _named("type", node.names("names"))
        elif node.kind == "A_Expr":
            yield from _named("operator", node.names("name"))
        elif node.kind != "CreateFunctionStmt":
            yield from _named("routine", node.names("funcname"))
        yield from (_relation("write", target) for target in _written_by(node))


def _written_by(node: Node) -> list[Node]:
    if node.kind in CHANGES_ROWS or node.kind == "RefreshMatViewStmt" or node["is_from"]:
        return [node.child("relation")]
    return node.children("relations") if node.kind == "TruncateStmt" else []


def _relation(use: Use, relation: Node) -> Mention:
    return Mention(use, relation["schemaname"] or "", relation["relname"])


def _named(use: Use, parts: Sequence[str]) -> Iterator[Mention]:
    if parts:
        yield Mention(use, "".join(parts[-2:-1]), parts[-1])


def restricts_access(script: str) -> bool:
    """Whether it changes row security or revokes a privilege, which an owner does not feel."""
    return any(
        node.kind in ("CreatePolicyStmt", "AlterPolicyStmt")
        or node["removeType"] == "OBJECT_POLICY"
        or node["subtype"] in _ROW_SECURITY
        or (node.kind in ("GrantStmt", "GrantRoleStmt") and not node["is_grant"])
        for each in sql_in(script)
        for node in tree_of(each.text).walk()
    )


def reads_whole_rows(script: str) -> bool:
    """Whether it may read columns that it does not name: by a star, or as in `to_json(item)`."""
    nodes = [node for each in sql_in(script) for node in tree_of(each.text).walk()]
    tables = {node["relname"] or node["aliasname"] for node in nodes} - {None}
    columns = (node.names("fields") for node in nodes if node.kind == "ColumnRef")
    return any(node.kind == "A_Star" for node in nodes) or any(
        tables & set(c[-1:]) for c in columns
    )
