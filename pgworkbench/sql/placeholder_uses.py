"""What each placeholder of a statement stands for, as far as its parse tree tells."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from pgworkbench.sql.parser import Node

_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_WITH_A_LIST = ("AEXPR_IN", "AEXPR_BETWEEN", "AEXPR_NOT_BETWEEN")


class Purpose(Enum):
    """What a statement does with a placeholder."""

    # As in `id = $1`. Several of these on one table must match one row.
    EQUALS = auto()
    # As in `day >= $1` or `id IN ($1, $2)`.
    COMPARES = auto()
    # As in `id = ANY ($1)`.
    LISTS = auto()
    STORES = auto()
    LIMIT = auto()
    OFFSET = auto()


@dataclass(frozen=True)
class PlaceholderUse:
    """One placeholder's purpose, and the column that it is compared with or stored in."""

    purpose: Purpose
    column: str = ""
    # The tables that may have the column, each as the parts of its name.
    tables: tuple[tuple[str, ...], ...] = ()


def placeholder_uses(tree: Node) -> dict[str, PlaceholderUse]:
    """The uses by the placeholder's number. One that is part of an expression has none."""
    relations = [node for node in tree.walk() if node.kind == "RangeVar"]
    found: dict[str, PlaceholderUse] = {}
    for node in tree.walk():
        for value, use in _uses_in(node, relations):
            if number := _number(value):
                found.setdefault(number, use)
    return found


def _uses_in(node: Node, relations: list[Node]) -> Iterator[tuple[Node, PlaceholderUse]]:
    yield node.child("limitCount"), PlaceholderUse(Purpose.LIMIT)
    yield node.child("limitOffset"), PlaceholderUse(Purpose.OFFSET)
    if node.kind == "A_Expr":
        yield from _compared(node, relations)
    elif node.kind in ("InsertStmt", "UpdateStmt"):
        table = (_name_of(node.child("relation")),)
        for column, value in _stored(node):
            yield value, PlaceholderUse(Purpose.STORES, column, table)


def _stored(statement: Node) -> Iterator[tuple[str, Node]]:
    yield from ((each["name"], each.child("val")) for each in statement.children("targetList"))
    columns = [each["name"] for each in statement.children("cols")]
    for row in statement.child("selectStmt").children("valuesLists"):
        yield from zip(columns, row.children("items"), strict=False)


def _compared(test: Node, relations: list[Node]) -> Iterator[tuple[Node, PlaceholderUse]]:
    left, right, operator = test.child("lexpr"), test.child("rexpr"), "".join(test.names("name"))
    if test["kind"] in _WITH_A_LIST:
        pairs, purpose = [(left, item) for item in right.children("items")], Purpose.COMPARES
    elif test["kind"] == "AEXPR_OP_ANY" and operator == "=":
        pairs, purpose = [(left, right)], Purpose.LISTS
    elif test["kind"] == "AEXPR_OP" and operator in _COMPARISONS:
        # The column's own values fit `lower(email) = lower($1)` too.
        if left.kind == right.kind == "FuncCall" and _is_same_call(left, right):
            left, right = left.children("args")[0], right.children("args")[0]
        pairs = [(left, right), (right, left)]
        purpose = Purpose.EQUALS if operator == "=" else Purpose.COMPARES
    else:
        return
    for column, value in pairs:
        if column.kind == "ColumnRef" and (names := column.names("fields")):
            tables = (_name_of(each) for each in relations if _may_be(each, names[:-1]))
            yield value, PlaceholderUse(purpose, names[-1], tuple(dict.fromkeys(tables)))


def _is_same_call(one: Node, other: Node) -> bool:
    has_one_argument = len(one.children("args")) == len(other.children("args")) == 1
    return has_one_argument and one.names("funcname") == other.names("funcname")


def _may_be(relation: Node, qualifier: list[str]) -> bool:
    called = relation.child("alias")["aliasname"] or relation["relname"]
    return not qualifier or qualifier[-1] == called


def _name_of(relation: Node) -> tuple[str, ...]:
    return tuple(filter(None, (relation["schemaname"], relation["relname"])))


def _number(value: Node) -> str:
    if value.kind == "TypeCast":
        return _number(value.child("arg"))
    return str(value["number"]) if value.kind == "ParamRef" else ""
