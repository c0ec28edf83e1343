"""A stored run's parameters as their experiment declares them, and their values in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pgworkbench.analysis.report.wording import listing
from pgworkbench.domain.experiment import controls, kinds
from pgworkbench.domain.experiment.custom_kinds import CustomVariant
from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.domain.experiment.params import Param, Values, resolve
from pgworkbench.domain.experiment.sql_kinds import Scripts, Settings
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Script, Variant
from pgworkbench.domain.units import Unit, format_value, significant
from pgworkbench.domain.workload.probes import Probe
from pgworkbench.domain.workload.saved import description_of, snapshot_of, stored_values
from pgworkbench.domain.workload.session_events import SessionEvent

ExperimentCatalog = Sequence[CatalogEntry]


@dataclass(frozen=True)
class UsedParameter:
    """A parameter that had an effect on a run, with its value.

    One that no experiment declares, such as an import's, has no `param`, and its value as stored.
    """

    name: str
    label: str
    value: Any
    param: Param[Any] | None = None

    @property
    def words(self) -> str:
        return _in_words(self.value, self.param.kind if self.param else None)


def used_parameters(run: Run, catalog: ExperimentCatalog) -> list[UsedParameter]:
    """The run's parameters, without those that were empty or that did not apply."""
    spec = run.spec
    own = next((each.params for each in catalog if each.id == spec.experiment), ())
    params = {param.name: param for param in (*own, *controls.COMMON)}
    sandboxes = [target.kind == "sandbox" for target in spec.targets] or [True]
    blank = Values({}, sandboxes_only=all(sandboxes), any_sandbox=any(sandboxes))
    values, problems = resolve(list(params.values()), stored_values(spec), blank)
    # The experiment may have changed since, and no longer take the value.
    refused = {problem.name for problem in problems}
    used = []
    for name, stored in spec.parameters.items():
        if name not in params or name in refused:
            used.append(UsedParameter(name, name.replace("_", " ").capitalize(), stored))
            continue
        param = params[name]
        is_usual_guard = param in controls.COMMON and values[param] == param.preset(values)
        if not is_usual_guard and (param.applies is None or param.applies(values)):
            used.append(UsedParameter(name, param.label, values[param], param))
    return [each for each in used if not _is_empty(each.value)]


def _is_empty(value: object) -> bool:
    if isinstance(value, Script):
        return not (value.sql or value.builtin)
    return not value and not isinstance(value, bool)


def _in_words(value: Any, kind: kinds.Kind[Any] | None) -> str:
    if isinstance(kind, Scripts) and (saved := snapshot_of(value)):
        worst = f"the worst {saved.worst:,} of " if saved.worst else ""
        whole = description_of(saved.workload)
        return f'{worst}"{saved.workload.name}" ({whole}; snapshot {saved.digest})'
    if isinstance(value, Mapping):
        pairs = (f"{name}: {_in_words(each, None)}" for name, each in value.items())
        return str(value["name"]) if kind is None and "name" in value else "; ".join(pairs)
    if isinstance(value, list | tuple):
        item = kind.item if isinstance(kind, kinds.ListOf) else None
        # The levels of a factor name its cases, so they go without their notes.
        item = None if isinstance(item, kinds.Choice) else item
        words = [_in_words(each, item) for each in value]
        # Commas and "and" would not show where a phrase, or 1,000, ends.
        is_plain = not any("," in each or " " in each for each in words)
        return listing(words) if is_plain else "; ".join(words)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return _number(value, kind)
    if isinstance(kind, kinds.Choice) and value in kind.notes:
        return f"{value} ({kind.notes[value]})"
    return _name(value)


def _name(value: object) -> str:
    match value:
        case Probe():
            return value.script.name
        case Script() if value.builtin:
            return f"pgbench's {value.builtin}"
        case CustomVariant() if own := {**value.variables, **value.settings}:
            return f"{value.name} ({_in_words(own, Settings())})"
        case Script() | Variant() | SessionEvent():
            return value.name
    return str(value)


def _number(value: float, kind: kinds.Kind[Any] | None) -> str:
    if isinstance(kind, kinds.PgbenchScale):
        return f"scale {value:,}"
    if kind and kind.unit is not Unit.PLAIN:
        return format_value(value, kind.unit)
    return significant(value, 12) + (kind.suffix if isinstance(kind, kinds.Number) else "")
