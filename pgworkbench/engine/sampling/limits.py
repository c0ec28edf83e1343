"""The live memory and size series, and the guards that stop a run before it hurts the server."""

import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from pgworkbench.domain.errors import OverLimit, WorkbenchError
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.records.series import (
    INDEX_SERIES,
    PRIVATE_SERIES,
    RSS_SERIES,
    SIZE_SERIES,
    TOAST_SERIES,
)
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.sampling.sampler import Collector, SampleContext
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure import sizes
from pgworkbench.measure.host.portable_machine import PortableMachine
from pgworkbench.measure.host.server_machine import together

_BACKENDS = Sql("SELECT pid FROM pg_stat_get_activity(NULL) WHERE application_name = {ours}")
_DATABASE_SIZE = "SELECT pg_database_size(current_database())"
_TEMPORARY_FILES = Sql("""
    SELECT coalesce(sum(size), 0)::float8 FROM pg_ls_tmpdir()
    JOIN pg_stat_get_activity(NULL) ON starts_with(name, 'pgsql_tmp' || pid || '.')
    WHERE starts_with(application_name, {ours})
""")
_LAG = """
    SELECT application_name, max(pg_wal_lsn_diff(pg_current_wal_lsn(), replay_lsn))
    FROM pg_stat_replication WHERE replay_lsn IS NOT NULL GROUP BY 1
"""
_DISK_RESERVE = 64 * 1024**2


@dataclass
class Limits:
    """The limits of a run on one server, and what its guards remember from trial to trial."""

    disk_limit: float
    memory_limit: int
    lag_limit: int
    data_folder: Path | None
    datasets: list[Dataset] = field(default_factory=list)
    # Of the user's own database, when the run first saw it.
    first_size: int | None = None
    first_lag: dict[str, float] | None = None
    next_size_check: float = 0.0


def _bytes(value: float) -> str:
    return format_value(value, Unit.BYTES)


class MemoryCollector(Collector):
    """Samples the live memory series, and stops the run if a backend grows past the limit."""

    stepwise = True

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def sample(self, context: SampleContext) -> None:
        server = context.server
        if context.followed:
            found = PortableMachine().memory(context.session, [context.followed])
        elif server.machine:
            pids = context.session.query(_BACKENDS, ours=server.application_name)
            found = server.machine.memory(context.session, [pid for (pid,) in pids])
        else:
            return
        if not found:
            return
        rss, private = together(found)
        context.add_point(RSS_SERIES.name, rss)
        context.add_point(PRIVATE_SERIES.name, private)
        limit = self._limits.memory_limit
        if (most := max(memory.private for memory in found)) > limit and not context.followed:
            raise OverLimit(
                f"a backend on {server.name} reached {_bytes(most)} of private memory, "
                f"past the limit of {_bytes(limit)}.",
                "Raise max_memory if the server can take it.",
            )


class SizeCollector(Collector):
    """Samples the live size series, and stops the run if the datasets grow past the limit."""

    stepwise = True

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def begin(self, context: SampleContext) -> None:
        self.sample(context)

    def sample(self, context: SampleContext) -> None:
        dataset = context.dataset
        ((tables, *found),) = context.session.query(sizes.MANY_TABLES, **dataset.tables)
        if not tables or None in found:
            return
        for kind, size in zip((SIZE_SERIES, INDEX_SERIES, TOAST_SERIES), found, strict=True):
            context.add_point(kind.name, size)
        if dataset.dbname or dataset.schema:
            dataset.bytes = int(found[0])
            total = sum(each.bytes for each in self._limits.datasets)
            _check_growth(context, self._limits, total)


class DiskGuard(Collector):
    """Stops the run if the disk is almost full, or the database grows past the limit.

    It measures the whole database, since a table that is being created cannot be seen.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def begin(self, context: SampleContext) -> None:
        if self._limits.first_size is None:
            self.sample(context)

    def sample(self, context: SampleContext) -> None:
        limits, dataset = self._limits, context.dataset
        if (
            limits.data_folder
            and (free := shutil.disk_usage(limits.data_folder).free) < _DISK_RESERVE
        ):
            raise OverLimit(
                f"the disk of {context.server.name} is almost full, with {_bytes(free)} left.",
                "Free some space.",
            )
        if (
            dataset.location is DataLocation.EXISTING
            or (start := time.monotonic()) < limits.next_size_check
        ):
            return
        ((size,),) = context.session.query(_DATABASE_SIZE)
        # It visits every file, which in a large database takes a while.
        limits.next_size_check = start + 100 * (time.monotonic() - start)
        if limits.first_size is None:
            limits.first_size = 0 if dataset.dbname else size
        others = sum(each.bytes for each in limits.datasets if each is not dataset and each.dbname)
        _check_growth(context, limits, size + others - limits.first_size)


class SpillGuard(Collector):
    """Stops the run if our sessions' temporary files grow past the limit.

    They are in no database's size.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def sample(self, context: SampleContext) -> None:
        if context.server.surroundings.shows_temporary_files:
            ((size,),) = context.session.query(
                _TEMPORARY_FILES, ours=context.server.application_name
            )
            check_spill(context.server, self._limits, size)


class LagGuard(Collector):
    """Stops the run if a standby falls too far behind.

    Only the lag that came with the run counts, since a standby may be delayed on purpose.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def begin(self, context: SampleContext) -> None:
        self.sample(context)

    def sample(self, context: SampleContext) -> None:
        server = context.server
        if server.sandbox or server.capabilities.standby:
            return
        lags = {standby: float(lag) for standby, lag in context.session.query(_LAG)}
        if self._limits.first_lag is None:
            self._limits.first_lag = lags
        limit = self._limits.lag_limit
        for standby, lag in lags.items():
            if lag - self._limits.first_lag.setdefault(standby, lag) > limit:
                raise WorkbenchError(
                    f"Stopped: a standby of {server.name} fell {_bytes(lag)} behind, past the "
                    f"limit of {_bytes(limit)} of replication lag.",
                    "Let it catch up; raise max_lag if it may fall further.",
                )


def guards(limits: Limits) -> list[Collector]:
    """The collectors that enforce the limits, both while data is prepared and during trials."""
    on_disk = (SizeCollector(limits), DiskGuard(limits), SpillGuard(limits))
    return [MemoryCollector(limits), *on_disk, LagGuard(limits)]


def check_spill(server: TargetServer, limits: Limits, size: float) -> None:
    if size > limits.disk_limit:
        raise OverLimit(
            f"the run wrote {_bytes(size)} of temporary files on {server.name}, past the "
            f"limit of {_bytes(limits.disk_limit)}.",
            "Raise max_disk if the server has the room.",
        )


def _check_growth(context: SampleContext, limits: Limits, grown: float) -> None:
    if grown > limits.disk_limit:
        raise OverLimit(
            f"the data on {context.server.name} grew by {_bytes(grown)}, past the limit "
            f"of {_bytes(limits.disk_limit)}.",
            "Raise max_disk if the server has the room.",
        )
