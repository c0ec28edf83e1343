"""An experiment's declaration as plain data, for listings and the manual."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pgworkbench.domain.experiment.declaration import CatalogEntry, Experiment, evaluate
from pgworkbench.domain.experiment.params import Factor, Values
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.runs import SERVER
from pgworkbench.domain.records.servers import Target
from pgworkbench.engine.planning.estimate import estimate_run
from pgworkbench.engine.planning.plan import make_plan
from pgworkbench.workbench.values import all_params, unchecked_values


def usual_seconds(experiment: CatalogEntry, size: Size) -> float | None:
    """The experiment's estimated duration in its suggested sandboxes.

    None for a search, whose length nobody knows.
    """
    if not isinstance(experiment, Experiment):
        return None
    values = _presets(experiment, size)
    targets = {
        name: Target("sandbox", name) for name in evaluate(experiment.sandboxes.versions, values)
    }
    return estimate_run(make_plan(experiment, values, targets)).seconds


def describe(experiment: CatalogEntry) -> dict[str, Any]:
    presets = {size: _presets(experiment, size) for size in Size}
    standard = presets[Size.STANDARD]
    factors = [param.name for param in experiment.params if isinstance(param, Factor)]
    metrics: Sequence[Metric] = ()
    if isinstance(experiment, Experiment):
        metrics = evaluate(experiment.metrics, standard)
        factors += [axis.name for axis in experiment.axes(standard)] if experiment.axes else []
    return {
        "id": experiment.id,
        "question": experiment.question,
        "topic": experiment.about.topic.value,
        "summary": experiment.about.summary,
        "mechanism": experiment.about.mechanism,
        "published": asdict(experiment.about.publication) if experiment.about.publication else None,
        "parameters": [
            {
                "name": param.name,
                "label": param.label,
                "help": param.help,
                "takes": param.kind.describe(),
                "advanced": param.advanced,
                "default": standard.dumped(param),
                "text": {size.value: param.kind.text(v[param]) for size, v in presets.items()},
            }
            for param in all_params(experiment)
        ],
        "factors": [SERVER, *factors],
        "metrics": [
            {"name": metric.name, "label": metric.label, "unit": metric.unit.value}
            for metric in metrics
        ],
        "sandboxes": list(evaluate(experiment.sandboxes.versions, standard)),
    }


def _presets(experiment: CatalogEntry, size: Size) -> Values:
    return unchecked_values(experiment, Request(experiment.id, size=size))
