"""A saved workload as the JSON that commands print."""

from typing import Any

import msgspec

from pgworkbench.domain.records.workloads import SavedWorkload, WorkloadStatement
from pgworkbench.domain.workload.saved import IN_A_MIX, notices_of, unbound, weight_of


def workload_document(workload: SavedWorkload) -> dict[str, Any]:
    return {
        "name": workload.name,
        "source": workload.source,
        "created": workload.created,
        "calls": workload.calls,
        "sessions": workload.sessions,
        "connections": workload.connections,
        "seconds": workload.seconds,
        "statements": [_statement(each) for each in workload.statements],
        "lines": {name: getattr(workload.lines, name) for name in ("used", "ignored", "unread")},
        "ignored_lines": workload.lines.reasons,
        "warnings": notices_of(workload),
    }


def _statement(statement: WorkloadStatement) -> dict[str, Any]:
    return {
        "id": statement.id,
        "name": statement.name,
        "sql": statement.sql,
        "calls": statement.calls,
        "total_ms": statement.total_ms,
        "failed": statement.failed,
        "kind": statement.kind,
        "weight": weight_of(statement) if statement.kind in IN_A_MIX else None,
        "left_out": statement.left_out,
        "bindings": msgspec.to_builtins(statement.bindings),
        "guessed": statement.guessed,
        "types": statement.types,
        "needs_values": unbound(statement),
    }
