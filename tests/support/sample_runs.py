"""Runs with made-up figures, for testing what is done with a run once it exists."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np

from pgworkbench.analysis.report.outcome import plain_outcome
from pgworkbench.domain.records.metrics import LATENCY, TPS
from pgworkbench.domain.records.runs import (
    Axis,
    LogLine,
    Method,
    Run,
    RunHeader,
    RunSpec,
    Status,
    TrialRecord,
)
from pgworkbench.domain.records.series import LIVE_SERIES, Mark, MarkKind, Series
from pgworkbench.domain.records.servers import Machine, ServerInfo, Target
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.workbench.values import all_params, values_of

SANDBOX = ServerInfo(name="17", sandbox=True, version="17.4", build="conda-forge")
RATES = {"on": [980, 1020, 1030, 1000, 990, 1010], "off": [1480, 1530, 1500, 1490, 1520, 1510]}


def sample_run(rates=None, *, server=SANDBOX, seconds=5, order="interleaved", **header):
    """A sweep of synchronous_commit; `rates` gives each level's TPS in each round."""
    rates = rates or RATES
    spec = RunSpec(
        experiment=header.get("experiment", "setting-sweep"),
        question="What should this setting be?",
        parameters={"clients": 4, "settings": {"synchronous_commit": list(rates)}},
        axes=(
            Axis("server", "Server", (server.name,)),
            Axis("synchronous_commit", "synchronous_commit", tuple(rates)),
        ),
        cases=tuple({"server": server.name, "synchronous_commit": level} for level in rates),
        metrics=(TPS, LATENCY),
        series=LIVE_SERIES,
        method=Method(
            rounds=max(map(len, rates.values())),
            order=order,
            primary="tps",
            across=("synchronous_commit",),
        ),
        targets=(Target("sandbox" if server.sandbox else "server", server.name),),
        servers=(server,),
        machine=Machine(system="Linux", cpu="Example CPU", cores=8, memory=2**34),
        command="pgworkbench run setting-sweep --set synchronous_commit=on,off",
    )
    slots = sorted(
        (r, case, tps) for case, each in enumerate(rates.values()) for r, tps in enumerate(each)
    )
    trials, series = [], []
    for index, (round_, case, tps) in enumerate(slots):
        start = index * (seconds + 1.0)
        values = {"tps": float(tps), "latency_ms": 4000 / tps}
        trials.append(
            TrialRecord(
                index=index,
                case=case,
                round=round_,
                start=start,
                end=start + seconds,
                values=values,
            )
        )
        step = np.arange(1.0, seconds + 1)
        curves = {
            "tps": tps * (1 + 0.03 * np.sin(step + index)),
            "rss": 2e7 + 1e5 * np.sqrt(step),
            "private_bytes": 3e6 + 2e4 * np.sqrt(step),
            "table_size": 8192 + 60 * tps * step,
        }
        series += [Series(name, case, index, start + step, y) for name, y in curves.items()]
    fields = {
        "id": 0,
        "uid": uuid.uuid4().hex,
        "experiment": spec.experiment,
        "title": spec.question,
        "status": Status.COMPLETED,
        "started": datetime(2026, 3, 1, 12, tzinfo=UTC),
        "parameters": spec.parameters,
        "servers": (server.name,),
        "versions": (server.version,),
    }
    run = Run(
        header=RunHeader(**fields | header),
        spec=spec,
        trials=tuple(trials),
        series=tuple(series),
        marks=(Mark(MarkKind.WARMUP, "warm-up", 0, 1), Mark(MarkKind.CHECKPOINT, "checkpoint", 3)),
        log=(LogLine(0, "sql", "CREATE TABLE event (id bigserial PRIMARY KEY)"),),
    )
    outcome = plain_outcome(run)
    header = msgspec.structs.replace(run.header, conclusion=outcome.conclusion)
    return replace(run, header=header, outcome=outcome)


def run_with_parameters(request):
    """A sample run with the experiment, the targets and all the parameters of a request."""
    experiment, run = find_experiment(request.experiment), sample_run(experiment=request.experiment)
    values = values_of(experiment, request)
    parameters = {param.name: values.dumped(param) for param in all_params(experiment)}
    spec = msgspec.structs.replace(run.spec, parameters=parameters, targets=request.targets)
    return replace(run, spec=spec)
