"""The metrics and series of a user's own experiment."""

from msgspec import structs

from pgworkbench.domain.experiment.declaration import Readings
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.series import (
    ROWS_SERIES,
    STALL_SERIES,
    STEP_SERIES,
    TPS_SERIES,
    SeriesKind,
)
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.work import WorkResult
from pgworkbench.experiments.questions.custom import cases, params
from pgworkbench.experiments.shared import workload
from pgworkbench.experiments.shared.stalls import EVENT_SECONDS, LONGEST_STALL, event_seconds


def _amount(name: str, label: str, unit: Unit, better: Better | None = Better.LOWER) -> Metric:
    return Metric(name, label, unit, better, exact_if_repeated=True)


SECONDS = Metric("seconds", "Time", Unit.SECONDS, Better.LOWER)
ROWS = _amount("rows", "Rows written", Unit.COUNT, None)
ROW_RATE = Metric("rows_per_second", "Rows per second", Unit.PER_SECOND, Better.HIGHER)
WAL = _amount("wal_bytes", "WAL", Unit.BYTES)
PAGE_IMAGES = _amount("wal_fpi", "Full-page images", Unit.COUNT)
TEMP = _amount("temp_bytes", "Temporary files", Unit.BYTES)
PEAK_MEMORY = _amount("peak_memory", "Peak memory (RSS)", Unit.BYTES)
TABLE_SIZE = _amount("table_bytes", "Size of the tables", Unit.BYTES)
INDEX_SIZE = _amount("index_bytes", "Size of the indexes", Unit.BYTES)
OF_WORK = (SECONDS, ROWS, ROW_RATE, WAL, PAGE_IMAGES, TEMP, PEAK_MEMORY, TABLE_SIZE, INDEX_SIZE)

_STATEMENTS_SERIES = structs.replace(TPS_SERIES, label="Statements per second")


def built_in(values: Values) -> tuple[Metric, ...]:
    """The metrics that are measured without any probe."""
    has_events = cases.has_events(values)
    if params.is_fixed(values):
        return (*OF_WORK, EVENT_SECONDS) if has_events else OF_WORK
    usual = workload.metrics(values)
    return (*usual, LONGEST_STALL, EVENT_SECONDS) if has_events else usual


def known(values: Values) -> list[Metric]:
    """The metrics that are known before any server has described the probes."""
    described = (probe.metric(name) for probe in values[params.PROBES] for name in probe.columns)
    return [*built_in(values), *described]


def metrics(values: Values) -> list[Metric]:
    return sorted(known(values), key=lambda metric: metric.name != values[params.DECIDE].lower())


def series(values: Values) -> list[SeriesKind]:
    if params.is_fixed(values):
        return [_STATEMENTS_SERIES, STEP_SERIES, ROWS_SERIES]
    return [STALL_SERIES] if cases.has_events(values) else []


def readings_of(result: WorkResult) -> Readings:
    rate = result.rows / result.seconds if result.rows and result.seconds else None
    return {
        SECONDS: result.seconds,
        ROWS: result.rows,
        ROW_RATE: rate,
        WAL: result.wal_bytes,
        PAGE_IMAGES: result.wal_fpi,
        TEMP: result.temp_bytes,
        PEAK_MEMORY: result.peak_memory,
        TABLE_SIZE: result.table_bytes,
        INDEX_SIZE: result.index_bytes,
        EVENT_SECONDS: event_seconds(result.events),
    }
