"""How many bytes of temporary files a query will write, as far as its plan tells."""

from typing import Any

from pgworkbench.domain.sql import Verbatim
from pgworkbench.measure.plans import EXPLAIN
from pgworkbench.measure.session import PgSession

_WORK_MEM = """
    SELECT pg_size_bytes(current_setting('work_mem')),
           coalesce(current_setting('hash_mem_multiplier', true)::float8, 1)
"""
# What a row takes beyond its columns.
_IN_MEMORY, _ON_DISK = 40, 12
_KEEP_THEIR_ROWS = ("Sort", "Materialize", "Function Scan", "CTE Scan")


def expected_spill(session: PgSession, query: str) -> float:
    ((work_mem, multiplier),) = session.query(_WORK_MEM)
    top = session.query(EXPLAIN, explained=Verbatim(query))[0][0][0]["Plan"]
    return _spill(top, work_mem, multiplier * work_mem, processes=1, limit=None)


def _spill(
    node: dict[str, Any], work_mem: float, hash_mem: float, processes: int, limit: float | None
) -> float:
    """Estimate the bytes that a plan node and those below it spill.

    Below a Gather, the plan counts the rows of just one of the `processes`.
    """
    kind, children = node["Node Type"], node.get("Plans", [])
    own = 0.0
    if kind in _KEEP_THEIR_ROWS:
        # A sort below a small LIMIT keeps only the first rows.
        kept = min(limit, node["Plan Rows"]) if limit and kind == "Sort" else node["Plan Rows"]
        own = _on_disk(node) if kept * (node["Plan Width"] + _IN_MEMORY) > work_mem else 0
    elif kind == "Hash Join":
        inner = children[-1]
        batched = inner["Plan Rows"] * (inner["Plan Width"] + _IN_MEMORY) > hash_mem
        own = sum(map(_on_disk, children[-2:])) if batched else 0
    elif node.get("Planned Partitions"):
        own = _on_disk(children[-1])
    below = node.get("Workers Planned", processes - 1) + 1
    limit = node["Plan Rows"] if kind == "Limit" else limit if kind == "Gather Merge" else None
    return own * processes + sum(_spill(c, work_mem, hash_mem, below, limit) for c in children)


def _on_disk(node: dict[str, Any]) -> float:
    return float(node["Plan Rows"] * (node["Plan Width"] + _ON_DISK))
