"""What an experiment's `measure` is handed. The engine implements it.

Every call returns at Stop by raising, and everything that a call creates goes when the run ends.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar, overload

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.admin import Admin
from pgworkbench.domain.experiment.cluster import Cluster, Layout
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param
from pgworkbench.domain.experiment.programs import Programs
from pgworkbench.domain.experiment.readings import Attempt, Memory, RelationSize, ScriptWork
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.runs import Level
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.workload.load import Load, LoadResult

T = TypeVar("T")
L = TypeVar("L", bound=Level)


class Session(Protocol):
    """One connection in autocommit, inside the scratch space. Keywords fill a template."""

    @property
    def pid(self) -> int: ...

    def execute(self, statement: Sql | str, /, **bound: object) -> float:
        """Return the seconds that it took."""

    def rows(self, statement: Sql | str, /, **bound: object) -> list[tuple[Any, ...]]: ...

    def value(self, statement: Sql | str, /, **bound: object) -> Any:
        """The first column of the first row, or None."""

    def attempt(self, statement: Sql | str, /, **bound: object) -> Attempt:
        """Run a statement whose refusal is a result and not a failure."""

    def copy(self, statement: Sql | str, rows: Iterable[Sequence[object]], /) -> None:
        """Stream rows to a COPY … FROM STDIN."""

    def plan(self, query: Sql | str, /, *, analyze: bool = False, **bound: object) -> QueryPlan: ...

    def size(self, relation: str) -> RelationSize:
        """Of a table, or in `table` of an index."""

    def index_sizes(self, table: str) -> dict[str, int]:
        """In order of creation."""

    def vacuum(self, table: str, options: str = "") -> tuple[str, ...]:
        """`options` as inside VACUUM's parentheses. Return the server's notices."""

    def close(self) -> None: ...


class Trial(Protocol):
    """One measurement of a case, on its server."""

    @overload
    def __getitem__(self, param: Factor[L]) -> L: ...
    @overload
    def __getitem__(self, param: Param[T]) -> T: ...

    @property
    def cell(self) -> CaseSpec: ...

    @property
    def server(self) -> Capabilities: ...

    @property
    def sandbox(self) -> bool: ...

    @property
    def db(self) -> Session:
        """A session with the case's settings, new in each trial."""

    def connect(self, settings: Mapping[str, str] | None = None) -> Session:
        """One more session. It closes with the trial at the latest."""

    def progress(self, fraction: float) -> None:
        """How far this trial has come."""

    def extension(self, name: str, /) -> Verbatim | None:
        """The schema of an extension, created for the run if need be; None if it cannot be."""

    def run(self, steps: Iterable[DataStep]) -> None:
        """Run data steps within the trial. List the same ones among its `statements`."""

    def tables(self) -> list[str]:
        """The scratch tables, as SQL spells them."""

    @property
    def admin(self) -> Admin:
        """Roles, tablespaces, caches and restarts."""

    def pgbench(self, load: Load) -> LoadResult:
        """Warm up, then measure. If pgbench aborts, the trial is invalid."""

    def record_load(self, result: LoadResult) -> None:
        """Record TPS, latency and its percentiles, overall and for each script."""

    def plans(self, load: Load) -> dict[str, list[QueryPlan]]:
        """The plans of each statement that has any, the usual one first. Nothing is committed."""

    def work(self, load: Load) -> list[ScriptWork]:
        """For each script: its buffers and rows, found once for the case by running it."""

    def lines_without_rows(self, load: Load) -> list[set[int]]:
        """For each script, the queries that meet no row, before a load that writes or after it."""

    def digests(self, load: Load, *, count_only: bool) -> list[str]:
        """Digests of the rows that its scripts return: a line for each draw of their values."""

    def setting_origins(self) -> dict[str, SettingOrigin]:
        """Each setting that the run gives a value, as the server had it before."""

    def sample(self, done: int = 0) -> None:
        """Sample the live series now, after a step that did `done` more transactions."""

    def memory(self, session: Session) -> Memory:
        """Of that session's backend. Declare the need `backend_memory`."""

    def dead_tuples(self, table: str) -> int: ...

    def index_entries(self, index: str) -> int | None:
        """Of a B-tree, dead ones included; None where pgstattuple may not be used."""

    def next_xid(self) -> int:
        """The transaction id that the server will hand out next; asking uses none."""

    def record(self, metric: Metric, value: float | None, part: str = "") -> None: ...

    def trace(self, kind: SeriesKind, x: float, y: float) -> None:
        """Add a point to one of the experiment's own curves."""

    def note(self, key: str, value: object) -> None:
        """Keep a finding that is no number, for the report. It must be plain data or a Struct."""

    def warn(self, code: str, message: str) -> None: ...

    def tell(self, error: WorkbenchError) -> None:
        """Show the user an error that is a finding, with the detail that no note may keep."""

    def mark(self, label: str) -> None:
        """Mark this moment on the live charts."""

    def show(self, table: Table) -> None:
        """Put a small table beside the live charts."""

    def cluster(self, layout: Layout) -> Cluster:
        """Start a Patroni cluster from the sandbox's build."""

    @property
    def tools(self) -> Programs:
        """Client programs, such as pg_dump."""
