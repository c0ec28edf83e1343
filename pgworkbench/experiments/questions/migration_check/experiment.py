"""Will this migration block my traffic?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    DeclaredStep,
    Described,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.params import CaseSpec, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.runs import Axis
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.series import READ_STALL_SERIES, WRITE_STALL_SERIES
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.session_events import SessionEvent
from pgworkbench.experiments.questions.migration_check import params, report, traffic
from pgworkbench.experiments.shared import workload
from pgworkbench.experiments.shared.stalls import LONGEST_STALL, event_seconds

# The traffic's seconds before the migration, and those after it.
_LEAD, _TAIL = 0.5, 0.5
# Beside traffic, a migration takes longer than it did alone.
_SLOWER = 2


def migration_of(case: CaseSpec) -> Script:
    return params.ways(case.values)[str(case.levels[params.WAY])]


def relations(values: Values) -> list[str]:
    """Those of every way, so that all ways meet the same traffic."""
    return traffic.relations_named(params.ways(values).values())


def events(case: CaseSpec) -> list[SessionEvent]:
    situation, script = case[params.SITUATION], migration_of(case)
    timeout = {"lock_timeout": f"{round(1000 * case[params.LOCK_TIMEOUT])}ms"}
    migration = SessionEvent(
        script=script,
        at=_LEAD,
        settings=timeout if situation == params.WITH_TIMEOUT else {},
        is_migration=True,
    )
    if situation == params.ALONE:
        return [migration]
    names = sorted({*relations(case.values), *traffic.relations_named(case[params.SCRIPTS])})
    until = _LEAD + case[params.OPEN_FOR]
    return [migration, SessionEvent(script=traffic.open_transaction(names), until=until)]


def load(case: CaseSpec, scripts: Sequence[Script] = (), alone_seconds: float = 0) -> Load:
    """The traffic, for long enough to outlast a migration that took `alone_seconds` alone."""
    waits = 0 if case[params.SITUATION] == params.ALONE else case[params.OPEN_FOR]
    seconds = math.ceil(_LEAD + waits + _SLOWER * alone_seconds + _TAIL)
    return replace(
        workload.load(case, scripts),
        seconds=max(seconds, case[controls.DURATION]),
        events=tuple(events(case)),
        stalls=True,
        reads_apart=True,
    )


def data(case: CaseSpec) -> Iterator[DataStep]:
    yield from (*workload.tables(case), *workload.vacuum(case.values))
    if case[params.SCRIPTS]:
        yield workload.dry_run(workload.load(case))


def statements(case: CaseSpec) -> list[DeclaredStep]:
    made = Described("The traffic: reads and row locks by primary key, on the migration's tables.")
    return [load(case)] if case[params.SCRIPTS] else [made, load(case)]


def measure(trial: Trial) -> Readings:
    case = trial.case
    traces = trial.traces[migration_of(case).name]
    scripts = case[params.SCRIPTS] or traffic.scripts_for(trial.db, relations(case.values))
    result = trial.pgbench(load(case, scripts, sum(trace.seconds for trace in traces)))
    migration = result.events[0]
    trial.note(report.TRACES, traces)
    trial.note(report.ENDING, migration.ending)
    for number, seconds in enumerate(migration.statement_seconds, 1):
        trial.record(params.STATEMENT_SECONDS, seconds, str(number))
    return {
        LONGEST_STALL: result.longest_stall,
        params.READ_STALL: result.read_stall,
        params.WRITE_STALL: result.write_stall,
        params.MIGRATION_TIME: event_seconds([migration]),
    }


def check(values: Values) -> None:
    if not values[params.MIGRATION].sql:
        raise values.problem(params.MIGRATION.name, "The migration is empty.", "Paste its SQL.")
    if params.WITH_TIMEOUT in values[params.SITUATION] and (
        values[params.LOCK_TIMEOUT] >= values[params.OPEN_FOR]
    ):
        message = "lock_timeout would never act: the open transaction ends before it."
        raise values.problem(params.LOCK_TIMEOUT.name, message, "Shorten it, or raise open_for.")
    workload.check(values, may_be_empty=True)


def cost(case: CaseSpec) -> Cost:
    usual, seconds = workload.cost(case, writing=True), load(case).seconds or 0
    return replace(usual, trial_seconds=seconds + 0.5, connections=usual.connections + 2)


EXPERIMENT = Experiment(
    id="migration-check",
    question="Will this migration block my traffic?",
    about=About(
        topic=Topic.OWN,
        summary="Run it on a copy under traffic: its locks, its rewrites and the longest stall.",
        mechanism=(
            "The migration first runs alone on a copy, which shows each statement's locks and "
            "whether it rewrites a table. Then it runs while reads and writes keep arriving, and "
            "the longest wait of each is measured. Even a quick ALTER TABLE stops all traffic "
            "while it queues behind an open transaction, so that is tried too, with and without "
            "lock_timeout."
        ),
        picture="lines",
    ),
    params=params.PARAMS,
    check=check,
    metrics=(
        *(LONGEST_STALL, params.READ_STALL, params.WRITE_STALL, params.MIGRATION_TIME),
        params.STATEMENT_SECONDS,
    ),
    axes=lambda values: [
        Axis(params.WAY, "Way", tuple(params.ways(values))),
        *workload.setting_axes(values),
    ],
    across=(params.WAY,),
    needs=[needs.own_sessions],
    cost=cost,
    data=DataSetup(
        data,
        location=workload.location,
        shared=lambda values: [
            params.WAY,
            params.SITUATION.name,
            *workload.varied_settings(values),
        ],
        writes=True,
    ),
    settings=workload.settings,
    series=(READ_STALL_SERIES, WRITE_STALL_SERIES),
    statements=statements,
    measure=measure,
    report=report.report,
)
