"""A script as a list of commands, and the forms in which a dry run tries it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pgworkbench.loadgen.generator import LoadOutput
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.splitter import rewrite, tokens
from pgworkbench.sql.statements import controls_transaction, new_tables, sql_in, tree_of

STORES = ("gset", "aset")
JOINED = " \\; "


@dataclass(frozen=True)
class ScriptCommand:
    """A statement or a backslash command, and the line of the user's script that it came from."""

    text: str
    line: int
    meta: str = ""
    # Which of the user's commands it is, whatever has become of its text. None for one of ours.
    number: int | None = None

    @property
    def stores(self) -> bool:
        """Whether it ends the statement before it, and keeps that one's result."""
        return self.meta in STORES

    @property
    def lines_before(self) -> int:
        """How many lines of comment its text has before `line`."""
        first = next(tokens(self.text), None)
        return self.text.count("\n", 0, first.start) if first else 0

    def is_same(self, other: "ScriptCommand") -> bool:
        return self.number is not None and self.number == other.number


def with_following(
    commands: list[ScriptCommand],
) -> Iterator[tuple[ScriptCommand, ScriptCommand | None]]:
    """Each command, with the one after it."""
    return zip(commands, [*commands[1:], None], strict=False)


def in_a_transaction(commands: list[ScriptCommand]) -> list[ScriptCommand]:
    """The same commands between a BEGIN and a COMMIT of ours."""
    return [ScriptCommand("BEGIN", 1), *commands, ScriptCommand("COMMIT", commands[-1].line)]


def rolled_back(commands: list[ScriptCommand], *, read_only: bool) -> list[ScriptCommand]:
    """The same commands in one transaction that cannot be committed."""

    def disarm(text: str) -> str:
        kept = (
            "SELECT" if controls_transaction(tree_of(p.text)) else p.whole for p in sql_in(text)
        )
        return JOINED.join(kept)

    begin, last = "BEGIN READ ONLY" if read_only else "BEGIN", commands[-1].line
    body = [c if c.meta else replace(c, text=disarm(c.text)) for c in commands if c.meta != "sleep"]
    # What only a COMMIT would check.
    deferred = ScriptCommand("SET CONSTRAINTS ALL IMMEDIATE", last)
    return [ScriptCommand(begin, 1), *body, deferred, ScriptCommand("ROLLBACK", last)]


def announcing(topic: str, expression: str, line: int) -> ScriptCommand:
    """A command that gets a value into a generator's output, as a notice."""
    # INFO reaches the client whatever client_min_messages is.
    announcement = f"RAISE INFO 'pgwb-{topic} {line} %', {expression}"
    return ScriptCommand(f"DO $pgwb$ BEGIN {announcement}; END $pgwb$", line)


def announced(topic: str, output: LoadOutput) -> list[tuple[int, str]]:
    """Each value that was announced, with its line."""
    found = (re.search(rf"pgwb-{topic} (\d+) (.*)", line) for line in output.lines)
    return [(int(each[1]), each[2]) for each in found if each]


def repeat_preparations(session: PgSession, texts: Iterable[str]) -> None:
    """Repeat those statements that make settings or tables, so that later ones can be described.

    The session must be in a transaction, which the caller rolls back.
    """
    for text in texts:
        tree = tree_of(text)
        if tree.kind == "VariableSetStmt" or next(new_tables(tree), None):
            session.query("SAVEPOINT pgwb")
            unbound = rewrite(text, lambda token: "NULL" if token.kind == "placeholder" else None)
            if not session.attempt(unbound).ok:
                session.query("ROLLBACK TO pgwb")
