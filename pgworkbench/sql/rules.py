"""What a user's SQL may do where. These checks read it, and run none of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError, Place
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.saved import SavedScript
from pgworkbench.sql import splitter
from pgworkbench.sql.effects import Definitions, Effect, Reach, effects_of, title_of, trees_run_by
from pgworkbench.sql.parser import Node
from pgworkbench.sql.schemas import schemas_named
from pgworkbench.sql.statements import (
    CHANGES_ROWS,
    SESSION_COMMANDS,
    declares_placeholders,
    sql_in,
    tree_of,
)
from pgworkbench.sql.transactions import has_own_transactions, stray_local_setting

_PGBENCH_COMMANDS = {"set", "sleep", "if", "elif", "else", "endif", "gset", "aset"}
_PGBENCH_COMMANDS |= {"startpipeline", "syncpipeline", "endpipeline"}
# Wherever it stands: if pgbench ended a string elsewhere than we do, it would start a shell.
_SHELL_COMMAND = re.compile(r"\\\s*(set)?shell\b", re.IGNORECASE)
# Of any other statement, the server need not be asked whether it writes.
_MAY_ONLY_READ = SESSION_COMMANDS | {
    *("SelectStmt", "ExplainStmt", "DoStmt", "CallStmt", "PrepareStmt", "ExecuteStmt"),
    *("DeclareCursorStmt", "FetchStmt", "ClosePortalStmt", "ConstraintsSetStmt", "LockStmt"),
    *("ListenStmt", "UnlistenStmt", "LoadStmt", "Unreadable"),
}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The circumstances that SQL runs in. The defaults are a sandbox's, where anything goes."""

    # Other people use the server, and it outlives the run.
    shared_server: bool = False
    read_only: bool = False
    pooled: bool = False
    # The schemas that SQL must stay out of, when it runs in a scratch schema beside them.
    other_schemas: frozenset[str] | None = None
    # The types, functions and operators of extensions in those schemas, which it may use.
    shared_objects: frozenset[tuple[str, ...]] = frozenset()
    # What would send a new table's rows elsewhere, such as a publication.
    change_capture: str = ""

    def check(self, script: Script, definitions: Definitions | None = None) -> None:
        """Raise InputError at the first statement that breaks a rule."""
        if self != Rules():
            for statement in sql_in(script.sql):
                self.check_statement(statement.text, script.place(statement.line), definitions)

    def check_statement(
        self, text: str, place: Place, definitions: Definitions | None = None
    ) -> list[Effect]:
        """Raise InputError if the statement breaks a rule, and else return its effects.

        With `definitions`, the stored SQL behind it is checked too.
        """
        allowed = []
        for tree, routine in trees_run_by(text, definitions):
            for effect in effects_of(tree, routine):
                if error := self._refusal(effect, place):
                    raise error
                allowed.append(effect)
            # In a routine, a write may never be reached, and the server refuses one that is.
            if self.read_only and not routine and (what := next(_writes(tree), None)):
                raise writes_error(place, what)
            if self.other_schemas is not None:
                for schema in schemas_named(tree, self.shared_objects):
                    if schema is None or schema in self.other_schemas:
                        raise outside_error(place, schema or "a change of search_path")
        reaches = {effect.reach for effect in allowed}
        if self.shared_server and {Reach.COMMITS, Reach.UNKNOWN} <= reaches:
            raise unchecked_error(place)
        return allowed

    def _refusal(self, effect: Effect, place: Place) -> InputError | None:
        reach, what = effect.reach, effect.what
        if self.shared_server and reach is Reach.SERVER:
            return server_wide_error(place, what)
        if self.read_only and reach in (Reach.PAST_READ_ONLY, Reach.OUTSIDE, Reach.COMMITS):
            return writes_error(place, what)
        if self.other_schemas is not None and reach is Reach.DATABASE:
            return outside_error(place, what)
        if self.pooled and reach is Reach.SESSION:
            return inherited_error(place, what)
        if self.change_capture and reach is Reach.NEW_TABLE:
            return InputError(
                f"a new table would be replicated by {self.change_capture}, and could stop its "
                "subscribers for good.",
                "Make it TEMPORARY or UNLOGGED, or run on a clone.",
                place=place,
            )
        return None


