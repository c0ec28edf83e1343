"""The declaration of an experiment: what to set up and what to measure.

Rounds, order, sampling, Stop, undo, statistics and storage belong to the engine. The wizard, the
command line and the result view all derive from this value.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Protocol, TypeVar

from pgworkbench.domain.experiment.cluster import Layout
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.needs import Need
from pgworkbench.domain.experiment.params import CaseSpec, Param, Values
from pgworkbench.domain.experiment.programs import ProgramCall
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import Axis, Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.workload.load import Load

T = TypeVar("T")
A = TypeVar("A")
Readings = Mapping[Metric, float | None]
# What the review step can show. A Script is SQL of the user's, which pre-flight also reads.
DeclaredStep = DataStep | Load | ProgramCall | Layout


class Topic(StrEnum):
    OWN = "Your own questions"
    STORAGE = "Storage and bloat"
    INDEXES = "Indexes and plans"
    MEMORY = "Connections and memory"
    RELEASES = "Releases and upgrades"
    OPERATIONS = "Operations"


class DataLocation(StrEnum):
    """Where a case's objects live."""

    SCHEMA = "schema"
    DATABASE = "database"
    DATABASE_IF_ALLOWED = "database-if-allowed"
    # The user's own tables, with every transaction read-only or not.
    EXISTING = "existing"
    EXISTING_WRITABLE = "existing-writable"


@dataclass(frozen=True)
class Cost:
    """A rough estimate for one case, on two cores. `disk` is for its data, the rest for a trial."""

    prepare_seconds: float = 0.3
    trial_seconds: float = 0.5
    disk: float = 0
    wal: float = 0
    xids: float = 0
    connections: int = 1


@dataclass(frozen=True)
class Publication:
    """Somebody else's result. `url` only where it is known."""

    credit: str
    finding: str
    url: str = ""

    def __str__(self) -> str:
        return (
            f"Published by {self.credit}, from another machine: {self.finding} {self.url}".strip()
        )

    @property
    def chart_credit(self) -> str:
        return f"Published figures: {self.credit}'s PostgreSQL blog, on another machine"


@dataclass(frozen=True)
class Stage:
    """The next step of a search: more rounds on these sandboxes."""

    versions: tuple[str, ...]
    rounds: int


class Lookup(Protocol):
    """What an experiment about another experiment may ask for."""

    def subject(self, name: str, given: Mapping[str, object]) -> tuple["Experiment", Values]:
        """A built-in experiment or an experiment file, with its values."""

    def releases(self) -> list[str]:
        """The versions that have a build, oldest first. This may need the network."""


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Most fields take a value, or a function of the run's values or of one cell."""

    id: str
    question: str
    topic: Topic
    # One line for its card, and a few for the wizard's first page.
    summary: str
    mechanism: str
    publication: Publication | None = None
    picture: Literal["bars", "lines", "curve", "intervals", "matrix", "plans"] = "bars"

    params: tuple[Param[Any], ...]
    # The first decides the answer.
    metrics: Sequence[Metric] | Callable[[Values], Sequence[Metric]]
    # Factors that come from the values, after those among `params`.
    axes: Callable[[Values], Sequence[Axis]] | None = None
    # Raises `values.problem(...)` for values that do not go together.
    check: Callable[[Values], None] | None = None
    # The parameter, a mapping, that takes every `--set` name that is no parameter's.
    others: Param[Any] | None = None
    # The factors that verdicts compare across; by default all but `server`. If they do not vary,
    # those that do take their place. None for no verdicts.
    across: Sequence[str] | Callable[[Values], Sequence[str]] | None = ()

    needs: Sequence[Need] | Callable[[CaseSpec], Sequence[Need]] = ()
    cost: Callable[[CaseSpec], Cost]
    # What makes a case's data. The engine runs these steps, and the review shows them.
    data: Iterable[DataStep] | Callable[[CaseSpec], Iterable[DataStep]] = ()
    # For the review step: what `measure` will run.
    statements: Iterable[DeclaredStep] | Callable[[CaseSpec], Iterable[DeclaredStep]]
    sandboxes: Sequence[str] | Callable[[Values], Sequence[str]] = ("17",)
    least_servers: int = 1
    sandbox_settings: Mapping[str, str] | Callable[[Values], Mapping[str, str]] = field(
        default_factory=dict
    )
    # More conda-forge packages for its sandboxes, such as postgis.
    sandbox_packages: tuple[str, ...] = ()

    space: DataLocation | Callable[[Values], DataLocation] = DataLocation.SCHEMA
    # Factors that leave the data alone: their cases share one dataset.
    shared: Sequence[str] | Callable[[Values], Sequence[str]] = ()
    # Whether a trial changes the data, which is then put back before the next one.
    writes: bool | Callable[[CaseSpec], bool] = False
    # Applied at the narrowest scope that works, and read back, before each trial.
    settings: Callable[[CaseSpec], Mapping[str, str]] | None = None
    # Its own curves, and live series that it names differently.
    series: tuple[SeriesKind, ...] = ()
    # Whether the live size is that of the system catalogs, and not of its own tables.
    in_catalogs: bool = False

    measure: Callable[[Trial], Readings]
    # Called once every case has a valid trial, with the comparisons in `run.outcome`. What it
    # leaves empty stays as any run would have it.
    report: Callable[[Run, Values], Outcome] | None = None

    # For an experiment about another: the one that really runs, and its search.
    compose: Callable[[Values, Lookup], tuple["Experiment", Values]] | None = None
    search: Callable[[Run], Stage | None] | None = None


def evaluate(declared: T | Callable[[A], T], argument: A) -> T:
    """A field's value, whichever way it was declared."""
    return declared(argument) if callable(declared) else declared
