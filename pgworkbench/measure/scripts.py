"""From a user's script to the text that pgbench gets."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.load import Binding, Script
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.measure.pgbench import Raw
from pgworkbench.measure.session import PgSession, Prefix
from pgworkbench.measure.user_script import refusal
from pgworkbench.sql.parser import parse
from pgworkbench.sql.splitter import Statement, Token, placeholders, rewrite, statements
from pgworkbench.sql.statements import (
    VARIABLE,
    controls_transaction,
    functions_called,
    is_query,
    sql_in,
    tree_of,
)

# They travel inside each statement, so more of them would add to the time that we measure.
MAX_VALUES = 100
_SAMPLE = Sql("""
    SELECT value::text FROM ({sampling}
    ) AS sample (value) WHERE value IS NOT NULL LIMIT {most}
""")
# What pgbench's expressions and SQL have in common, once random() has become least().
_ARITHMETIC = {
    *("SelectStmt", "ResTarget", "A_Expr", "A_Const", "BoolExpr", "CaseExpr", "CaseWhen"),
    *("MinMaxExpr", "FuncCall", "String", ""),
}
_PURE_FUNCTIONS = {"abs", "exp", "ln", "mod", "pi", "pow", "power", "sqrt"}
_SQLSTATE = "sqlstate"
_TYPES = "SELECT parameter_types::text[] FROM pg_prepared_statements WHERE name = 'pgwb_types'"


@dataclass(frozen=True)
class Command:
    """One of pgbench's commands, and the line of the user's script that it came from."""

    text: str
    line: int
    meta: str = ""
    # Which of the user's commands it is, whatever has become of its text. None for one of ours.
    number: int | None = None

    @property
    def stores(self) -> bool:
        """Whether it ends the statement before it, and keeps that one's result."""
        return self.meta in ("gset", "aset")

    def is_same(self, other: "Command") -> bool:
        return self.number is not None and self.number == other.number


def compile_script(
    script: Script, session: PgSession, sampled: dict[str, list[str]]
) -> list[Command]:
    """Placeholders become pgbench variables. The result may hold the user's data: never log it.

    `sampled` remembers each sampling query's values, so that every case gets the same ones.
    """
    pools = {}
    for number in filter(script.bindings.__contains__, placeholders(script.sql)):
        binding = script.bindings[number]
        if binding.query and binding.query not in sampled:
            sampled[binding.query] = _sample(script, number, binding, session)
        pools[number] = sampled[binding.query] if binding.query else list(map(str, binding.values))
    commands = []
    for number, pool in pools.items():
        low, high = script.bindings[number].range or (1, len(pool))
        commands.append(Command(f"\\set pgwb_{number} random({low}, {high})", 1, "set"))
    for index, statement in enumerate(statements(script.sql)):
        text = _bind(script, statement, pools, session) if pools else statement.text
        commands.append(Command(text, statement.line, statement.meta, index))
    return commands


def script_text(commands: list[Command], prefix: Prefix) -> str:
    """One command after another. `prefix` goes before each statement, in its round trip."""
    before, lines = prefix.text(" \\; "), []
    for command, following in zip(commands, [*commands[1:], None], strict=True):
        if command.meta:
            lines.append(command.text)
            continue
        # Each piece, since one of them may end the transaction.
        pieces = [each.text for each in sql_in(command.text)] if before else [command.text]
        ending = "" if following and following.stores else ";"
        lines.append(" \\; ".join(before + piece for piece in pieces) + ending)
    return "\n".join(lines) + "\n"


def rolled_back(commands: list[Command], *, read_only: bool) -> list[Command]:
    """The same commands in one transaction that cannot be committed."""

    def disarm(text: str) -> str:
        kept = ("SELECT" if controls_transaction(tree_of(p.text)) else p.text for p in sql_in(text))
        return " \\; ".join(kept)

    begin = "BEGIN READ ONLY" if read_only else "BEGIN"
    body = [c if c.meta else replace(c, text=disarm(c.text)) for c in commands if c.meta != "sleep"]
    return [Command(begin, 1), *body, Command("ROLLBACK", 1)]


def announcing(topic: str, expression: str, line: int) -> Command:
    """A command that gets a value into pgbench's output, which has no \\echo."""
    return Command(f"DO $pgwb$ BEGIN {_announcement(topic, expression, line)}; END $pgwb$", line)


def announced(topic: str, raw: Raw) -> list[tuple[int, str]]:
    """Each value that was announced, with its line."""
    found = (re.search(rf"pgwb-{topic} (\d+) (.*)", line) for line in raw.lines)
    return [(int(each[1]), each[2]) for each in found if each]


