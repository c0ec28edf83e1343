"""What the library is told about a run before its first trial."""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec

from pgworkbench import __version__
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.declaration import evaluate
from pgworkbench.domain.records.runs import Levels, RunHeader, RunSpec, Status
from pgworkbench.domain.records.series import (
    LATENCY_SERIES,
    LIVE_SERIES,
    MACHINE_SERIES,
    SEARCH_SERIES,
    TPS_SERIES,
)
from pgworkbench.domain.records.servers import ServerInfo
from pgworkbench.domain.records.stages import StagePurpose, StageRecord
from pgworkbench.domain.workload.probes import ProbeSetup
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.subject import subject_of
from pgworkbench.library.runs import server_fields
from pgworkbench.system.machine import this_machine


def first_spec(plan: Plan) -> RunSpec:
    """Build the run's spec before any server is reached. Its stages then add the cases."""
    own = evaluate(plan.experiment.series, plan.values)
    of_search = SEARCH_SERIES if plan.space.budget else ()
    series = {
        kind.name: kind
        for kind in (*of_search, TPS_SERIES, LATENCY_SERIES, *LIVE_SERIES, *MACHINE_SERIES, *own)
    }
    return RunSpec(
        experiment=plan.experiment.id,
        question=plan.experiment.question,
        parameters=dict(plan.parameters),
        axes=(msgspec.structs.replace(plan.axes[0], levels=()), *plan.axes[1:]),
        cases=(),
        metrics=plan.metrics,
        series=tuple(series.values()),
        method=plan.method,
        targets=plan.stored_targets,
        machine=this_machine(),
        command=plan.command,
        experiment_file=plan.experiment_file,
        app_version=__version__,
        subject=subject_of(plan),
        workload=plan.snapshot.workload if plan.snapshot else None,
    )


def with_server(spec: RunSpec, info: ServerInfo, *, in_blocks: bool) -> RunSpec:
    """Return the spec with a server added, unless it has it."""
    servers = spec.axes[0]
    if known := next((server for server in spec.servers if server.name == info.name), None):
        if known.version != info.version:
            raise InputError(
                f"{info.name} is now PostgreSQL {info.version}; the run began on {known.version}.",
                "Start a new run.",
            )
        return spec
    order = "blocks" if in_blocks else spec.method.order
    return msgspec.structs.replace(
        spec,
        axes=(
            msgspec.structs.replace(servers, levels=(*servers.levels, info.name)),
            *spec.axes[1:],
        ),
        servers=(*spec.servers, info),
        method=msgspec.structs.replace(spec.method, order=order),
    )


def with_cases(spec: RunSpec, cases: Iterable[Levels]) -> RunSpec:
    """Return the spec with these cases too. Earlier ones keep their indexes."""
    new = [levels for levels in cases if levels not in spec.cases]
    return msgspec.structs.replace(spec, cases=(*spec.cases, *new))


def with_stage(spec: RunSpec, record: StageRecord) -> RunSpec:
    """Return the spec with a stage in place of any that has not ended, and with its rounds."""
    ended = [each for each in spec.stages if each.seconds is not None]
    method = spec.method
    if record.stage.purpose is StagePurpose.CONFIRM:
        rounds = record.stage.rounds
        retests = method.confirming_rounds // method.rounds
        method = msgspec.structs.replace(method, rounds=rounds, confirming_rounds=retests * rounds)
    return msgspec.structs.replace(spec, stages=(*ended, record), method=method)


def with_probes(spec: RunSpec, probes: Iterable[ProbeSetup]) -> RunSpec:
    """Return the spec with a metric, and perhaps a series, for each column of these probes."""
    metrics = {metric.name: metric for metric in spec.metrics}
    series = {kind.name: kind for kind in spec.series}
    for probe, columns in probes:
        for column in columns:
            metrics.setdefault(column, probe.metric(column))
            if kind := probe.series(column):
                series.setdefault(kind.name, kind)
    return msgspec.structs.replace(
        spec, metrics=tuple(metrics.values()), series=tuple(series.values())
    )


def first_header(plan: Plan, spec: RunSpec, uid: str) -> RunHeader:
    return RunHeader(
        id=0,
        uid=uid,
        experiment=spec.experiment,
        title=plan.title or spec.usual_title,
        status=Status.RUNNING,
        started=datetime.now(UTC),
        parameters=spec.parameters,
        **server_fields(spec),
    )
