"""The replay's declaration and its trial."""

from collections.abc import Iterator
from dataclasses import replace

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, DryRun
from pgworkbench.domain.experiment.declaration import Cost, DataSetup, Experiment, Readings
from pgworkbench.domain.experiment.params import CaseSpec, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.histogram import bucket_ms
from pgworkbench.domain.records.series import LAG_SERIES
from pgworkbench.domain.workload.load import Load, Replaying
from pgworkbench.domain.workload.saved import IN_A_MIX, WorkloadSnapshot, snapshot_of
from pgworkbench.experiments.questions.replay import params, report
from pgworkbench.experiments.shared import ddl_variants, workload
from pgworkbench.sql.statements import tree_of

# About what a call costs beside its logged time.
_SECONDS_PER_CALL = 0.0001
_WAL_PER_CALL = 300


def snapshot(values: Values) -> WorkloadSnapshot:
    found = snapshot_of(values[params.TRAFFIC])
    assert found, "The parameter's kind takes nothing else."
    return found


def load(case: CaseSpec) -> Load:
    captured = snapshot(case.values)
    replay = Replaying(captured, case[params.SPEED], case[params.LENGTH], case[params.LOCK_TIMEOUT])
    return Load(case[params.TRAFFIC], captured.workload.connections, latencies=True, replay=replay)


def data(case: CaseSpec) -> Iterator[DataStep]:
    yield from ddl_variants.data(case)
    yield DryRun(case[params.TRAFFIC], is_replayed=True)


def writes(case: CaseSpec) -> bool:
    others = (
        each for each in snapshot(case.values).replayed if each.statement.kind not in IN_A_MIX
    )
    return workload.writes(case) or (
        not workload.on_existing(case.values)
        and any(tree_of(each.sql).kind == "TruncateStmt" for each in others)
    )


def measure(trial: Trial) -> Readings:
    result = trial.run_load(load(trial.case))
    trial.record_load(result)
    found = result.replay
    assert found
    queries = (each.name for each in snapshot(trial.case.values).mix)
    report.note(trial, found, list(queries))
    # With too few calls for a percentile, the latest of them stands in.
    longest = bucket_ms(max(found.lags.counts)) if found.lags.counts else None
    return {
        params.SECONDS: found.seconds,
        params.LAG: found.lags.quantile_ms(0.99) or longest,
        params.ERRORS: sum(each.count for each in found.errors),
    }


def check(values: Values) -> None:
    ddl_variants.check(values)
    workload.check_data(values)


def cost(case: CaseSpec) -> Cost:
    captured, speed = snapshot(case.values).workload, case[params.SPEED]
    span = captured.seconds or 0
    share = min(case[params.LENGTH] / span, 1) if case[params.LENGTH] and span else 1
    busy = sum(each.total_ms or 0 for each in captured.statements) / 1000
    unpaced = (busy + captured.calls * _SECONDS_PER_CALL) / min(max(captured.connections, 1), 2)
    written = share * captured.calls if writes(case) else 0
    return replace(
        workload.cost_of_data(case),
        trial_seconds=share * max(span / speed if speed else 0, unpaced) + 0.3,
        wal=written * _WAL_PER_CALL,
        xids=written,
        connections=captured.connections,
    )


EXPERIMENT = Experiment(
    id="replay",
    question="Does it hold my real traffic?",
    about=About(
        topic=Topic.OWN,
        keywords=("log", "capture", "pgreplay", "production", "upgrade", "workload", "traffic"),
        summary="Replay a log's sessions at their own pace or faster, and see what keeps up.",
        mechanism=(
            "Each session of the log gets a connection, and sends its calls in order, each at its "
            "own time. The data is put back between trials, so every case meets the same traffic. "
            "You get each statement's latency, how far the replay fell behind and whether the "
            "server or the client did, and the errors and row counts that diverge."
        ),
        picture="intervals",
    ),
    params=(
        params.TRAFFIC,
        params.SPEED,
        params.LENGTH,
        params.SETTINGS,
        ddl_variants.VARIANTS,
        *workload.DATA_PARAMS,
        params.LOCK_TIMEOUT,
        controls.LOAD_FROM,
        *controls.rounds(),
        controls.SCOPE,
    ),
    check=check,
    metrics=params.metrics,
    axes=ddl_variants.axes,
    cost=cost,
    data=DataSetup(
        data, location=workload.location, shared=workload.varied_settings, writes=writes
    ),
    settings=workload.settings,
    series=(LAG_SERIES,),
    statements=lambda case: [load(case)],
    measure=measure,
    report=report.report,
)
