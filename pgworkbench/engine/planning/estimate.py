"""What a run will cost in time, disk, WAL and transaction ids."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pgworkbench.domain.experiment.data_steps import SAMPLE_SIZE
from pgworkbench.domain.experiment.declaration import Cost, DataLocation, evaluate
from pgworkbench.domain.experiment.params import CaseSpec

if TYPE_CHECKING:
    from pgworkbench.engine.planning.plan import Plan

EMPTY_DATABASE = 8e6
_SANDBOX_SECONDS = 1.5
_RESTORED_BYTES_A_SECOND = 25e6
_COPIED_BYTES_A_SECOND = 200e6


@dataclass(frozen=True)
class CostEstimate:
    """For the whole run; but `disk` is for each server."""

    seconds: float
    disk: float
    wal: float
    xids: float
    connections: int


@dataclass(frozen=True)
class KnownSizes:
    """What pre-flight has learnt on one server. The defaults are for one that was not asked."""

    space: DataLocation | None = None
    # From 15 on, the copy of a database goes through WAL.
    logs_copies: bool = True
    # Of a clone, or of a restored dump.
    filled_bytes: float = 0
    # Of the whole table that is sampled.
    table_bytes: float | None = None
    # The temporary files of all clients at once.
    spilled_bytes: float = 0


def estimate_run(plan: "Plan", measured: Mapping[str, KnownSizes]) -> CostEstimate:
    each = [estimate_server(plan, measured.get(name, KnownSizes())) for name in plan.targets]
    sandboxes = sum(target.kind == "sandbox" for target in plan.targets.values())
    return CostEstimate(
        seconds=sum(e.seconds for e in each) + sandboxes * _SANDBOX_SECONDS,
        disk=max(e.disk for e in each),
        wal=sum(e.wal for e in each),
        xids=sum(e.xids for e in each),
        connections=max(e.connections for e in each),
    )


def estimate_server(plan: "Plan", measured: KnownSizes) -> CostEstimate:
    space, rounds = measured.space or plan.space, plan.method.rounds
    in_database = space in (DataLocation.DATABASE, DataLocation.DATABASE_IF_ALLOWED)
    costs = [(cell, _cost(plan, cell, measured, in_database)) for cell in plan.cells("")]
    # The largest of the cases that share a dataset stands for it.
    by_size = sorted(costs, key=lambda pair: pair[1].disk)
    datasets = {plan.dataset(cell.levels): cost for cell, cost in by_size}.values()
    # Before each trial that writes, its data is copied or made again.
    scratch = space not in (DataLocation.EXISTING, DataLocation.EXISTING_WRITABLE)
    repeated = scratch and (rounds > 1 or len(costs) > len(datasets))
    renewed = [cost for cell, cost in costs if repeated and evaluate(plan.experiment.writes, cell)]
    data = sum(cost.disk for cost in datasets)
    copy = max((cost.disk for cost in renewed), default=0) if in_database else 0
    logged = sum(cost.disk for cost in renewed) if measured.logs_copies or not in_database else 0
    renewal_seconds = sum(
        0.2 + cost.disk / _COPIED_BYTES_A_SECOND if in_database else cost.prepare_seconds
        for cost in renewed
    )
    round_seconds = sum(cost.trial_seconds + 0.1 for _, cost in costs) + renewal_seconds
    return CostEstimate(
        seconds=sum(cost.prepare_seconds for cost in datasets) + rounds * round_seconds,
        disk=data + copy + measured.spilled_bytes,
        wal=data + rounds * (logged + sum(cost.wal for _, cost in costs)),
        xids=rounds * sum(cost.xids for _, cost in costs),
        connections=max(cost.connections for _, cost in costs),
    )


def _cost(plan: "Plan", cell: CaseSpec, measured: KnownSizes, in_database: bool) -> Cost:
    """The experiment's own figure, with the data that it cannot know the size of."""
    given = cell.values.by_name
    if measured.table_bytes is not None:
        sample = {SAMPLE_SIZE: min(given[SAMPLE_SIZE], measured.table_bytes)}
        cell = replace(cell, values=replace(cell.values, by_name={**given, **sample}))
    cost = plan.experiment.cost(cell)
    return replace(
        cost,
        prepare_seconds=cost.prepare_seconds + measured.filled_bytes / _RESTORED_BYTES_A_SECOND,
        disk=cost.disk + measured.filled_bytes + (EMPTY_DATABASE if in_database else 0),
    )
