"""Passwords in SQL, which are run but never stored, shown in a review or exported."""

import re
from collections.abc import Iterator

from pgworkbench.sql.parser import parse
from pgworkbench.sql.splitter import Token, statements, tokens

HIDDEN = "********"
_SECRET = r"(?:\w*(?:password|passwd|passphrase|secret|token)|pwd|\w*(?:secret|access|api)_?key)"
_ANY_SIGN = re.compile(rf"{_SECRET}|://", re.IGNORECASE)
_SECRET_NAME = re.compile(_SECRET, re.IGNORECASE)
# As in a connection string. Inside SQL's strings, its own quotes come doubled or escaped.
_KEYWORD = re.compile(
    r"""(\b\w*(?:password|pwd)\s*=\s*)
        (?:(?P<quote>\\?'+)(?=[^\s'])(?:\\[^']|\\'(?=.*')|[^'\\\n])+(?P=quote)
         | "[^"\n]+" | [^\s'"\\&;]+)""",
    re.IGNORECASE | re.VERBOSE,
)
_URI = re.compile(r"""(\b[a-z][\w+.-]{0,30}://[^\s:@/'"]*:)[^\s/'"]+(?=@)""", re.IGNORECASE)
# SQL that is built from pieces, of which a later one is the password.
_ASKS_FOR_ONE = re.compile(r"password\s*(=\s*)?'*(%[\d$]*[Ls]|\Z)", re.IGNORECASE)
_DOLLAR_QUOTE = re.compile(r"\$\w*\$")


def without_passwords(sql: str) -> str:
    """The same SQL with `********` in place of each password.

    That is the text after PASSWORD or an option of such a name, and the password of a connection
    string or a URI, also in comments and in SQL that stands inside a string.
    """
    if not _ANY_SIGN.search(sql):
        return sql
    found, position = [], 0
    for token, text in _strings_rewritten(sql):
        found += [_in_comments(sql[position : token.start]), text]
        position = token.start + len(token.text)
    return "".join([*found, _in_comments(sql[position:])])


def without_connection_passwords(text: str) -> str:
    """For text that is not SQL: hide the passwords of its connection strings and URIs."""
    return _URI.sub(rf"\1{HIDDEN}", _KEYWORD.sub(rf"\1{HIDDEN}", text))


def has_lost_password(sql: str) -> bool:
    """Whether a password was taken out of this SQL, so that it cannot run as it was given."""
    marker = "pgwb-was-a-password"
    if HIDDEN not in sql:
        return False
    # Stars that are data, as in a mask, stay what they are.
    probe = sql.replace(HIDDEN, marker)
    return without_passwords(probe).count(marker) < probe.count(marker)


def _strings_rewritten(sql: str) -> Iterator[tuple[Token, str]]:
    """Every token, with its new text."""
    before: Token | None = None
    awaited = False
    for token in _joined(sql):
        text = token.text
        if token.kind == "text":
            named = before and before.kind != "text" and _SECRET_NAME.fullmatch(before.name)
            if named or awaited:
                text = f"'{HIDDEN}'" if _content(text)[1].strip("' ") else text
            else:
                text = _in_string(text)
                awaited = _is_unfinished(_content(token.text)[1])
        elif token.kind == "meta":
            text = without_connection_passwords(text)
        elif token.text in (";", ")"):
            awaited = False
        yield token, text
        before = token


def _joined(sql: str) -> Iterator[Token]:
    """The tokens, with a string that holds doubled quotes as one."""
    pending: Token | None = None
    for token in tokens(sql):
        if pending and token.text[0] == "'" and token.start == pending.start + len(pending.text):
            pending = Token("text", pending.text + token.text, pending.start)
            continue
        if pending:
            yield pending
        pending = token if token.kind == "text" else None
        if not pending:
            yield token
    if pending:
        yield pending


def _is_unfinished(content: str) -> bool:
    """A lone word such as 'password' is a name, as of a JSON key, and asks for nothing."""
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


def _in_string(literal: str) -> str:
    opening, inside, closing = _content(literal)
    quoted = opening.endswith("'")
    plain = inside
    if quoted:
        plain = re.sub(r"''" if opening == "'" else r"''|\\'", "'", inside)
    # It is either SQL, such as a routine's body, or text that may be a connection string.
    hidden = without_passwords(plain)
    if not _is_sql(plain):
        hidden = without_connection_passwords(hidden)
    if hidden == plain:
        return literal
    return opening + (hidden.replace("'", "''") if quoted else hidden) + closing


def _is_sql(text: str) -> bool:
    """In SQL, `password = …` is a comparison or an assignment."""
    first = next(tokens(text), None)
    return (first is not None and first.name in ("begin", "declare")) or any(
        parse(each.text) for each in statements(text)[:1]
    )


def _in_comments(gap: str) -> str:
    """What stands between two tokens: spaces, and comments, which may hold old SQL."""
    if not _ANY_SIGN.search(gap):
        return gap
    hidden = re.sub(rf"(?i)\b({_SECRET}\s+)'[^'\n]+'", rf"\1'{HIDDEN}'", gap)
    return without_connection_passwords(hidden)
