"""Whether a server has room for a run: connections and disk."""

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

import msgspec

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import examined
from pgworkbench.engine.planning.estimate import CostEstimate, disk_limit
from pgworkbench.engine.planning.plan import Plan, smaller
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.loadgen.choice import rehearsal_alone
from pgworkbench.measure.catalog.spills import expected_spill
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.statements import QUERIES, tables_created

# The sampler, the engine's own session, and a few for the experiment's odd jobs.
_SPARE_CONNECTIONS = 3
_WAL_KEPT = 1024**3
_LOOK_ONLY = "BEGIN READ ONLY; SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = '10s'"


def connection_findings(server: TargetServer, clients: int) -> Iterator[Finding]:
    if server.capabilities.pooler:
        return
    wanted, free = clients + _SPARE_CONNECTIONS, server.capabilities.free_connections
    kept = math.ceil(server.capabilities.max_connections / 10) if server.production else 0
    if wanted > free - kept:
        reserve = f" On production, {kept:,} of them are left to others." if kept else ""
        yield Finding(
            Severity.BLOCKS,
            f"The run needs {wanted:,} connections ({clients:,} clients and "
            f"{_SPARE_CONNECTIONS} of its own), and {free:,} are free.{reserve}",
            "Use fewer clients, or raise max_connections.",
        )


def disk_findings(server: TargetServer, plan: Plan, estimate: CostEstimate) -> Iterator[Finding]:
    """Check that the server's disk and the run's disk limit have room for its `estimate`."""
    less, needed = smaller(plan.values.size), _bytes(estimate.disk)
    if estimate.disk > disk_limit(plan):
        allowed = f"{controls.MAX_DISK.name} allows {_bytes(disk_limit(plan))}"
        message = f"The run needs about {needed} of disk, and {allowed}."
        yield Finding(Severity.BLOCKS, message, f"{less}, or raise max_disk if there is room.")
    if folder := server.data_folder():
        sharing = len(plan.targets) if server.sandbox else 1
        total = sharing * (estimate.disk + min(estimate.wal, _WAL_KEPT))
        if total > (room := shutil.disk_usage(folder).free):
            yield Finding(
                Severity.BLOCKS,
                f"The run needs about {_bytes(total)} of disk with its WAL, and {_bytes(room)} "
                "are free.",
                f"{less}, or free some space.",
            )
    elif estimate.disk > 1024**3:
        message = f"The server's free disk space cannot be seen, and the run needs about {needed}."
        yield Finding(Severity.NOTE, message, "Make sure that it has that much.")


def spilled_bytes(server: TargetServer, plan: Plan, cases: Sequence[CaseSpec]) -> float:
    """Estimate the most bytes of temporary files that any case's clients hold at once.

    It plans their queries on the user's own tables.
    """
    most = 0.0
    with closing(server.connect("admin")) as session:
        for case in cases:
            for load in (step for step in plan.steps(case) if isinstance(step, Load)):
                for script in examined(load.scripts):
                    spill = _script_spill(session, script, dict(plan.settings(case)))
                    most = max(most, load.clients * spill)
    return most


def _script_spill(session: PgSession, script: Script, settings: dict[str, str]) -> float:
    """Estimate a script's temporary files from its plans. The run's limit catches the rest."""
    # A sampling query would run, which nothing of the user's may do before the review.
    listed = {number: each for number, each in script.bindings.items() if not each.query}
    # So would a CREATE TABLE, to find the types of the placeholders after it.
    bound = msgspec.structs.replace(script, bindings={} if tables_created(script.sql) else listed)
    queries: list[str] = []
    with suppress(InputError), rehearsal_alone(bound, session).drawn(0, read_only=True) as found:
        queries += (each.text for each in found if each.tree.kind in QUERIES)
    spills = [0.0]
    for query in queries:
        session.query(_LOOK_ONLY)
        with suppress(QueryError):
            for setting in {"work_mem", "hash_mem_multiplier"} & set(settings):
                session.query(
                    Sql("SELECT set_config({it}, {to}, true)"), it=setting, to=settings[setting]
                )
            spills.append(expected_spill(session, query))
        session.query("ROLLBACK")
    return max(spills)


def _bytes(value: float) -> str:
    return format_value(value, Unit.BYTES)
