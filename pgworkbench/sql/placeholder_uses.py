"""What each placeholder of a statement stands for, as far as its parse tree tells."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from pgworkbench.sql.parser import Node

_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "@>", "<@", "&&")
_OF_ONE_VALUE = ("lower", "upper", "date", "abs", "length", "md5")
_WITH_A_LIST = ("AEXPR_IN", "AEXPR_BETWEEN", "AEXPR_NOT_BETWEEN")
_USUAL_ARGUMENTS = {
    **dict.fromkeys(("date_trunc", "date_part", "extract"), ("month",)),
    "timezone": ("UTC",),
    "to_char": ("", "YYYY-MM"),
    "round": ("", "2"),
    "string_agg": ("", ", "),
}


class Purpose(Enum):
    """What a statement does with a placeholder."""

    # As in `id = $1`. Several of these on one table must match one row.
    EQUALS = auto()
    # As in `day >= $1` or `id IN ($1, $2)`.
    COMPARES = auto()
    # As in `id = ANY ($1)`.
    LISTS = auto()
    # As in `name LIKE $1`.
    MATCHES = auto()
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
    # In place of a name, for an INSERT that lists no columns: the column's place, from 1.
    position: int = 0
    # The function of one argument that the column goes through, as in `lower(email) = $1`.
    function: str = ""


def placeholder_uses(tree: Node) -> dict[str, PlaceholderUse]:
    """The uses by the placeholder's number. One that is part of an expression has none."""
    relations = [node for node in tree.walk() if node.kind == "RangeVar"]
    found: dict[str, PlaceholderUse] = {}
    for node in tree.walk():
        for value, use in _uses_in(node, relations):
            if number := placeholder_number(value):
                found.setdefault(number, use)
    return found


def typed_by_context(tree: Node) -> set[str]:
    """The numbers of the placeholders whose types follow from a column or a cast."""
    cast = (node for node in tree.walk() if node.kind == "TypeCast")
    return set(placeholder_uses(tree)) | set(filter(None, map(placeholder_number, cast)))


def usual_values(tree: Node) -> dict[str, str]:
    """A likely value for each placeholder whose place tells one, as a unit of time's does."""
    found: dict[str, str] = {}
    for node in tree.walk():
        if node.kind == "FuncCall":
            usual = _USUAL_ARGUMENTS.get("".join(node.names("funcname")[-1:]), ())
            found |= dict(zip(map(placeholder_number, node.children("args")), usual, strict=False))
    return {number: value for number, value in found.items() if number and value}


def cast_types(tree: Node) -> dict[str, str]:
    """The last word of the type that each placeholder is cast to, if it is."""
    casts = (node for node in tree.walk() if node.kind == "TypeCast" and placeholder_number(node))
    return {
        placeholder_number(each): "".join(each.child("typeName").names("names")[-1:])
        for each in casts
    }


def _rows_of(insert: Node) -> list[Node]:
    return insert.child("selectStmt").children("valuesLists")


def _uses_in(node: Node, relations: list[Node]) -> Iterator[tuple[Node, PlaceholderUse]]:
    yield node.child("limitCount"), PlaceholderUse(Purpose.LIMIT)
    yield node.child("limitOffset"), PlaceholderUse(Purpose.OFFSET)
    if node.kind == "A_Expr":
        yield from _compared(node, relations)
    elif node.kind in ("InsertStmt", "UpdateStmt"):
        table = (_name_of(node.child("relation")),)
        for column, value in _stored(node):
            yield value, PlaceholderUse(Purpose.STORES, column, table)
        for row in () if node["cols"] else _rows_of(node):
            for position, value in enumerate(row.children("items"), 1):
                yield value, PlaceholderUse(Purpose.STORES, "", table, position)


def _stored(statement: Node) -> Iterator[tuple[str, Node]]:
    yield from ((each["name"], each.child("val")) for each in statement.children("targetList"))
    columns = [each["name"] for each in statement.children("cols")]
    for row in _rows_of(statement):
        yield from zip(columns, row.children("items"), strict=False)


def _compared(test: Node, relations: list[Node]) -> Iterator[tuple[Node, PlaceholderUse]]:
    left, right, operator = test.child("lexpr"), test.child("rexpr"), "".join(test.names("name"))
    if test["kind"] in _WITH_A_LIST:
        pairs, purpose = [(left, item) for item in right.children("items")], Purpose.COMPARES
    elif test["kind"] == "AEXPR_OP_ANY" and operator == "=":
        pairs, purpose = [(left, right)], Purpose.LISTS
    elif test["kind"] in ("AEXPR_LIKE", "AEXPR_ILIKE"):
        pairs, purpose = [(left, right)], Purpose.MATCHES
    elif test["kind"] == "AEXPR_OP" and operator in _COMPARISONS:
        # The column's own values fit `lower(email) = lower($1)` too.
        if left.kind == right.kind == "FuncCall" and _is_same_call(left, right):
            left, right = left.children("args")[0], right.children("args")[0]
        pairs = [(left, right), (right, left)]
        purpose = Purpose.EQUALS if operator == "=" else Purpose.COMPARES
    else:
        return
    for column, value in pairs:
        function = "".join(column.names("funcname")[-1:])
        inner = (
            column.children("args")[0] if function in _OF_ONE_VALUE and column["args"] else column
        )
        if inner.kind == "ColumnRef" and (names := inner.names("fields")):
            tables = dict.fromkeys(_name_of(e) for e in relations if _may_be(e, names[:-1]))
            yield value, PlaceholderUse(purpose, names[-1], tuple(tables), function=function)


def _is_same_call(one: Node, other: Node) -> bool:
    has_one_argument = len(one.children("args")) == len(other.children("args")) == 1
    return has_one_argument and one.names("funcname") == other.names("funcname")


def _may_be(relation: Node, qualifier: list[str]) -> bool:
    called = relation.child("alias")["aliasname"] or relation["relname"]
    return not qualifier or qualifier[-1] == called


def _name_of(relation: Node) -> tuple[str, ...]:
    return tuple(filter(None, (relation["schemaname"], relation["relname"])))


def placeholder_number(value: Node) -> str:
    """The number of a placeholder, cast or not; empty for any other node."""
    if value.kind == "TypeCast":
        return placeholder_number(value.child("arg"))
    return str(value["number"]) if value.kind == "ParamRef" else ""
