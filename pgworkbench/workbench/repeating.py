"""A way to repeat a stored run that does not depend on presets, or on the newest minor version."""

from dataclasses import replace
from typing import Any

from msgspec import structs

from pgworkbench.analysis.report.listings import listings_of
from pgworkbench.analysis.report.parameters import used_parameters
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.domain.experiment.params import Factor
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.workload.saved import stored_values
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.formats.experiment_file import write_experiment
from pgworkbench.workbench.run_command import run_command
from pgworkbench.workbench.values import all_params, examine, unchecked_values

# A longer command is mostly SQL in JSON, which reads better as an experiment file.
_LONGEST_COMMAND = 400


def pinned(run: Run) -> Run:
    """The run with just one way to repeat it: a short command, or else an experiment file.

    That spells out the SQL, the numbers, the seed and the sandboxes' minor versions. A run whose
    experiment no longer takes its values keeps the ways that were stored with it.
    """
    spec = run.spec
    experiment = next((each for each in EXPERIMENTS if each.id == spec.experiment), None)
    if experiment is None or not (request := _request(run, experiment)):
        return run
    command = _command(experiment, request)
    if len(command) <= _LONGEST_COMMAND and not any(map(_is_structured, request.values.values())):
        return replace(run, spec=structs.replace(spec, command=command, experiment_file=""))
    text = write_experiment(request)
    return replace(run, spec=structs.replace(spec, command="", experiment_file=text))


def _request(run: Run, experiment: CatalogEntry) -> Request | None:
    spec, params = run.spec, all_params(experiment)
    known = stored_values(spec)
    stored = {p.name: known[p.name] for p in params if p.name in known}
    request = Request(spec.experiment, stored, tuple(_exact(each, run) for each in spec.targets))
    wanted, problems = examine(experiment, request)
    if problems:
        return None
    given = _spelt_out(run)
    # Twice, since a value that is given can change the presets of those before it.
    for param in 2 * params:
        # An idle one is given only if it is empty, since a check may refuse it otherwise.
        is_idle = stored.get(param.name) and param.applies and not param.applies(wanted)
        if param.name in stored and param.name not in given and not is_idle:
            so_far = unchecked_values(experiment, replace(request, values=given, is_partial=True))
            if so_far.dumped(param) != wanted.dumped(param):
                given[param.name] = stored[param.name]
    if controls.SEED.name in stored and spec.method.seed:
        given[controls.SEED.name] = spec.method.seed
    return replace(request, values={name: given[name] for name in stored if name in given})


def _spelt_out(run: Run) -> dict[str, Any]:
    """The SQL, counts, sizes and times, which are given even where they are today's presets."""
    found = {}
    for used in used_parameters(run, EXPERIMENTS):
        is_factor = isinstance(used.param, Factor)
        first = used.value[0] if is_factor else used.value
        if listings_of(used.label, used.value):
            found[used.name] = stored_values(run.spec)[used.name]
        elif used.param and not used.param.advanced and type(first) in (int, float):
            # A preset's level is skipped where a server cannot take it; a given one is refused.
            ran = [case.get(used.name) for case in run.spec.cases]
            levels = [level for level in used.value if level in ran] if is_factor else None
            found[used.name] = levels or run.spec.parameters[used.name]
    return found


def _exact(target: Target, run: Run) -> Target:
    """The target, with a sandbox's major version replaced by the release that it stood for."""
    for server in run.spec.servers:
        is_major = server.name == target.name and server.version.startswith(f"{target.name}.")
        if target.kind == "sandbox" and is_major:
            return Target("sandbox", server.version)
    return target


def _is_structured(value: object) -> bool:
    """Whether `--set` would need JSON or several lines for it."""
    if isinstance(value, list | tuple):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, str) and "\n" in value


def _command(experiment: CatalogEntry, request: Request) -> str:
    given = [param for param in all_params(experiment) if param.name in request.values]
    return run_command(experiment.id, request, unchecked_values(experiment, request), given)
