"""What the wizard has been told so far."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from pgworkbench.domain.experiment.declaration import evaluate
from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.domain.records.servers import Target
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.workbench.values import all_params, examine


class Draft(QObject):
    """`values` and `problems` follow every change. Only what the user set is in `request`."""

    changed = Signal()

    def __init__(self, request: Request, parent: QObject) -> None:
        super().__init__(parent)
        self.experiment = find_experiment(request.experiment)
        self.params = all_params(self.experiment)
        self._whole = request
        self._examine()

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
        self._examine()
        self.changed.emit()

    def _examine(self) -> None:
        """A value whose field is hidden is kept for when it shows again, but not used."""
        values, _ = examine(self.experiment, self._whole)
        hidden = {
            param.name for param in self.params if param.applies and not param.applies(values)
        }
        used = {name: raw for name, raw in self.given.items() if name not in hidden}
        self.request = replace(self._whole, values=used)
        self.values, self.problems = examine(self.experiment, self.request)
