"""PREPARE and EXECUTE, as the query that they run and its values."""

from collections.abc import Sequence

from pgworkbench.sql.parser import Node
from pgworkbench.sql.splitter import Token, rewrite, tokens


def prepared_query(statement: str) -> str:
    """The query of a PREPARE, with its declared types as casts."""
    found = list(tokens(statement))
    types, after = _in_parentheses(statement, found, 2)
    casts = {f"${number}": f"${number}::{kind}" for number, kind in enumerate(types, 1)}
    query = statement[found[after + 1].start :]
    return rewrite(query, lambda token: casts.get(token.text))


def executed(query: str, statement: str, tree: Node) -> tuple[str, list[str | None] | None]:
    """The text and the parameters of what an EXECUTE runs.

    Unless all of its arguments are plain constants, they stand in the text, and it has none.
    """
    arguments = tree.children("params")
    if all(each.kind == "A_Const" and not each["bsval"] for each in arguments):
        return query, [each.constant for each in arguments]
    spelt, _ = _in_parentheses(statement, list(tokens(statement)), 2)
    values = {f"${number}": f"({text})" for number, text in enumerate(spelt, 1)}
    return rewrite(query, lambda token: values.get(token.text)), None


def _in_parentheses(text: str, found: Sequence[Token], at: int) -> tuple[list[str], int]:
    """The items of the list that opens at a token, if one does, and the token after it."""
    if at >= len(found) or found[at].text != "(":
        return [], at
    items, depth, start = [], 0, found[at].start + 1
    for after, token in enumerate(found[at:], at + 1):
        depth += {"(": 1, "[": 1, ")": -1, "]": -1}.get(token.text, 0)
        if depth == 0 or (depth == 1 and token.text == ","):
            items.append(text[start : token.start].strip())
            start = token.start + 1
        if depth == 0:
            return items, after
    return items, len(found)
