"""What instruments return."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from pgworkbench.domain.errors import QueryError


@dataclass(frozen=True)
class RelationSize:
    """In bytes. `table` is the main fork alone; `total` has the other forks too."""

    table: int
    indexes: int
    toast: int
    total: int


@dataclass(frozen=True)
class Memory:
    """In bytes. RSS counts the shared buffers that a process has touched; `private` does not."""

    rss: int
    private: int


@dataclass(frozen=True)
class Attempt:
    """A statement that was allowed to fail."""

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


# A SettingOrigin's source in a sandbox, where the database or role that it copied has a value.
OF_THE_SOURCE = "source of the copy"


class SettingOrigin(Struct, frozen=True):
    """A setting's value for the run's role, and where that role may change it.

    `source` and `context` are those of pg_settings.
    """

    shown: str
    source: str
    context: str
    may_alter_system: bool
    # Whether today's value is one from ALTER SYSTEM; None where the role is not told.
    from_alter_system: bool | None = None
    may_reload: bool = True
    # Whether the role has a superuser's right to set it in a session, by being one or by a grant.
    granted: bool = False
    owns_database: bool = False
    superuser: bool = False


@dataclass(frozen=True)
class ScriptWork:
    """What one run of a script does, as the mean of `runs` with different values."""

    buffers: float | None
    rows_written: float
    # Of the queries that returned, counted or changed no row in any of them.
    lines_without_rows: tuple[int, ...]
    runs: int


class PlanNode(Struct, frozen=True):
    """`label` names the operation, its table and its index. Conditions are left out on purpose:
    they can quote the user's data."""

    depth: int
    label: str
    cost: float
    rows: float
    actual_rows: float | None = None
    index: str = ""


class QueryPlan(Struct, frozen=True):
    """The top node comes first. Time and buffers are there only after ANALYZE."""

    nodes: tuple[PlanNode, ...]
    seconds: float | None = None
    buffers: int | None = None
    jit_functions: int = 0
    jit_inlined: bool = False

    @property
    def top(self) -> PlanNode:
        return self.nodes[0]

    @property
    def shape(self) -> tuple[str, ...]:
        """Equal for two plans that do the same thing, whatever their estimates."""
        return tuple(f"{'  ' * node.depth}{node.label}" for node in self.nodes)

    def uses(self, index: str) -> bool:
        return any(node.index == index for node in self.nodes)
