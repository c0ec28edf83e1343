"""A review in words, and as JSON."""

import re
from dataclasses import asdict
from typing import Any

from pgworkbench.domain.units import Unit, format_value, format_wait, plural, significant
from pgworkbench.engine.planning.estimate import CostEstimate
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.preflight.review import Review


def cost_figures(plan: Plan, estimate: CostEstimate) -> dict[str, str]:
    """The estimate's figures as text, by their labels."""
    rounds = plan.method.rounds
    cases = len(plan.targets) * len(plan.cases(""))
    return {
        "Time": f"about {format_wait(estimate.seconds)}",
        "Trials": f"{plural(cases, 'case')} × {plural(rounds, 'round')}",
        "Clients": f"up to {estimate.connections:,} at once",
        "Disk": _about(estimate.disk, Unit.BYTES),
        "WAL": _about(estimate.wal, Unit.BYTES),
        "Transaction ids": _about(estimate.xids, Unit.COUNT),
    }


def review_text(review: Review, *, with_script: bool) -> str:
    plan = review.plan
    lines = [plan.title or plan.experiment.question, ""]
    lines += [f"{name}: {figure}" for name, figure in cost_figures(plan, review.estimate).items()]
    lines += ["", *review.notes] if review.notes else []
    lines += ["", asks_text(plan)] if plan.asks else []
    for server in review.servers:
        version = f" (PostgreSQL {server.version})" if server.version else ""
        lines += ["", f"{server.server}{version}{', PRODUCTION' if server.production else ''}"]
        lines += [f"  {text}" for text in review.changes[server.server]]
        lines += [f"  Server-wide: {text}" for text in review.server_wide[server.server]]
        lines += [f"  {found.message} {found.fix}".rstrip() for found in server.findings]
    return "\n".join([*lines, "", *([review.script, "", plan.command] if with_script else [])])


def asks_text(plan: Plan) -> str:
    lead = "This comes from a file or a stored run, so nothing is reached until you allow it to:"
    return "\n".join([lead, *(f"  {ask}" for ask in plan.asks)])


def review_document(review: Review) -> dict[str, Any]:
    plan = review.plan
    return {
        "experiment": plan.experiment.id,
        "parameters": plan.parameters,
        "cases": [{"factors": c.levels} for name in plan.targets for c in plan.cases(name)],
        "rounds": plan.method.rounds,
        "estimate": asdict(review.estimate),
        "asks": list(plan.asks),
        "servers": [
            {
                "name": server.server,
                "version": server.version or None,
                "production": server.production is not None,
                "changes": review.changes[server.server],
                "server_wide": review.server_wide[server.server],
                "findings": [
                    {"severity": f.severity, "message": f.message, "fix": f.fix, "code": f.code}
                    for f in server.findings
                ],
            }
            for server in review.servers
        ],
        "sql": review.script,
        "command": plan.command,
    }


def _about(value: float, unit: Unit) -> str:
    # Two figures: it is an estimate.
    number, gap, suffix = re.findall(r"([\d.,]+)( ?)(.*)", format_value(value, unit, short=True))[0]
    rounded = significant(float(f"{float(number.replace(',', '')):.2g}"))
    return f"about {rounded}{gap}{suffix}" if value else "hardly any"
