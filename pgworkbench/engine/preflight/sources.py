"""Checking that the user's data can be copied, and finding how large it is."""

from collections.abc import Collection

from pgworkbench.datacopy.source_database import SourceDatabase
from pgworkbench.datacopy.sources import Sources
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import Fill, TableSample
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.planning.estimate import EMPTY_DATABASE
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.target.poolers import probe_target
from pgworkbench.engine.target.server import TargetServer

_NO_LOCALE = Finding(
    Severity.LACKS,
    "The dump does not name its database's locale, so text sorts as in C, where LIKE 'abc%' can "
    "use a plain index.",
    "Set locale, or dump with --create or -Fc.",
)


def check_fill(
    server: TargetServer, plan: Plan, sources: Sources, fill: Fill
) -> tuple[float, list[Finding]]:
    """Return the estimated size of a copy, and what it will lack.

    Raise InputError if copying would do harm.
    """
    extensions: Collection[str]
    if fill.dump:
        dump = sources.dump(fill)
        extensions, size = dump.outline.extensions, dump.restored_bytes()
    else:
        database = sources.database(fill.server, server.endpoint)
        _refuse_pooler(database, plan.detects_pooler, server.stop)
        extent = database.extent()
        extensions, size = extent.extensions, max(extent.bytes - EMPTY_DATABASE, 0)
    findings = []
    if missing := sorted(set(extensions) - server.capabilities.available_extensions):
        findings.append(
            Finding(
                Severity.LACKS,
                f"This server lacks extensions that the data has: {', '.join(missing)}. Whatever "
                "needs them will be left out.",
                "Use a server or a folder of binaries that has them, if the workload needs them.",
                "missing-extension",
            )
        )
    takes_dumps_locale = fill.dump and server.sandbox and not plan.values.get(controls.LOCALE, "")
    if takes_dumps_locale and not sources.dump(fill).outline.locale:
        findings.append(_NO_LOCALE)
    return size, findings


def check_sample(server: TargetServer, sources: Sources, sample: TableSample) -> float:
    """The size of the whole table. Raise InputError unless it can be sampled."""
    if server.sandbox and not sample.server:
        raise InputError(
            f"A sandbox starts empty, so it has no table {sample.table}.",
            "Name the server that has it in table_server, or run on that server.",
        )
    return sources.database(sample.server, server.endpoint).table_bytes(sample.table)


def _refuse_pooler(database: SourceDatabase, detects_pooler: bool, stop: Stop) -> None:
    with database.reach() as endpoint:
        if probe_target(endpoint, stop, detects_pooler=detects_pooler).pooler:
            raise InputError(
                f"{endpoint.profile.name} is reached through a pooler, such as PgBouncer. "
                "pg_dump's settings would stay on its backends, and break your application.",
                "Connect to the server's own port, or give a dump or one table.",
            )
