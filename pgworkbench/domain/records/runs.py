"""A run as the library keeps it: what was planned, what was measured, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from pgworkbench.domain.records.histogram import Histogram
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Notice, Outcome
from pgworkbench.domain.records.series import Mark, Series, SeriesKind
from pgworkbench.domain.records.servers import Machine, ServerInfo, Target
from pgworkbench.domain.records.stages import StageRecord
from pgworkbench.domain.records.statements import ByStatement
from pgworkbench.domain.records.workloads import SavedWorkload
from pgworkbench.domain.units import Unit, format_value

Level = int | float | str
Levels = dict[str, Level]
LogKind = Literal["info", "sql", "command", "warning", "error"]
SERVER = "server"
VARIANT = "variant"
# What the wizard calls the variant that leaves everything as it is.
NO_CHANGE = "no change"
# The variant that has what an advisor's search proposes.
PROPOSED = "proposed"
LONGEST_TITLE = 300


class Status(StrEnum):
    """Whether a run is still running, or how it ended."""

    RUNNING = "running"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class Axis(Struct, frozen=True):
    """A factor with the levels that this run gives it. The first level is the baseline."""

    name: str
    label: str
    levels: tuple[Level, ...]
    unit: Unit = Unit.PLAIN

    def spell(self, level: Level) -> str:
        return level if isinstance(level, str) else format_value(level, self.unit)


class Method(Struct, frozen=True, kw_only=True):
    """How trials were ordered and judged."""

    rounds: int = 1
    seed: int = 0
    # `blocks` is A, B, B, A, for changes that are slow; `sequential` trials cannot be paired.
    order: Literal["interleaved", "blocks", "sequential"] = "interleaved"
    margin: float = 0.03
    # The metric that decides the answer, and the factors that it is compared across.
    primary: str = ""
    across: tuple[str, ...] = ()
    # If the cases took turns at each statement: the fresh rounds, after `rounds`, for the suspects.
    confirming_rounds: int = 0
    # Of an advisor: the seconds that its search and its trials could take together.
    budget: float = 0

    @property
    def alternates(self) -> bool:
        """Whether the statements ran one at a time, in each case by turns."""
        return self.confirming_rounds > 0


class RunSpec(Struct, frozen=True, kw_only=True):
    """What the trials are of, and how that was chosen. It holds no password."""

    experiment: str
    question: str
    parameters: dict[str, Any] = {}
    # The first is always `server`.
    axes: tuple[Axis, ...]
    cases: tuple[Levels, ...]
    metrics: tuple[Metric, ...]
    series: tuple[SeriesKind, ...] = ()
    method: Method = Method()
    targets: tuple[Target, ...] = ()
    servers: tuple[ServerInfo, ...] = ()
    machine: Machine = Machine()
    # Ways to repeat the run: a shell command, and the text of an experiment file.
    command: str = ""
    experiment_file: str = ""
    app_version: str = ""
    # What was tested, where the question does not say: `work_mem and jit for 5 statements`.
    subject: str = ""
    # The saved workload as it was when the run began.
    workload: SavedWorkload | None = None
    stages: tuple[StageRecord, ...] = ()

    @property
    def usual_title(self) -> str:
        """The run's title, unless the user gives it another."""
        return self.subject or self.question

    def metric(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)

    def axis(self, name: str) -> Axis:
        return next(axis for axis in self.axes if axis.name == name)

    def case_name(self, case: int) -> str:
        """A case's name, from the levels that set it apart: `15.6, clients 8`."""
        return self.name_of(self.cases[case])

    def name_of(self, levels: Mapping[str, Level]) -> str:
        axes = [axis for axis in self.axes if axis.name in levels]
        varying = [axis for axis in axes if len(axis.levels) > 1] or axes[-1:]
        return ", ".join(_named(axis, levels[axis.name]) for axis in varying)


class TrialRecord(Struct, frozen=True, kw_only=True):
    """One measurement of one case. A metric that could not be read is absent, never zero."""

    index: int
    case: int
    round: int
    # Seconds since the run began.
    start: float = 0.0
    end: float = 0.0
    values: dict[str, float] = {}
    # A metric broken down, by script, statement or index: metric name, then part.
    parts: dict[str, dict[str, float]] = {}
    # Latencies by script; the key "" holds all of them.
    histograms: dict[str, Histogram] = {}
    # The experiment's own findings, such as a plan.
    notes: dict[str, Any] = {}
    # What the validity checks need: counter deltas and the like.
    evidence: dict[str, Any] = {}
    warnings: tuple[Notice, ...] = ()
    invalid: Notice | None = None


class LogLine(Struct, frozen=True):
    """A line of a run's log. `sql` and `command` lines are the exact text that was run."""

    at: float
    kind: LogKind
    text: str


class RunHeader(Struct, frozen=True, kw_only=True):
    """A run as a list shows it."""

    id: int
    # The same in every library that the run is copied to.
    uid: str
    experiment: str
    title: str
    status: Status
    started: datetime
    finished: datetime | None = None
    conclusion: str = ""
    parameters: dict[str, Any] = {}
    servers: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    notes: str = ""
    starred: bool = False
    headline: str = ""


@dataclass(frozen=True, kw_only=True)
class Run:
    """A whole run: its plan, its measurements and its outcome."""

    header: RunHeader
    spec: RunSpec
    trials: tuple[TrialRecord, ...] = ()
    series: tuple[Series, ...] = ()
    marks: tuple[Mark, ...] = ()
    log: tuple[LogLine, ...] = ()
    # Why a series could not be read, by its name.
    unavailable: Mapping[str, str] = field(default_factory=dict)
    outcome: Outcome = field(default_factory=Outcome)
    by_statement: ByStatement = field(default_factory=ByStatement)
    # The user's edits to each chart, by its name; `charts` gives them their meaning.
    chart_edits: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


def _named(axis: Axis, level: Level) -> str:
    """A level as a case's name shows it.

    `lz4` stands alone; `8` and `off` get their factor's name.
    """
    text = axis.spell(level)
    is_a_name = text[:1].isalpha() or (axis.name == "variant" and " " in text)
    bare = axis.name == SERVER or (is_a_name and text not in ("on", "off"))
    return text if bare else f"{axis.name} {text}"
