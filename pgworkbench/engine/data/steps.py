"""Running the data steps that an experiment declares."""

from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, assert_never

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment import data_steps as steps
from pgworkbench.domain.experiment.data_steps import DataStep, Fill, TableSample
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, name, render
from pgworkbench.domain.units import plural
from pgworkbench.engine import samples
from pgworkbench.engine.data import copying
from pgworkbench.engine.data.analyzing import analyze_and_vacuum
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.dry_run import dry_run
from pgworkbench.engine.data.inheriting import inherit_from_script
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.user_script import check_plannable, run_script

if TYPE_CHECKING:
    from pgworkbench.engine.data.sessions import CaseContext


def run_steps(case: "CaseContext", declared: Iterable[DataStep]) -> None:
    for step in declared:
        try:
            _run(case, step)
        except InputError as error:
            if not error.place or isinstance(step, Fill):
                raise
            raise _blaming_the_copy(error, case.workspace) from None


def _blaming_the_copy(error: InputError, workspace: Dataset) -> InputError:
    """What a copy lacks is a likelier cause than the SQL that misses it."""
    if workspace.cut_off and error.sqlstate in sqlstates.UNDEFINED:
        hint = f"{workspace.cut_off} Do without these, or run on existing data."
        return InputError(error.message, hint, cause=error)
    if failure := workspace.restore_failure:
        said = [error.detail, *([f"Of the dump: {failure.detail}"] if failure.detail else [])]
        return InputError(
            f"{error.message} The cause may be that {failure.message}",
            "If so, use a version or a role that can restore it.",
            detail=" ".join(said).strip(),
            cause=error,
        )
    hints = [f"The copy is not like its source: {each}." for each in workspace.differences[:3]]
    if workspace.sample and error.sqlstate in sqlstates.UNDEFINED:
        hints.append("A sample is one table alone: for other tables or functions, use a clone.")
    if workspace.is_restored and error.sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE:
        hints.append("A copy has no rights of other roles: GRANT them in the set-up.")
    return InputError(error.message, " ".join([error.hint, *hints]).strip(), cause=error)


def _run(case: "CaseContext", step: DataStep) -> None:  # noqa: C901 - a case for each kind
    workspace = case.workspace
    names = workspace.names
    match step:
        case Sql() | str():
            case.db.execute(step, **names)
        case Script():
            _run_users(case, step)
        case steps.UserSql():
            _run_users(case, Script(step.title, render(step.template, names)))
        case Fill():
            copying.fill(case, step)
        case TableSample():
            workspace.sample = samples.copy(case, step)
            names[steps.SAMPLE] = workspace.sample.table
        case steps.SampleColumn():
            assert workspace.sample, "A TableSample must come first."
            names[steps.SAMPLE_COLUMN] = workspace.sample.column(step.wanted, step.types)
        case steps.PgbenchTables():
            run_steps(case, step.steps)
            workspace.scale = step.scale
        case steps.CopyRows():
            case.db.copy(step.statement, step.rows())
        case steps.Extension():
            if not case.extension(step.name):
                message = f"The extension {step.name} could not be created."
                raise InputError(message, "Use a sandbox.")
        case steps.ScratchRole():
            names[steps.SCRATCH_ROLE] = name(case.admin.role())
        case steps.Tablespace():
            chosen = case.admin.tablespace(step.folder) if case.sandbox else step.existing
            names[steps.TABLESPACE] = name(chosen)
        case steps.SinceVersion():
            if case.server.major >= step.major:
                _run(case, step.statement)
        case steps.Inspect():
            with closing(case.in_own_database() if step.own_database else case.aside()) as session:
                step.judge(session.rows(step.query, **names))
        case steps.Vacuum():
            case.db.vacuum_together(step.tables or case.tables(), step.options)
        case steps.Analyze():
            analyze_and_vacuum(case, step)
        case steps.DryRun():
            if not workspace.is_tried:
                dry_run(step, case.loader, workspace)
        case steps.Reset():
            with closing(case.aside()) as session:
                check_plannable(step.script, session)
            workspace.reset = step.script
        case steps.Tolerated():
            try:
                run_steps(case, step.steps)
            except (InputError, QueryError) as error:
                step.on_refusal(error)
        case _:
            assert_never(step)


def _run_users(case: "CaseContext", script: Script) -> None:
    with closing(case.connect()) as session:
        send = case.site.on_behalf(session, session.execute)
        if not case.server.pooler:
            # So that random() gives every copy of the data the same rows.
            session.query("SELECT setseed(0.5)")
        guard, folder = SqlGuard(session, case.workspace.bounds), case.site.venue.plan.script_folder
        ran = run_script(script, guard, send, folder)
    case.workspace.compiled.clear()  # It may have changed types and plans.
    inherit_from_script(case, ran.settings)
    if ran.forgot_to_commit:
        case.workspace.differs(f"the transaction that {script.name} left open was committed")
    for first in ran.failures[:1]:
        count = plural(len(ran.failures), "statement")
        message = f"{count} of {script.name} failed, first {first.storable}"
        case.station.warn("restore-incomplete", message, first)
