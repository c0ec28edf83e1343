"""A fixed amount of work, and what it measured."""

from dataclasses import dataclass

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.probes import Probe
from pgworkbench.domain.workload.session_events import EventResult, SessionEvent

MAX_STEPS = 10_000
# The variable that counts the steps, from 1.
STEP = "step"


@dataclass(frozen=True)
class Work:
    """A script that runs as psql would run it, once or in steps, with what happens beside it.

    Each step has a new session.
    """

    script: Script
    steps: int = 1
    # It runs in the step's session, and is not measured.
    before_step: Script | None = None
    probes: tuple[Probe, ...] = ()
    events: tuple[SessionEvent, ...] = ()

    @property
    def scripts(self) -> list[Script]:
        """What one step runs, in order."""
        return [*filter(None, [self.before_step]), self.script]


@dataclass(frozen=True, kw_only=True)
class WorkResult:
    """What all steps took together. None could not be read, or not told from others' share."""

    seconds: float
    # Inserted, updated or deleted.
    rows: int | None
    wal_bytes: int | None
    wal_fpi: int | None
    temp_bytes: int | None
    peak_memory: int | None
    # Of the dataset's tables, after the last step.
    table_bytes: int | None
    index_bytes: int | None
    events: tuple[EventResult, ...] = ()


def at_step(script: Script, step: int) -> Script:
    """The script with `:step` set."""
    return script.with_variables({STEP: str(step)})
