"""From a request's raw values to an experiment's. Quick enough to call as you type."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.domain.experiment.params import Param, ValueProblem, Values, resolve
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.workload.saved import WorkloadSnapshot


def all_params(experiment: CatalogEntry) -> tuple[Param[Any], ...]:
    return (*experiment.params, *controls.COMMON)


def plain_name(name: str) -> str:
    """A parameter's name, however it was spelt."""
    return name.strip().lower().replace("-", "_")


def values_of(experiment: CatalogEntry, request: Request) -> Values:
    values, problems = examine(experiment, request)
    if problems:
        raise problems[0]
    return values


def simplest(experiment: CatalogEntry, request: Request) -> Request:
    """The same request, with the size that leaves the fewest values to be given."""
    wanted, problems = examine(experiment, request)
    if problems:
        return request
    candidates = [request]
    for size in (request.size, *Size):
        given: dict[str, object] = {}
        # Twice, since a value that is given can change the presets of those before it.
        for param in 2 * all_params(experiment):
            presets = unchecked_values(experiment, replace(request, values=given, size=size))
            if presets.dumped(param) != wanted.dumped(param):
                raw = request.values.get(param.name)
                is_snapshot = isinstance(raw, WorkloadSnapshot)
                given[param.name] = raw if is_snapshot else wanted.dumped(param)
        candidates.append(replace(request, values=given, size=size))
    return min(candidates, key=lambda candidate: len(candidate.values))


def examine(experiment: CatalogEntry, request: Request) -> tuple[Values, list[ValueProblem]]:
    """The values, with a preset in place of each wrong one, and what is wrong."""
    values, problems = _resolved(experiment, request)
    if experiment.check and not problems:
        try:
            experiment.check(values)
        except ValueProblem as problem:
            problems.append(problem)
    return values, problems


def unchecked_values(experiment: CatalogEntry, request: Request) -> Values:
    """The values of `examine`, without the experiment's check, which may parse all its SQL."""
    return _resolved(experiment, request)[0]


def _resolved(experiment: CatalogEntry, request: Request) -> tuple[Values, list[ValueProblem]]:
    params = all_params(experiment)
    names = [param.name for param in params]
    # With no target, it runs in the suggested sandboxes.
    sandboxes = [target.kind == "sandbox" for target in request.targets] or [True]
    blank = Values(
        {},
        request.size,
        all(sandboxes),
        any(sandboxes),
        len(request.targets),
        source=request.source,
        is_partial=request.is_partial,
    )
    given: dict[str, object] = {}
    unknown: dict[str, object] = {}
    for name, raw in request.values.items():
        spelt = plain_name(name)
        (given if spelt in names else unknown)[spelt] = raw
    problems = []
    others = next((param for param in params if param.takes_other_names), None)
    if unknown and others:
        try:
            base = others.kind.dump(others.kind.parse(given.get(others.name, {})))
        except InputError:
            base = None  # `resolve` reports it.
        if isinstance(base, Mapping):
            given[others.name] = {**base, **unknown}
        unknown = {}
    for name, raw in unknown.items():
        so_far, wrong = resolve(params, given, blank)
        if overridden := _overridden(params, so_far, name, raw):
            given |= overridden
        elif not wrong:
            keys = [
                key for value in so_far.by_name.values() if isinstance(value, dict) for key in value
            ]
            message = f'{experiment.id} has no parameter "{name}".'
            problems.append(blank.problem(name, message, suggest(name, [*names, *keys])))
    values, wrong = resolve(params, given, blank)
    return values, problems + wrong


def _overridden(
    params: Sequence[Param[Any]], values: Values, key: str, raw: object
) -> dict[str, object]:
    """The parameter that has this key, such as a variable's name, with `raw` as the key's value."""
    for param in params:
        if (new := param.kind.overridden(values[param], key, raw)) is not None:
            return {param.name: new}
    return {}
