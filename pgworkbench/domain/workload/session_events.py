"""Events: second sessions that act during a trial, and what became of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.statement_traces import StatementTrace

# In one case.
MAX_EVENTS = 16

# The codes of a warning, and of an invalid trial.
EVENT_CANCELLED = "event-cancelled"
EVENT_FAILED = "event-failed"
# The key of a trial's note with the SQL of events that was put together as it ran, by their names.
EVENT_SQL = "event_sql"


@dataclass(frozen=True, kw_only=True)
class SessionEvent:
    """SQL that runs in a session of its own. The script's name is the event's.

    It begins just before `at_step`, or else `at` so many seconds. With `until` or `until_step` its
    session stays until then, and is rolled back. With `at_statement` it begins just before that
    statement of the trial's migration, and `until` counts from there.
    """

    script: Script
    at: float = 0
    at_step: int | None = None
    at_statement: int | None = None
    until: float | None = None
    until_step: int | None = None
    # Of its session, on top of the case's.
    settings: Mapping[str, str] = field(default_factory=dict)
    # Whether it is a migration: its statements are traced and timed one by one, and running into
    # lock_timeout is a result and not a failure.
    is_migration: bool = False

    @property
    def name(self) -> str:
        return self.script.name

    @property
    def is_held(self) -> bool:
        """Whether its session stays after its SQL has ended."""
        return self.until is not None or self.until_step is not None

    @property
    def when(self) -> str:
        """Its start and end in words: `before step 3, until step 6`."""
        if self.at_statement:
            return f"just before the migration's strongest lock, held for {self.until:g} s"
        start = f"before step {self.at_step}" if self.at_step else f"at {self.at:g} s"
        if self.until_step:
            return f"{start}, held until just before step {self.until_step}"
        return start if self.until is None else f"{start}, held until {self.until:g} s"


class EventEnding(StrEnum):
    """How an event's SQL ended."""

    FINISHED = "finished"
    CANCELLED = "cancelled"
    GAVE_UP = "gave up"


@dataclass(frozen=True, kw_only=True)
class EventResult:
    """What an event did in one trial."""

    name: str
    ending: EventEnding
    # The time of its SQL, without the time for which its session was then held.
    seconds: float
    # For a migration: the time of each statement that was begun.
    statement_seconds: tuple[float, ...] = ()


Traces = Mapping[str, tuple[StatementTrace, ...]]
