"""Time per row written: the fair measure where transactions write unequal numbers of rows."""

from dataclasses import replace

from msgspec import structs

from pgworkbench.domain.records.metrics import LATENCY, ROWS_WRITTEN, Better, Metric
from pgworkbench.domain.records.runs import Run, TrialRecord
from pgworkbench.domain.units import Unit

ROW_TIME = Metric("row_ms", "Time per row written", Unit.MILLISECONDS, Better.LOWER)


def per_row(run: Run) -> Run:
    """The run with ROW_TIME as the only value of its trials."""
    trials = (structs.replace(trial, values=_row_time(trial)) for trial in run.trials)
    return replace(run, spec=structs.replace(run.spec, metrics=(ROW_TIME,)), trials=tuple(trials))


def _row_time(trial: TrialRecord) -> dict[str, float]:
    latency, rows = trial.values.get(LATENCY.name), trial.values.get(ROWS_WRITTEN.name)
    return {ROW_TIME.name: latency / rows} if latency and rows else {}
