"""The expressions in a plan that EXPLAIN (VERBOSE) has written, read by PostgreSQL's parser."""

import re
from collections.abc import Iterator
from typing import Any

from pgworkbench.sql.parser import Node, deparse, parse
from pgworkbench.sql.splitter import tokens

# EXPLAIN writes a subquery's result in words that are no SQL. A parameter is as good for us.
_SUBPLAN = re.compile(r"(?:ARRAY|EXISTS)?\((?:hashed )?(?:SubPlan|InitPlan) \w+\)(?:\.col\d+)?")


def expression(text: str) -> Node | None:
    """The tree of one expression; None if it is no SQL."""
    tree = parse(f"SELECT {_SUBPLAN.sub('$1', text)}")
    targets = tree.children("targetList") if tree else []
    return targets[0].child("val") if len(targets) == 1 else None


def conjuncts(condition: str) -> list[Node]:
    """The parts of a condition that must all hold. One that is no SQL is left out."""
    return list(filter(None, map(expression, _between_ands(condition))))


def sort_key(text: str) -> Node | None:
    """The SortBy node of a sort key, which has its direction."""
    tree = parse(f"SELECT ORDER BY {text}")
    return tree.children("sortClause")[0] if tree else None


def column_references(tree: Node) -> set[tuple[str, str]]:
    """Each column that an expression reads, after its table's alias, which may be empty."""
    names = (node.names("fields") for node in tree.walk() if node.kind == "ColumnRef")
    return {("".join(each[-2:-1]), each[-1]) for each in names if each}


def constants(tree: Node) -> list[Node]:
    return [node for node in tree.walk() if node.kind == "A_Const" and not node["isnull"]]


def unqualified(tree: Node) -> str | None:
    """An expression as a DBA would write it in an index: without aliases or needless casts."""
    return deparse(Node(tree.kind, _plain(tree.fields, tree.kind)))


def index_key(tree: Node) -> str | None:
    """A column or an expression as a key of CREATE INDEX."""
    is_bare = tree.kind == "ColumnRef" or tree["funcformat"] == "COERCE_EXPLICIT_CALL"
    return (sql := unqualified(tree)) and (sql if is_bare else f"({sql})")


def column_sql(column: str) -> str:
    """A column's name, quoted if it has to be."""
    return deparse(Node("ColumnRef", {"fields": [{"String": {"sval": column}}]})) or column


def _plain(value: Any, kind: str = "") -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    if kind == "ColumnRef":
        return {"fields": value["fields"][-1:]}
    cast = Node("TypeCast", value.get("TypeCast", {}))
    if cast.child("arg")["sval"] is not None and cast.child("typeName").names("names") == ["text"]:
        return cast["arg"] if not cast.child("typeName")["arrayBounds"] else value
    return {key: _plain(each, key) for key, each in value.items()}


def _between_ands(condition: str) -> Iterator[str]:
    """Split a condition at its outermost ANDs. EXPLAIN puts each operator in parentheses."""
    depth, start, has_split = 0, 1, False
    for token in tokens(condition):
        depth += (token.text == "(") - (token.text == ")")
        if depth == 1 and token.text == "AND" and condition.startswith("("):
            yield condition[start : token.start]
            start, has_split = token.start + len(token.text), True
    yield condition[start:-1] if has_split else condition
