"""psql's dialect, a line at a time: statements, variables and backslash commands."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.sql import splitter

_NAME = r"[\w\x80-\U0010ffff]+"
_VARIABLE = rf""":(?P<plain>{_NAME})|:'(?P<literal>{_NAME})'|:"(?P<quoted>{_NAME})"
                 |:\{{\?(?P<tested>{_NAME})\}}"""
_SPECIAL = re.compile(
    rf"""(?P<text>(?<![\w$])[eE]'|['"]|/\*|(?<![\w$])\$(?:[^\W\d]\w*)?\$)
       | -- | :: | \\[;:] | [();\\] | {_VARIABLE}""",
    re.VERBOSE,
)
# What is left of a quoted text, by how it began.
_RESTS = {
    "'": re.compile(r"(?>(?:[^']|'')*)'"),
    "E'": re.compile(r"(?>(?:[^'\\]|\\.|'')*)'", re.DOTALL),
    '"': re.compile(r'[^"]*"'),
}
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_COMMAND = re.compile(r"\\([^\s\\]*)")
_ARGUMENT_PART = re.compile(
    rf"""'(?P<single>(?>(?:[^'\\]|\\.|'')*))' | (?P<double>"[^"]*") | (?P<shell>`[^`]*`?)
       | {_VARIABLE} | [^\s\\]""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"''|\\(?:(?P<octal>[0-7]{1,3})|x(?P<hex>[0-9A-Fa-f]{1,2})|(?P<one>.))")
_CONTROL_CHARACTERS = {"n": "\n", "t": "\t", "b": "\b", "r": "\r", "f": "\f"}
# These take the rest of their line as it stands.
_WHOLE_LINE = ("copy", "!", "h", "help", "sf", "sf+", "sv", "sv+")
_MOST_EXPANSIONS = 10_000


@dataclass(frozen=True)
class SqlToSend:
    """A statement without its semicolon, with its variables filled in."""

    text: str
    line: int


@dataclass(frozen=True)
class Backslash:
    """One of psql's own commands."""

    name: str
    arguments: tuple[str, ...]
    line: int
    # Whether an argument is in backquotes, which psql hands to a shell.
    starts_shell: bool = False


class Lexer:
    """A lexer that is fed a psql script line by line.

    It reads `variables` as they are at each moment.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        # False in the branch of an \if that is not taken.
        self.active = True
        # With standard_conforming_strings off.
        self.backslash_escapes = False
        self._parts: list[str] = []
        self._first_line = self._line = self._depth = 0
        # How the quoted text or comment that is still open began, and how deep a comment is.
        self._open, self._comments = "", 0
        self._has_code = False

    def read(self, text: str, line: int) -> Iterator[SqlToSend | Backslash]:
        """Yield the statements and commands that end on this line.

        Act on each before taking the next.
        """
        self._line, position, expansions = line, 0, 0
        while position < len(text):
            if self._open:
                position = self._read_quoted(text, position)
                continue
            found = _SPECIAL.search(text, position)
            self._add(text[position : found.start() if found else None])
            if not found:
                return
            position = found.end()
            if found[0] == "\\":
                command, position = self._read_command(text, found.start())
                yield command
            elif found[0] in (";", "\\;"):
                yield from self._end_statement()
            elif found[0] == "--":
                self._add(text[found.start() :] if self._parts else "", is_code=False)
                return
            elif found["plain"] in self._variables and self.active:
                # A value is read as SQL in its turn.
                text, position = self._variables[found["plain"]] + text[position:], 0
                if (expansions := expansions + 1) > _MOST_EXPANSIONS:
                    raise InputError(f"the variable {found['plain']} refers to itself.")
            else:
                self._read_mark(found)

    def take(self) -> SqlToSend | None:
        """The statement so far, as \\g and the end of a file send it."""
        query = (
            SqlToSend("".join(self._parts).rstrip(), self._first_line) if self._has_code else None
        )
        self._parts, self._depth, self._has_code = [], 0, False
        return query

    def _add(self, text: str, *, is_code: bool = True) -> None:
        if not self._parts:
            text, self._first_line = text.lstrip(), self._line
        if text and self.active:
            self._parts.append(text)
            self._has_code |= is_code and not text.isspace()

    def _read_mark(self, found: re.Match[str]) -> None:
        mark = ":" if found[0] == "\\:" else self._filled(found)
        if found["text"]:
            if mark == "'" and self.backslash_escapes:
                # So that our parser and the server agree on where it ends.
                mark = " E'"
            self._open = "E'" if mark.strip().upper() == "E'" else mark
            self._comments = 1 if mark == "/*" else 0
        elif found[0] in ("(", ")") and self.active:
            self._depth = max(self._depth + (1 if mark == "(" else -1), 0)
        self._add(mark, is_code=found[0] != "/*")

    def _read_quoted(self, text: str, start: int) -> int:
        end, is_comment = None, self._open == "/*"
        if is_comment:
            for edge in _COMMENT_EDGE.finditer(text, start):
                self._comments += 1 if edge[0] == "/*" else -1
                if not self._comments:
                    end = edge.end()
                    break
        elif self._open in _RESTS:
            rest = _RESTS[self._open].match(text, start)
            end = rest.end() if rest else None
        elif (at := text.find(self._open, start)) >= 0:
            end = at + len(self._open)
        self._add(text[start:end], is_code=not is_comment)
        if end is not None:
            self._open = ""
        return len(text) if end is None else end

    def _end_statement(self) -> Iterator[SqlToSend]:
        if self._depth or not self.active or _is_inside_body("".join(self._parts)):
            self._add(";")
        elif query := self.take():
            yield query

    def _read_command(self, text: str, start: int) -> tuple[Backslash, int]:
        named = _COMMAND.match(text, start)
        assert named
        name, position = named[1], named.end()
        if name.lower() in _WHOLE_LINE:
            return Backslash(name.lower(), (text[position:].strip(),), self._line), len(text)
        arguments: list[str] = []
        starts_shell, is_new = False, True
        while position < len(text) and text[position] != "\\":
            if part := _ARGUMENT_PART.match(text, position):
                if is_new:
                    arguments.append("")
                single = part["single"]
                arguments[-1] += self._filled(part) if single is None else _unescaped(single)
                starts_shell |= bool(part["shell"])
            is_new, position = not part, part.end() if part else position + 1
        # Two backslashes end the command, and SQL may follow.
        position += 2 if text.startswith("\\\\", position) else 0
        return Backslash(name, tuple(arguments), self._line, starts_shell), position

    def _filled(self, found: re.Match[str]) -> str:
        """A variable's value, or else the text as it stands."""
        if found["tested"]:
            return "TRUE" if found["tested"] in self._variables else "FALSE"
        value = self._variables.get(found["plain"] or found["literal"] or found["quoted"])
        if value is None:
            return found[0]
        if found["quoted"]:
            return splitter.quoted_name(value)
        return splitter.quoted_text(value) if found["literal"] else value


def _is_inside_body(text: str) -> bool:
    """Whether a semicolon after it would stand in the BEGIN ATOMIC … END of a routine."""
    return "atomic" in text.lower() and len(splitter.statements(f"{text}\n;SELECT")) == 1


def _unescaped(text: str) -> str:
    def meaning(found: re.Match[str]) -> str:
        if found["octal"] or found["hex"]:
            return chr(int(found["octal"], 8) if found["octal"] else int(found["hex"], 16))
        return _CONTROL_CHARACTERS.get(found["one"], found["one"]) if found["one"] else "'"

    return _ESCAPE.sub(meaning, text)