def telling_sqlstate(command: Command) -> Command:
    """A command that tries another and takes it back. pgbench itself prints no SQLSTATE."""
    sql = "; ".join(piece.text for piece in sql_in(command.text))
    return Command(
        f"DO $pgwb$ BEGIN EXECUTE $pgwb_sql${sql}\n$pgwb_sql$; RAISE SQLSTATE 'PGWB0'; "
        "EXCEPTION WHEN SQLSTATE 'PGWB0' THEN NULL; "
        "WHEN OTHERS OR query_canceled OR assert_failure "
        f"THEN {_announcement(_SQLSTATE, 'SQLSTATE', command.line)}; END $pgwb$",
        command.line,
    )


def told_sqlstate(raw: Raw) -> str:
    return next((sqlstate for _, sqlstate in announced(_SQLSTATE, raw)), "")


def pgbench_numbering(commands: list[Command]) -> list[Command]:
    """As pgbench counts them in its errors: \\gset is part of the statement before it."""
    return [command for command in commands if not command.stores]


def concrete_queries(commands: list[Command], session: PgSession, scale: int) -> list[str]:
    """The statements that have a plan, with each random variable at its lowest value."""
    variables = {"scale": str(scale), "client_id": "0"}

    def filled(text: str) -> str:
        return VARIABLE.sub(lambda match: variables.get(match[1], match[0]), text)

    found = []
    for command in commands:
        words = command.text.replace("\\\n", " ").split(None, 2)
        if command.meta == "set" and len(words) == 3:
            lowest = "SELECT " + re.sub(r"(?i)random\w*", "least", filled(words[2]))
            with suppress(QueryError):
                if _is_arithmetic(lowest):
                    variables[words[1]] = str(session.query(lowest)[0][0])
        elif not command.meta:
            found += [piece.text for piece in sql_in(filled(command.text)) if is_query(piece.text)]
    return found


def _is_arithmetic(query: str) -> bool:
    """No guard has read a \\set as SQL, so one that could do more is not sent to the server."""
    tree = parse(query)
    return (
        tree is not None
        and all(node.kind in _ARITHMETIC for node in tree.walk())
        and functions_called(tree) <= _PURE_FUNCTIONS
    )


def _announcement(topic: str, expression: str, line: int) -> str:
    # INFO reaches the client whatever client_min_messages is.
    return f"RAISE INFO 'pgwb-{topic} {line} %', {expression}"


def _sample(script: Script, number: str, binding: Binding, session: PgSession) -> list[str]:
    subject = f'The sampling query for ${number} of "{script.name}"'
    sampling = Verbatim(next(sql_in(binding.query)).text)
    session.query("BEGIN READ ONLY")
    try:
        rows = session.query(_SAMPLE, sampling=sampling, most=MAX_VALUES)
    except QueryError as error:
        raise InputError(f"{subject} failed. {error.message}", cause=error) from None
    finally:
        session.query("ROLLBACK")
    if not rows:
        raise InputError(f"{subject} returned no value.", "Check it, or give a list or a range.")
    return [value for (value,) in rows]


def _bind(
    script: Script, statement: Statement, pools: Mapping[str, list[str]], session: PgSession
) -> str:
    used = [] if statement.meta else placeholders(statement.text)
    types = _types(script, statement, session) if any(pools.get(n) for n in used) else {}

    def value(token: Token) -> str | None:
        number = token.text[1:]
        if token.kind != "placeholder" or number not in pools:
            return None
        if not pools[number]:
            return f"(:pgwb_{number})"
        # The planner folds this to a constant, so it plans as for a literal.
        return f"({_array(pools[number])}::{types[number]}[])[:pgwb_{number}]"

    return rewrite(statement.text, value) if used else statement.text


def _types(script: Script, statement: Statement, session: PgSession) -> dict[str, str]:
    """What the server takes each placeholder for."""
    numbers = placeholders(statement.text)
    # Numbered without gaps, which PREPARE would refuse.
    dense = {f"${number}": f"${index}" for index, number in enumerate(numbers, 1)}
    text = rewrite(statement.text, lambda token: dense.get(token.text))
    text = VARIABLE.sub("0", text)
    session.query("BEGIN")
    try:
        session.query(f"PREPARE pgwb_types AS {text}")
        ((types,),) = session.query(_TYPES)
        session.query("DEALLOCATE pgwb_types")
    except QueryError as error:
        raise refusal(error, script.place(statement.line)) from None
    finally:
        session.query("ROLLBACK")
    return dict(zip(numbers, types, strict=True))


def _array(values: list[str]) -> str:
    """With every colon escaped, since pgbench looks for its variables inside strings too."""
    items = ",".join('"' + re.sub(r'(["\\])', r"\\\1", value) + '"' for value in values)
    return "E'{" + re.sub(r"[\\':\n\r]", lambda m: f"\\x{ord(m[0]):02x}", items) + "}'"
