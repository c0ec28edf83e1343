"""Trying a workload once, through real pgbench, in a transaction that is rolled back."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.load import Script
from pgworkbench.engine.loads import Loader
from pgworkbench.engine.workspace import Workspace
from pgworkbench.measure import side_effects
from pgworkbench.measure.pgbench import Raw
from pgworkbench.measure.scripts import Command, announced, announcing, rolled_back
from pgworkbench.measure.sql_guard import SqlGuard
from pgworkbench.sql.effects import Reach
from pgworkbench.sql.rules import unchecked_error, writes_error
from pgworkbench.sql.statements import may_write, sql_in, tables_named

_SIDE_EFFECTS = "side-effects"
_BRANCHES = "SELECT count(*) FROM pgbench_branches"


def dry_run(scripts: Sequence[Script], loader: Loader, workspace: Workspace) -> None:
    """Raise InputError at a script's first fault. Tell the workspace what was learnt."""
    with closing(loader.connect()) as session:
        guard = SqlGuard(session, workspace.bounds)
        for script in scripts:
            guard.check_workload(script)
        for script in scripts:
            workspace.mentioned |= tables_named(loader.spelt_out(script).sql)
        if any(table.startswith("pgbench_") for table in workspace.mentioned):
            # As pgbench does for its built-in scripts; here the tables may be the user's.
            branches = session.attempt(_BRANCHES).rows
            workspace.scale = max(branches[0][0], 1) if branches else 1
        for script in scripts:
            workspace.writes |= _Attempts(script, loader, guard).writes()


class _Attempts:
    """The runs of one script that it takes to judge it."""

    def __init__(self, script: Script, loader: Loader, guard: SqlGuard) -> None:
        self._script, self._loader, self._guard = script, loader, guard
        self._commands = loader.commands(script)

    def writes(self) -> bool:
        read_only = self._guard.rules.read_only
        if not (read_only or may_write(self._script)) and self._run(read_only=True)[1].status == 0:
            return False
        while True:
            commands, raw = self._run(read_only=read_only)
            if raw.status == 0:
                return not read_only
            self._leave_out(*self._loader.failure(self._script, commands, raw))

    def _run(self, *, read_only: bool) -> tuple[list[Command], Raw]:
        commands = rolled_back(self._commands, read_only=read_only)
        if self._guard.rules.shared_server:
            commands = self._with_readings(commands)
        raw = self._loader.run_once(self._script, commands)
        readings = [
            (line, side_effects.decode(text)) for line, text in announced(_SIDE_EFFECTS, raw)
        ]
        for (_, before), (line, after) in pairwise(readings):
            self._guard.judge(before, after, self._script.place(line))
        return commands, raw

    def _with_readings(self, commands: list[Command]) -> list[Command]:
        """After each statement but the ROLLBACK, the server says what has been done so far."""
        guard = self._guard
        reading = side_effects.expression(
            with_objects=guard.watches_objects, with_settings=guard.rules.pooled
        )
        found, line = [], 1
        for command, following in pairwise(commands):
            found.append(command)
            line = line if command.meta else command.line
            if (command.stores or not command.meta) and not following.stores:
                found.append(announcing(_SIDE_EFFECTS, reading, line))
        return [*found, commands[-1]]

    def _leave_out(self, error: WorkbenchError, failed: Command | None) -> None:
        """Go on without a statement that works only outside a transaction. Raise at any other."""
        if not (failed and error.place):
            raise InputError(error.message, "Correct the workload.", cause=error)
        read_only = self._guard.rules.read_only
        needs_own = error.sqlstate in sqlstates.NEEDS_OWN_TRANSACTION
        if read_only and (needs_own or error.sqlstate == sqlstates.READ_ONLY_SQL_TRANSACTION):
            refusal = writes_error(error.place, sqlstates.describe(error.sqlstate))
            raise InputError(refusal.message, refusal.hint, cause=error)
        left = [replace(c, text="SELECT") if c.is_same(failed) else c for c in self._commands]
        if not needs_own or left == self._commands:
            raise InputError(error.message, error.hint or "Correct the workload.", cause=error)
        for statement in sql_in(failed.text):
            if Reach.UNKNOWN in self._guard.check(statement.text, error.place):
                raise unchecked_error(error.place)
        self._commands = left
