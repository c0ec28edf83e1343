"""Making SQL of an entry in which the server put `$1` where the grammar takes no placeholder."""

import re
from collections.abc import Collection, Iterator, Sequence

from pgworkbench.sql.parser import parse, scan
from pgworkbench.sql.splitter import Token, free_numbers, placeholders

# How PostgreSQL 18 ends a list of constants, of any length. Older ones count each length apart.
SQUASHED_LIST = re.compile(r"\$(\d+) /\*, \.\.\. \*/")
_LISTED = 3
# A type that is no keyword needs no list: no other name can stand before a placeholder.
_KEYWORD_TYPES = {"interval", "time", "timestamp", "numeric", "decimal", "real", "boolean", "json"}
_KEYWORD_TYPES |= {"int", "integer", "smallint", "bigint", "float", "char", "varchar", "text"}
# After `interval $1`, such a word says what the number means, which a cast would not.
_INTERVAL_FIELDS = {"year", "month", "day", "hour", "minute", "second"}
_ZONES = (["with", "time", "zone"], ["without", "time", "zone"])


def respelt(text: str, server_version: int, only: Collection[str] | None = None) -> str:
    """The entry with `$1::date` for `date $1`, and a plain call for `extract($1 FROM x)`.

    Our parser takes both forms as they stand, but no server does. With `only`, the
    placeholders of other numbers stay as they are.
    """
    extract = "pg_catalog.extract" if server_version >= 140_000 else "date_part"
    mended = text
    for start, end, new in reversed(list(_changes(scan(text) or (), extract))):
        if only is None or placeholders(new)[0] in only:
            mended = mended[:start] + new + mended[end:]
    return mended if mended != text and parse(mended) else text


def with_lists_spelt_out(text: str) -> tuple[str, dict[str, str]]:
    """The text with three items for each `$1 /*, ... */`, which is how 18 shows any longer list.

    It comes with the number of each new placeholder, and that of the one which it repeats.
    """
    numbers = free_numbers(text)
    copies: dict[str, str] = {}

    def spelt_out(found: re.Match[str]) -> str:
        new = [str(next(numbers)) for _ in range(_LISTED - 1)]
        copies.update(dict.fromkeys(new, found[1]))
        return ", ".join(f"${number}" for number in (found[1], *new))

    return SQUASHED_LIST.sub(spelt_out, text), copies


def _changes(tokens: Sequence[Token], extract: str) -> Iterator[tuple[int, int, str]]:
    words = [token.text.lower() for token in tokens]
    for at, token in enumerate(tokens):
        if not (at and token.text[0] == "$" and token.text[1:].isdigit()):
            continue
        if words[at - 2 : at + 2] == ["extract", "(", token.text, "from"]:
            yield tokens[at - 2].start, tokens[at + 1].start + 4, f"{extract}({token.text},"
            continue
        if words[at - 1] == "interval" and _INTERVAL_FIELDS.intersection(words[at + 1 : at + 2]):
            continue
        first = at - 4 if at >= 4 and words[at - 3 : at] in _ZONES else at - 1
        is_name = tokens[first].kind == "other" and words[first].isidentifier()
        if is_name or words[first] in _KEYWORD_TYPES:
            kind = " ".join(each.text for each in tokens[first:at])
            yield tokens[first].start, token.start + len(token.text), f"{token.text}::{kind}"
