"""A server that passed its pre-flight, with all that the run keeps about it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.outcome import Notice
from pgworkbench.domain.runs import Level
from pgworkbench.engine.placement import Placement
from pgworkbench.engine.preflight import Readiness
from pgworkbench.engine.probes import Budget
from pgworkbench.engine.recorder import Recorder
from pgworkbench.engine.room import data_folder
from pgworkbench.engine.site import Site
from pgworkbench.engine.tuning import Tuning
from pgworkbench.engine.workspace import Workspace
from pgworkbench.measure.bindings import Sampled


@dataclass
class Station:
    site: Site
    readiness: Readiness
    recorder: Recorder
    # The values of each sampling query, shared by all of the run's servers.
    sampled: Sampled
    # For the run's warnings.
    notices: list[Notice]
    workspaces: dict[tuple[Level, ...], Workspace] = field(default_factory=dict)
    # What instruments create once for each server, such as an extension's schema or a role.
    made: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def placement(self) -> Placement:
        assert self.readiness.placement, "It has passed its pre-flight."
        return self.readiness.placement

    def warn(self, code: str, message: str, cause: WorkbenchError | None = None) -> None:
        self.recorder.problem(WorkbenchError(f"{self.site.name}: {message}", cause=cause))
        self.notices.append(Notice(code, f"{self.site.name}: {message}"))

    def __post_init__(self) -> None:
        self.tuning = Tuning(self.site, self.readiness.knobs, self.recorder)
        self.budget = Budget(self.site.venue.plan.disk_limit(), data_folder(self.site))
