"""Query plans, as a run holds them."""

from msgspec import Struct

ON_DISK = " (on disk)"


class PlanNode(Struct, frozen=True, omit_defaults=True):
    """One node of a query plan.

    `label` names the operation, its table and its index. Conditions are left out on purpose: they
    can quote the user's data.
    """

    depth: int
    label: str
    cost: float
    rows: float
    actual_rows: float | None = None
    index: str = ""
    relation: str = ""
    # The rest is known only after ANALYZE. Rows are for one loop; the others are for all loops,
    # and take in the nodes below.
    loops: int | None = None
    ms: float | None = None
    buffers: int | None = None
    temp_bytes: int | None = None

    @property
    def operation(self) -> str:
        """The label without what only the execution decides."""
        return self.label.removesuffix(ON_DISK)

    @property
    def is_gather(self) -> bool:
        return self.label.startswith("Gather")


class QueryPlan(Struct, frozen=True, omit_defaults=True):
    """A query's plan, top node first. Time and buffers are there only after ANALYZE."""

    nodes: tuple[PlanNode, ...]
    seconds: float | None = None
    buffers: int | None = None
    jit_functions: int = 0
    jit_inlined: bool = False
    planning_ms: float | None = None

    @property
    def top(self) -> PlanNode:
        return self.nodes[0]

    @property
    def shape(self) -> tuple[str, ...]:
        """The indented labels: equal for plans that do the same thing, whatever their estimates."""
        return tuple(f"{'  ' * node.depth}{node.operation}" for node in self.nodes)

    @property
    def is_parallel(self) -> bool:
        return any(node.is_gather for node in self.nodes)

    def uses(self, index: str) -> bool:
        return any(node.index == index for node in self.nodes)
