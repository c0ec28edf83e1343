"""The name under which a statement is matched across servers, where its query id differs."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from pgworkbench.sql.literals import without_comments, without_values
from pgworkbench.sql.parser import Node, parse
from pgworkbench.sql.respelling import SQUASHED_LIST
from pgworkbench.sql.routines import UNREADABLE
from pgworkbench.sql.splitter import Token, rewrite, tokens

# What `loadgen.pgbench.bindings` makes of a placeholder.
_BOUND = re.compile(
    r"\(\(\?\)::[^()?]+\)|\(\(\?::[^()?]+\[\]\)\[\?\]\)"
    r"|\(CASE \(\?\)::int (?:WHEN \? THEN \?::[^()?]+?)+ END\)"
)
_CAST_PLACEHOLDER = re.compile(r"\(\(\$\d+\)::[^()]+\)")
_LISTED_VALUE = re.compile(r"\(\(\$\d+::[^()]+\[\]\)\[\$\d+\]\)|\(CASE \(\$\d+\)::int WHEN \$")
_LIST = "?, …"


def statement_name(query: str) -> str:
    """A whole query of pg_stat_statements on one line, with no comment and `?` for each value.

    Versions differ in how they number placeholders, in the comments that they keep, and in lists.
    """
    text = without_values(without_comments(SQUASHED_LIST.sub(r"$\1, $\1", query)))
    for start, end in reversed(list(_lists_of_constants(text))):
        text = text[:start] + _LIST + text[end:]
    text = rewrite(text, lambda token: "?" if token.kind == "placeholder" else None)
    return _BOUND.sub("?", " ".join(text.split())).rstrip("; ")


def rewritten_by_runs(texts: Collection[str]) -> set[str]:
    """The texts that a run on the user's own tables made of their statements, by binding values.

    An application may write `(($1)::integer)` too, so that counts only beside its plain original.
    """
    cast = {text for text in texts if _CAST_PLACEHOLDER.search(text)}
    ours = {text for text in texts if _LISTED_VALUE.search(text)}
    ours |= {text for text in cast if tree_of_entry(text).kind == "ExplainStmt"}
    originals = set(map(_cached_name, set(texts) - cast - ours)) if cast else ()
    return ours | {text for text in cast if _cached_name(text) in originals}


@lru_cache(maxsize=20_000)
def _cached_name(text: str) -> str:
    return statement_name(text)


def _lists_of_constants(text: str) -> Iterator[tuple[int, int]]:
    """Where the inside of each `IN (…)` and `[…]` of two or more constants starts and ends."""
    found = list(tokens(text))
    # For each open bracket: whether it can hold a list, and its own place and those of its commas.
    opened: list[tuple[bool, list[int]]] = []
    for at, token in enumerate(found):
        if token.text in ("(", "["):
            opened.append((token.text == "[" or found[at - 1].name == "in", [at]))
        elif token.text == "," and opened:
            opened[-1][1].append(at)
        elif token.text in (")", "]") and opened:
            is_list, starts = opened.pop()
            items = (found[a + 1 : b] for a, b in zip(starts, [*starts[1:], at], strict=True))
            if is_list and len(starts) > 1 and all(map(_is_constant, items)):
                yield found[starts[0]].start + 1, token.start


def _is_constant(item: Sequence[Token]) -> bool:
    """Whether a list item is a placeholder, with or without casts."""
    if len(item) == 1:
        return item[0].kind == "placeholder"
    tree = parse("SELECT " + " ".join(token.text for token in item))
    if tree is None:
        # The server writes `date $1` for a typed literal, which is no SQL.
        return [token.kind for token in item[-2:]] == ["word", "placeholder"]
    values = [target.child("val") for target in tree.children("targetList")]
    while values and values[0].kind == "TypeCast":
        values[0] = values[0].child("arg")
    return [value.kind for value in values] == ["ParamRef"]


def tree_of_entry(text: str) -> Node:
    """Parse the text of a pg_stat_statements entry."""
    # From 17 the server puts `$1` also where the grammar takes none, as in SAVEPOINT $1.

    def filled(stand_in: str) -> str:
        return rewrite(text, lambda token: stand_in if token.kind == "placeholder" else None)

    return parse(text) or parse(filled("x")) or parse(filled("'x'")) or UNREADABLE
