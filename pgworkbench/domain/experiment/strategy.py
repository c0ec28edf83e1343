"""How a run chooses its stages: all at once for a grid, or one by one for a search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pgworkbench.domain.experiment.survey import Survey
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.stages import Stage, StageRecord


@dataclass(frozen=True, kw_only=True)
class SearchSpace:
    """All that a strategy may touch beyond its plan's cases, for pre-flight and the review."""

    # Whether it starts sandboxes of releases that it chooses.
    picks_releases: bool = False
    builds_indexes: bool = False
    # The settings that the user named, with values that the server must accept.
    settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Those that it searches where nobody else would notice: in our sessions, or in a sandbox.
    optional_settings: tuple[str, ...] = ()
    # The seconds that it may take once the data is made. Only one that explores has any.
    budget: float = 0


@dataclass(frozen=True, kw_only=True)
class SoFar:
    """What a run has found. The two functions are slow, so a strategy calls only what it needs."""

    # Those that have ended.
    stages: Sequence[StageRecord]
    # The run with its trials.
    run: Callable[[], Run]
    survey: Callable[[], Survey]


class Strategy(Protocol):
    """Chooses a run's stages. It keeps no state, so a resumed run goes on where it stopped."""

    def bounds(self) -> SearchSpace: ...

    def next(self, so_far: SoFar) -> Stage | None:
        """The stage to run now; None at the end."""
