"""The bulk of a run: its trials, samples, marks and log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Connection, Table, delete, insert, select

from pgworkbench.domain.records.runs import LogLine, TrialRecord
from pgworkbench.domain.records.series import Mark, Series
from pgworkbench.domain.records.statements import StatementTimings
from pgworkbench.library import schema
from pgworkbench.library.database import to_json
from pgworkbench.library.statements import add_timings

_FLOAT = np.dtype("<f8")


@dataclass(frozen=True)
class Batch:
    """Things to add to a run in one transaction."""

    trials: Sequence[TrialRecord] = ()
    series: Sequence[Series] = ()
    marks: Sequence[Mark] = ()
    log: Sequence[LogLine] = ()
    timings: Sequence[StatementTimings] = ()


def append(connection: Connection, run_id: int, batch: Batch) -> None:
    def add(table: Table, rows: Iterable[dict[str, Any]]) -> None:
        if owned := [{"run_id": run_id, **row} for row in rows]:
            connection.execute(insert(table), owned)

    add(schema.trial, ({"number": t.index, "record": to_json(t)} for t in batch.trials))
    add(schema.chunk, map(_chunk, batch.series))
    add(schema.mark, ({"record": to_json(mark)} for mark in batch.marks))
    add(schema.log, map(msgspec.structs.asdict, batch.log))
    add_timings(connection, run_id, batch.timings)


def compact(connection: Connection, run_id: int) -> None:
    """Join each series' many small chunks, so that a long run opens quickly."""
    series = read_series(connection, run_id)
    connection.execute(delete(schema.chunk).where(schema.chunk.c.run_id == run_id))
    append(connection, run_id, Batch(series=series))


def read_trials(connection: Connection, run_id: int) -> tuple[TrialRecord, ...]:
    rows = _rows(connection, schema.trial, run_id)
    return tuple(msgspec.json.decode(row.record, type=TrialRecord) for row in rows)


def read_series(connection: Connection, run_id: int) -> tuple[Series, ...]:
    chunks = defaultdict(list)
    for _, _, name, case, trial, x, y in _rows(connection, schema.chunk, run_id):
        chunks[name, case, trial].append((x, y))
    return tuple(
        Series(*key, *(np.frombuffer(b"".join(side), _FLOAT) for side in zip(*pieces, strict=True)))
        for key, pieces in chunks.items()
    )


def read_marks(connection: Connection, run_id: int) -> tuple[Mark, ...]:
    rows = _rows(connection, schema.mark, run_id)
    return tuple(msgspec.json.decode(row.record, type=Mark) for row in rows)


def read_log(connection: Connection, run_id: int) -> tuple[LogLine, ...]:
    return tuple(LogLine(r.at, r.kind, r.text) for r in _rows(connection, schema.log, run_id))


def _rows(connection: Connection, table: Table, run_id: int) -> Iterable[Any]:
    query = select(table).where(table.c.run_id == run_id).order_by(*table.primary_key)
    return connection.execute(query)


def _chunk(series: Series) -> dict[str, Any]:
    return {
        "name": series.name,
        "case_index": series.case,
        "trial": series.trial,
        "x": series.x.astype(_FLOAT).tobytes(),
        "y": series.y.astype(_FLOAT).tobytes(),
    }
