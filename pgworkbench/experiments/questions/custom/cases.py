"""What one case of a user's own experiment runs: with its variables and its variant's changes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from msgspec import structs

from pgworkbench.analysis.statistics.levels import positions
from pgworkbench.domain.experiment.custom_kinds import CustomVariant
from pgworkbench.domain.experiment.data_steps import (
    Analyze,
    DataStep,
    Fill,
    KeepFromAutovacuum,
    Reset,
    TableSample,
)
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.experiment.params import CaseSpec, Values
from pgworkbench.domain.records.runs import VARIANT, Axis, Level, Levels
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.setting_traits import shapes_data
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import SavedScript
from pgworkbench.domain.workload.work import Work
from pgworkbench.experiments.questions.custom import params
from pgworkbench.experiments.shared import workload
from pgworkbench.sql.columns import column_names
from pgworkbench.sql.mentions import mentions_in
from pgworkbench.sql.psql_variables import as_spelt_in, filled_in, includes_files, uses_in
from pgworkbench.sql.statements import may_write, tree_of

# PostgreSQL's views and functions of the cumulative statistics of tables and indexes.
_OF_TABLES = re.compile(r"pg_stat(io)?_(all|user)_\w+|pg_stat_get_\w*(tuples|since)\w*")
_NO_VARIANT = CustomVariant("")


def axes(values: Values) -> list[Axis]:
    names = tuple(variant.name for variant in values[params.VARIANTS])
    listed = {
        name: each for name, each in values[params.VARIABLES].items() if isinstance(each, tuple)
    }
    return [
        *([Axis(VARIANT, "Variant", names)] if names else []),
        *(Axis(name, name, levels) for name, levels in listed.items()),
        *workload.setting_axes(values),
    ]


def across(values: Values) -> list[str]:
    """The factors whose levels are compared, at the same levels of the rest. Empty for all.

    A variable of numbers is mostly a size or an amount, so any other factor goes before it.
    """
    if values[params.VARIANTS][1:]:
        return [VARIANT]
    varying = [axis for axis in axes(values) if axis.levels[1:]]
    is_number = {a.name for a in varying if a.name in values[params.VARIABLES] and positions(a)}
    return [axis.name for axis in varying if axis.name not in is_number]


def cases_along(values: Values, factors: Iterable[Axis], levels: Levels) -> Iterator[CaseSpec]:
    """The cases that have these `levels`, but for every mix of those of the `factors`."""
    choices = [[(axis.name, level) for level in axis.levels] for axis in factors]
    return (CaseSpec(values, levels | dict(chosen)) for chosen in product(*choices))


def variant_of(case: CaseSpec) -> CustomVariant:
    name = case.levels.get(VARIANT)
    return next((each for each in case[params.VARIANTS] if each.name == name), _NO_VARIANT)


def variables_of(case: CaseSpec) -> dict[str, str]:
    common = {
        name: case.levels[name] if isinstance(value, tuple) else value
        for name, value in case[params.VARIABLES].items()
    }
    return {name: str(value) for name, value in (common | variant_of(case).variables).items()}


def settings_of(case: CaseSpec) -> dict[str, str]:
    return workload.settings(case) | variant_of(case).settings


def in_case(script: Script, case: CaseSpec) -> Script:
    return script.with_variables(as_spelt_in(script.sql, variables_of(case)))


def measured_of(case: CaseSpec) -> Work | Load:
    """The case's work or its load, with its probes and events."""
    variant, values = variant_of(case), case.values
    probes = tuple(replace(each, script=in_case(each.script, case)) for each in case[params.PROBES])
    events = tuple(
        replace(each, script=in_case(each.script, case))
        for each in (*case[params.EVENTS], *variant.events)
    )
    if params.is_fixed(values):
        before = in_case(case[params.BEFORE_STEP], case) if case[params.BEFORE_STEP].sql else None
        script = in_case(variant.work or case[params.WORK], case)
        return Work(script, case[params.STEPS], before, probes, events)
    scripts = [variant.workload] if variant.workload else case[params.SCRIPTS]
    load = workload.load(case, [_for_pgbench(script, case) for script in scripts])
    return replace(load, probes=probes, events=events, stalls=has_events(values))


