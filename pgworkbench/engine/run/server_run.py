"""A server that passed its pre-flight, with all that the run keeps about it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.runs import Level
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.preflight.checks import Readiness
from pgworkbench.engine.preflight.location import LocationChoice
from pgworkbench.engine.preflight.room import data_folder
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.sampling.limits import Budget
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.settings_applier import SettingsApplier
from pgworkbench.measure.pgbench.bindings import Sampled


@dataclass
class Station:
    site: TargetServer
    readiness: Readiness
    recorder: Recorder
    # The values of each sampling query, shared by all of the run's servers.
    sampled: Sampled
    # For the run's warnings.
    notices: list[Notice]
    workspaces: dict[tuple[Level, ...], Dataset] = field(default_factory=dict)
    # What instruments create once for each server, such as an extension's schema or a role.
    made: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def placement(self) -> LocationChoice:
        assert self.readiness.placement, "It has passed its pre-flight."
        return self.readiness.placement

    def warn(self, code: str, message: str, cause: WorkbenchError | None = None) -> None:
        self.recorder.problem(WorkbenchError(f"{self.site.name}: {message}", cause=cause))
        self.notices.append(Notice(code, f"{self.site.name}: {message}"))

    def __post_init__(self) -> None:
        self.tuning = SettingsApplier(self.site, self.readiness.knobs, self.recorder)
        self.budget = Budget(self.site.venue.plan.disk_limit(), data_folder(self.site))
