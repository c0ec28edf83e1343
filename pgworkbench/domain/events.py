"""What a run tells its views. The window and the command line read the same stream."""

from dataclasses import dataclass

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.runs import LogLine, RunSpec, Status, TrialRecord
from pgworkbench.domain.records.series import Mark
from pgworkbench.domain.records.tables import Table


@dataclass(frozen=True)
class Progress:
    """`fraction` is None while nobody can tell, as in a queue."""

    step: str
    fraction: float | None = None
    seconds_left: float | None = None


@dataclass(frozen=True)
class Started:
    """The run is in the library. It is sent again when a search adds cases to the spec."""

    run_id: int
    spec: RunSpec


@dataclass(frozen=True)
class Sample:
    name: str
    case: int
    trial: int
    x: float
    y: float


@dataclass(frozen=True)
class Unavailable:
    name: str
    reason: str


@dataclass(frozen=True)
class Board:
    """A small table that stands beside the live charts, such as a cluster's members."""

    table: Table


@dataclass(frozen=True)
class Paused:
    """The run waits for the user to do something by hand. Empty text: it goes on."""

    text: str


@dataclass(frozen=True)
class Problem:
    """An error that the run goes on after. Only this event has its detail: the library has not."""

    error: WorkbenchError


@dataclass(frozen=True)
class Finished:
    """Always the last event. With no `run_id`, the run never began and nothing was changed."""

    run_id: int | None
    status: Status
    error: WorkbenchError | None = None


Event = (
    Progress
    | Started
    | Sample
    | Unavailable
    | Mark
    | LogLine
    | TrialRecord
    | Board
    | Paused
    | Problem
    | Finished
)
