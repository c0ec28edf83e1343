"""The parameters and metrics of a migration's check."""

from dataclasses import replace
from typing import Any

from msgspec import structs

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.kinds import Choice, Duration, Number
from pgworkbench.domain.experiment.params import Factor, Param, Values
from pgworkbench.domain.experiment.sql_kinds import SqlText
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.units import Unit
from pgworkbench.experiments.shared import workload
from pgworkbench.experiments.shared.stalls import EVENT_SECONDS

WAY = "way"
ALONE, QUEUED, WITH_TIMEOUT = "alone", "queued", "queued with lock_timeout"
_EXAMPLE = "CREATE INDEX {}ON pgbench_accounts (md5(aid::text));"


def _is_example(values: Values) -> bool:
    return "migration" not in values.given


def _usual_data(values: Values) -> str:
    """A migration of the user's runs on a clone of their server, unless they name other data."""
    other = {"setup", "dump", "from_server", "table", "scale"} & values.given
    return "scratch" if values.any_sandbox or _is_example(values) or other else "clone"


def ways(values: Values) -> dict[str, Script]:
    return {param.name: values[param] for param in (MIGRATION, ALTERNATIVE) if values[param].sql}


def _queues(values: Values) -> bool:
    return set(values[SITUATION]) != {ALONE}


MIGRATION = Param(
    "migration",
    "Migration",
    SqlText("migration"),
    default=Script("migration", _EXAMPLE.format("")),
    help="Write it as for psql, with BEGIN and COMMIT if it needs them. It runs only on a copy.",
)
ALTERNATIVE = Param(
    "alternative",
    "Alternative migration",
    SqlText("alternative"),
    default=lambda v: Script(
        "alternative", _EXAMPLE.format("CONCURRENTLY ") if _is_example(v) else ""
    ),
    help="Optionally, give another way to make the same change, to compare with the first.",
)
SCRIPTS = replace(
    workload.SCRIPTS,
    label="Traffic",
    default=(),
    help=(
        "If you give none, each table that the migration locks gets reads and row locks by "
        "primary key."
    ),
)
SITUATION = Factor(
    "situation",
    "Situation",
    Choice(
        (ALONE, QUEUED, WITH_TIMEOUT),
        {
            ALONE: "only the traffic runs beside the migration",
            QUEUED: "its strongest lock has to wait for an open transaction",
            WITH_TIMEOUT: "it has to wait likewise, but gives up after lock_timeout",
        },
    ),
    default=(ALONE, QUEUED, WITH_TIMEOUT),
)
OPEN_FOR = Param(
    "open_for",
    "Open transaction",
    Duration(0.1, 3600),
    default=3.0,
    quick=1.0,
    full=10.0,
    help="How long the transaction stays open while the migration waits for it.",
    applies=_queues,
)
LOCK_TIMEOUT = Param(
    "lock_timeout",
    "lock_timeout",
    Duration(0.001, 3600),
    default=0.5,
    quick=0.2,
    applies=lambda values: WITH_TIMEOUT in values[SITUATION],
)
DATA = replace(
    workload.DATA,
    kind=Choice(
        ("scratch", "clone"),
        {"scratch": "made for the run, or from a dump", "clone": "a copy of the server's database"},
    ),
    default=_usual_data,
)
SCALE = workload.scale_of(
    lambda values: workload.lacks_pgbench_tables(values, [*ways(values).values(), *values[SCRIPTS]])
)
RATE = replace(
    workload.RATE,
    kind=Number(1, 10_000_000),
    default=200.0,
    help="Transactions keep arriving during a stall, as an application's requests do.",
    advanced=True,
)
DURATION = replace(
    controls.DURATION,
    label="Minimum trial length",
    default=3,
    quick=1,
    full=10,
    help="The traffic always goes on until after the migration.",
    advanced=True,
)
_OWN_DATA: dict[str, Param[Any]] = {DATA.name: DATA, SCALE.name: SCALE}
PARAMS: tuple[Param[Any], ...] = (
    *(MIGRATION, ALTERNATIVE, SCRIPTS, SITUATION, OPEN_FOR, LOCK_TIMEOUT),
    *(_OWN_DATA.get(param.name, param) for param in workload.DATA_PARAMS),
    replace(workload.CLIENTS, default=4, quick=4, advanced=True),
    *(RATE, workload.PROTOCOL, DURATION, replace(controls.WARMUP, default=0)),
    *controls.rounds(),
    *(workload.SETTINGS, controls.SCOPE),
)

READ_STALL = Metric("read_stall", "Longest stall of a read", Unit.SECONDS, Better.LOWER)
WRITE_STALL = Metric("write_stall", "Longest stall of a write", Unit.SECONDS, Better.LOWER)
MIGRATION_TIME = structs.replace(EVENT_SECONDS, label="Migration time")
# Only by statement, under its number.
STATEMENT_SECONDS = Metric("statement_seconds", "Statement time", Unit.SECONDS)
