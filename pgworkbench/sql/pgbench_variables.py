"""pgbench's :variables. It looks for them everywhere, also inside strings."""

import re
from collections.abc import Callable, Mapping

from pgworkbench.domain.records.scripts import Script
from pgworkbench.sql.splitter import Token, quoted_text, tokens

VARIABLE = re.compile(r"(?<!:):([A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*)")
BUILT_IN = ("scale", "client_id", "random_seed", "default_seed")
_QUOTED = ("text", "quoted")
_SET = re.compile(r"\\set\s+(\w+)", re.IGNORECASE)
_DEFINING = re.compile(r"\\(set|gset|aset)\b", re.IGNORECASE)


def uses_variables(script: str) -> bool:
    """Whether it sets one, or names one of pgbench's own outside of quotes."""
    for token in tokens(script):
        named = VARIABLE.match(script, token.start) if token.text == ":" else None
        if (named and named[1] in BUILT_IN) or _DEFINING.match(token.text):
            return True
    return False


def needs_pgbench(script: Script) -> bool:
    """Whether it is a built-in, or has anything of pgbench's own dialect."""
    if script.builtin or ("\\" not in script.sql and ":" not in script.sql):
        return bool(script.builtin)
    has_commands = any(each.kind == "meta" or each.text == "\\;" for each in tokens(script.sql))
    return has_commands or uses_variables(script.sql)


def filled(sql: str, variables: Mapping[str, str], *, as_parameters: bool) -> str:
    """The SQL as the server gets it, with its variables filled in.

    With `as_parameters`, each value becomes a string literal, whose type is left open like a
    parameter's.
    """

    def value(found: re.Match[str]) -> str:
        if (text := variables.get(found[1])) is None:
            return found[0]
        return quoted_text(text) if as_parameters else text

    return VARIABLE.sub(value, sql)


def with_stand_ins(sql: str, script: str, stand_in: Callable[[], str]) -> str:
    """One of the script's statements with a stand-in for each variable, when no value is known.

    Inside quotes, only a variable that the script sets is taken for one.
    """
    known = dict.fromkeys([*BUILT_IN, *_SET.findall(script)] if uses_variables(script) else (), "1")
    pieces, position = [], 0
    for token in (*(t for t in tokens(sql) if t.kind in _QUOTED), Token("", "", len(sql))):
        pieces.append(VARIABLE.sub(lambda _: stand_in(), sql[position : token.start]))
        pieces.append(filled(token.text, known, as_parameters=False))
        position = token.start + len(token.text)
    return "".join(pieces)


def without_variables(sql: str, *, takes_any: bool) -> str:
    """SQL that means the same, and in which pgbench finds no variable.

    With the simple protocol, pgbench replaces only variables that exist. With the others it takes
    any `:name` for one: pass `takes_any` for those.
    """

    def is_taken(found: re.Match[str]) -> bool:
        return takes_any or found[1] in BUILT_IN or found[1].startswith("pgwb_")

    def escaped(text: str, colon: str) -> str:
        return VARIABLE.sub(lambda found: colon + found[1] if is_taken(found) else found[0], text)

    if escaped(sql, "") == sql:
        return sql
    pieces, position, previous = [], 0, None
    for token in tokens(sql):
        if token.kind in _QUOTED:
            # Between them are comments and code, where a space after a colon changes nothing.
            pieces.append(escaped(sql[position : token.start], ": "))
            text, colon = _escapable(token, previous)
            pieces.append(
                escaped(text, colon) if escaped(token.text, "") != token.text else token.text
            )
            position = token.start + len(token.text)
        previous = token
    return "".join([*pieces, escaped(sql[position:], ": ")])


def _escapable(token: Token, previous: Token | None) -> tuple[str, str]:
    """A form of the quoted text that can spell a colon in another way, and that way."""
    text = token.text
    if token.kind == "quoted":
        is_unicode = previous is not None and previous.text == "&"
        return text if is_unicode else "U&" + text.replace("\\", "\\\\"), "\\003A"
    if text[0] in "eE":
        return re.sub(r"\\(.)", lambda m: ":" if m[1] == ":" else m[0], text, flags=re.S), "\\072"
    if text[0] == "$":
        tag = text[: text.index("$", 1) + 1]
        text = "'{}'".format(text[len(tag) : -len(tag)].replace("'", "''"))
    # Two strings with a line break between them are one.
    return f" {text}" if token.text[0] == "$" else text, ":'\n'"
