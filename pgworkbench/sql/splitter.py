"""Splitting SQL as psql and pgbench do: at semicolons outside quotes, comments and parentheses."""

import re
from collections.abc import Callable, Iterator
from itertools import count

from msgspec import Struct, structs

_TOKEN = re.compile(
    r"""(?P<space>\s+|--[^\n]*)
      | (?P<text>[eE]'(?>(?:[^'\\]|\\.|'')*)'?|'[^']*'?
                |\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z))
      | (?P<quoted>"(?>(?:[^"]|"")*)"?)
      | (?P<placeholder>\$\d+)
      | (?P<word>[^\W\d][\w$]*)
      | (?P<meta>\\[A-Za-z!](?:\\\n|[^\n])*)
      | (?P<other>\\;|::|\d+|.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_FROM_STDIN = re.compile(r"\bfrom\s+stdin\b", re.IGNORECASE)
_ROWS = re.compile(r"[^\n]*\n(.*?(?:^\\\.\r?$|\Z))", re.MULTILINE | re.DOTALL)


# A large script has a million of these, which the garbage collector must not have to visit.
class Token(Struct, frozen=True, gc=False):
    """A piece of SQL, such as a word or a string, with its offset in the text."""

    kind: str
    text: str
    start: int

    @property
    def name(self) -> str:
        """An identifier or a keyword as PostgreSQL reads it; for any other token, its text."""
        if self.kind == "quoted":
            return self.text[1:-1].replace('""', '"')
        return self.text.lower() if self.kind == "word" else self.text


class Statement(Struct, frozen=True, gc=False):
    """SQL without its semicolon, or one backslash command. `line` counts from 1."""

    text: str
    line: int
    tokens: tuple[Token, ...]
    # The comments around it that pgbench sends, such as a planner's hints.
    before: str = ""
    after: str = ""

    @property
    def whole(self) -> str:
        return self.before + self.text + self.after

    @property
    def meta(self) -> str:
        """The backslash command's name, such as `set`; empty for SQL."""
        found = self.tokens[0].kind == "meta" and re.match(r"\\(\w+|!)", self.text)
        return found[1].lower() if found else ""


def tokens(text: str, position: int = 0, *, comments: bool = False) -> Iterator[Token]:
    """The tokens of a text, without spaces and comments.

    With `comments`, /* */ comments are kept.
    """
    while match := _TOKEN.match(text, position):
        if text.startswith("/*", position):
            start, position = position, _comment_end(text, position)
            if comments:
                yield Token("comment", text[start:position], start)
            continue
        position = match.end()
        if match.lastgroup != "space":
            yield Token(match.lastgroup or "other", match[0], match.start())


def statements(text: str) -> list[Statement]:
    found: list[Statement] = []
    pending: list[Token] = []
    comments: list[Token] = []
    depth, line, counted = 0, 1, 0

    def close() -> None:
        nonlocal line, counted
        if pending:
            start, end = pending[0].start, pending[-1].start + len(pending[-1].text)
            line, counted = line + text.count("\n", counted, start), start
            before = "".join(f"{each.text} " for each in comments if each.start < start)
            after = "".join(f" {each.text}" for each in comments if each.start >= end)
            found.append(Statement(text[start:end], line, tuple(pending), before, after))
        pending.clear()
        comments.clear()

    for token in tokens(text, comments=True):
        if token.kind == "comment":
            comments.append(token)
        elif token.kind == "meta":
            close()
            pending.append(token)
            close()
            depth = 0
        elif token.text == ";" and depth <= 0:
            close()
            depth = 0
        else:
            depth += _nesting(token, pending, depth)
            pending.append(token)
    close()
    return found


def pieces(command: Statement) -> list[Statement]:
    """The statements of one of pgbench's commands, which joins them with `\\;`."""
    if all(token.text != "\\;" for token in command.tokens):
        return [command]
    apart = rewrite(command.whole, lambda token: ";" if token.text == "\\;" else None)
    first_line = command.line - command.before.count("\n")
    return [structs.replace(each, line=first_line + each.line - 1) for each in statements(apart)]


def terminated(text: str) -> str:
    """The text with a semicolon after its last statement, so that more can follow."""
    *_, last = None, *tokens(without_rows(text))
    if last is None or last.kind == "meta" or last.text == ";":
        return text
    end = last.start + len(last.text)
    return f"{text[:end]};{text[end:]}"


def around_rows(script: str) -> Iterator[tuple[str, str]]:
    """Split a psql script into pairs: SQL, and the rows that its last COPY … FROM stdin takes."""
    # This test is far quicker than the search, which holds the interpreter while it runs.
    position, may_have_rows = 0, "stdin" in script.lower()
    while (
        may_have_rows
        and _FROM_STDIN.search(script, position)
        and (rows := _next_rows(script, position))
    ):
        yield script[position : rows.start(1)], rows[1]
        position = rows.end()
    yield script[position:], ""


def without_rows(script: str) -> str:
    """A psql script with spaces for its COPY rows, so that all else keeps its place."""
    return "".join(sql + re.sub(r"[^\n]", " ", rows) for sql, rows in around_rows(script))


def quoted_text(value: str) -> str:
    """A string literal that means the same whatever standard_conforming_strings is."""
    doubled = value.replace("'", "''")
    return " E'{}'".format(doubled.replace("\\", "\\\\")) if "\\" in value else f"'{doubled}'"


def quoted_name(value: str) -> str:
    return '"{}"'.format(value.replace('"', '""'))


def placeholders(text: str) -> list[str]:
    """The numbers of `$1`, `$2` and so on, ascending."""
    return sorted({t.text[1:] for t in tokens(text) if t.kind == "placeholder"}, key=int)


def free_numbers(text: str) -> Iterator[int]:
    """The numbers for new placeholders: those after the text's highest."""
    return count(max(map(int, placeholders(text)), default=0) + 1)


def rewrite(text: str, replacement: Callable[[Token], str | None]) -> str:
    """The text with those tokens changed for which `replacement` has something."""
    pieces, position = [], 0
    for token in tokens(text):
        if (new := replacement(token)) is not None:
            pieces += [text[position : token.start], new]
            position = token.start + len(token.text)
    return "".join([*pieces, text[position:]])


def _next_rows(script: str, position: int) -> re.Match[str] | None:
    first = None
    for token in tokens(script, position):
        first = first or token
        if token.kind == "meta" or token.text == ";":
            end = token.start + len(token.text)
            is_copy = first.name == "copy" or first.text.lower().startswith("\\copy")
            if is_copy and _FROM_STDIN.search(script, first.start, end):
                return _ROWS.match(script, end)
            first = None
    return None


def _nesting(token: Token, before: list[Token], depth: int) -> int:
    """How the token changes the nesting depth: by 1, -1 or 0.

    A semicolon ends no statement inside parentheses, or inside a function's BEGIN ATOMIC … END.
    """
    if token.kind == "other":
        return {"(": 1, ")": -1}.get(token.text, 0)
    if token.kind != "word" or not before or before[0].name != "create":
        return 0
    if token.name == "atomic" and before[-1].name == "begin":
        return 1
    return {"case": 1, "end": -1}.get(token.name, 0) if depth > 0 else 0


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(text)
