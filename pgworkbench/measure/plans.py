"""Reading EXPLAIN's JSON."""

from collections.abc import Iterator
from typing import Any

from pgworkbench.domain.records.plans import PlanNode, QueryPlan
from pgworkbench.domain.sql import Sql

EXPLAIN = Sql("EXPLAIN (FORMAT JSON) {explained}")
# Timing each node would slow the very query whose time we want.
EXPLAIN_ANALYZE = Sql("EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {explained}")
_STRATEGIES = {"Hashed": "HashAggregate", "Sorted": "GroupAggregate", "Mixed": "MixedAggregate"}


def read_plan(document: Any) -> QueryPlan:
    whole = document[0]
    top, jit = whole["Plan"], whole.get("JIT", {})
    blocks = [top[key] for key in ("Shared Hit Blocks", "Shared Read Blocks") if key in top]
    return QueryPlan(
        nodes=tuple(_nodes(top, 0)),
        seconds=whole["Execution Time"] / 1000 if "Execution Time" in whole else None,
        buffers=sum(blocks) if blocks else None,
        jit_functions=jit.get("Functions", 0),
        jit_inlined=jit.get("Options", {}).get("Inlining", False),
    )


def _nodes(node: dict[str, Any], depth: int) -> Iterator[PlanNode]:
    index = node.get("Index Name", "")
    yield PlanNode(
        depth, _label(node), node["Total Cost"], node["Plan Rows"], node.get("Actual Rows"), index
    )
    for child in node.get("Plans", ()):
        yield from _nodes(child, depth + 1)


def _label(node: dict[str, Any]) -> str:
    kind = node["Node Type"]
    if kind == "Aggregate":
        kind = _STRATEGIES.get(node.get("Strategy", ""), kind)
    words = [
        "Parallel" if node.get("Parallel Aware") else "",
        node.get("Operation", kind) if kind == "ModifyTable" else kind,
        f"({node['Join Type'].lower()})" if node.get("Join Type", "Inner") != "Inner" else "",
        f"using {node['Index Name']}" if "Index Name" in node else "",
        *(f"on {node[key]}" for key in ("Relation Name", "CTE Name") if key in node),
        "(on disk)" if node.get("Sort Space Type") == "Disk" else "",
    ]
    return " ".join(filter(None, words))
