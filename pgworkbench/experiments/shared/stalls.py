"""What events cost a load, for the experiments that have them."""

from collections.abc import Sequence

from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.session_events import EventEnding, EventResult

LONGEST_STALL = Metric("longest_stall", "Longest stall", Unit.SECONDS, Better.LOWER)
EVENT_SECONDS = Metric("event_seconds", "Time of the events", Unit.SECONDS, Better.LOWER)


def event_seconds(events: Sequence[EventResult]) -> float | None:
    """The time of the events' SQL together; None unless each one ran to its end."""
    finished = events and all(event.ending is EventEnding.FINISHED for event in events)
    return sum(event.seconds for event in events) if finished else None
