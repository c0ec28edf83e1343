"""From a user's script to the text that pgbench gets."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.load import Binding, Script
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.measure.session import PgSession, set_local
from pgworkbench.sql.review import controls_transaction
from pgworkbench.sql.splitter import Statement, Token, placeholders, rewrite, statements

# They travel inside each statement, so more of them would add to the time that we measure.
MAX_VALUES = 100
_SAMPLE = Sql("""
    SELECT value::text FROM ({sampling}
    ) AS sample (value) WHERE value IS NOT NULL LIMIT {most}
""")
_VARIABLE = re.compile(r"(?<!:):([A-Za-z_]\w*)")
_TYPES = "SELECT parameter_types::text[] FROM pg_prepared_statements WHERE name = 'pgwb_types'"


@dataclass(frozen=True)
class Command:
    """One of pgbench's commands, and the line of the user's script that it came from."""

    text: str
    line: int
    meta: str = ""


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
    for statement in statements(script.sql):
        text = _bind(script, statement, pools, session) if pools else statement.text
        commands.append(Command(text, statement.line, statement.meta))
    return commands


def script_text(commands: list[Command], local_settings: Mapping[str, str]) -> str:
    """One command after another. `local_settings` go before each statement, in its round trip."""
    prefix = set_local(local_settings, " \\; ")
    lines = []
    for command, following in zip(commands, [*commands[1:], None], strict=True):
        stores = following is not None and following.meta in ("gset", "aset")
        lines.append(
            command.text if command.meta else prefix + command.text + ("" if stores else ";")
        )
    return "\n".join(lines) + "\n"


def rolled_back(commands: list[Command], *, read_only: bool) -> list[Command]:
    """The same commands in one transaction that cannot be committed."""

    def disarm(text: str) -> str:
        kept = ("SELECT" if controls_transaction(p.words) else p.text for p in _pieces(text))
        return " \\; ".join(kept)

    begin = "BEGIN READ ONLY" if read_only else "BEGIN"
    body = [c if c.meta else replace(c, text=disarm(c.text)) for c in commands if c.meta != "sleep"]
    return [Command(begin, 1), *body, Command("ROLLBACK", 1)]


def pgbench_numbering(commands: list[Command]) -> list[Command]:
    """As pgbench counts them in its errors: \\gset is part of the statement before it."""
    return [command for command in commands if command.meta not in ("gset", "aset")]


def concrete(commands: list[Command], session: PgSession, scale: int) -> list[str]:
    """The statements with each random variable at its lowest value, as far as SQL can tell it."""
    variables = {"scale": str(scale), "client_id": "0"}

    def filled(text: str) -> str:
        return _VARIABLE.sub(lambda match: variables.get(match[1], match[0]), text)

    found = []
    for command in commands:
        if command.meta == "set":
            _, variable, expression = [*command.text.replace("\\\n", " ").split(None, 2), "", ""][
                :3
            ]
            with suppress(QueryError):
                lowest = re.sub(r"random\w*", "least", filled(expression), flags=re.IGNORECASE)
                variables[variable] = str(session.query(f"SELECT {lowest}")[0][0])
        elif not command.meta:
            found += [piece.text for piece in _pieces(filled(command.text))]
    return found


def _pieces(text: str) -> list[Statement]:
    """The statements of a compound command."""
    return statements(rewrite(text, lambda token: ";" if token.text == "\\;" else None))


def _sample(script: Script, number: str, binding: Binding, session: PgSession) -> list[str]:
    subject = f'The sampling query for ${number} of "{script.name}"'
    sampling = Verbatim(binding.query.strip().rstrip(";"))
    session.query("BEGIN READ ONLY")
    try:
        rows = session.query(_SAMPLE, sampling=sampling, most=MAX_VALUES)
    except QueryError as error:
        raise InputError(f"{subject} failed: {error.message}", error.hint) from None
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
    text = _VARIABLE.sub("0", text)
    session.query("BEGIN")
    try:
        session.query(f"PREPARE pgwb_types AS {text}")
        ((types,),) = session.query(_TYPES)
        session.query("DEALLOCATE pgwb_types")
    except QueryError as error:
        raise InputError(f"{script.place(statement.line)}: {error.message}", error.hint) from None
    finally:
        session.query("ROLLBACK")
    return dict(zip(numbers, types, strict=True))


def _array(values: list[str]) -> str:
    """With every colon escaped, since pgbench looks for its variables inside strings too."""
    items = ",".join('"' + re.sub(r'(["\\])', r"\\\1", value) + '"' for value in values)
    return "E'{" + re.sub(r"[\\':\n\r]", lambda m: f"\\x{ord(m[0]):02x}", items) + "}'"
