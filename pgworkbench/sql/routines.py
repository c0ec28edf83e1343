"""The SQL inside DO blocks, functions and procedures.

PL/pgSQL's own frame, such as IF and LOOP, is stepped over. What stands in it goes to the parser.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle, product

from pgworkbench.sql.parser import Node, parse
from pgworkbench.sql.splitter import Token, statements

# Stands for a statement that cannot be read, such as one that is made at run time.
UNREADABLE = Node("Unreadable", {})
# A statement can follow these words of PL/pgSQL.
_OPENERS = {"begin", "then", "else", "loop", "query", "in", "for"}
_FRAME = {"begin", "end", "declare", "return", "close", "fetch", "move"}
# Stands for a name that only the run can know.
UNKNOWN_VALUE = "pgwb_value"
_MOST_GUESSES = 5


def language_of(routine: Node) -> str:
    """The language of a DO block or a CREATE FUNCTION."""
    given = routine.option("language", _options_field(routine))
    usual = "plpgsql" if routine.kind == "DoStmt" else "sql"
    return (given and given.constant) or usual


def body_of(routine: Node) -> Iterator[Node]:
    """The statements of a DO block or a CREATE FUNCTION. Each other call comes as a SELECT."""
    source, language = routine.option("as", _options_field(routine)), language_of(routine)
    if source is None:
        yield routine.child("sql_body")
    elif language in ("sql", "plpgsql"):
        text = next(iter(source.children("items")), source).constant or ""
        for piece in statements(text):
            if language == "sql":
                yield parse(piece.text) or UNREADABLE
            else:
                yield from _in_plpgsql(text, piece.tokens)
    else:
        yield UNREADABLE


def calls_in(text: str, found: Sequence[Token]) -> Iterator[Node]:
    """The calls of functions among tokens that are no whole statement, each as a SELECT."""
    index = 0
    while index < len(found) - 1:
        end = index + 1
        if found[index].kind in ("word", "quoted") and found[index + 1].text == "(":
            close = _closing(found, index + 1)
            call = _text(text, found[index:close])
            # The second form is for a condition such as EXISTS (…) or IF (…).
            inner = _text(text, found[index + 1 : close])
            if tree := parse(f"SELECT {call}") or parse(f"SELECT {inner}"):
                yield tree
                end = close
        index = end


def _options_field(routine: Node) -> str:
    return "args" if routine.kind == "DoStmt" else "options"


def _in_plpgsql(text: str, piece: Sequence[Token]) -> Iterator[Node]:
    """The trees of PL/pgSQL up to one semicolon: any frame, then at most one statement."""
    for start, token in enumerate(piece):
        if token.kind != "word" or token.name in _FRAME:
            continue
        if start and piece[start - 1].name not in _OPENERS:
            continue
        rest = piece[start:]
        if token.name == "execute":
            expression = _until(rest[1:], {"into", "using", "loop"})
            yield from _dynamic(_text(text, expression))
            yield from calls_in(text, piece[:start])
            yield from _in_plpgsql(text, rest[1 + len(expression) :])
            return
        query = _until(rest, {"loop"})
        if tree := _static(text, query):
            yield tree
            yield from calls_in(text, piece[:start])
            yield from _in_plpgsql(text, rest[len(query) :])
            return
    yield from calls_in(text, piece)


def _static(text: str, found: Sequence[Token]) -> Node | None:
    if not found:
        return None
    if found[0].name == "perform":
        return parse(f"SELECT {_text(text, found[1:])}")
    return parse(_without_targets(text, found))


def _without_targets(text: str, found: Sequence[Token]) -> str:
    """The statement less its INTO, which in PL/pgSQL names variables and not a table."""
    for index in range(1, len(found)):
        if found[index].name == "into" and found[index - 1].name not in ("insert", "merge"):
            end = index + 2
            if end <= len(found) and found[end - 1].name == "strict":
                end += 1
            while end < len(found) and found[end].text in (",", "."):
                end += 2
            return f"{_text(text, found[:index])} {_text(text, found[end:])}"
    return _text(text, found)


def _dynamic(expression: str) -> Iterator[Node]:
    """What an EXECUTE runs, with a stand-in for each value that only the run can know."""
    if not (tree := parse(f"SELECT {expression}")) or not tree["targetList"]:
        yield UNREADABLE
        return
    yield tree
    built = tree.children("targetList")[0].child("val")
    # Each unknown value may be a name or a number. A few of them are tried both ways.
    for choices in product((UNKNOWN_VALUE, "1"), repeat=_MOST_GUESSES):
        found = [parse(each.text) for each in statements(_example(built, cycle(choices)))]
        if found and all(found):
            yield from filter(None, found)
            return
    yield UNREADABLE


def _example(built: Node, values: Iterator[str]) -> str:
    """A text that the expression could give, with `values` for what is not constant."""
    if (constant := built.constant) is not None:
        return constant
    if built.kind == "A_Expr" and built.names("name") == ["||"]:
        return _example(built.child("lexpr"), values) + _example(built.child("rexpr"), values)
    function, arguments = built.names("funcname")[-1:], built.children("args")
    if function == ["format"] and arguments:
        rest = iter(arguments[1:])

        def fill(slot: re.Match[str]) -> str:
            if slot[0] == "%%":
                return "%"
            known = next(rest, UNREADABLE).constant if "$" not in slot[0] else None
            if slot[0].endswith("L"):
                return "'1'"
            return known or (UNKNOWN_VALUE if slot[0].endswith("I") else next(values))

        return re.sub(r"%%|%[\d$*-]*[ILs]", fill, _example(arguments[0], values))
    if function == ["quote_ident"]:
        return UNKNOWN_VALUE
    return "'1'" if function in (["quote_literal"], ["quote_nullable"]) else next(values)


def _until(found: Sequence[Token], words: set[str]) -> Sequence[Token]:
    ends = (n for n, token in enumerate(found) if token.kind == "word" and token.name in words)
    return found[: next(ends, len(found))]


def _closing(found: Sequence[Token], opening: int) -> int:
    """The index after the parenthesis that closes the one at `opening`."""
    depth = 0
    for index in range(opening, len(found)):
        depth += {"(": 1, ")": -1}.get(found[index].text, 0)
        if depth == 0:
            return index + 1
    return len(found)


def _text(text: str, found: Sequence[Token]) -> str:
    return text[found[0].start : found[-1].start + len(found[-1].text)] if found else ""
