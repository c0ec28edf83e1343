"""What the wizard has been told so far."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from pgworkbench.domain.experiment.declaration import CatalogEntry, evaluate
from pgworkbench.domain.experiment.params import ValueProblem, Values
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import Target
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.experiments.shared.workload import SCRIPTS
from pgworkbench.gui.tasks.task import Task
from pgworkbench.sql.statements import may_write
from pgworkbench.workbench.hand_offs import missing_candidates, suited_presets
from pgworkbench.workbench.values import all_params, examine


@dataclass(frozen=True)
class _Validation:
    """What came of checking a request."""

    # The parameters that have no effect, given the others.
    hidden: frozenset[str]
    # Those that suit the user's own workload, in place of the experiment's.
    presets: dict[str, object]
    values: Values
    problems: list[ValueProblem]
    writes: bool


class Draft(QObject):
    """The wizard's model: a request that is validated in the background after each change.

    `edited` comes at once. `values` and `problems` are those of the last validation, and
    `validated` says when they are up to date again.
    """

    edited = Signal()
    validated = Signal()

    def __init__(self, request: Request, parent: QObject) -> None:
        super().__init__(parent)
        self.experiment = find_experiment(request.experiment)
        self.params = all_params(self.experiment)
        self._whole = request
        self._task = Task(self, in_turn=True)
        # The presets are quick to check. Given values may hold megabytes of SQL.
        self._validation = _validate(self.experiment, replace(request, values={}))
        self.has_values = not request.values
        if request.values:
            self._start_validation()

    @property
    def request(self) -> Request:
        """What is to be run. A hidden field's value is kept for when it shows, but not used."""
        return _without(_with(self._whole, self._validation.presets), self._validation.hidden)

    @property
    def values(self) -> Values:
        return self._validation.values

    @property
    def problems(self) -> list[ValueProblem]:
        return self._validation.problems

    @property
    def writes(self) -> bool:
        """Whether its workload may write."""
        return self._validation.writes

    @property
    def is_validating(self) -> bool:
        return self._task.busy

    @property
    def given(self) -> dict[str, object]:
        return dict(self._whole.values)

    @property
    def targets(self) -> tuple[Target, ...]:
        """Those chosen, or else the suggested sandboxes."""
        suggested = evaluate(self.experiment.sandboxes.versions, self.values)
        return self.request.targets or tuple(Target("sandbox", version) for version in suggested)

    def set(self, name: str, raw: object) -> None:
        # A line of the file no longer says where an edited value is.
        self._update(replace(self._whole, values={**self.given, name: raw}, source=None))

    def unset(self, name: str) -> None:
        values = {key: raw for key, raw in self.given.items() if key != name}
        self._update(replace(self._whole, values=values))

    def set_size(self, size: Size) -> None:
        self._update(replace(self._whole, size=Size(size)))

    def set_title(self, title: str) -> None:
        self._update(replace(self._whole, title=title.strip()))

    def set_trusted(self, trusted: bool) -> None:
        self._update(replace(self._whole, trusted=trusted))

    def set_targets(self, targets: tuple[Target, ...]) -> None:
        self._update(replace(self._whole, targets=targets))

    def _update(self, request: Request) -> None:
        self._whole = request
        self._start_validation()
        self.edited.emit()

    def _start_validation(self) -> None:
        self._task.run(partial(_validate, self.experiment, self._whole), self._take)

    def _take(self, validation: _Validation) -> None:
        self._validation, self.has_values = validation, True
        self.validated.emit()


def _validate(experiment: CatalogEntry, request: Request) -> _Validation:
    values, problems = examine(experiment, request)
    if presets := suited_presets(experiment, request, values):
        request = _with(request, presets)
        values, problems = examine(experiment, request)
    hidden = frozenset(
        param.name
        for param in all_params(experiment)
        if param.applies and not param.applies(values)
    )
    if not hidden.isdisjoint(request.values):
        values, problems = examine(experiment, _without(request, hidden))
    problems = problems or missing_candidates(experiment, request, values)
    writes = any(map(may_write, values.get(SCRIPTS, ())))
    return _Validation(hidden, presets, values, problems, writes)


def _with(request: Request, presets: dict[str, object]) -> Request:
    return replace(request, values={**presets, **request.values}) if presets else request


def _without(request: Request, names: Collection[str]) -> Request:
    return replace(request, values={k: raw for k, raw in request.values.items() if k not in names})
