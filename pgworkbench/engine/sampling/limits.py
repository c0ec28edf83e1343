"""The live memory and size series, and the guards that stop a run before it hurts the server."""

import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment import controls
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
from pgworkbench.measure.host.procfs import LocalFiles, memory_of, together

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
class Budget:
    """What one server's guards remember from trial to trial."""

    disk_limit: float
    data_folder: Path | None
    workspaces: list[Dataset] = field(default_factory=list)
    # Of the user's own database, when the run first saw it.
    first_size: int | None = None
    first_lag: dict[str, float] | None = None
    next_weighing: float = 0.0


def _bytes(value: float) -> str:
    return format_value(value, Unit.BYTES)


class MemoryCollector(Collector):
    stepwise = True

    def look(self, view: SampleContext) -> None:
        site = view.site
        if view.followed:
            found = memory_of(LocalFiles(), view.session, [view.followed])
        elif site.procfs:
            pids = view.session.query(_BACKENDS, ours=site.application_name)
            found = memory_of(site.procfs, view.session, [pid for (pid,) in pids])
        else:
            return
        if not found:
            return
        rss, private = together(found)
        view.sample(RSS_SERIES.name, rss)
        view.sample(PRIVATE_SERIES.name, private)
        limit = site.venue.plan.values[controls.MAX_MEMORY]
        if (most := max(memory.private for memory in found)) > limit and not view.followed:
            raise WorkbenchError(
                f"Stopped: a backend on {site.name} reached {_bytes(most)} of private memory, "
                f"past the limit of {_bytes(limit)}.",
                "Raise max_memory if the server can take it.",
            )


class SizeCollector(Collector):
    stepwise = True

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def begin(self, view: SampleContext) -> None:
        self.look(view)

    def look(self, view: SampleContext) -> None:
        workspace = view.workspace
        ((tables, *found),) = view.session.query(sizes.MANY_TABLES, **workspace.tables)
        if not tables or None in found:
            return
        for kind, size in zip((SIZE_SERIES, INDEX_SERIES, TOAST_SERIES), found, strict=True):
            view.sample(kind.name, size)
        if workspace.dbname or workspace.schema:
            workspace.bytes = int(found[0])
            _check_growth(view, self._budget, sum(w.bytes for w in self._budget.workspaces))


class DiskGuard(Collector):
    """Weighs the whole database, since a table that is still being created cannot be seen."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def begin(self, view: SampleContext) -> None:
        if self._budget.first_size is None:
            self.look(view)

    def look(self, view: SampleContext) -> None:
        budget, workspace = self._budget, view.workspace
        if (
            budget.data_folder
            and (free := shutil.disk_usage(budget.data_folder).free) < _DISK_RESERVE
        ):
            raise WorkbenchError(
                f"Stopped: the disk of {view.site.name} is almost full, with {_bytes(free)} left.",
                "Free some space.",
            )
        if (
            workspace.space is DataLocation.EXISTING
            or (start := time.monotonic()) < budget.next_weighing
        ):
            return
        ((size,),) = view.session.query(_DATABASE_SIZE)
        # It visits every file, which in a large database takes a while.
        budget.next_weighing = start + 100 * (time.monotonic() - start)
        if budget.first_size is None:
            budget.first_size = 0 if workspace.dbname else size
        others = sum(w.bytes for w in budget.workspaces if w is not workspace and w.dbname)
        _check_growth(view, budget, size + others - budget.first_size)


class SpillGuard(Collector):
    """Weighs our sessions' temporary files, which are in no database's size."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def look(self, view: SampleContext) -> None:
        if view.site.surroundings.shows_temporary_files:
            ((size,),) = view.session.query(_TEMPORARY_FILES, ours=view.site.application_name)
            check_spill(view.site, self._budget, size)


class LagGuard(Collector):
    """Counts only the lag that came with the run: a standby may be delayed on purpose."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def begin(self, view: SampleContext) -> None:
        self.look(view)

    def look(self, view: SampleContext) -> None:
        site = view.site
        if site.sandbox or site.can.standby:
            return
        lags = {standby: float(lag) for standby, lag in view.session.query(_LAG)}
        if self._budget.first_lag is None:
            self._budget.first_lag = lags
        limit = site.venue.plan.values[controls.MAX_LAG]
        for standby, lag in lags.items():
            if lag - self._budget.first_lag.setdefault(standby, lag) > limit:
                raise WorkbenchError(
                    f"Stopped: a standby of {site.name} fell {_bytes(lag)} behind, past the limit "
                    f"of {_bytes(limit)} of replication lag.",
                    "Let it catch up; raise max_lag if it may fall further.",
                )


def guards(budget: Budget) -> list[Collector]:
    """What watches both preparing and trials."""
    on_disk = (SizeCollector(budget), DiskGuard(budget), SpillGuard(budget))
    return [MemoryCollector(), *on_disk, LagGuard(budget)]


def check_spill(site: TargetServer, budget: Budget, size: float) -> None:
    if size > budget.disk_limit:
        raise WorkbenchError(
            f"Stopped: the run wrote {_bytes(size)} of temporary files on {site.name}, past the "
            f"limit of {_bytes(budget.disk_limit)}.",
            "Raise max_disk if the server has the room.",
        )


def _check_growth(view: SampleContext, budget: Budget, grown: float) -> None:
    if grown > budget.disk_limit:
        raise WorkbenchError(
            f"Stopped: the data on {view.site.name} grew by {_bytes(grown)}, past the limit of "
            f"{_bytes(budget.disk_limit)}.",
            "Raise max_disk if the server has the room.",
        )
