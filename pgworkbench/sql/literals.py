"""Taking the values out of a statement, so that it can be shown to others."""

import re
from collections.abc import Iterator, Sequence

from pgworkbench.sql.parser import Node, missing_gaps, parse
from pgworkbench.sql.splitter import (
    Token,
    free_numbers,
    quoted_text,
    rewrite,
    statements,
    tokens,
)
from pgworkbench.sql.statements import QUERIES

LEFT_OUT = "…"
_ANY_LITERAL = re.compile(r"'|\$\D|(?<![\w$])\d")
_NUMBER = re.compile(r"\.?\d(?:[eE][+-]\d|[\w.])*")
_STRING_PREFIX = re.compile(r"(?:[bxn]|u&)(?=')", re.IGNORECASE)


def without_values(sql: str) -> str:
    """One statement without its literals.

    A query gets placeholders, and still runs. Any other command gets `…` for each value. Text that
    the parser refuses ends at its first value, since nothing tells where that one stops.
    """
    return _apart(sql, free_numbers(sql))[0]


def values_apart(script: str) -> tuple[str, dict[str, str]]:
    """Statements without their literals, and each literal by the number of its placeholder."""
    numbers = free_numbers(script)
    found = [_apart(statement.text, numbers) for statement in statements(script)]
    literals = {number: text for _, each in found for number, text in each.items()}
    return ";\n".join(sql for sql, _ in found), literals


def _apart(sql: str, numbers: Iterator[int]) -> tuple[str, dict[str, str]]:
    tree = parse(sql)
    if tree is None:
        first = next(_literals(sql, set()), None)
        return sql if first is None else sql[: first[0]] + LEFT_OUT, {}
    if tree.kind in QUERIES and not _ANY_LITERAL.search(sql):
        return sql, {}  # As are most of the thousands that a server has counted.
    # The parser counts bytes.
    data = sql.encode(errors="replace")
    shape = {len(data[:at].decode()) for at in _locations(_of_the_shape(tree))}
    constants = {len(data[:at].decode()) for at in _locations(_values(tree))}
    pieces, position, literals = [], 0, {}
    gaps = missing_gaps(sql)
    for start, last in _literals(sql, constants):
        end = next((gap for gap in gaps if start < gap < last), last)
        if start not in shape:
            mark = LEFT_OUT
            if tree.kind in QUERIES:
                literals[number := str(next(numbers))] = sql[start:end]
                mark = f"${number}"
            pieces += [sql[position:start], mark]
            position = end
    return "".join([*pieces, sql[position:]]), literals


def with_literals(sql: str, values: Sequence[str | None]) -> str:
    """The statement with its parameters' values in place of `$1`, `$2` and so on."""
    literals = ("NULL" if each is None else quoted_text(each) for each in values)
    by_mark = {f"${number}": literal for number, literal in enumerate(literals, 1)}
    return rewrite(sql, lambda token: by_mark.get(token.text)) if by_mark else sql


def without_comments(sql: str) -> str:
    """The same SQL with a space for each comment. Applications put users and ids in them."""
    pieces, position = [], 0
    for token in tokens(sql):
        gap = sql[position : token.start]
        pieces += [" " if gap.strip() else gap, token.text]
        position = token.start + len(token.text)
    return "".join(pieces).strip()


def _literals(sql: str, constants: set[int]) -> Iterator[tuple[int, int]]:
    """Where each string and number starts and ends, and each word that starts at a constant."""
    start = end = -1
    in_string = False
    for token in tokens(sql):
        if token.start < end:
            continue
        if token.kind == "text" and in_string:
            end = token.start + len(token.text)  # After a doubled quote, or on the next line.
            continue
        if start >= 0:
            yield start, end
        end = _end_of_literal(sql, token, constants)
        start = token.start if end >= 0 else -1
        in_string = token.kind == "text" or bool(_STRING_PREFIX.match(sql, token.start))
    if start >= 0:
        yield start, end


def _end_of_literal(sql: str, token: Token, constants: set[int]) -> int:
    """Where the literal that starts at the token ends; -1 if none starts there."""
    if found := _NUMBER.match(sql, token.start) or _STRING_PREFIX.match(sql, token.start):
        return found.end()
    if token.kind == "text" or (token.kind in ("word", "quoted") and token.start in constants):
        return token.start + len(token.text)
    return -1


def _values(tree: Node) -> Iterator[Node]:
    """The constants that may be spelt as words, as in `CALL f(true)` or `SET tenant = acme`."""
    if tree.kind not in QUERIES and tree.kind != "TransactionStmt":
        yield from (node for node in tree.walk() if not node["isnull"])


def _of_the_shape(tree: Node) -> Iterator[Node]:
    """The numbers that are no values, as in `ORDER BY 1` and `numeric(8, 2)`."""
    for node in tree.walk():
        sorted_by = [each.child("node") for each in node.children("sortClause")]
        grouped_by = node.children("groupClause") + node.children("distinctClause")
        if node.kind == "GroupingSet":
            grouped_by += node.children("content")
        numbers = (*sorted_by, *grouped_by, *node.children("typmods"))
        yield from (each for each in numbers if each["ival"] is not None)


def _locations(nodes: Iterator[Node]) -> set[int]:
    found = (node["location"] for node in nodes if node.kind == "A_Const")
    return {location for location in found if location and location > 0}
