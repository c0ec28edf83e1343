"""Reading EXPLAIN's JSON."""

import json
from collections.abc import Iterator
from typing import Any

from pgworkbench.domain.experiment.survey import VerbosePlan, plan_nodes
from pgworkbench.domain.records.plans import ON_DISK, PlanNode, QueryPlan
from pgworkbench.domain.shown_plans import ShownPlan
from pgworkbench.domain.sql import Sql

EXPLAIN = Sql("EXPLAIN (FORMAT JSON) {explained}")
# Timing each node would slow the very query whose time we want.
EXPLAIN_ANALYZE = Sql("EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {explained}")
EXPLAIN_TIMED = "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) "
_BLOCK_BYTES = 8192
_STRATEGIES = {"Hashed": "HashAggregate", "Sorted": "GroupAggregate", "Mixed": "MixedAggregate"}


def read_plan(document: Any) -> QueryPlan:
    whole = document[0]
    top, jit = whole["Plan"], whole.get("JIT", {})
    return QueryPlan(
        nodes=tuple(_nodes(top, 0)),
        seconds=whole["Execution Time"] / 1000 if "Execution Time" in whole else None,
        buffers=_buffers(top),
        planning_ms=whole.get("Planning Time"),
        jit_functions=jit.get("Functions", 0),
        jit_inlined=jit.get("Options", {}).get("Inlining", False),
    )


def read_shown_plan(text: str) -> ShownPlan:
    document = json.loads(text)
    nodes = list(plan_nodes(document[0]["Plan"]))
    is_pruned = any(node.get("Subplans Removed") for node in nodes)
    return ShownPlan(read_plan(document), tuple(map(_conditions, nodes)), is_pruned)


def _conditions(node: VerbosePlan) -> str:
    found = ((key, each) for key, each in node.items() if key.endswith(("Cond", "Filter", "Key")))
    return " · ".join(f"{key}: {x if isinstance(x, str) else ', '.join(x)}" for key, x in found)


def _nodes(node: dict[str, Any], depth: int, processes: int = 1) -> Iterator[PlanNode]:
    """The node and those below it. Each of the parallel `processes` counts as a loop."""
    loops, ms = node.get("Actual Loops", 0), node.get("Actual Total Time")
    written = node.get("Temp Written Blocks")
    yield PlanNode(
        depth,
        _label(node),
        node["Total Cost"],
        node["Plan Rows"],
        node.get("Actual Rows"),
        node.get("Index Name", ""),
        node.get("Relation Name", ""),
        loops=node.get("Actual Loops"),
        ms=None if ms is None else round(ms * loops / max(min(processes, loops), 1), 3),
        buffers=_buffers(node),
        temp_bytes=None if written is None else written * _BLOCK_BYTES,
    )
    for child in node.get("Plans", ()):
        is_parallel = "Workers Launched" in node and child.get("Parent Relationship") == "Outer"
        below = node["Workers Launched"] + 1 if is_parallel else processes
        yield from _nodes(child, depth + 1, below)


def _buffers(node: dict[str, Any]) -> int | None:
    blocks = [node[key] for key in ("Shared Hit Blocks", "Shared Read Blocks") if key in node]
    return sum(blocks) if blocks else None


def _label(node: dict[str, Any]) -> str:
    kind = node["Node Type"]
    if kind == "Aggregate":
        kind = _STRATEGIES.get(node.get("Strategy", ""), kind)
    words = [
        "Parallel" if node.get("Parallel Aware") else "",
        node.get("Operation", kind) if kind == "ModifyTable" else kind,
        "Backward" if node.get("Scan Direction") == "Backward" else "",
        f"({node['Join Type'].lower()})" if node.get("Join Type", "Inner") != "Inner" else "",
        f"using {node['Index Name']}" if "Index Name" in node else "",
        *(f"on {node[key]}" for key in ("Relation Name", "CTE Name") if key in node),
    ]
    return " ".join(filter(None, words)) + (
        ON_DISK if node.get("Sort Space Type") == "Disk" else ""
    )
