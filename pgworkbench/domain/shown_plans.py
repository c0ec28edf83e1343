"""A plan that is shown at once, and never stored."""

from dataclasses import dataclass

from pgworkbench.domain.records.plans import QueryPlan


@dataclass(frozen=True)
class ShownPlan:
    """A plan with the conditions of each node, which can quote the user's values."""

    plan: QueryPlan
    conditions: tuple[str, ...]
    # Whether it leaves out partitions that a value has ruled out.
    is_pruned: bool
    remark: str = ""
