"""From a user's script to the text that pgbench gets."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.load import QueryProtocol
from pgworkbench.loadgen.commands import (
    JOINED,
    STORES,
    ScriptCommand,
    in_a_transaction,
    with_following,
)
from pgworkbench.loadgen.draws import Sampled
from pgworkbench.loadgen.pgbench.bindings import Binder
from pgworkbench.measure.session import PgSession, Prefix
from pgworkbench.sql.pgbench_variables import uses_variables, without_variables
from pgworkbench.sql.splitter import Statement, pieces, statements
from pgworkbench.sql.statements import controls_transaction, sql_in, tree_of
from pgworkbench.sql.transactions import is_open_after, stray_local_setting

_PIPELINE = ("startpipeline", "endpipeline")


def compile_script(
    script: Script,
    protocol: QueryProtocol,
    session: PgSession,
    sampled: Sampled,
    beside: Iterable[Script] = (),
) -> list[ScriptCommand]:
    """Turn a script into pgbench commands, with variables for its placeholders.

    The result may hold the user's data: never log it. `beside` are the load's other scripts: their
    variables belong to the client, and so would reach into this one too.
    """
    takes_any = protocol != "simple" or any(s.builtin or uses_variables(s.sql) for s in beside)
    binder, keeps_colons = Binder(script, protocol, session, sampled), uses_variables(script.sql)

    def protected(sql: str) -> str:
        return sql if keeps_colons else without_variables(sql, takes_any=takes_any)

    def sent(number: int, drawn: Mapping[str, int]) -> ScriptCommand:
        command = given[number]
        each = (
            protected(p.before) + binder.bound(p, protected(p.text), drawn) + protected(p.after)
            for p in pieces(command)
        )
        text = command.text if command.meta else JOINED.join(each)
        return ScriptCommand(text, command.line, command.meta, number)

    given = list(statements(script.sql))
    # Older builds of pgbench lose their way in an \if inside one that they skip.
    may_branch = not any(command.meta == "if" for command in given)
    commands: list[ScriptCommand] = []
    for numbers in _with_their_stores(given):
        first = given[numbers[0]]
        if may_branch and not first.meta and (longest := binder.longest_list(first.text)):
            variable, values = longest
            for value in range(1, values + 1):
                word = "if" if value == 1 else "elif"
                commands.append(ScriptCommand(f"\\{word} :{variable} = {value}", first.line, word))
                commands += (sent(number, {variable: value}) for number in numbers)
            commands.append(ScriptCommand("\\endif", first.line, "endif"))
        else:
            commands += (sent(number, {}) for number in numbers)
    if look_up := binder.look_up():
        commands = [ScriptCommand(look_up, 1), ScriptCommand("\\gset", 1, "gset"), *commands]
    commands = [*(ScriptCommand(text, 1, "set") for text in binder.sets()), *commands]
    return in_a_transaction(commands) if stray_local_setting(script.sql) else commands


def round_trips(text: str) -> int:
    """How many statements one run of a compiled script sends, if it takes all of its own \\ifs."""
    statements = re.findall(r";$|^\\gset", text, re.MULTILINE)
    return len(statements) - len(re.findall(r"^\\elif :pgwb_", text, re.MULTILINE))


def script_text(commands: list[ScriptCommand]) -> str:
    lines = []
    for command, following in with_following(commands):
        is_ended = command.meta or (following and following.stores)
        lines.append(command.text if is_ended else f"{command.text};")
    return "\n".join(lines) + "\n"


def with_prefix(
    commands: list[ScriptCommand], prefix: Prefix, protocol: QueryProtocol
) -> list[ScriptCommand]:
    """Put `prefix` before each statement.

    Behind a pooler, that brings the statement's settings along in the same round trip.
    """
    if not prefix.text():
        return commands
    if protocol != "simple" and prefix.settings:
        return list(_pipelined(commands, prefix))
    before = without_variables(prefix.text(JOINED), takes_any=True)
    # Each piece, since one of them may end the transaction.
    return [
        c if c.meta else replace(c, text=JOINED.join(before + p.whole for p in sql_in(c.text)))
        for c in commands
    ]


def pgbench_numbering(commands: list[ScriptCommand]) -> list[ScriptCommand]:
    """The commands as pgbench counts them in errors: \\gset is part of the statement before it."""
    return [command for command in commands if not command.stores]


def _with_their_stores(given: list[Statement]) -> list[list[int]]:
    """The numbers of the commands, each with that of the \\gset or \\aset that ends it."""
    groups: list[list[int]] = []
    for number, command in enumerate(given):
        if groups and command.meta in STORES:
            groups[-1].append(number)
        else:
            groups.append([number])
    return groups


def _pipelined(commands: list[ScriptCommand], prefix: Prefix) -> Iterator[ScriptCommand]:
    """Send each statement in a pipeline with its settings, for the extended and prepared protocols.

    These take one statement at a time, and a pipeline is one transaction too.
    """
    comment = Prefix(prefix.application_name).text()
    settings = without_variables(prefix.query(), takes_any=True)
    is_open = in_pipeline = False
    closing: list[ScriptCommand] = []
    for command, following in with_following(commands):
        if command.meta:
            in_pipeline = {"startpipeline": True, "endpipeline": False}.get(
                command.meta, in_pipeline
            )
            yield from (command, *closing)
            closing = []
            continue
        tree = tree_of(command.text)
        is_open = is_open_after(tree, is_open)
        own = [replace(command, text=comment + text) for text in (settings, command.text)]
        if controls_transaction(tree):
            yield own[1]
        elif in_pipeline or (is_open and following and following.stores):
            yield from own
        elif following and following.stores:  # No pipeline can store a result.
            yield from (replace(command, text="BEGIN"), *own)
            closing = [replace(command, text="COMMIT")]
        else:
            start, end = (replace(command, text=f"\\{m}", meta=m) for m in _PIPELINE)
            yield from (start, *own, end)
