"""What can be told about a user's SQL by reading it, before any of it runs."""

from collections.abc import Collection
from itertools import pairwise

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.load import Script
from pgworkbench.sql.splitter import Statement, placeholders, statements, tokens

_PGBENCH_COMMANDS = {"set", "sleep", "if", "elif", "else", "endif", "gset", "aset"}
_PGBENCH_COMMANDS |= {"startpipeline", "syncpipeline", "endpipeline"}
_TRANSACTION_CONTROL = {"begin", "start", "commit", "end", "rollback", "abort"}
_READS = {"select", "with", "table", "values", "show", "set", "explain", *_TRANSACTION_CONTROL}
_WRITES = {"insert", "update", "delete", "merge", "nextval", "into"}
_SERVER_WIDE = {"system", "role", "user", "group", "database", "tablespace", "subscription"}
_SHARED_SCHEMAS = {"pg_catalog", "information_schema", "pg_temp"}


def check_workload(script: Script) -> None:
    """Refuse what pgbench must not be given, and placeholders that have no values."""
    found = statements(script.sql)
    if not script.builtin and all(statement.meta for statement in found):
        raise InputError(f'The script "{script.name}" has no SQL.', "Type some, or remove it.")
    for statement in found:
        place = script.place(statement.line)
        if statement.meta and statement.meta not in _PGBENCH_COMMANDS:
            raise InputError(
                f"{place}: \\{statement.meta} cannot be used in a workload.",
                "Use SQL and pgbench's \\set, \\sleep, \\if and \\gset; no shell is ever run.",
            )
        for number in placeholders(statement.text):
            if number not in script.bindings and statement.words[:1] != ["prepare"]:
                raise InputError(
                    f"{place}: the placeholder ${number} has no values.",
                    "Bind it to a range, a list or a sampling query.",
                )


def check_server_wide(script: Script) -> None:
    """Dropping a scratch database would not take back a role or an ALTER SYSTEM."""
    for statement in _compounds_split(script.sql):
        words = statement.words
        verb, noun = [*words, "", ""][:2]
        changes = verb in ("create", "alter", "drop") and noun in _SERVER_WIDE
        if (changes and words[2:3] != ["mapping"]) or noun == "owned":
            raise InputError(
                f"{script.place(statement.line)}: {verb.upper()} {noun.upper()} changes the whole "
                "server, and could not be undone.",
                "Leave it out, or use a sandbox.",
            )


def check_confined(script: Script, schemas: Collection[str]) -> None:
    """Refuse a name in one of the database's own `schemas`, and a change of search path."""
    outside = set(schemas) - _SHARED_SCHEMAS
    for statement in statements(script.sql):
        # Strings too: they hold function bodies, and names for nextval() and regclass.
        inner = [t for s in statement.tokens if s.kind == "text" for t in tokens(_inside(s.text))]
        for token, after in pairwise([*statement.tokens, *inner, statement.tokens[0]]):
            reaches = token.name in outside and after.text == "."
            moves = token.name == "search_path" or (
                token.name == "schema" and statement.words[0] in ("create", "alter", "drop", "set")
            )
            if reaches or moves:
                raise outside_error(script, statement.line, token.name)


def check_read_only(script: Script) -> None:
    """Refuse the ways to switch a read-only session back."""
    for statement in statements(script.sql):
        text = " ".join(token.name for token in statement.tokens).lower()
        resets = text.startswith(("reset all", "discard"))
        if resets or "read write" in text or "transaction_read_only" in text:
            raise writes_error(script, statement.line)


def outside_error(script: Script, line: int, what: str) -> InputError:
    return InputError(
        f"{script.place(line)}: this reaches outside the scratch schema ({what}).",
        "Leave schema names out, give the role CREATEDB, or run on existing data.",
    )


def writes_error(script: Script, line: int) -> InputError:
    return InputError(
        f"{script.place(line)}: this writes, and your own tables are read-only to a run.",
        "Run on a clone, or set allow_writes=on to confirm that the writes stay.",
    )


def looks_like_writing(script: Script) -> bool:
    """A guess, for estimates. A trial execution finds out for certain."""
    if script.builtin:
        return script.builtin != "select-only"
    return any(
        statement.words[0] not in _READS or _WRITES.intersection(statement.words)
        for statement in statements(script.sql)
        if statement.words and not statement.meta
    )


def controls_transaction(words: list[str]) -> bool:
    """Whether a statement begins or ends a transaction. ROLLBACK TO a savepoint does not."""
    if words[:2] in (["prepare", "transaction"], ["set", "transaction"]):
        return True
    return bool(words) and words[0] in _TRANSACTION_CONTROL and "to" not in words[:3]


def _compounds_split(text: str) -> list[Statement]:
    return statements(text.replace("\\;", " ;"))


def _inside(string: str) -> str:
    if string.startswith("$"):
        return string[string.index("$", 1) + 1 :]
    return string.lstrip("eE").strip("'")
