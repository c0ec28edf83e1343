"""What a run tells its views. The window and the command line read the same stream."""

from dataclasses import dataclass

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.runs import LogLine, RunSpec, Status, TrialRecord
from pgworkbench.domain.records.series import Mark
from pgworkbench.domain.records.tables import Table

# The last step of every run, however it ends.
CLEANING_UP = "Cleaning up"


@dataclass(frozen=True)
class Progress:
    """The run's current step, and how far it has come.

    `fraction` is None while that is unknown, as in a queue.
    """

    step: str
    fraction: float | None = None
    seconds_left: float | None = None


@dataclass(frozen=True)
class Preparing:
    """The steps that make a dataset, in words, and how many of them are done."""

    steps: tuple[str, ...]
    done: int


@dataclass(frozen=True)
class Started:
    """The news that the run is in the library. It is sent again when a search adds cases."""

    run_id: int
    spec: RunSpec


@dataclass(frozen=True)
class Sample:
    """A new point of a series."""

    name: str
    case: int
    trial: int
    x: float
    y: float


@dataclass(frozen=True)
class Unavailable:
    """A series that cannot be read, and the reason."""

    name: str
    reason: str


@dataclass(frozen=True)
class Board:
    """A small table that stands beside the live charts, such as a cluster's members."""

    table: Table


@dataclass(frozen=True)
class Paused:
    """What the user must do by hand while the run waits. Empty text means that the run goes on."""

    text: str


@dataclass(frozen=True)
class Problem:
    """An error that does not end the run. Only this event has its detail, which is never stored."""

    error: WorkbenchError


@dataclass(frozen=True)
class Finished:
    """The end of the run, and always the last event.

    With no `run_id`, the run never began and nothing was changed.
    """

    run_id: int | None
    status: Status
    error: WorkbenchError | None = None


Event = (
    Progress
    | Preparing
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