def _for_pgbench(script: Script, case: CaseSpec) -> Script:
    """A workload's script with the case's variables in its text, where pgbench needs them."""
    if isinstance(script, SavedScript):
        return script
    bindings = {
        number: structs.replace(each, query=filled_in(in_case(Script("", each.query), case)).sql)
        for number, each in script.bindings.items()
    }
    return structs.replace(filled_in(in_case(script, case)), bindings=bindings)


def has_events(values: Values) -> bool:
    return bool(values[params.EVENTS]) or any(each.events for each in values[params.VARIANTS])


def setups_of(case: CaseSpec) -> list[Script]:
    scripts = (case[params.SETUP], variant_of(case).setup)
    return [in_case(script, case) for script in scripts if script and script.sql]


def data(case: CaseSpec) -> Iterator[DataStep]:
    values, ready_made = case.values, list(workload.ready_made_tables(case))
    yield from ready_made
    # A copy comes without statistics. What follows it stays as the set-up leaves it.
    if params.is_fixed(values) and any(isinstance(s, Fill | TableSample) for s in ready_made):
        yield Analyze(keeps_dead_rows=bool(case[workload.DUMP]))
    yield from setups_of(case)
    if case[workload.RESET].sql:
        yield Reset(filled_in(in_case(case[workload.RESET], case)))
    if params.is_fixed(values):
        yield from [] if workload.on_existing(values) else [KeepFromAutovacuum()]
        return
    yield from [] if workload.on_existing(values) else [Analyze(keeps_dead_rows=True)]
    shared = [axis for axis in axes(values) if axis.name in sharing_data(values)]
    loads = map(measured_of, cases_along(values, shared, case.levels))
    dry_runs = (workload.dry_run(load) for load in loads if isinstance(load, Load))
    yield from {repr(step): step for step in dry_runs}.values()


def sharing_data(values: Values) -> list[str]:
    """The factors that leave the data alone, so that their cases can share it."""
    variants, variables = values[params.VARIANTS], values[params.VARIABLES]
    setups = [values[params.SETUP], values[workload.RESET], *(v.setup for v in variants if v.setup)]
    if any(includes_files(script.sql) for script in setups):
        return workload.varied_settings(values)
    used = variables_used((each.sql for each in setups), values)
    shapes = any(
        each.setup or used & set(each.variables) or any(map(shapes_data, each.settings))
        for each in variants
    )
    unused = [name for name in variables if name not in used]
    return [*([] if shapes else [VARIANT]), *unused, *workload.varied_settings(values)]


def variables_used(texts: Iterable[str], values: Values) -> set[str]:
    """The variables that these texts may use. A value may name another variable."""
    every = (*texts, *map(str, _all_values(values)))
    return {use.name.lower() for text in every for use in uses_in(text)}


def _all_values(values: Values) -> Iterator[Level]:
    for value in values[params.VARIABLES].values():
        yield from value if isinstance(value, tuple) else [value]
    for variant in values[params.VARIANTS]:
        yield from variant.variables.values()


def writes(case: CaseSpec) -> bool:
    """Whether the data is put back after each trial. Even work that only reads sets hint bits."""
    if workload.location(case.values) is DataLocation.EXISTING:
        return False
    measured = measured_of(case)
    return (
        isinstance(measured, Work) or bool(measured.events) or any(map(may_write, measured.scripts))
    )


def keeps_statistics(case: CaseSpec) -> bool:
    """Whether a probe reads cumulative statistics of tables that the set-up made and filled."""
    if workload.has_own_data(case.values):
        return False
    for probe in case[params.PROBES]:
        tree = tree_of(filled_in(in_case(probe.script, case)).sql)
        names = {mention.name for mention in mentions_in(tree)}
        columns = column_names(tree)
        only_counters = columns and all(probe.column(each.lower()).counter for each in columns)
        if not only_counters and any(_OF_TABLES.fullmatch(name) for name in names):
            return True
    return False
