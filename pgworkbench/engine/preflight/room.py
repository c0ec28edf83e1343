"""Whether a server has room for a run: connections and disk."""

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.domain.workload.load import Load
from pgworkbench.engine.planning.estimate import CostEstimate
from pgworkbench.engine.planning.plan import smaller
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.spills import expected_spill
from pgworkbench.measure.pgbench.rehearsal import Rehearsal
from pgworkbench.measure.pgbench.scripts import compile_script
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.statements import QUERIES, tables_created

# The sampler, the engine's own session, and a few for the experiment's odd jobs.
_SPARE_CONNECTIONS = 3
_WAL_KEPT = 1024**3
_LOOK_ONLY = "BEGIN READ ONLY; SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = '10s'"


def connection_findings(site: TargetServer, clients: int) -> Iterator[Finding]:
    if site.can.pooler:
        return
    wanted, free = clients + _SPARE_CONNECTIONS, site.can.free_connections
    kept = math.ceil(site.can.max_connections / 10) if site.production else 0
    if wanted > free - kept:
        reserve = f" On production, {kept:,} of them are left to others." if kept else ""
        yield Finding(
            Severity.BLOCKS,
            f"The run needs {wanted:,} connections ({clients:,} clients and "
            f"{_SPARE_CONNECTIONS} of its own), and {free:,} are free.{reserve}",
            "Use fewer clients, or raise max_connections.",
        )


def disk_findings(site: TargetServer, estimate: CostEstimate) -> Iterator[Finding]:
    """`estimate` is this server's."""
    plan = site.venue.plan
    less, needed = smaller(plan.values.size), _bytes(estimate.disk)
    if estimate.disk > plan.disk_limit():
        allowed = f"{controls.MAX_DISK.name} allows {_bytes(plan.disk_limit())}"
        message = f"The run needs about {needed} of disk, and {allowed}."
        yield Finding(Severity.BLOCKS, message, f"{less}, or raise max_disk if there is room.")
    if folder := data_folder(site):
        sharing = len(plan.targets) if site.sandbox else 1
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


def data_folder(site: TargetServer) -> Path | None:
    """Somewhere on the server's data disk, if that is a disk of this machine."""
    if site.sandbox:
        return site.sandbox.data
    if site.can.local:
        with site.admin() as session:
            shown = session.attempt("SHOW data_directory")
        with suppress(OSError):
            if shown.ok and shutil.disk_usage(shown.rows[0][0]):
                return Path(shown.rows[0][0])
    return None


def spilled_bytes(site: TargetServer, cells: Sequence[CaseSpec]) -> float:
    """The most temporary files that a case's clients hold at once, on the user's own tables."""
    plan, most = site.venue.plan, 0.0
    with closing(site.connect("admin")) as session:
        for cell in cells:
            for load in (step for step in plan.steps(cell) if isinstance(step, Load)):
                for script in load.scripts:
                    spill = _script_spill(session, script, dict(plan.settings(cell)))
                    most = max(most, load.clients * spill)
    return most


def _script_spill(session: PgSession, script: Script, settings: dict[str, str]) -> float:
    """It only plans. A statement that it cannot plan is left to the guard during the run."""
    # A sampling query would run, which nothing of the user's may do before the review.
    listed = {number: each for number, each in script.bindings.items() if not each.query}
    # So would a CREATE TABLE, to find the types of the placeholders after it.
    bound = msgspec.structs.replace(script, bindings={} if tables_created(script.sql) else listed)
    queries: list[str] = []
    with suppress(InputError):
        commands = compile_script(bound, "simple", session, {})
        with Rehearsal(commands, session, "simple", scale=1).drawn(0, read_only=True) as found:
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
