"""The parameters of a user's own experiment. Until one defines it, the presets are an example."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.custom_kinds import (
    CustomVariants,
    Probes,
    SessionEvents,
    Variables,
    VariableValue,
)
from pgworkbench.domain.experiment.kinds import Choice, Count, Text
from pgworkbench.domain.experiment.params import Param, Values
from pgworkbench.domain.experiment.request import Size
from pgworkbench.domain.experiment.sql_kinds import SqlText
from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.probes import Probe, ProbeColumn
from pgworkbench.domain.workload.work import MAX_STEPS
from pgworkbench.experiments.shared import workload

_T = TypeVar("_T")

ID = "custom"
FIXED, TIMED = "work", "workload"
# Any of these makes it an experiment of the user's, in place of the example.
DEFINING = frozenset({"setup", "work", "scripts", "variants"})

_EXAMPLE_SETUP = """\
CREATE TABLE stock (id int PRIMARY KEY, quantity int NOT NULL, note char(100))
    WITH (fillfactor = :fillfactor, autovacuum_enabled = off);
INSERT INTO stock SELECT i, 0, '' FROM generate_series(1, :items) AS i;
"""
_EXAMPLE_PROBE = Probe(
    Script(
        "probe 1",
        "SELECT 100.0 * n_tup_hot_upd / nullif(n_tup_upd, 0) AS hot_share\n"
        "FROM pg_stat_user_tables WHERE relid = 'stock'::regclass",
    ),
    columns={"hot_share": ProbeColumn("%", Better.HIGHER, label="Share of HOT updates")},
)
_EXAMPLE_ITEMS = {Size.QUICK: 10_000, Size.STANDARD: 100_000, Size.FULL: 1_000_000}


def is_example(values: Values) -> bool:
    return values.given.isdisjoint(DEFINING)


def _example(example: _T, otherwise: _T) -> Callable[[Values], _T]:
    return lambda values: example if is_example(values) else otherwise


def _example_variables(values: Values) -> dict[str, VariableValue]:
    example: dict[str, VariableValue] = {"fillfactor": (100, 90, 70)}
    return example | {"items": _EXAMPLE_ITEMS[values.size]} if is_example(values) else {}


def is_fixed(values: Values) -> bool:
    """Whether it measures a fixed amount of work, and not a timed workload."""
    return values[MEASURED] == FIXED


def is_timed(values: Values) -> bool:
    return not is_fixed(values)


def _usual_measured(values: Values) -> str:
    has_work = values[WORK].sql or any(variant.work for variant in values[VARIANTS])
    has_scripts = values[SCRIPTS] or any(variant.workload for variant in values[VARIANTS])
    return TIMED if has_scripts and not has_work else FIXED


def _usual_decide(values: Values) -> str:
    if is_example(values) and values[PROBES] == (_EXAMPLE_PROBE,):
        return "hot_share"
    # At a fixed rate every case has the same TPS, so latency decides.
    return "seconds" if is_fixed(values) else workload.metrics(values)[0].name


def _names_pgbench_tables(values: Values) -> bool:
    own = (each for v in values[VARIANTS] for each in (v.work, v.workload, v.setup) if each)
    return workload.lacks_pgbench_tables(values, [values[WORK], *values[SCRIPTS], *own])


DESCRIPTION = Param(
    "description",
    "Description",
    Text("What it shows, in a sentence"),
    default="",
    help="It is shown on the experiment's card, under My experiments.",
)
VARIABLES = Param(
    "variables",
    "Variables",
    Variables(),
    default=_example_variables,
    help="Use one in any SQL as :name, :'name' or :\"name\". Each value of a list is a case.",
)
WORK = Param(
    "work",
    "Work",
    SqlText("work"),
    default=_example(Script("work", "UPDATE stock SET quantity = quantity + 1"), Script("work")),
    help="It runs as psql runs a file, with \\copy, \\gset and \\gexec.",
    applies=is_fixed,
)
STEPS = Param(
    "steps",
    "Steps",
    Count(1, MAX_STEPS),
    default=1,
    help="How often the work runs in each trial. :step counts from 1.",
    applies=is_fixed,
)
BEFORE_STEP = Param(
    "before_step",
    "Before each step",
    SqlText("before_step"),
    default=Script("before_step"),
    help="SQL that is not measured, such as CHECKPOINT.",
    applies=is_fixed,
)
SCRIPTS = replace(workload.SCRIPTS, default=(), applies=is_timed)
VARIANTS = Param(
    "variants",
    "Variants",
    CustomVariants(),
    default=(),
    help="Each variant changes a part of the experiment. The first is the baseline.",
)
MEASURED = Param(
    "measured",
    "What is measured",
    Choice(
        (FIXED, TIMED),
        {
            FIXED: "a fixed amount of work, once or in steps",
            TIMED: "clients that repeat SQL for a set time",
        },
    ),
    default=_usual_measured,
)
SETUP = replace(workload.SETUP, default=_example(Script("setup", _EXAMPLE_SETUP), Script("setup")))
SCALE = workload.scale_of(_names_pgbench_tables)
PROBES = Param(
    "probes",
    "Probes",
    Probes(),
    default=_example((_EXAMPLE_PROBE,), tuple[Probe, ...]()),
    help="Each is a query that returns one row of numbers. Every column becomes a metric.",
)
EVENTS = Param(
    "events",
    "Events",
    SessionEvents(),
    default=(),
    help="Each is a second session that acts in every case. A variant can add its own.",
)
DECIDE = Param(
    "decide",
    "Decided by",
    Text("seconds"),
    default=_usual_decide,
    help="The metric that gives the answer. A probe's column must say which way is better.",
)
SETTINGS = replace(
    workload.SETTINGS,
    help="Give a setting several values to compare them. The first is the baseline.",
    advanced=False,
)

_OWN_DATA: dict[str, Param[Any]] = {SETUP.name: SETUP, SCALE.name: SCALE}
DATA_PARAMS = tuple(_OWN_DATA.get(param.name, param) for param in workload.DATA_PARAMS)
_OF_A_LOAD: tuple[Param[Any], ...] = (*workload.LOAD_PARAMS, *controls.load_time())
LOAD_PARAMS = tuple(replace(param, applies=is_timed) for param in _OF_A_LOAD)
# Each after those that its preset reads.
PARAMS: tuple[Param[Any], ...] = (
    *(DESCRIPTION, VARIABLES, WORK, STEPS, BEFORE_STEP, SCRIPTS, VARIANTS, MEASURED),
    *DATA_PARAMS,
    *LOAD_PARAMS,
    *(EVENTS, PROBES, DECIDE, SETTINGS),
    *controls.rounds(),
    controls.SCOPE,
)
