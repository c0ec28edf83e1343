"""Passwords in SQL, which are run but never stored, shown in a review or exported."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from pgworkbench.sql.parser import parse
from pgworkbench.sql.routines import UNREADABLE
from pgworkbench.sql.splitter import (
    Statement,
    Token,
    around_rows,
    pieces,
    statements,
    tokens,
    without_rows,
)
from pgworkbench.sql.statements import tree_of

HIDDEN = "********"
_SECRET = r"(?:\w*(?:password|passwd|passphrase|secret|token)|pwd|\w*(?:secret|access|api)_?key)"
_SIGNS = (
    *("passw", "passphrase", "secret", "token", "pwd"),
    *("accesskey", "access_key", "apikey", "api_key"),
)
_URI_SIGN = re.compile(r"://[^\s/]*@")
_SECRET_NAME = re.compile(_SECRET, re.IGNORECASE)
# As in a connection string. Inside SQL's strings, its own quotes come doubled or escaped.
_KEYWORD = re.compile(
    r"""(\b\w*(?:password|pwd)\s*=\s*)
        (?:(?P<quote>\\?'+)(?=[^\s'])(?:\\[^']|\\'(?=.*')|[^'\\\n])+(?P=quote)
         | "[^"\n]+"
         | (?:[^\s'"\\&;]|\\[^\s'"]|&(?!\w+=)|;(?![\w ]+=|\s|$))+)""",
    re.IGNORECASE | re.VERBOSE,
)
_URI = re.compile(r"""(\b[a-z][\w+.-]{0,30}://[^\s:@/'"]*:)[^\s/'"]+(?=@)""", re.IGNORECASE)
# SQL that is built from pieces, of which a later one is the password.
_ASKS_FOR_ONE = re.compile(r"password\s*(=\s*)?'*(%[\d$]*[Ls]|\Z)", re.IGNORECASE)
# The tokens before a string that is given to a setting, a variable or an argument of such a name.
_ASSIGNED = re.compile(
    r"""(?:\b(?:set|local|session)\ \w+\ \.\ \w*(?:password|passwd|pwd)\ (?:=|to)
         | \bset_config\ \(\ '\w+\.\w*(?:password|passwd|pwd)'\ ,
         | (?:password|passwd|pwd)(?:\ \w+){0,3}(?:\ \([\d ]+\))?\ (?::\ ?=|=\ ?>))\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_ASSIGNMENT = 10
_DOLLAR_QUOTE = re.compile(r"\$\w*\$")
# SQL that is quoted in a comment or a message, where tokens cannot be told.
_QUOTED_AFTER_NAME = re.compile(
    rf"""(\b{_SECRET}"?\s+)
        (?:(?:e|u&)?(?P<quote>'+)(?=[^'\n])(?:[^'\n]|(?P=quote){{2}})+(?:(?P=quote)|$)
         | (?P<tag>\$\w*\$).+?(?P=tag))""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_PAIR_BEFORE = re.compile(r"(?:\A|\w\s*=\s*\S*[^\s,]\s)\s*\Z")
_PAIR_AFTER = re.compile(r"(?<!,)\s+\w+\s*=")
_PLACEHOLDER = re.compile(r"(?:\$\d+|\?)\W*")
# In prose, it opens no string.
_APOSTROPHE = re.compile(r"(?<=[A-Za-z][a-z])'(?=[st] )")
# Strings within strings. One that lies deeper is hidden whole.
_DEEPEST = 12


def without_passwords(sql: str) -> str:
    """The same SQL with `********` in place of each password.

    That is the text after PASSWORD or an option of such a name, and the password of a connection
    string or a URI, also in comments and in SQL that stands inside a string.
    """
    return "".join(
        _in_sql(part, depth=0) + without_connection_passwords(rows)
        for part, rows in around_rows(sql)
    )


def without_connection_passwords(text: str) -> str:
    """Hide the passwords of connection strings and URIs, in text that is not SQL."""
    return _URI.sub(rf"\1{HIDDEN}", _KEYWORD.sub(rf"\1{HIDDEN}", text))


def without_any_passwords(text: str) -> str:
    """Hide the passwords in SQL, a connection string, or a message that quotes either."""
    if not may_hold_password(text):
        return text
    found, position = [], 0
    for statement in statements(without_rows(text)):
        if may_hold_password(statement.text) and _is_readable(statement):
            start = statement.tokens[0].start
            found += [_in_message(text[position:start]), without_passwords(statement.text)]
            position = start + len(statement.text)
    return "".join([*found, _in_message(text[position:])])


def may_hold_password(text: str) -> bool:
    """Whether the text may hold a password.

    This quick test is false only for text that none of the functions here would change.
    """
    lower = text.lower()
    return any(sign in lower for sign in _SIGNS) or bool(_URI_SIGN.search(text))


def password_literals(sql: str) -> set[str]:
    """The strings that are passwords as a whole, each with its quotes."""
    if not may_hold_password(sql):
        return set()
    hidden = f"'{HIDDEN}'"
    return {old.text for old, new in _strings_rewritten(sql, 0) if old.text != new == hidden}


def has_lost_password(sql: str) -> bool:
    """Whether a password was taken out of this SQL, so that it cannot run as it was given."""
    marker = "pgwb-was-a-password"
    if HIDDEN not in sql:
        return False
    # Stars that are data, as in a mask, stay what they are.
    probe = sql.replace(HIDDEN, marker)
    return without_passwords(probe).count(marker) < probe.count(marker)


def _in_sql(sql: str, depth: int) -> str:
    if not may_hold_password(sql):
        return sql
    if depth > _DEEPEST:
        return HIDDEN
    found, position = [], 0
    for token, text in _strings_rewritten(sql, depth):
        found += [_in_comments(sql[position : token.start]), text]
        position = token.start + len(token.text)
    return "".join([*found, _in_comments(sql[position:])])


def _strings_rewritten(sql: str, depth: int) -> Iterator[tuple[Token, str]]:
    """Every token, with its new text."""
    before: deque[Token] = deque(maxlen=_LONGEST_ASSIGNMENT)
    awaited = False
    for token in _joined(sql):
        text = token.text
        if token.kind == "text":
            if awaited or _names_a_password(before):
                text = f"'{HIDDEN}'" if _content(text)[1].strip("' ") else text
            else:
                text = _in_string(text, depth)
                awaited = _is_unfinished(_content(token.text)[1])
        elif token.kind == "meta":
            text = without_connection_passwords(text)
        elif token.text in (";", ")"):
            awaited = False
        yield token, text
        before.append(token)


def _names_a_password(before: Sequence[Token]) -> bool:
    """Whether these tokens say that the string after them is one."""
    if not before or before[-1].kind == "text":
        return False
    words = " ".join(token.text[:100] for token in before)
    return bool(_SECRET_NAME.fullmatch(before[-1].name) or _ASSIGNED.search(words))


def _joined(sql: str) -> Iterator[Token]:
    """The tokens, with a string as one also if it has doubled quotes, several lines or U&."""
    pending: Token | None = None
    for token in tokens(sql):
        if pending and _continues(sql, pending, token):
            pending = Token("text", sql[pending.start : token.start] + token.text, pending.start)
            continue
        if pending:
            yield pending
        is_unicode = token.name == "u" and sql.startswith("&'", token.start + 1)
        pending = token if token.kind == "text" or is_unicode else None
        if not pending:
            yield token
    if pending:
        yield pending


def _continues(sql: str, string: Token, token: Token) -> bool:
    if string.text.lower() in ("u", "u&"):
        return True
    gap = sql[string.start + len(string.text) : token.start]
    return token.text[0] == "'" and (not gap or (gap.isspace() and "\n" in gap))


def _is_unfinished(content: str) -> bool:
    """Whether a string ends where a password is due, so that a later string is the password.

    A lone word such as 'password' is a name, as of a JSON key, and does not count.
    """
    found = _ASKS_FOR_ONE.search(content)
    return found is not None and (bool(found[2]) or content[-1] in " ='")


def _content(literal: str) -> tuple[str, str, str]:
    """A string's opening quote, what stands in it, and its closing quote."""
    if tag := _DOLLAR_QUOTE.match(literal):
        opening = closing = tag[0]
    else:
        opening, closing = literal[: literal.index("'") + 1], "'"
    inside = literal[len(opening) :]
    return (
        (opening, inside[: -len(closing)], closing)
        if inside.endswith(closing)
        else (opening, inside, "")
    )


def _in_string(literal: str, depth: int) -> str:
    opening, inside, closing = _content(literal)
    quoted = opening.endswith("'")
    plain = inside
    if quoted:
        plain = re.sub(r"''" if opening == "'" else r"''|\\'", "'", inside)
    # It is either SQL, such as a routine's body, or text that may be a connection string.
    hidden = _in_sql(plain, depth + 1)
    if may_hold_password(plain) and not _is_sql(plain):
        hidden = without_connection_passwords(hidden)
    if hidden == plain:
        return literal
    return opening + (hidden.replace("'", "''") if quoted else hidden) + closing


def _is_sql(text: str) -> bool:
    """Whether the text is SQL, where `password = …` is a comparison or an assignment."""
    first = next(tokens(text), None)
    if first is not None and first.name in ("begin", "declare"):
        return True
    found = statements(text)
    return bool(found) and parse(found[0].text) is not None


def _in_comments(gap: str) -> str:
    """Hide the passwords between two tokens, where comments may hold old SQL."""
    if not may_hold_password(gap):
        return gap
    return without_connection_passwords(_after_names(gap))


def _is_readable(statement: Statement) -> bool:
    return all(tree_of(piece.text) is not UNREADABLE for piece in pieces(statement))


def _in_message(text: str) -> str:
    """Hide the passwords in text that the parser refuses.

    That may be a message, a connection string, a plan, or a piece of SQL.
    """
    if not may_hold_password(text):
        return text
    text = _KEYWORD.sub(_unless_compared, _URI.sub(rf"\1{HIDDEN}", _after_names(text)))
    return "'".join(map(without_passwords, _APOSTROPHE.split(text)))


def _after_names(text: str) -> str:
    def hidden(found: re.Match[str]) -> str:
        quote = found["quote"] or "'"
        return f"{found[1]}{quote}{HIDDEN}{quote}"

    return _QUOTED_AFTER_NAME.sub(hidden, text)


def _unless_compared(found: re.Match[str]) -> str:
    """The matched `password = x` with its value hidden, unless it is a comparison or a placeholder.

    It counts as a comparison unless it stands among the pairs of a connection string.
    """
    text, start = found.string, found.start()
    among_pairs = _PAIR_BEFORE.search(text[max(start - 200, 0) : start]) or _PAIR_AFTER.match(
        text, found.end()
    )
    compared = " =" in found[1] and not among_pairs
    if compared or _PLACEHOLDER.fullmatch(text, found.end(1), found.end()):
        return found[0]
    return found[1] + HIDDEN
