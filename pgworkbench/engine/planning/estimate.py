"""What a run will cost in time, disk, WAL and transaction ids."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import SAMPLE_SIZE
from pgworkbench.domain.experiment.declaration import EXISTING_DATA, Cost, DataLocation
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.engine.planning.plan import Plan

EMPTY_DATABASE = 8e6
_LEAST_DISK_LIMIT = 5 * 1024**3
_SANDBOX_SECONDS = 1.5
_RESTORED_BYTES_A_SECOND = 25e6
_COPIED_BYTES_A_SECOND = 200e6
# Where statements take turns, the data is put back before the search and before its confirmation.
_RENEWALS_OF_A_SEARCH = 2


@dataclass(frozen=True)
class CostEstimate:
    """What a run is expected to cost. `disk` is for each server, and the rest for all."""

    seconds: float
    disk: float
    wal: float
    xids: float
    connections: int


@dataclass(frozen=True)
class KnownSizes:
    """What pre-flight has learnt on one server. The defaults are for one that was not asked."""

    location: DataLocation | None = None
    # From 15 on, the copy of a database goes through WAL.
    logs_copies: bool = True
    # Of a clone, or of a restored dump.
    filled_bytes: float = 0
    # Of the whole table that is sampled.
    table_bytes: float | None = None
    # The temporary files of all clients at once.
    spilled_bytes: float = 0


def estimate_run(plan: Plan, known: Mapping[str, KnownSizes] | None = None) -> CostEstimate:
    """The cost of the whole run. `known` holds what pre-flight has learnt, by server."""
    known = known or {}
    each = [estimate_server(plan, known.get(name, KnownSizes())) for name in plan.targets]
    sandboxes = sum(target.kind == "sandbox" for target in plan.targets.values())
    return CostEstimate(
        seconds=sum(e.seconds for e in each) + sandboxes * _SANDBOX_SECONDS,
        disk=max(e.disk for e in each),
        wal=sum(e.wal for e in each),
        xids=sum(e.xids for e in each),
        connections=max(e.connections for e in each),
    )


def estimate_server(plan: Plan, known: KnownSizes) -> CostEstimate:
    location, rounds = known.location or plan.location, plan.method.rounds
    in_database = location in (DataLocation.DATABASE, DataLocation.DATABASE_IF_ALLOWED)
    costs = [(case, _cost(plan, case, known, in_database)) for case in plan.cases("")]
    # The largest of the cases that share a dataset stands for it.
    by_size = sorted(costs, key=lambda pair: pair[1].disk)
    datasets = {plan.dataset_key(case.levels): cost for case, cost in by_size}.values()
    # Before each trial that writes, its data is copied or made again.
    scratch = location not in EXISTING_DATA
    repeated = scratch and (rounds > 1 or len(costs) > len(datasets))
    renewed = [cost for case, cost in costs if repeated and plan.writes(case)]
    data = sum(cost.disk for cost in datasets)
    copy = max((cost.disk for cost in renewed), default=0) if in_database else 0
    logged = sum(cost.disk for cost in renewed) if known.logs_copies or not in_database else 0
    renewal_seconds = sum(
        0.2 + cost.disk / _COPIED_BYTES_A_SECOND if in_database else cost.prepare_seconds
        for cost in renewed
    )
    round_seconds = sum(cost.trial_seconds + 0.1 for _, cost in costs) + renewal_seconds
    budget, renewals = plan.space.budget, float(rounds)
    if budget:
        renewals = _RENEWALS_OF_A_SEARCH if plan.method.alternates else budget / round_seconds
    return CostEstimate(
        seconds=sum(cost.prepare_seconds for cost in datasets) + (budget or rounds * round_seconds),
        disk=data + copy + known.spilled_bytes,
        wal=data + renewals * logged + rounds * sum(cost.wal for _, cost in costs),
        xids=rounds * sum(cost.xids for _, cost in costs),
        connections=max(cost.connections for _, cost in costs),
    )


def _cost(plan: Plan, case: CaseSpec, known: KnownSizes, in_database: bool) -> Cost:
    """The experiment's own estimate, corrected by the sizes that pre-flight found."""
    given = case.values.by_name
    if known.table_bytes is not None:
        sample = {SAMPLE_SIZE: min(given[SAMPLE_SIZE], known.table_bytes)}
        case = replace(case, values=replace(case.values, by_name={**given, **sample}))
    cost = plan.experiment.cost(case)
    return replace(
        cost,
        prepare_seconds=cost.prepare_seconds + known.filled_bytes / _RESTORED_BYTES_A_SECOND,
        disk=cost.disk + known.filled_bytes + (EMPTY_DATABASE if in_database else 0),
    )


def disk_limit(plan: Plan) -> float:
    """The growth of a server's data at which the run stops."""
    chosen = plan.values.get(controls.MAX_DISK, 0)
    return chosen or max(3 * estimate_run(plan).disk, _LEAST_DISK_LIMIT)
