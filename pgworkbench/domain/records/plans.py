"""Query plans, as a trial's notes hold them."""

from msgspec import Struct


class PlanNode(Struct, frozen=True):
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


class QueryPlan(Struct, frozen=True):
    """A query's plan, top node first. Time and buffers are there only after ANALYZE."""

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
        """The indented labels: equal for plans that do the same thing, whatever their estimates."""
        return tuple(f"{'  ' * node.depth}{node.label}" for node in self.nodes)

    def uses(self, index: str) -> bool:
        return any(node.index == index for node in self.nodes)
