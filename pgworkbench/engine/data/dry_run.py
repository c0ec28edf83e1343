"""Trying a workload once, as its generator sends it, with the protocol and settings of the run.

The first try is rolled back, so that the guard can judge it and the data stays as it is. Several
statements may behave otherwise when each transaction commits, so then a try as given decides.
"""

from contextlib import closing
from dataclasses import replace
from itertools import pairwise

from msgspec import structs

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment.data_steps import DryRun
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.workloads import WorkloadSource
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import SavedScript, as_written
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.loader import Loader
from pgworkbench.engine.data.screening import (
    CapturedGuard,
    check_can_be_repeated,
    check_has_values,
    check_tables_exist,
    leave_out_what_fails,
)
from pgworkbench.engine.data.search_paths import bare_names
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.loadgen.commands import ScriptCommand, announced, announcing, rolled_back
from pgworkbench.loadgen.generator import LoadOutput
from pgworkbench.measure.guard import side_effects
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.sql.effects import Reach
from pgworkbench.sql.rules import unchecked_error, writes_error
from pgworkbench.sql.shapes import SessionRole, session_role
from pgworkbench.sql.statements import may_write, sql_in, tables_named, tree_of

_SIDE_EFFECTS = "side-effects"
_BRANCHES = "SELECT count(*) FROM pgbench_branches"
# A table or a cursor of that name exists, as it would not after a COMMIT.
_LEFT_BY_EARLIER_TRANSACTION = ("42P07", "42P03")


def dry_run(
    step: DryRun, loader: Loader, dataset: Dataset, recorder: Recorder, server_name: str
) -> None:
    """Try each script once, and note on the dataset which tables it names and whether it writes.

    Raise InputError at a script's first fault. A saved workload loses that statement instead.
    """
    saved = [each for each in step.scripts if isinstance(each, SavedScript)]
    with closing(loader.connect()) as session:
        guard = SqlGuard(session, dataset.bounds)
        for script in () if saved or step.keeps_failing else step.scripts:
            guard.check_workload(script)
        for script in step.scripts:
            dataset.mentioned |= tables_named(loader.spelt_out(script).sql)
        if any(table.startswith("pgbench_") for table in dataset.mentioned):
            # As pgbench does for its built-in scripts; here the tables may be the user's.
            branches = session.attempt(_BRANCHES).rows
            dataset.scale = max(branches[0][0], 1) if branches else 1
        judge = _Judge(step, loader, guard, dataset)
        if step.keeps_failing:
            with loader.sharing_a_session():
                leave_out_what_fails(
                    step.scripts, judge.alone, loader.common, recorder, server_name
                )
            return
        if not saved:
            for script in step.scripts:
                _Attempts(Load((script,), protocol=step.protocol), loader, guard, dataset).judge()
            return
        if step.is_replayed:
            check_tables_exist(saved, session)
        with loader.sharing_a_session():
            check = judge.for_a_replay if step.is_replayed else judge.for_a_mix
            dataset.refusals = leave_out_what_fails(
                saved, check, loader.common, recorder, server_name
            )


class _Judge:
    """Raises InputError for a statement that is to be left out on the dataset."""

    def __init__(self, step: DryRun, loader: Loader, guard: SqlGuard, dataset: Dataset) -> None:
        self._protocol, self._loader, self._guard = step.protocol, loader, guard
        self._dataset, self._strict = dataset, CapturedGuard(guard.session, dataset.bounds)

    def alone(self, script: Script) -> None:
        """For a statement that runs by itself and is rolled back. It may fail, but do no harm."""
        if self._guard.rules.read_only and may_write(script):
            raise InputError("it writes, and writes run only on a copy.", place=script.place(1))
        if isinstance(script, SavedScript):
            self._check_text(script)
        else:
            self._guard.check_workload(script)
        try:
            load = Load((script,), protocol=self._protocol)
            attempts = _Attempts(load, self._loader, self._guard, self._dataset)
            if self._guard.rules.shared_server:
                attempts.writes()
        except InputError as error:
            if error.sqlstate in ("", sqlstates.READ_ONLY_SQL_TRANSACTION):
                raise

    def for_a_mix(self, script: SavedScript) -> None:
        self._check_text(script)
        load = Load((script,), protocol=self._protocol)
        writes = _Attempts(load, self._loader, self._guard, self._dataset).judge()
        if writes and script.statement.has_values and not script.bindings:
            with self._loader.rehearsal(script, self._protocol) as rehearsal:
                check_can_be_repeated(script, rehearsal)

    def for_a_replay(self, script: SavedScript) -> None:
        """Nothing is run for it, since even a write that is rolled back moves a sequence on."""
        written = as_written(script)
        if session_role(tree_of(written.sql)) in (SessionRole.SETS, SessionRole.BEGINS):
            return  # Each of its calls is judged by itself.
        self._guard.check_workload(structs.replace(written, bindings={}))
        reaches = self._strict.check(written.sql, script.place(1))
        if Reach.UNKNOWN in reaches and self._guard.rules.shared_server:
            # Only the server can tell what it does.
            self._dataset.is_spoilt |= _Attempts(
                Load((script,)), self._loader, self._guard, self._dataset
            ).judge()

    def _check_text(self, script: SavedScript) -> None:
        check_has_values(script)
        ambiguous = self._dataset.ambiguous_tables
        if ambiguous and (tables := sorted(bare_names(script) & ambiguous)):
            raise InputError(
                f"which table {tables[0]} is depends on a search_path that the log sets. A replay "
                "gives each session its own.",
                place=script.place(1),
            )
        written = as_written(script)
        self._guard.check_workload(written)
        if script.snapshot.workload.source is not WorkloadSource.FILES:
            self._strict.check(written.sql, script.place(1))


