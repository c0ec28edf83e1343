"""The user's own experiments, which are kept as files, and the examples to start one from."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.request import Request
from pgworkbench.experiments.questions.custom import params as custom
from pgworkbench.formats.experiment_file import FileAccess, read_experiment, write_experiment
from pgworkbench.formats.file_inliner import FileInliner
from pgworkbench.system.paths import resource

if TYPE_CHECKING:
    from pgworkbench.workbench.experiments import Experiments

# In the order in which they are offered.
_EXAMPLES = (
    *("uuid-keys", "fillfactor", "vacuum-memory"),
    *("long-transaction", "index-under-load", "copy-or-insert"),
)


@dataclass(frozen=True)
class SavedExperiment:
    """An experiment file, with its request, or else with the reason why it cannot be read."""

    path: Path
    request: Request | None
    error: WorkbenchError | None = None

    @property
    def title(self) -> str:
        return (self.request and self.request.title) or self.path.stem

    @property
    def description(self) -> str:
        return str(self.request.values.get(custom.DESCRIPTION.name, "")) if self.request else ""


class SavedExperiments:
    """The use cases of "My experiments". A saved one is trusted no more than any other file."""

    def __init__(self, folder: Path, experiments: Callable[[], "Experiments"]) -> None:
        self._folder, self._experiments = folder, experiments

    def all(self) -> list[SavedExperiment]:
        found = map(_read, self._folder.glob("*.toml"))
        return sorted(found, key=lambda each: each.title.casefold())

    def examples(self) -> list[SavedExperiment]:
        """The examples that come with the app. They are ours, so they ask for no trust."""
        paths = (resource("examples") / f"{name}.toml" for name in _EXAMPLES)
        return [SavedExperiment(p, replace(read_experiment(p), origin=None)) for p in paths]

    def save(self, request: Request, in_place_of: Path | None = None) -> Path:
        """Keep a request under its title. No other experiment is ever written over."""
        if not request.title:
            raise InputError("An experiment needs a title to be saved.", "Give it one.")
        experiments = self._experiments()
        plan = experiments.plan(request)
        stem = re.sub(r"\W+", "-", request.title.casefold()).strip("-")[:60] or "experiment"
        paths = (self._folder / f"{stem}{f'-{n}' if n > 1 else ''}.toml" for n in count(1))
        path = in_place_of or next(each for each in paths if not each.exists())
        with suppress(OSError):  # Saving says why.
            self._folder.mkdir(parents=True, exist_ok=True)
        experiments.save(plan, path)
        return path

    def remove(self, path: Path) -> None:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot remove {path}: {error.strerror}.") from None

    def hand_over(self, request: Request, path: Path) -> list[str]:
        """Write an experiment as one file for a colleague, without the user's servers.

        The files that its SQL reads go into it. Return their names.
        """
        experiments = self._experiments()
        plan = experiments.plan(request)
        values = {name: plan.parameters[name] for name in plan.values.given}
        inliner = FileInliner(plan.script_folder)
        if values.pop(controls.SCRIPT_FOLDER.name, None):
            values = inliner.in_values(values)
        sandboxes = tuple(target for target in request.targets if target.kind == "sandbox")
        text = write_experiment(replace(request, values=values, targets=sandboxes))
        experiments.save(replace(plan, experiment_file=text), path)
        return inliner.names


def _read(path: Path) -> SavedExperiment:
    try:
        return SavedExperiment(path, read_experiment(path, FileAccess.IN_ITS_FOLDER))
    except WorkbenchError as error:
        return SavedExperiment(path, None, error)
