"""What an experiment's `measure` is handed. The engine implements it.

At Stop every call ends by raising, and all that a call creates goes when the run ends.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.needs import ServerFacts
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param
from pgworkbench.domain.experiment.programs import Programs
from pgworkbench.domain.experiment.readings import (
    Attempt,
    Footprint,
    Memory,
    RelationSize,
    ScriptWork,
)
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.runs import Level, LogKind
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.records.statement_traces import RelationLock
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load, LoadResult
from pgworkbench.domain.workload.session_events import Traces
from pgworkbench.domain.workload.work import Work, WorkResult

T = TypeVar("T")
L = TypeVar("L", bound=Level)


class Session(Protocol):
    """One connection in autocommit, inside the dataset. Keywords fill a template."""

    @property
    def pid(self) -> int: ...

    def execute(self, statement: Sql | str, /, **bound: object) -> float:
        """Run a statement, and return the seconds that it took."""

    def rows(self, statement: Sql | str, /, **bound: object) -> list[tuple[Any, ...]]: ...

    def value(self, statement: Sql | str, /, **bound: object) -> Any:
        """The first column of the first row, or None."""

    def attempt(self, statement: Sql | str, /, **bound: object) -> Attempt:
        """Run a statement whose refusal is a result and not a failure."""

    def plan(self, query: Sql | str, /, *, analyze: bool = False, **bound: object) -> QueryPlan: ...

    def size(self, relation: str) -> RelationSize:
        """The size of a table, or in `table` that of an index."""

    def index_sizes(self, table: str) -> dict[str, int]:
        """The size of each index, in order of creation."""

    def vacuum(self, table: str, options: str = "") -> tuple[str, ...]:
        """VACUUM a table, with the options in its parentheses. Return the server's notices."""

    def close(self) -> None: ...


class LiveDisplay(Protocol):
    """What the user sees while a trial runs."""

    def progress(self, fraction: float) -> None:
        """Say how far the trial has come."""

    def begin_step(self, text: str, seconds: float = 0) -> None:
        """Name the part of a long trial that begins now, with its expected time."""

    def sample(self, done: int = 0) -> None:
        """Sample the live series now, after a step that did `done` more transactions."""

    def add_point(self, kind: SeriesKind, value: float) -> None:
        """Add a value of the experiment's own to a live series, at the present time."""

    def trace(self, kind: SeriesKind, x: float, y: float) -> None:
        """Add a point to one of the experiment's own curves, whose x is not time."""

    def mark(self, label: str) -> None:
        """Mark this moment on the live charts."""

    def show(self, table: Table) -> None:
        """Put a small table beside the live charts."""

    def log(self, kind: LogKind, text: str) -> None:
        """Add to the run's log what no session of the trial ran."""

    def problem(self, error: WorkbenchError) -> None:
        """Show an error that is a finding, with the detail that no note may keep."""


class Examination(Protocol):
    """What a load's scripts do, found by running them in transactions that are rolled back.

    Mappings are by script name. Of a saved workload, all but `locks` have only the worst few.
    """

    def plans(self, *, analyzed: bool = False) -> dict[str, list[QueryPlan]]:
        """The plans of each statement that has any, the usual one first.

        If `analyzed`, they have the figures of an execution for `work`.
        """

    def work(self) -> dict[str, ScriptWork]:
        """Each script's buffers and rows. They are found once for a case."""

    def lines_without_rows(self) -> dict[str, set[int]]:
        """For each script, the lines of the queries that find no row.

        If the load writes, a query counts only if it finds none both before the load and after it.
        """

    def locks(self) -> dict[str, set[RelationLock]]:
        """For each script, the locks that it takes on the data's relations."""

    def digests(self, *, count_only: bool) -> dict[str, list[str]]:
        """Digests of the rows that the scripts return: a line for each draw of their values."""


class Backends(Protocol):
    """The memory of the server's backends. Declare the need `backend_memory`."""

    def memory(self, pid: int) -> Memory:
        """One backend's RSS and private memory. It is cheap enough to read after each step."""

    def footprints(self, pids: Sequence[int]) -> list[Footprint]:
        """These backends' memory in detail; empty where it cannot be read."""


class SandboxControl(Protocol):
    """What a trial may do to a sandbox, and to no other server. Declare the need `sandbox`."""

    @property
    def data_folder(self) -> Path: ...

    @property
    def bin_folder(self) -> Path: ...

    def stopped(self, *, evict: Sequence[Path] = ()) -> AbstractContextManager[None]:
        """Shut the sandbox down for a `with` block. This closes every session of the trial.

        The files to `evict` leave the system's cache, and the trial then counts as a cold one.
        """


class Trial(Protocol):
    """One measurement of a case, on its server. `trial[PARAM]` is the case's value or level."""

    @overload
    def __getitem__(self, param: Factor[L]) -> L: ...
    @overload
    def __getitem__(self, param: Param[T]) -> T: ...

    # What it is a trial of.

    @property
    def case(self) -> CaseSpec: ...

    @property
    def server(self) -> ServerFacts: ...

    @property
    def names(self) -> Mapping[str, str]:
        """The objects that data steps have made or chosen, by their keys in templates."""

    def setting_origins(self) -> dict[str, SettingOrigin]:
        """Each setting that the run gives a value, as the server had it before."""

    # Doing the work.

    @property
    def db(self) -> Session:
        """A session with the case's settings, new in each trial."""

    def connect(self, settings: Mapping[str, str] | None = None) -> Session:
        """Open one more session. It closes with the trial at the latest."""

    def run(self, steps: Iterable[DataStep]) -> None:
        """Run data steps within the trial. List the same ones among its `statements`."""

    def extension(self, name: str, /) -> Verbatim | None:
        """The schema of an extension, created for the run if need be; None if it cannot be."""

    def tables(self) -> list[str]:
        """The scratch tables, as SQL spells them."""

    def run_load(self, load: Load) -> LoadResult:
        """Warm up, then measure a load. If it aborts, the trial is invalid.

        The columns of its probes are recorded as metrics. List such a load among `statements`.
        """

    def work(self, work: Work) -> WorkResult:
        """Measure a fixed amount of work, and record its probes. List it among `statements`."""

    @property
    def traces(self) -> Traces:
        """What the dry run saw of the migrations of all cases with this data, by their names."""

    def examine(self, load: Load) -> Examination: ...

    @property
    def backends(self) -> Backends: ...

    @property
    def programs(self) -> Programs: ...

    @property
    def sandbox(self) -> SandboxControl: ...

    @property
    def stop(self) -> Stop:
        """The user's Stop, for an experiment that waits or starts processes by itself."""

    # Telling what it found, besides the readings that `measure` returns.

    @property
    def live(self) -> LiveDisplay: ...

    def record(self, metric: Metric, value: float | None, part: str = "") -> None:
        """Keep a metric's value, or that of one part such as a script or an index."""

    def record_load(self, result: LoadResult) -> None:
        """Keep TPS, latency and its percentiles, overall and for each script."""

    def note(self, key: str, value: object) -> None:
        """Keep a finding that is no number, for the report. It must be plain data or a Struct."""

    def warn(self, code: str, message: str) -> None:
        """Add a warning to the result."""
