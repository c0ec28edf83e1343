"""Will this migration block my traffic?"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InvalidTrial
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
from pgworkbench.domain.records.outcome import ABORTED
from pgworkbench.domain.records.runs import Axis
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.series import READ_STALL_SERIES, WRITE_STALL_SERIES
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.session_events import EVENT_SQL, SessionEvent
from pgworkbench.experiments.questions.migration_check import params, report, traffic
from pgworkbench.experiments.shared import workload
from pgworkbench.experiments.shared.stalls import LONGEST_STALL, event_seconds

# The traffic's seconds before the migration, and those after it.
_LEAD, _TAIL = 0.5, 0.5
# Beside traffic, a migration takes longer than it did alone.
_SLOWER = 2


def migration_of(case: CaseSpec) -> Script:
    return params.ways(case.values)[str(case.levels[params.WAY])]


def events(case: CaseSpec, obstacle: traffic.Obstacle) -> list[SessionEvent]:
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
    script, number = obstacle
    return [
        migration,
        SessionEvent(script=script, at_statement=number, until=case[params.OPEN_FOR]),
    ]


def load(
    case: CaseSpec, obstacle: traffic.Obstacle | None = None, alone_seconds: float = 0
) -> Load:
    """The user's traffic, for long enough to outlast a migration that took `alone_seconds`."""
    waits = 0 if case[params.SITUATION] == params.ALONE else case[params.OPEN_FOR]
    seconds = math.ceil(_LEAD + waits + _SLOWER * alone_seconds + _TAIL)
    return replace(
        workload.load(case),
        seconds=max(seconds, case[controls.DURATION]),
        events=tuple(events(case, obstacle or traffic.Obstacle())),
        stalls=True,
        reads_apart=True,
    )


def data(case: CaseSpec) -> Iterator[DataStep]:
    yield from (*workload.tables(case), *workload.vacuum(case.values))
    if case[params.SCRIPTS]:
        yield workload.dry_run(workload.load(case))


def statements(case: CaseSpec) -> list[DeclaredStep]:
    made = Described(
        "The traffic reads and locks rows by primary key, in the tables that the migration locks."
    )
    how = Described(
        "The migration runs once alone, and then under traffic that lasts until it has ended."
    )
    if case[params.SCRIPTS]:
        return [how, load(case)]
    return [made, traffic.TOLERANT, how, load(case)]


def measure(trial: Trial) -> Readings:
    traces = trial.traces[migration_of(trial.case).name]
    trial.note(report.TRACES, traces)
    # Those of every way, so that all ways meet the same traffic.
    locked = traffic.relations_locked(trial.db, chain(*trial.traces.values()))
    alone_seconds = sum(trace.seconds for trace in traces)
    obstacle = traffic.obstacle(traces, locked)
    trial.note(EVENT_SQL, {obstacle.script.name: obstacle.script.sql})
    planned = load(trial.case, obstacle, alone_seconds)
    try:
        result = trial.run_load(_with_traffic(trial, planned, locked))
    except InvalidTrial as error:
        if not (error.code == ABORTED and error.place and planned.scripts):
            raise
        # It has passed its dry run, so this is what the user came to learn.
        trial.note(report.FAILURE, f"{error.place}: {_condition(error.sqlstate)}")
        trial.warn(ABORTED, "The traffic failed during the migration, so no stall was measured.")
        return {}
    migration = result.events[0]
    trial.note(report.ENDING, migration.ending)
    for number, seconds in enumerate(migration.statement_seconds, 1):
        trial.record(params.STATEMENT_SECONDS, seconds, str(number))
    return {
        LONGEST_STALL: result.longest_stall,
        params.READ_STALL: result.read_stall,
        params.WRITE_STALL: result.write_stall,
        params.MIGRATION_TIME: event_seconds([migration]),
    }


def _with_traffic(trial: Trial, planned: Load, locked: Mapping[str, traffic.TrafficTarget]) -> Load:
    """The load with traffic made for it if it has none. It notes what the traffic does not use."""
    if scripts := planned.scripts:
        taken = trial.examine(planned).locks()
        tried = [(script, taken[script.name]) for script in scripts if script.name in taken]
        used = {lock.relation for _, locks in tried for lock in locks}
        writes = [script for script, locks in tried if not all(x.is_for_reading for x in locks)]
    else:
        chosen = list(dict.fromkeys(locked.values()))[: traffic.MOST_RELATIONS]
        reads, writes = traffic.made_for(trial.db, chosen)
        scripts, used = (*reads, *writes), {relation.name for relation in chosen}
    trial.note(report.UNUSED, [name for name, each in locked.items() if each.name not in used])
    return replace(planned, scripts=scripts, hidden_writers=frozenset(s.name for s in writes))


def _condition(sqlstate: str) -> str:
    # The SQLSTATE comes from trying the statement again.
    return sqlstates.describe(sqlstate) if sqlstate else "it failed, though not when tried again"


def check(values: Values) -> None:
    if not values[params.MIGRATION].sql:
        raise values.problem(params.MIGRATION.name, "The migration is empty.", "Paste its SQL.")
    if params.WITH_TIMEOUT in values[params.SITUATION] and (
        values[params.LOCK_TIMEOUT] >= values[params.OPEN_FOR]
    ):
        message = "lock_timeout would never fire, because the open transaction ends sooner."
        raise values.problem(params.LOCK_TIMEOUT.name, message, "Shorten it, or raise open_for.")
    workload.check(values, may_be_empty=True)


def cost(case: CaseSpec) -> Cost:
    usual, seconds = workload.cost(case, writing=True), load(case).seconds or 0
    return replace(usual, trial_seconds=seconds + 0.5, connections=usual.connections + 3)


EXPERIMENT = Experiment(
    id="migration-check",
    question="Will this migration block my traffic?",
    about=About(
        topic=Topic.OWN,
        summary="Run it on a copy under traffic, and see its locks, rewrites and longest stall.",
        mechanism=(
            "The migration first runs alone on a copy, which shows each statement's locks and "
            "whether it rewrites a table. Then it runs while reads and writes keep arriving, and "
            "the longest wait of each is measured. Even a quick ALTER TABLE stops all traffic "
            "while it queues behind an open transaction, so that is tried too, with and without "
            "lock_timeout."
        ),
        keywords=("lock", "ddl", "alter table", "create index", "schema change", "downtime"),
        picture="lines",
    ),
    params=params.PARAMS,
    check=check,
    metrics=(
        *(LONGEST_STALL, params.READ_STALL, params.WRITE_STALL, params.MIGRATION_TIME),
        params.STATEMENT_SECONDS,
    ),
    axes=lambda values: [
        Axis(params.WAY, "Script", tuple(params.ways(values))),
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
