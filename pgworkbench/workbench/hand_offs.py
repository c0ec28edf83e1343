"""From a server's statements to an experiment that is filled in, and presets that suit them."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.domain.experiment.params import ValueProblem, Values
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.runs import NO_CHANGE
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.domain.workload.saved import PARAMETER, WorkloadSnapshot, examined
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.experiments.questions import (
    index_advisor,
    query_comparison,
    setting_sweep,
    statement_impact,
    version_comparison,
)
from pgworkbench.experiments.questions.custom import params as custom
from pgworkbench.experiments.questions.replay import experiment as replay
from pgworkbench.experiments.questions.replay import params as replay_params
from pgworkbench.experiments.shared import advisors, workload
from pgworkbench.sql.formatting import formatted
from pgworkbench.sql.script_names import UNNAMED_CHANGE, script_name
from pgworkbench.sql.statements import may_write, tables_named

if TYPE_CHECKING:
    from pgworkbench.monitor.statements import CountedStatement

_HEAVIEST = 1_000_000
# Of a long log, for a first replay.
_FIRST_SECONDS = 30
_OWN_SOURCES = (workload.DATA, workload.SETUP, workload.DUMP, workload.FROM_SERVER, workload.TABLE)
_MORE_ROUNDS = {controls.ROUNDS.name: 8, controls.DURATION.name: 1}
_CANDIDATES = [{"name": NO_CHANGE}, {"name": UNNAMED_CHANGE}]


def scripts_of(statements: Sequence["CountedStatement"]) -> list[dict[str, object]]:
    """The statements as a workload's scripts: named, laid out, and weighted by their calls."""
    # The server counts a statement with literals apart from the same one with parameters.
    counts = Counter[str]()
    for each in statements:
        counts[formatted(each.text)] += each.calls
    divisor = max(max(counts.values()) / _HEAVIEST, 1)
    seen, scripts = Counter[str](), list[dict[str, object]]()
    for sql, calls in counts.items():
        name = script_name(sql)
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        scripts.append({"name": name, "sql": sql, "weight": max(round(calls / divisor), 1)})
    return scripts


def request_for(
    experiment: str, server: str, major: int, statements: Sequence["CountedStatement"]
) -> Request:
    """The request that tests a server's statements. `major` is that server's version."""
    return _on(server, major, experiment, {PARAMETER: scripts_of(statements)})


def workload_value(experiment: str, snapshot: WorkloadSnapshot) -> dict[str, object]:
    """The value that gives an experiment a saved workload."""
    declared = find_experiment(experiment)
    if not any(each.name == PARAMETER for each in declared.params):
        raise InputError(
            f"{declared.id} takes no workload.", "Choose one that does, such as setting-sweep."
        )
    return {PARAMETER: snapshot}


def request_for_saved(
    experiment: str, snapshot: WorkloadSnapshot, server: str = "", major: int = 0
) -> Request:
    """The request that tests a saved workload. `server` has its data, if that is known."""
    values = workload_value(experiment, snapshot)
    is_long = (snapshot.workload.seconds or 0) > 2 * _FIRST_SECONDS
    if experiment == replay.EXPERIMENT.id and is_long:
        values[replay_params.LENGTH.name] = _FIRST_SECONDS
    return _on(server, major, experiment, values)


def is_guided(experiment: CatalogEntry) -> bool:
    """Whether it asks for a workload of the user's, its data, and at most some candidates."""
    usual = (each for each in workload.DATA_PARAMS if each is not workload.ALLOW_WRITES)
    return experiment.id != custom.ID and all(each in experiment.params for each in usual)


def suited_presets(experiment: CatalogEntry, request: Request, values: Values) -> dict[str, object]:
    """The presets that take the place of the demo's, once the user has a workload of their own.

    They are for the window alone. A file or a stored run must mean what it meant when it was made.
    """
    if request.origin or workload.SCRIPTS.name not in request.values or not is_guided(experiment):
        return {}
    if not (own := [each for each in values[workload.SCRIPTS] if each.sql]):
        return {}
    presets: dict[str, object] = {}
    named = {table for each in examined(own) for table in tables_named(each.sql)}
    is_on_demo_tables = not named.isdisjoint(pgbench_tables.TABLES)
    compares_variants = experiment is query_comparison.EXPERIMENT
    if experiment is setting_sweep.EXPERIMENT:
        presets[workload.SETTINGS.name] = {}
        # Three rounds leave no verdict for any of several statements.
        presets |= _MORE_ROUNDS if request.size is Size.QUICK and own[1:] else {}
    if compares_variants and not is_on_demo_tables:
        presets[workload.VARIANTS.name] = _CANDIDATES
    has_source = any(request.values.get(each.name) for each in (*_OWN_SOURCES, workload.SCALE))
    if named and not (has_source or is_on_demo_tables or values.any_sandbox):
        variants = values[workload.VARIANTS] if workload.VARIANTS.name in request.values else ()
        needs_a_copy = any(map(may_write, own)) or any(each.setup for each in variants)
        needs_a_copy |= experiment is index_advisor.EXPERIMENT
        presets[workload.DATA.name] = "clone" if needs_a_copy else "existing"
    return {name: raw for name, raw in presets.items() if name not in request.values}


def missing_candidates(
    experiment: CatalogEntry, request: Request, values: Values
) -> list[ValueProblem]:
    """What is left to fill in before the run would compare anything."""
    if request.origin:
        return []
    if experiment is setting_sweep.EXPERIMENT and not values[workload.SETTINGS]:
        return [ValueProblem(workload.SETTINGS.name, "Pick at least one setting to try.")]
    variants = values[workload.VARIANTS] if experiment is query_comparison.EXPERIMENT else ()
    plain = [each.name for each in variants if not (each.setup or each.workload)]
    if plain[1:]:
        message = f'"{plain[1]}" does the same as "{plain[0]}".'
        hint = "Give it DDL, such as an index, or a statement of its own."
        return [ValueProblem(workload.VARIANTS.name, message, hint)]
    return []


def _on(server: str, major: int, experiment: str, values: dict[str, object]) -> Request:
    # An advisor ends when it is done, so a small budget would only cut it short.
    size = Size.STANDARD if advisors.BUDGET in find_experiment(experiment).params else Size.QUICK
    if not server:
        return Request(experiment, values, size=size)
    targets: tuple[Target, ...] = (Target("server", server),)
    if experiment in (version_comparison.EXPERIMENT.id, statement_impact.EXPERIMENT.id):
        previous, newest = version_comparison.USUAL_VERSIONS
        versions = (str(major) if major < int(newest) else previous, newest)
        targets = tuple(Target("sandbox", version) for version in versions)
        values[workload.FROM_SERVER.name] = server
    elif experiment == index_advisor.EXPERIMENT.id:
        # Dozens of builds are no work for the user's own server.
        targets = (Target("sandbox", str(major)),)
        values[workload.FROM_SERVER.name] = server
    return Request(experiment, values, targets, size)
