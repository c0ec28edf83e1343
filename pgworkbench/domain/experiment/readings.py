"""What instruments return."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.records.plans import QueryPlan


@dataclass(frozen=True)
class RelationSize:
    """A relation's sizes in bytes.

    `table` is the main fork alone; `total` has the other forks too.
    """

    table: int
    indexes: int
    toast: int
    total: int


@dataclass(frozen=True)
class Memory:
    """A process's memory in bytes.

    `rss` counts the shared buffers that it has touched; `private` does not.
    """

    rss: int
    private: int

    @property
    def shared(self) -> int:
        # Windows counts private memory that is not resident too.
        return max(self.rss - self.private, 0)


@dataclass(frozen=True)
class Attempt:
    """The result of a statement that was allowed to fail."""

    rows: list[tuple[Any, ...]]
    columns: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    error: QueryError | None = None

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def sqlstate(self) -> str:
        return self.error.sqlstate if self.error else ""


# By a query's place in its script, and the plan's shape.
AnalyzedPlans = dict[tuple[Hashable, tuple[str, ...]], QueryPlan]


@dataclass(frozen=True)
class ScriptWork:
    """What one run of a script does, as the mean of `runs` with different values."""

    buffers: float | None
    rows_written: float
    # Of the queries that returned, counted or changed no row in any of them.
    lines_without_rows: tuple[int, ...]
    runs: int
    plans: AnalyzedPlans


@dataclass(frozen=True)
class Footprint:
    """One backend's memory, in bytes. Only Linux tells its page tables and `pss`.

    `pss` counts a shared page by its share; it needs smaps.
    """

    rss: int
    pss: int | None
    private: int
    page_tables: int | None