class _Attempts:
    """Runs one script as often as it takes to judge it."""

    def __init__(self, load: Load, loader: Loader, guard: SqlGuard, dataset: Dataset) -> None:
        self._load, self._loader, self._guard, self._dataset = load, loader, guard, dataset
        (self._script,) = load.scripts
        self._given = self._commands = loader.commands(self._script, load.protocol)
        self._has_several = sum(1 for _ in sql_in(self._script.sql)) > 1
        self._is_in_doubt = False

    def judge(self) -> bool:
        """Raise InputError at a fault, and else return whether the script writes."""
        writes = self.writes()
        self._dataset.writes |= writes
        if self._is_in_doubt or (self._has_several and not writes):
            self._dataset.is_spoilt |= writes
            self._run_as_given()
        return writes

    def writes(self) -> bool:
        """Whether the script writes, by tries that are rolled back. Raise InputError at a fault."""
        read_only = self._guard.rules.read_only
        if not (read_only or may_write(self._script)) and self._run(read_only=True)[1].status == 0:
            return False
        while True:
            commands, output = self._run(read_only=read_only)
            if output.status == 0:
                return not read_only
            self._leave_out(*self._loader.failure(self._load, commands, output))

    def _run(self, *, read_only: bool) -> tuple[list[ScriptCommand], LoadOutput]:
        commands = rolled_back(self._commands, read_only=read_only)
        if self._guard.rules.shared_server:
            commands = self._with_readings(commands)
        output = self._loader.run_once(self._load, commands)
        readings = [
            (line, side_effects.decode(text)) for line, text in announced(_SIDE_EFFECTS, output)
        ]
        for (_, before), (line, after) in pairwise(readings):
            self._guard.judge(before, after, self._script.place(line))
        return commands, output

    def _run_as_given(self) -> None:
        commands = [command for command in self._given if command.meta != "sleep"]
        output = self._loader.run_once(self._load, commands)
        if output.status:
            raise _fault(self._loader.failure(self._load, commands, output)[0])

    def _with_readings(self, commands: list[ScriptCommand]) -> list[ScriptCommand]:
        """Add a command that reports the side effects so far after each statement.

        The closing ROLLBACK gets none.
        """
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

    def _leave_out(self, error: WorkbenchError, failed: ScriptCommand | None) -> None:
        """Go on without a statement that may have failed only for being rolled back."""
        if not (failed and error.place):
            raise _fault(error)
        needs_own = error.sqlstate in sqlstates.NEEDS_OWN_TRANSACTION
        is_a_write = error.sqlstate == sqlstates.READ_ONLY_SQL_TRANSACTION
        if self._guard.rules.read_only and (needs_own or is_a_write):
            refusal = writes_error(error.place, sqlstates.describe(error.sqlstate))
            raise InputError(refusal.message, refusal.hint, cause=error)
        # On the user's own tables, nothing is committed before the first trial.
        may_commit = self._dataset.location is not DataLocation.EXISTING_WRITABLE
        is_doubtful = self._has_several and (
            may_commit or error.sqlstate in _LEFT_BY_EARLIER_TRANSACTION
        )
        left = [_without(c) if c.is_same(failed) else c for c in self._commands]
        if not (needs_own or is_doubtful) or left == self._commands:
            raise _fault(error)
        for statement in sql_in(failed.text):
            if Reach.UNKNOWN in self._guard.check(statement.text, error.place):
                raise unchecked_error(error.place) if needs_own else _fault(error)
        self._commands = left
        self._is_in_doubt |= may_commit and not needs_own


def _without(command: ScriptCommand) -> ScriptCommand:
    return command if command.meta else replace(command, text="SELECT")


def _fault(error: WorkbenchError) -> InputError:
    return InputError(error.message, error.hint or "Correct the workload.", cause=error)
