"""Probes: queries of the user's whose columns become metrics and series."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pgworkbench.domain.errors import InputError, Place
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.series import OUR_SERIES, SeriesKind
from pgworkbench.domain.units import Unit

MAX_PROBES = 16
# Of all the probes together.
MAX_COLUMNS = 64
# Of one probe in one trial.
MAX_READINGS = 100_000
SHORTEST_INTERVAL = 0.1
USUAL_TIMEOUT = 10.0

# The codes of warnings.
PROBE_CUT_OFF = "probe-cut-off"
NO_READING = "no-reading"

# The spellings of each unit. Any other unit only goes into the metric's label.
UNITS = {unit.value: unit for unit in Unit} | {
    "b": Unit.BYTES,
    "rows": Unit.COUNT,
    "seconds": Unit.SECONDS,
    "milliseconds": Unit.MILLISECONDS,
    "percent": Unit.PERCENT,
}

# When a probe is read. A number is an interval in seconds.
Schedule = Literal["end", "step"] | float


@dataclass(frozen=True)
class ProbeColumn:
    """What the user says of one column. A `counter` reports its change since before the work."""

    unit: str = ""
    better: Better | None = None
    counter: bool = False
    label: str = ""


@dataclass(frozen=True)
class Probe:
    """A query that returns one row of numbers, and when it is read."""

    script: Script
    every: Schedule = "end"
    # By name in lower case. A column that is not among them is reported, and never judged.
    columns: Mapping[str, ProbeColumn] = field(default_factory=dict)
    # The seconds after which a reading is cut off.
    timeout: float = USUAL_TIMEOUT

    @property
    def interval(self) -> float | None:
        """The seconds between its readings, if it is read by the clock."""
        return None if isinstance(self.every, str) else self.every

    @property
    def when(self) -> str:
        """Its schedule in words: `after each step`."""
        if self.interval:
            return f"every {self.interval:g} s"
        return "at the end" if self.every == "end" else "before the first step, and after each"

    @property
    def has_counters(self) -> bool:
        return any(column.counter for column in self.columns.values())

    def column(self, name: str) -> ProbeColumn:
        return self.columns.get(name, ProbeColumn())

    def metric(self, name: str) -> Metric:
        column = self.column(name)
        label = column.label or name.replace("_", " ").capitalize()
        if (unit := UNITS.get(column.unit.lower())) is None:
            label, unit = f"{label} ({column.unit})", Unit.PLAIN
        return Metric(name, label, unit, column.better, exact_if_repeated=True)

    def series(self, name: str) -> SeriesKind | None:
        """The series of a column, with a live chart of its own; None if it is read only once."""
        if self.every == "end":
            return None
        metric = self.metric(name)
        own = f"probe_{name}" if name in OUR_SERIES else name
        return SeriesKind(own, metric.label, metric.unit, own, by_step=self.every == "step")


class ProbeSetup(NamedTuple):
    """A probe with the names of its columns, which only a server can tell."""

    probe: Probe
    columns: tuple[str, ...]


def name_taken(name: str, place: Place, *, by_a_probe: bool) -> InputError:
    whose = "another column" if by_a_probe else "a built-in metric"
    message = f'the column "{name}" has the name of {whose}.'
    return InputError(message, "Give it another name with AS.", place=place)
