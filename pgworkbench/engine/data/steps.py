"""Running the data steps that an experiment declares."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment import data_steps as steps
from pgworkbench.domain.experiment.data_steps import DataStep, Fill, TableSample
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, Verbatim, name, render
from pgworkbench.domain.units import plural
from pgworkbench.engine.data.analyzing import Analyzer
from pgworkbench.engine.data.copying import Copier
from pgworkbench.engine.data.dataset import Dataset, PreparedScripts
from pgworkbench.engine.data.dry_run import dry_run
from pgworkbench.engine.data.inheriting import SettingsInheritor
from pgworkbench.engine.data.loader import Loader
from pgworkbench.engine.data.scratch_objects import ScratchObjects
from pgworkbench.engine.data.search_paths import take_logged_path
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.column_sums import column_sums
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.user_script import check_plannable, run_script


@dataclass(frozen=True, kw_only=True)
class StepRunner:
    """Runs one case's data steps."""

    server: TargetServer
    dataset: Dataset
    sessions: CaseSessions
    loader: Loader
    copier: Copier
    inheritor: SettingsInheritor
    analyzer: Analyzer
    scratch: ScratchObjects
    # The only folder from which the user's SQL may read files.
    script_folder: Path | None
    recorder: Recorder

    def run(self, declared: Iterable[DataStep]) -> None:
        for step in declared:
            try:
                self._run_one(step)
            except InputError as error:
                if not error.place or isinstance(step, Fill):
                    raise
                raise self.dataset.copy.explain(error) from None

    def extension(self, extension: str) -> Verbatim | None:
        """The schema of an extension, which is created if need be; None if it cannot be."""
        with closing(self.sessions.side_session()) as session:
            in_database = bool(self.dataset.dbname)
            return self.scratch.extension(session, extension, in_scratch_database=in_database)

    def _run_one(self, step: DataStep) -> None:  # noqa: C901 - a case for each kind
        dataset, sessions = self.dataset, self.sessions
        quoted = {key: name(each) for key, each in dataset.names.items()}
        match step:
            case Sql() | str():
                sessions.db.execute(step, **quoted)
            case Script():
                self._run_users_sql(step)
            case steps.UserSql():
                self._run_users_sql(Script(step.title, render(step.template, quoted)))
            case Fill():
                self.copier.fill(step)
            case TableSample():
                dataset.sample = self.copier.sample(step)
                dataset.names[steps.SAMPLE] = dataset.sample.table
            case steps.SampleColumn():
                assert dataset.sample, "A TableSample must come first."
                dataset.names[steps.SAMPLE_COLUMN] = dataset.sample.column(step.wanted, step.types)
            case steps.PgbenchTables():
                self.run(step.steps)
                dataset.scale = step.scale
            case steps.CopyRows():
                sessions.db.copy(step.statement, step.rows())
            case steps.Extension():
                if not self.extension(step.name):
                    message = f"The extension {step.name} could not be created."
                    raise InputError(message, "Use a sandbox.")
            case steps.ScratchRole():
                with closing(sessions.side_session()) as session:
                    role = self.scratch.role(session, dataset.schema or "public")
                dataset.names[steps.SCRATCH_ROLE] = role
            case steps.Tablespace():
                chosen = (
                    self.scratch.tablespace(step.folder) if self.server.sandbox else step.existing
                )
                dataset.names[steps.TABLESPACE] = chosen
            case steps.SinceVersion():
                if self.server.capabilities.major >= step.major:
                    self._run_one(step.statement)
            case steps.Inspect():
                connect = sessions.in_own_database if step.own_database else sessions.side_session
                with closing(connect()) as session:
                    step.judge(session.rows(step.query, **quoted))
            case steps.Vacuum():
                sessions.wait_for_closed()
                sessions.db.vacuum_together(step.tables or sessions.tables(), step.options)
            case steps.Analyze():
                self.analyzer.analyze_and_vacuum(step, self.server, dataset, sessions)
            case steps.KeepFromAutovacuum():
                self.analyzer.keep_as_they_are(dataset, sessions.db)
            case steps.NoteColumnSums():
                with closing(sessions.side_session()) as session:
                    dataset.noted_sums = column_sums(session, dataset.schema)
            case steps.DryRun():
                take_logged_path(step, self.loader, dataset, self.recorder)
                if not dataset.is_tried:
                    with sessions.limited_to(step.timeout):
                        dry_run(step, self.loader, dataset, self.recorder, self.server.name)
            case steps.Reset():
                with closing(sessions.side_session()) as session:
                    check_plannable(step.script, session)
                dataset.reset = step.script
            case steps.Tolerated():
                try:
                    self.run(step.steps)
                except (InputError, QueryError) as error:
                    step.on_refusal(error)
            case _:
                assert_never(step)

    def _run_users_sql(self, script: Script) -> None:
        with closing(self.sessions.connect()) as session:
            send = self.server.on_behalf(session, session.execute)
            if not self.server.capabilities.pooler:
                # So that random() gives every copy of the data the same rows.
                session.query("SELECT setseed(0.5)")
            ran = run_script(
                script, SqlGuard(session, self.dataset.bounds), send, self.script_folder
            )
        self.dataset.prepared = PreparedScripts()  # It may have changed types and plans.
        self.inheritor.from_script(ran.settings)
        if ran.forgot_to_commit:
            difference = f"the transaction that {script.name} left open was committed"
            self.dataset.copy.add_difference(difference)
        if ran.failures:
            first, count = ran.failures[0], plural(len(ran.failures), "statement")
            message = f"{count} of {script.name} failed, first {first.storable}"
            self.recorder.warn("restore-incomplete", f"{self.server.name}: {message}", first)
