"""The names of tables and columns that could follow what has been typed so far."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from pgworkbench.sql.splitter import Token, tokens

# A table's columns by its name, all spelt as SQL needs them.
Columns = Mapping[str, Sequence[str]]

_BEGUN = re.compile(r'(?:(?P<qualifier>\w+|"[^"]+")\.)?(?P<word>"[^"\s]*|\w*)\Z')
_BEFORE_A_TABLE = ("from", "join", "update", "into", "table", "on")


def completions(text: str, position: int, columns: Columns) -> tuple[str, list[str]]:
    """The word that is being typed at a position, and the names that begin like it.

    Half-typed SQL does not parse, so this goes by its tokens. It only offers, and judges nothing.
    """
    begun = _BEGUN.search(text, max(position - 200, 0), position)
    before = list(tokens(text[:position]))
    if not begun or (before and _is_in_literal(before[-1], position)):
        return "", []
    word, qualifier = begun["word"], begun["qualifier"]
    named = _tables_named(list(tokens(text)), columns)
    earlier = [token.name for token in before if token.start < begun.start()]
    if qualifier:
        in_schema = (t.partition(".")[2] for t in columns if t.startswith(f"{qualifier}."))
        names = [*columns.get(named.get(_plain(qualifier), ""), ()), *in_schema]
    elif earlier and earlier[-1] in _BEFORE_A_TABLE:
        names = [*columns, *(_of(named, columns) if earlier[-1] == "on" else ())]
    else:
        names = [*_of(named, columns), *columns]
    fitting = (name for name in names if _plain(name).startswith(_plain(word)) and name != word)
    return word, list(dict.fromkeys(fitting))


def _is_in_literal(last: Token, position: int) -> bool:
    return last.kind == "text" and last.start + len(last.text) == position


def _of(named: Mapping[str, str], columns: Columns) -> list[str]:
    return [column for table in named.values() for column in columns[table]]


def _tables_named(found: list[Token], columns: Columns) -> dict[str, str]:
    """The known tables that the text names, by their names and by their aliases."""
    known = {_plain(table.rpartition(".")[2]): table for table in reversed(list(columns))}
    words = [token.name.lower() for token in found if token.name != "as"]
    named = {word: known[word] for word in words if word in known}
    aliases = {alias: known[word] for word, alias in pairwise(words) if word in known}
    return aliases | named


def _plain(name: str) -> str:
    return name.replace('"', "").lower()
