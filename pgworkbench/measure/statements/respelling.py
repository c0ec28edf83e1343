"""Making SQL of an entry in which the server put `$1` where the grammar takes no placeholder."""

from collections.abc import Iterator, Sequence

from pgworkbench.sql.parser import parse, scan
from pgworkbench.sql.splitter import Token

# A type that is no keyword needs no list: no other name can stand before a placeholder.
_KEYWORD_TYPES = {"interval", "time", "timestamp", "numeric", "decimal", "real", "boolean", "json"}
_KEYWORD_TYPES |= {"int", "integer", "smallint", "bigint", "float", "char", "varchar", "text"}
_ZONES = (["with", "time", "zone"], ["without", "time", "zone"])


def respelt(text: str, server_version: int) -> str:
    """The entry with `$1::date` for `date $1`, and a plain call for `extract($1 FROM x)`.

    Our parser takes both forms as they stand, but no server does.
    """
    extract = "pg_catalog.extract" if server_version >= 140_000 else "date_part"
    mended = text
    for start, end, new in reversed(list(_changes(scan(text) or (), extract))):
        mended = mended[:start] + new + mended[end:]
    return mended if mended != text and parse(mended) else text


def _changes(tokens: Sequence[Token], extract: str) -> Iterator[tuple[int, int, str]]:
    words = [token.text.lower() for token in tokens]
    for at, token in enumerate(tokens):
        if not (at and token.text[0] == "$" and token.text[1:].isdigit()):
            continue
        if words[at - 2 : at + 2] == ["extract", "(", token.text, "from"]:
            yield tokens[at - 2].start, tokens[at + 1].start + 4, f"{extract}({token.text},"
            continue
        first = at - 4 if at >= 4 and words[at - 3 : at] in _ZONES else at - 1
        is_name = tokens[first].kind == "other" and words[first].isidentifier()
        if is_name or words[first] in _KEYWORD_TYPES:
            kind = " ".join(each.text for each in tokens[first:at])
            yield tokens[first].start, token.start + len(token.text), f"{token.text}::{kind}"
