"""What is wrong with a user's own experiment, as far as its text shows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.custom_kinds import CustomVariant
from pgworkbench.domain.experiment.params import CaseSpec, Param, ValueProblem, Values
from pgworkbench.domain.records.runs import SERVER, VARIANT
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.probes import MAX_READINGS, name_taken
from pgworkbench.domain.workload.saved import snapshot_of
from pgworkbench.domain.workload.session_events import SessionEvent
from pgworkbench.domain.workload.work import STEP, Work
from pgworkbench.experiments.questions.custom import cases, metrics, params
from pgworkbench.experiments.shared import workload
from pgworkbench.sql import pgbench_variables
from pgworkbench.sql.columns import column_names
from pgworkbench.sql.passwords import password_literals
from pgworkbench.sql.psql_variables import (
    filled_in,
    first_unknown,
    includes_files,
    not_in_quotes,
    set_by,
    unknown_variable,
)
from pgworkbench.sql.routines import UNREADABLE
from pgworkbench.sql.rules import check_workload
from pgworkbench.sql.splitter import statements
from pgworkbench.sql.statements import tree_of

_OURS = (STEP, SERVER, VARIANT)
_MOST_CHECKED = 256
_PARAMETERS = {param.name for param in (*params.PARAMS, *controls.COMMON)}


def check(values: Values) -> None:
    _check_what_is_measured(values)
    _check_variants(values)
    _check_variable_names(values)
    _check_events(values)
    _check_probes(values)
    _check_decide(values)
    workload.check_data(values)
    if values[workload.ALLOW_WRITES] and not values[workload.RESET].sql:
        raise values.problem(
            workload.ALLOW_WRITES.name,
            "Every trial must start from the same data, and nothing would put your tables back.",
            "Give a reset, or run on a clone.",
        )
    # Settings change no SQL. With too many cases, the plan says so.
    factors = [axis for axis in cases.axes(values) if axis.name not in values[params.SETTINGS]]
    for case in islice(cases.cases_along(values, factors, {}), _MOST_CHECKED):
        _check_sql(case)
    _check_variables_are_used(values)


def _check_what_is_measured(values: Values) -> None:
    variants, is_fixed = values[params.VARIANTS], params.is_fixed(values)
    of_work = [p.name for p in (params.WORK, params.BEFORE_STEP) if values[p].sql]
    of_work += [params.STEPS.name] if values[params.STEPS] > 1 else []
    of_work += [f"variants.{n}.work" for n, each in enumerate(variants) if each.work]
    of_workload = [params.SCRIPTS.name] if values[params.SCRIPTS] else []
    of_workload += [f"variants.{n}.sql" for n, each in enumerate(variants) if each.workload]
    if stray := of_workload if is_fixed else of_work:
        raise values.problem(
            stray[0],
            "This has both a fixed amount of work and a timed workload.",
            "Keep one of them. An event can run SQL beside either.",
        )
    common = values[params.WORK].sql if is_fixed else values[params.SCRIPTS]
    idle = [each.name for each in variants if not (each.work or each.workload)]
    if not common and (idle or not variants):
        whose = f' of "{idle[0]}"' if len(idle) < len(variants) else ""
        param = params.WORK if is_fixed else params.SCRIPTS
        message = f"The {values[params.MEASURED]}{whose} is empty."
        raise values.problem(param.name, message, "Give the SQL that is to be measured.")


def _check_variants(values: Values) -> None:
    for number, variant in enumerate(values[params.VARIANTS]):
        if variant.undo:
            message = f'"{variant.name}" needs no undo: it gets a copy of the data to itself.'
            raise values.problem(f"variants.{number}.undo", message, "Leave it out.")
        if variant.setup and workload.on_existing(values):
            message = f'"{variant.name}" has a set-up, which never runs on your own tables.'
            raise values.problem(f"variants.{number}.setup", message, "Run it on a clone.")
        common = {event.name for event in values[params.EVENTS]}
        for event in (each for each in variant.events if each.name in common):
            message = f'"{variant.name}" would have two events named "{event.name}".'
            raise values.problem(f"variants.{number}.events", message, "Rename one of them.")


def _variables(values: Values) -> dict[str, str]:
    """Where each variable is given first, by its name."""
    found = {name: f"variables.{name}" for name in values[params.VARIABLES]}
    for number, variant in enumerate(values[params.VARIANTS]):
        for name in variant.variables:
            found.setdefault(name, f"variants.{number}.variables.{name}")
    return found


def _check_variable_names(values: Values) -> None:
    taken = dict.fromkeys(_PARAMETERS, "a parameter")
    taken |= dict.fromkeys(values[params.SETTINGS], "a setting of this experiment")
    taken |= dict.fromkeys(_OURS, "set by pgworkbench")
    if params.is_timed(values):
        taken |= dict.fromkeys(pgbench_variables.BUILT_IN, "set by pgbench")
    for name, where in _variables(values).items():
        if name in taken:
            message = f'A variable cannot be named "{name}", which is {taken[name]}.'
            raise values.problem(where, message, "Give it another name.")


def _check_variables_are_used(values: Values) -> None:
    """Refuse a variable that makes cases which would all run the same SQL."""
    variants, variables = values[params.VARIANTS], values[params.VARIABLES]
    events = [*values[params.EVENTS], *(event for each in variants for event in each.events)]
    scripts = [
        *(values[p] for p in (params.SETUP, workload.RESET, params.BEFORE_STEP, params.WORK)),
        *values[params.SCRIPTS],
        *(probe.script for probe in values[params.PROBES]),
        *(event.script for event in events),
        *(s for each in variants for s in (each.setup, each.work, each.workload) if s),
    ]
    if values.is_partial or any(includes_files(script.sql) for script in scripts):
        return
    texts = [script.sql for script in scripts]
    texts += [binding.query for script in scripts for binding in script.bindings.values()]
    used = cases.variables_used(texts, values)
    varied = {name for name, value in variables.items() if isinstance(value, tuple) and value[1:]}
    varied |= {name for each in variants for name in each.variables}
    for name, where in _variables(values).items():
        if name in varied - used:
            message = f"No SQL uses :{name}, so its values would make no difference."
            raise values.problem(where, message, f"Use it, or leave it out. {not_in_quotes(name)}")


def _check_events(values: Values) -> None:
    found = {f"events.{number}": event for number, event in enumerate(values[params.EVENTS])}
    for index, variant in enumerate(values[params.VARIANTS]):
        found |= {f"variants.{index}.events.{n}": each for n, each in enumerate(variant.events)}
    for where, event in found.items():
        if fault := _schedule_fault(event, values):
            key, message, hint = fault
            raise values.problem(f"{where}.{key}", f'The event "{event.name}" {message}.', hint)


def _schedule_fault(event: SessionEvent, values: Values) -> tuple[str, str, str] | None:
    """The key that is wrong, what is wrong with it, and the way out."""
    if params.is_fixed(values):
        steps = values[params.STEPS]
        end = f"past the end: the work has {plural(steps, 'step')}"
        hint = "Give an earlier step, or more steps."
        if (event.at_step or 0) > steps:
            return "at_step", f"begins at step {event.at_step}, {end}", hint
        # Just before the step after the last one is the end.
        if (event.until_step or 0) > steps + 1:
            return "until_step", f"lasts until step {event.until_step}, {end}", hint
        if event.until_step and event.at:
            return "until_step", "begins at a time, and ends at a step", "Use at_step, or until."
        if event.at_step and event.until:
            return "until", "begins at a step, and ends at a time", "Use until_step, or at."
        return None
    if event.at_step or event.until_step:
        key = "at_step" if event.at_step else "until_step"
        return key, "names a step, and a timed workload has none", 'Give a time, as in at = "2s".'
    seconds = values[controls.DURATION]
    end, hint = (
        f"past the end: a trial lasts {seconds} s",
        "Give an earlier time, or a longer duration.",
    )
    if event.at >= seconds:
        return "at", f"begins at {event.at:g} s, {end}", hint
    if (event.until or 0) > seconds:
        return "until", f"lasts until {event.until:g} s, {end}", hint
    return None


def _check_probes(values: Values) -> None:
    built_in, names = {metric.name for metric in metrics.built_in(values)}, set[str]()
    for number, probe in enumerate(values[params.PROBES]):
        where = f"probes.{number}.every"
        if params.is_timed(values) and probe.every == "step":
            message = "A probe is read at every step, and a timed workload has none."
            raise values.problem(where, message, 'Give a time, as in every = "1s".')
        seconds = values[controls.DURATION] if params.is_timed(values) else 0
        if probe.interval and seconds / probe.interval > MAX_READINGS:
            message = f"A probe may be read {MAX_READINGS:,} times in a trial."
            raise values.problem(where, message, "Read it less often.")
        selected = column_names(tree_of(probe.script.sql)) or probe.columns
        with _blaming(params.PROBES.name):
            for name in map(str.lower, selected):
                if name in built_in | names:
                    raise name_taken(name, probe.script.place(1), by_a_probe=name in names)
                names.add(name)


def _check_decide(values: Values) -> None:
    wanted, known = values[params.DECIDE].lower(), metrics.known(values)
    judged = [metric.name for metric in known if metric.better]
    if wanted in judged:
        return
    trees = (tree_of(probe.script.sql) for probe in values[params.PROBES])
    columns = {name.lower() for tree in trees for name in column_names(tree) or ()}
    columns |= {name for probe in values[params.PROBES] for name in probe.columns}
    if wanted in columns:
        message = f'"{wanted}" cannot decide until you say whether higher or lower is better.'
        hint = f'Give its probe columns.{wanted}.better = "lower" or "higher".'
    else:
        message, hint = f'decide cannot be "{wanted[:40]}".', suggest(wanted, judged)
    raise values.problem(params.DECIDE.name, message, hint)


def _check_sql(case: CaseSpec) -> None:
    variant, measured = cases.variant_of(case), cases.measured_of(case)
    counted = [STEP] if isinstance(measured, Work) else []
    own = [variant.setup, variant.work, variant.workload, *(each.script for each in variant.events)]
    scripts: list[tuple[Param[Any], Script, Sequence[str]]] = [
        (params.SETUP, case[params.SETUP], ()),
        (workload.RESET, case[workload.RESET], ()),
        (params.BEFORE_STEP, case[params.BEFORE_STEP], counted),
        *([] if variant.work else [(params.WORK, case[params.WORK], counted)]),
        *((params.PROBES, each.script, counted) for each in case[params.PROBES]),
        *((params.EVENTS, each.script, ()) for each in case[params.EVENTS]),
        *(
            (params.VARIANTS, s, counted if s is variant.work else _built_in(s, variant))
            for s in own
            if s
        ),
    ]
    if not (variant.workload or snapshot_of(case[params.SCRIPTS])):
        scripts += [(params.SCRIPTS, s, pgbench_variables.BUILT_IN) for s in case[params.SCRIPTS]]
    for param, script, more in scripts:
        with _blaming(param.name):
            _check_variables_in(cases.in_case(script, case), more)
    with _blaming(params.PROBES.name):
        for probe in measured.probes:
            _check_is_a_query(probe.script)
    if isinstance(measured, Load):
        with _blaming(params.VARIANTS.name if variant.workload else params.SCRIPTS.name):
            for script in measured.scripts:
                check_workload(script)


def _built_in(script: Script, variant: CustomVariant) -> Sequence[str]:
    return pgbench_variables.BUILT_IN if script is variant.workload else ()


def _check_variables_in(script: Script, more: Sequence[str]) -> None:
    known = [*script.variables, *more]
    for name, line in set_by(script.sql).lines.items():
        if name in known and name not in pgbench_variables.BUILT_IN:
            message = f'this sets "{name}", which is also a variable of the experiment.'
            raise InputError(message, "Rename one of them.", place=script.place(line))
    if unknown := first_unknown(script.sql, known):
        raise unknown_variable(unknown[0], known, script.place(unknown[1]))
    filled = filled_in(script).sql
    if filled != script.sql and not password_literals(filled) <= password_literals(script.sql):
        raise InputError(
            "a variable holds a password here, and variables are stored with the run.",
            "Write the password in the SQL itself, where it is never stored.",
            place=script.place(1),
        )


def _check_is_a_query(script: Script) -> None:
    found = statements(filled_in(script).sql)
    kinds = [("" if each.meta else tree_of(each.text).kind) for each in found]
    if kinds not in (["SelectStmt"], [UNREADABLE.kind]):
        place = script.place(found[-1].line if found else 1)
        raise InputError(
            "a probe must be one SELECT.", "Give each query a probe of its own.", place=place
        )


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Make an error in the block a problem of this parameter."""
    try:
        yield
    except InputError as error:
        raise ValueProblem(name, error.message, error.hint, cause=error) from None
