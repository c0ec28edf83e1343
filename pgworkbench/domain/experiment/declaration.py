"""The declaration of an experiment: what to set up and what to measure.

Rounds, order, sampling, Stop, undo, statistics and storage belong to the engine. The wizard, the
command line and the result view all derive from this value.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

from pgworkbench.domain.experiment.about import About
from pgworkbench.domain.experiment.data_steps import DataStep, Reset
from pgworkbench.domain.experiment.needs import Need
from pgworkbench.domain.experiment.params import CaseSpec, Param, Values
from pgworkbench.domain.experiment.programs import ProgramCall
from pgworkbench.domain.experiment.strategy import Strategy
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import Axis, Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.work import Work, at_step

T = TypeVar("T")
A = TypeVar("A")
Readings = Mapping[Metric, float | None]


class DataLocation(StrEnum):
    """Where a case's objects live."""

    SCHEMA = "schema"
    DATABASE = "database"
    DATABASE_IF_ALLOWED = "database-if-allowed"
    # The user's own tables, with every transaction read-only or not.
    EXISTING = "existing"
    EXISTING_WRITABLE = "existing-writable"


EXISTING_DATA = (DataLocation.EXISTING, DataLocation.EXISTING_WRITABLE)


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
class Described:
    """Something that a trial does without SQL, in words for the review."""

    text: str

    def __str__(self) -> str:
        return self.text


# What the review can show. A Script is SQL of the user's, which pre-flight also reads.
DeclaredStep = DataStep | Load | Work | ProgramCall | Described


@dataclass(frozen=True)
class DataSetup:
    """How an experiment's data is made, where it lives, and which cases share it."""

    # The engine runs these steps, and the review shows them.
    steps: Iterable[DataStep] | Callable[[CaseSpec], Iterable[DataStep]] = ()
    _: KW_ONLY
    location: DataLocation | Callable[[Values], DataLocation] = DataLocation.SCHEMA
    # Factors that leave the data alone: their cases share one dataset.
    shared: Sequence[str] | Callable[[Values], Sequence[str]] = ()
    # Whether a trial changes the data, which is then put back before the next one.
    writes: bool | Callable[[CaseSpec], bool] = False
    # Whether it lies in the system catalogs, whose size the live chart then shows.
    in_catalogs: bool = False
    # Whether each trial needs the cumulative statistics that the steps left. A copy of a database
    # has none, so the data is then made anew.
    keeps_statistics: bool | Callable[[CaseSpec], bool] = False


@dataclass(frozen=True)
class SandboxSetup:
    """The sandboxes that an experiment suggests, and what any sandbox needs for it."""

    versions: Sequence[str] | Callable[[Values], Sequence[str]] = ("17",)
    _: KW_ONLY
    settings: Mapping[str, str] = field(default_factory=dict)
    # More conda-forge packages, such as postgis.
    packages: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    """A question that the user can pick, and its parameters: an `Experiment` or a `Search`."""

    id: str
    question: str
    about: About
    params: tuple[Param[Any], ...]
    # Raises `values.problem(...)` for values that do not go together.
    check: Callable[[Values], None] | None = None
    sandboxes: SandboxSetup = SandboxSetup()


@dataclass(frozen=True, kw_only=True)
class Experiment(CatalogEntry):
    """What to set up, what to measure and what to conclude.

    Most fields take a value, or a function of the run's values or of one case.
    """

    # The first decides the answer.
    metrics: Sequence[Metric] | Callable[[Values], Sequence[Metric]]
    # Factors that come from the values, after those among `params`.
    axes: Callable[[Values], Sequence[Axis]] | None = None
    # The factors that verdicts compare across; by default all but `server`. If they do not vary,
    # those that do take their place. None for no verdicts.
    across: Sequence[str] | Callable[[Values], Sequence[str]] | None = ()
    needs: Sequence[Need] | Callable[[CaseSpec], Sequence[Need]] = ()
    cost: Callable[[CaseSpec], Cost]
    data: DataSetup = DataSetup()
    # Applied at the narrowest scope that works, and read back, before each trial.
    settings: Callable[[CaseSpec], Mapping[str, str]] | None = None
    # Its own curves, and live series that it names differently.
    series: Sequence[SeriesKind] | Callable[[Values], Sequence[SeriesKind]] = ()
    # For the review: what `measure` will run.
    statements: Iterable[DeclaredStep] | Callable[[CaseSpec], Iterable[DeclaredStep]]
    # Chooses the stages. Without one, there is a single stage of all the cases.
    strategy: Callable[[Values], Strategy] | None = None
    # Not for a load with an `alternation`, which the engine measures for all cases together.
    measure: Callable[[Trial], Readings] | None
    # Called once every case has a valid trial, with the comparisons in `run.outcome`. What it
    # leaves empty stays as any run would have it.
    report: Callable[[Run, Values], Outcome] | None = None


def evaluate(declared: T | Callable[[A], T], argument: A) -> T:
    """A field's value, whichever way it was declared."""
    return declared(argument) if callable(declared) else declared


def psql_scripts(step: DeclaredStep) -> list[Script]:
    """The user's SQL in a step, where it is in psql's dialect and not in pgbench's."""
    match step:
        case Script():
            return [step]
        case Reset():
            return [step.script]
        case Work():
            probes = [probe.script for probe in step.probes]
            counted = [at_step(script, 1) for script in (*step.scripts, *probes)]
            return [*counted, *(event.script for event in step.events)]
        case Load():
            return [*(each.script for each in step.probes), *(each.script for each in step.events)]
    return []
