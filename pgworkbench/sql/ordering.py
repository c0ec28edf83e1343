"""What a query says about the order of its rows, and what it leaves to the server."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgworkbench.sql.parser import Node
from pgworkbench.sql.splitter import tokens

_JOIN_THEIR_INPUT = {
    *("array_agg", "string_agg", "xmlagg", "json_agg", "jsonb_agg", "json_object_agg"),
    *("json_agg_strict", "jsonb_agg_strict"),
}
_AFTER_ORDER_BY = ("limit", "offset", "fetch", "for")


@dataclass(frozen=True)
class Ordering:
    """How the result of a query depends on an order."""

    # It has an ORDER BY of its own.
    is_sorted: bool
    # It returns only the first of its rows, or of each group of them.
    is_cut: bool
    # It puts many rows into one value, in the order in which they come.
    joins_rows: bool
    # A part of it takes or numbers the first rows, which ties leave open.
    picks_rows: bool


def ordering_of(tree: Node) -> Ordering:
    inner = list(tree.walk())[1:]
    return Ordering(
        is_sorted=bool(tree["sortClause"]),
        is_cut=_is_cut(tree),
        joins_rows=any(map(_joins_rows, inner)),
        picks_rows=any(_is_cut(node) or _picks_a_row(node) for node in inner),
    )


def with_ties_broken(query: str, columns: Sequence[int]) -> str:
    """A sorted query that is also sorted by these of its columns, which count from 1."""
    depth, previous, end, is_in_clause = 0, "", 0, False
    for token in tokens(query):
        # After a dot, a keyword is a column's name.
        word = token.name if token.kind == "word" and not depth and previous != "." else ""
        if is_in_clause and (word in _AFTER_ORDER_BY or token.text == ";"):
            break
        is_in_clause |= (previous, word) == ("order", "by")
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        previous, end = word or token.text, token.start + len(token.text)
    more = "".join(f", {column}" for column in columns) if is_in_clause else ""
    return f"{query[:end]}{more}{query[end:]}"


def _is_cut(node: Node) -> bool:
    # A plain DISTINCT is a list of one empty node.
    has_distinct_on = any(each.kind for each in node.children("distinctClause"))
    return bool(node["limitCount"] or node["limitOffset"]) or has_distinct_on


def _joins_rows(node: Node) -> bool:
    if node.kind == "FuncCall":
        return node.names("funcname")[-1] in _JOIN_THEIR_INPUT and not node["agg_order"]
    if node.kind in ("JsonArrayAgg", "JsonObjectAgg"):
        return not node.child("constructor")["agg_order"]
    return node["subLinkType"] == "ARRAY_SUBLINK" and not node.child("subselect")["sortClause"]


def _picks_a_row(node: Node) -> bool:
    return bool(node["over"]) or node.names("funcname")[-1:] == ["any_value"]
