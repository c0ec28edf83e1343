"""Expressions of a select list that stand again in GROUP BY, ORDER BY or DISTINCT ON.

The server takes the two for one only if they have the same values. Text without its values has
lost that: it has two placeholders there, or a placeholder and the constant.
"""

from collections.abc import Iterator
from typing import Any

from pgworkbench.sql.parser import Node
from pgworkbench.sql.splitter import rewrite
from pgworkbench.sql.statements import tree_of

# Two spellings of one expression differ in these.
_SPELLING = {"location", "funcformat"}
_VALUES = {"ParamRef", "A_Const"}


def kept_constants(tree: Node) -> dict[str, str]:
    """The value of each placeholder whose expression stands a second time, with a constant."""
    return {
        str(one["number"]): other.constant
        for one, other in _opposites(tree)
        if one.kind == "ParamRef" and other.constant is not None
    }


def with_repeats_as_one(text: str) -> str:
    """The statement with the same placeholders wherever an expression is repeated."""
    marks = {
        f"${one['number']}": f"${other['number']}"
        for one, other in _opposites(tree_of(text))
        if one.kind == other.kind == "ParamRef" and one["number"] > other["number"]
    }
    return rewrite(text, lambda token: marks.get(token.text))


def _opposites(tree: Node) -> Iterator[tuple[Node, Node]]:
    """The values in the same place of two expressions that are alike, both ways round."""
    for select in (node for node in tree.walk() if node.kind == "SelectStmt"):
        listed = [each.child("val") for each in select.children("targetList")]
        repeats = [*select.children("groupClause"), *select.children("distinctClause")]
        repeats += [each.child("node") for each in select.children("sortClause")]
        for repeat in (each for each in repeats if each.kind not in _VALUES):
            for each in (each for each in listed + repeats if each.kind == repeat.kind):
                for one, other in _paired(each.fields, repeat.fields) or ():
                    yield from ((one, other), (other, one))


def _paired(one: Any, other: Any) -> list[tuple[Node, Node]] | None:
    """The values of two trees, side by side; None if the trees differ in more than those."""
    if isinstance(one, list) and isinstance(other, list):
        one, other = dict(enumerate(one)), dict(enumerate(other))
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return [] if one == other else None
    keys = one.keys() | other.keys()
    if _extracts(one) and _extracts(other):
        keys -= {"funcname"}
    if one and other and "ParamRef" in keys and keys <= _VALUES:
        return [(Node(*next(iter(one.items()))), Node(*next(iter(other.items()))))]
    found = []
    for key in keys - _SPELLING:
        if (pairs := _paired(one.get(key), other.get(key))) is None:
            return None
        found += pairs
    return found


def _extracts(fields: dict[str, Any]) -> bool:
    """Whether it calls extract or date_part, which are one before PostgreSQL 14."""
    return Node("", fields).names("funcname")[-1:] in (["extract"], ["date_part"])
