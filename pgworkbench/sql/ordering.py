"""What a query says about the order of its rows, and what it leaves to the server."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from pgworkbench.sql.parser import Node
from pgworkbench.sql.splitter import Token, tokens

_JOIN_THEIR_INPUT = {
    *("array_agg", "string_agg", "xmlagg", "json_agg", "jsonb_agg", "json_object_agg"),
    *("json_agg_strict", "jsonb_agg_strict"),
}
# Of the rows with one key, jsonb keeps the last.
_KEEP_ONE_ROW = ("any_value", "jsonb_object_agg")
_AFTER_ORDER_BY = ("limit", "offset", "fetch", "for")
_EVERY_COLUMN = range(1664)


@dataclass(frozen=True)
class Ordering:
    """How the result of a query depends on an order."""

    # It has an ORDER BY of its own.
    is_sorted: bool
    # It returns only some of its rows, or the first of each group of them.
    is_cut: bool
    # It is cut by nothing but a LIMIT or a FETCH FIRST.
    is_only_limited: bool
    # The columns, counted from 0, that may put many rows into one value in any order.
    joined_columns: Collection[int]
    # A part of it takes, numbers or lines up rows in an order that ties leave open.
    picks_rows: bool
    # It calls sum(), whose float4 has fewer steady digits than a stored one.
    has_sum: bool


def ordering_of(tree: Node) -> Ordering:
    inner = list(tree.walk())[1:]
    in_order = set(_aggregates_of_sorted_input(tree))
    joins = [node for node in inner if _joins_rows(node)]
    unordered = [
        node for node in joins if not (_has_order_by(node) or node["location"] in in_order)
    ]
    # A subquery's ARRAY() with an ORDER BY counts as a sorted query, and not as an aggregate.
    has_ties = any(node not in unordered and node.kind != "SubLink" for node in joins)
    return Ordering(
        is_sorted=bool(tree["sortClause"]),
        is_cut=_is_cut(tree),
        is_only_limited=bool(tree["limitCount"])
        and not (tree["limitOffset"] or _has_distinct_on(tree)),
        joined_columns=_columns_with(unordered, tree),
        picks_rows=has_ties or any(_is_cut(x) or _picks_a_row(x, unordered) for x in inner),
        has_sum=any(_function(node) == "sum" for node in inner),
    )


def with_ties_broken(query: str, columns: Sequence[int]) -> str:
    """A sorted query that is also sorted by these of its columns, which count from 1."""
    previous, end, is_in_clause = "", 0, False
    for word, token in _outer_words(query):
        if is_in_clause and (word in _AFTER_ORDER_BY or token.text == ";"):
            break
        is_in_clause |= (previous, word) == ("order", "by")
        previous, end = word, _end(token)
    more = "".join(f", {column}" for column in columns) if is_in_clause else ""
    return f"{query[:end]}{more}{query[end:]}"


def with_limit_raised(query: str, more: int) -> str:
    """A query that is only limited, with room for so many more rows."""
    start, end, previous, closers = 0, 0, "", tuple[str, ...]()
    for word, token in _outer_words(query):
        if start and (word in closers or token.text == ";"):
            break
        end = _end(token)
        if word == "limit":
            start, closers = end, ("for",)
        elif previous == "fetch":
            start, closers = end, ("row", "rows")
        previous = word
    count = query[start:end].strip() or "1"
    return f"{query[:start]} ({more}::bigint + ({count})) {query[end:]}" if start else query


def _outer_words(query: str) -> Iterator[tuple[str, Token]]:
    """Each token, after its word if that may be a keyword of the outermost query."""
    depth, previous = 0, ""
    for token in tokens(query):
        # After a dot or AS, a keyword is a column's name.
        is_word = token.kind == "word" and not depth and previous not in (".", "as")
        yield token.name if is_word else "", token
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        previous = token.text.lower()


def _end(token: Token) -> int:
    return token.start + len(token.text)


def _is_cut(node: Node) -> bool:
    return bool(node["limitCount"] or node["limitOffset"]) or _has_distinct_on(node)


def _has_distinct_on(node: Node) -> bool:
    # A plain DISTINCT is a list of one empty node.
    return any(each.kind for each in node.children("distinctClause"))


def _function(node: Node) -> str:
    return "".join(node.names("funcname")[-1:])


def _joins_rows(node: Node) -> bool:
    is_aggregate = node.kind in ("JsonArrayAgg", "JsonObjectAgg")
    return is_aggregate or _function(node) in _JOIN_THEIR_INPUT or _is_array_of_query(node)


def _is_array_of_query(node: Node) -> bool:
    return bool(node["subLinkType"] == "ARRAY_SUBLINK")


def _has_order_by(join: Node) -> bool:
    own = join["agg_order"] or join.child("constructor")["agg_order"]
    return bool(own or join.child("subselect")["sortClause"])


def _aggregates_of_sorted_input(tree: Node) -> Iterator[int]:
    """The locations of the calls that read one sorted subquery, as in `json_agg(s) FROM (…) s`."""
    sorted_names = {x["ctename"] for x in tree.walk() if x.child("ctequery")["sortClause"]}
    for select in (x for x in tree.walk() if len(x["fromClause"] or ()) == 1):
        (source,) = select.children("fromClause")
        is_sorted = source.child("subquery")["sortClause"] or source["relname"] in sorted_names
        if is_sorted and not select["groupClause"]:
            calls = (node for each in select.children("targetList") for node in each.walk())
            yield from (call["location"] for call in calls if call.kind == "FuncCall")


def _columns_with(joins: Sequence[Node], tree: Node) -> Collection[int]:
    def holds(node: Node) -> list[Node]:
        return [each for each in node.walk() if each in joins]

    if not joins:
        return ()
    targets = tree.children("targetList") if tree.kind == "SelectStmt" else []
    in_sight = [*targets, tree.child("whereClause"), tree.child("havingClause")]
    has_star = any(
        part.kind == "A_Star"
        for value in (target.child("val") for target in targets)
        for part in (*value.children("fields"), *value.children("indirection"))
    )
    if has_star or sum(len(holds(each)) for each in in_sight) < len(joins):
        return _EVERY_COLUMN
    return {at for at, target in enumerate(targets) if holds(target)}


def _picks_a_row(node: Node, unordered: Sequence[Node]) -> bool:
    """Also what takes a joined value apart or hashes it, as `(array_agg(id))[1]` does."""
    if node["over"] or _function(node) in _KEEP_ONE_ROW:
        return True
    takes_a_value = bool(unordered) and node.kind in ("FuncCall", "A_Indirection")
    return takes_a_value and any(each in unordered for each in list(node.walk())[1:])