def check_workload(script: Script) -> None:
    """Refuse what pgbench must not be given, and placeholders that have no values."""
    if isinstance(script, SavedScript):
        return  # It was checked when it was read, and what has no values is left out.
    found = splitter.statements(script.sql)
    if not script.builtin and all(statement.meta for statement in found):
        raise InputError(f'The script "{script.name}" has no SQL.', "Type its SQL, or remove it.")
    for statement in found:
        place = script.place(statement.line)
        if statement.meta and statement.meta not in _PGBENCH_COMMANDS:
            raise _not_for_workloads(place, statement.meta)
        if any(_streams_rows(tree_of(each.text)) for each in sql_in(statement.text)):
            raise InputError(
                "pgbench cannot send or receive the rows of a COPY.",
                "Use SELECT or INSERT in its place.",
                place=place,
            )
        for number in splitter.placeholders(statement.text):
            if number not in script.bindings and not declares_placeholders(statement.text):
                raise InputError(
                    f"the placeholder ${number} has no values.",
                    "Bind it to a range, a list or a sampling query.",
                    place=place,
                )
    if (stray := stray_local_setting(script.sql)) and has_own_transactions(script.sql):
        raise InputError(
            "a local setting has no effect outside a transaction.",
            "Move it after the BEGIN.",
            place=script.place(stray.line),
        )
    check_sampling_queries(script)
    check_starts_no_shell(script)


def check_sampling_queries(script: Script) -> None:
    for number, binding in script.bindings.items():
        kinds = [tree_of(statement.text).kind for statement in sql_in(binding.query)]
        if binding.query and kinds != ["SelectStmt"]:
            raise InputError(
                f'The sampling query for ${number} of "{script.name}" is not one SELECT.',
                "Write one that returns a column of values.",
            )


def check_starts_no_shell(script: Script) -> None:
    if found := _SHELL_COMMAND.search(script.sql):
        line = script.sql.count("\n", 0, found.start()) + 1
        raise _not_for_workloads(script.place(line), f"{found[1] or ''}shell")


def server_wide_error(place: Place, what: str) -> InputError:
    return InputError(
        f"this changes the whole server ({what}), and could not be undone.",
        "Leave it out, or use a sandbox.",
        place=place,
    )


def outside_error(place: Place, what: str) -> InputError:
    return InputError(
        f"this reaches outside the scratch schema ({what}).",
        "Leave schema names out, give the role CREATEDB, or run on existing data.",
        place=place,
    )


def writes_error(place: Place, what: str) -> InputError:
    return InputError(
        f"this does more than read ({what}), and your own tables are read-only to a run.",
        "Run on a clone. Or, if the writes may stay, turn on "
        '"Let the workload write to my tables" (allow_writes=on).',
        place=place,
    )


def inherited_error(place: Place, what: str) -> InputError:
    return InputError(
        f"behind the pooler, other clients would inherit this ({what}).",
        "Use SET LOCAL or another form that ends with the transaction, or connect to the server's "
        "own port.",
        place=place,
    )


def unchecked_error(place: Place) -> InputError:
    return InputError(
        "this commits by itself, and runs SQL that cannot be read beforehand. So nothing could "
        "keep it from changing the whole server.",
        "Leave out its COMMIT, or use a sandbox.",
        place=place,
    )


def _writes(tree: Node) -> Iterator[str]:
    if tree.kind not in _MAY_ONLY_READ:
        yield title_of(tree)
    # EXPLAIN alone runs nothing.
    elif tree.kind != "ExplainStmt" or tree.option("analyze"):
        for node in tree.walk():
            if node.kind in CHANGES_ROWS or node.kind == "RefreshMatViewStmt":
                yield title_of(node)
            elif node["onCommit"]:
                yield "CREATE TABLE"


def _streams_rows(tree: Node) -> bool:
    return tree.kind == "CopyStmt" and not tree["filename"]


def _not_for_workloads(place: Place, command: str) -> InputError:
    return InputError(
        f"\\{command} cannot be used in a workload.",
        "Use SQL and pgbench's \\set, \\sleep, \\if and \\gset; no shell is ever run.",
        place=place,
    )
