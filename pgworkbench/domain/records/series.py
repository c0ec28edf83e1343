"""Samples over time, and the panels in which they are drawn."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from pgworkbench.domain.units import Unit

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# In quotes, so that the window can open before numpy is loaded.
Floats: TypeAlias = "NDArray[np.float64]"


class SeriesKind(Struct, frozen=True):
    """What a series holds. Kinds with the same `panel` share a chart, led by the first of them.

    The others stand beside it, dashed. A kind with no panel is an experiment's own curve: its x is
    not time, and it appears only in the charts that the experiment makes from it.
    """

    name: str
    label: str
    unit: Unit
    panel: str = ""
    # Whether it has a sample after each step of a fixed amount of work.
    by_step: bool = False


@dataclass(frozen=True, eq=False)
class Series:
    """The samples of one kind in one trial. In a panel, x is seconds since the run began."""

    name: str
    case: int
    trial: int
    x: Floats
    y: Floats


class MarkKind(StrEnum):
    """What a mark on the live charts stands for."""

    WARMUP = "warmup"
    CHECKPOINT = "checkpoint"
    AUTOVACUUM = "autovacuum"
    FOREIGN_LOAD = "foreign-load"
    EVENT = "event"


class Mark(Struct, frozen=True):
    """A moment of the run, or with `end` a span, in seconds since it began."""

    kind: MarkKind
    label: str
    start: float
    end: float | None = None


TPS_SERIES = SeriesKind("tps", "Transactions per second", Unit.PER_SECOND, "tps")
# Only a load has it.
LATENCY_SERIES = SeriesKind("latency_ms", "Mean latency", Unit.MILLISECONDS, "latency_ms")
# Only a replay has it.
LAG_SERIES = SeriesKind("lag_ms", "Mean lag behind the capture", Unit.MILLISECONDS, "lag_ms")
RSS_SERIES = SeriesKind("rss", "Memory (RSS)", Unit.BYTES, "rss")
PRIVATE_SERIES = SeriesKind("private_bytes", "Private memory", Unit.BYTES, "rss")
SIZE_SERIES = SeriesKind("table_size", "Table size", Unit.BYTES, "table_size")
INDEX_SERIES = SeriesKind("index_size", "Indexes", Unit.BYTES, "table_size")
TOAST_SERIES = SeriesKind("toast_size", "TOAST", Unit.BYTES, "table_size")
LIVE_SERIES = (TPS_SERIES, RSS_SERIES, PRIVATE_SERIES, SIZE_SERIES, INDEX_SERIES, TOAST_SERIES)

CPU_SERIES = SeriesKind("machine_cpu", "Server's CPU", Unit.PERCENT, "machine_cpu")
STEAL_SERIES = SeriesKind("machine_steal", "Steal", Unit.PERCENT, "machine_cpu")
MACHINE_MEMORY_SERIES = SeriesKind(
    "machine_memory", "Server's memory", Unit.BYTES, "machine_memory"
)
DISK_WRITE_SERIES = SeriesKind("disk_written", "Disk writes per second", Unit.BYTES, "machine_disk")
DISK_READ_SERIES = SeriesKind("disk_read", "Reads", Unit.BYTES, "machine_disk")
MACHINE_SERIES = (
    CPU_SERIES,
    STEAL_SERIES,
    MACHINE_MEMORY_SERIES,
    DISK_WRITE_SERIES,
    DISK_READ_SERIES,
)


# Of a fixed amount of work: a sample at the end of each step.
STEP_SERIES = SeriesKind("step_seconds", "Time per step", Unit.SECONDS, "step_seconds", True)
# Its x is the step.
ROWS_SERIES = SeriesKind("rows_so_far", "Rows written", Unit.COUNT)
# Of a load beside events: the longest latency among the transactions that were due at each moment.
STALL_SERIES = SeriesKind("stall", "Longest wait", Unit.SECONDS, "stall")
READ_STALL_SERIES = SeriesKind("read_stall", "Longest wait of a read", Unit.SECONDS, "read_stall")
WRITE_STALL_SERIES = SeriesKind(
    "write_stall", "Longest wait of a write", Unit.SECONDS, "write_stall"
)
# Of an advisor's search.
BEST_SERIES = SeriesKind("search_best", "Best so far, of today's time", Unit.PERCENT, "search")
TRIED_SERIES = SeriesKind("search_tried", "Tried", Unit.PERCENT, "search")
SEARCH_SERIES = (BEST_SERIES, TRIED_SERIES)
STALLS = (STALL_SERIES, READ_STALL_SERIES, WRITE_STALL_SERIES)

OUR_SERIES = {
    kind.name
    for kind in (*LIVE_SERIES, *MACHINE_SERIES, LATENCY_SERIES, STEP_SERIES, ROWS_SERIES, *STALLS)
}
