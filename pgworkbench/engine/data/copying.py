"""Filling a dataset with a copy of the user's data."""

from contextlib import closing
from functools import partial

from pgworkbench.datacopy.dumps import NO_DUMP, DumpFile
from pgworkbench.datacopy.inventory import differences, exempt_from_row_security, read_inventory
from pgworkbench.datacopy.restore import RestoreResult, restore, send_untracked
from pgworkbench.datacopy.samples import CopiedSample, create_needed_objects, load_sample
from pgworkbench.datacopy.sources import Sources
from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.data_steps import Fill, TableSample
from pgworkbench.domain.units import plural, significant, some_of
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.inheriting import SettingsInheritor
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.script_database import StandIn

_NO_RIGHT = "Use a role that may create this, or a sandbox."
_NO_TABLES = "Check that the server's connection names the database that has your tables."


class Copier:
    """Runs a dataset's `Fill` and `TableSample` steps, and notes what each copy lacks."""

    def __init__(
        self,
        server: TargetServer,
        dataset: Dataset,
        sessions: CaseSessions,
        sources: Sources,
        inheritor: SettingsInheritor,
        recorder: Recorder,
    ) -> None:
        self._server, self._dataset, self._sessions = server, dataset, sessions
        self._sources, self._inheritor, self._recorder = sources, inheritor, recorder

    def fill(self, step: Fill) -> None:
        """Restore a dump, or a clone of a database."""
        if step.dump:
            self._inheritor.from_dump(self._restore(step, self._sources.dump(step)))
            return
        source = self._sources.database(step.server, self._server.endpoint)
        self._dataset.source = source
        self._restore(step, source.clone.dump)
        self._inheritor.from_database(source.traits)
        with closing(self._sessions.side_session()) as session:
            copied = read_inventory(session, is_copy=True)
        for difference in differences(source.clone.inventory, copied):
            self._dataset.copy.add_difference(difference)

    def sample(self, step: TableSample) -> CopiedSample:
        """Copy some rows of a table, under the table's own name."""
        dataset, source = self._dataset, self._sources.database(step.server, self._server.endpoint)
        dataset.source, rows = source, source.sample(step)
        shape = rows.shape if step.indexes else rows.shape.rows_only()
        schema = dataset.schema or shape.schema
        if step.server:
            self._inheritor.from_database(source.traits, with_path=False)
        with closing(self._sessions.side_session()) as session:
            if dataset.dbname:
                dataset.inherited["search_path"] = create_needed_objects(session, shape, schema)
            lacks = load_sample(session, rows, shape, schema)
        message = f"Copied {plural(rows.count, 'row')} of {step.table}."
        self._recorder.log("info", message, repeats=step)
        dataset.copy.is_sample = True
        if rows.out_of:
            share = significant(100 * rows.count / rows.out_of, 2)
            dataset.copy.add_difference(f"it holds about {share}% of the rows of {step.table}")
        if lacks:
            dataset.copy.add_difference(f"{step.table} lacks {some_of(lacks, 10, '; ')}")
        columns = {column.name: column.base_type for column in shape.columns}
        schemas = {table.name: table.quoted_schema for table in shape.tables}
        return CopiedSample(step.table, shape.name, columns, schemas)

    def _restore(self, step: Fill, dump: DumpFile) -> StandIn:
        server, dataset = self._server, self._dataset
        stand_in = StandIn(dump.outline, dataset.dbname or "")
        with closing(self._sessions.side_session()) as session, dump.steps(session) as steps:
            send = (
                partial(send_untracked, session) if server.statements_are_tracked else session.query
            )
            guard = SqlGuard(session, dataset.bounds, follows_calls=False)
            restored = restore(
                stand_in.steps(steps, is_dump=True), guard, server.on_behalf(session, send)
            )
            if tables := exempt_from_row_security(session):
                difference = f"the row security of {some_of(tables)} holds only after SET ROLE"
                dataset.copy.add_difference(difference)
        self._report(step, restored)
        dataset.copy.is_restored = True
        return stand_in

    def _report(self, step: Fill, restored: RestoreResult) -> None:
        """Warn of what was not restored. Raise InputError if nothing was."""
        first, copy = next(iter(restored.failures), None), self._dataset.copy
        if not restored.done:
            why = first.message if first else "it holds no table."
            message = f"Nothing could be restored from {step.dump or 'the source'}: {why}"
            if first and first.sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE:
                raise InputError(message, _NO_RIGHT, cause=first)
            raise InputError(message, NO_DUMP if step.dump else _NO_TABLES, cause=first)
        if first:
            count = plural(len(restored.failures), "statement")
            message = f"{count} of the dump failed, first {first.storable}"
            copy.restore_failure = InputError(message, cause=first)
            self._recorder.warn("restore-incomplete", f"{self._server.name}: {message}", first)
        if restored.lacks_statistics:
            message = "This role may not create pg_stat_statements in the copy. No figure needs it."
            self._recorder.log("info", message, repeats=step)
        if cut_off := list(dict.fromkeys(restored.cut_off)):
            named = some_of(cut_off, 10, "; ")
            copy.cut_off = (
                f"Left out of the copy, as it would reach other servers or files: {named}."
            )
            self._recorder.warn("copy-cut-off", f"{self._server.name}: {copy.cut_off}")
