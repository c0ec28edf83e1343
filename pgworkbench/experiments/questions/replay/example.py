"""The built-in example: a few seconds of made-up traffic on pgbench's tables."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from random import Random

from msgspec import structs

from pgworkbench.domain.records.workloads import (
    SavedWorkload,
    StatementKind,
    WorkloadSource,
    WorkloadStatement,
)
from pgworkbench.domain.workload.capture import CapturedCall
from pgworkbench.domain.workload.saved import WorkloadSnapshot

NAME = "example"
_SESSIONS, _SECONDS, _VISITS_PER_SECOND, _ACCOUNTS = 4, 2, 80, 100_000
_STATEMENTS = {
    "balance": ("SELECT abalance FROM pgbench_accounts WHERE aid = $1", StatementKind.READ),
    "BEGIN": ("BEGIN", StatementKind.SESSION),
    "deposit": (
        "UPDATE pgbench_accounts SET abalance = abalance + $2 WHERE aid = $1",
        StatementKind.WRITE,
    ),
    "history": ("INSERT INTO pgbench_history (aid, delta) VALUES ($1, $2)", StatementKind.WRITE),
    "COMMIT": ("COMMIT", StatementKind.SESSION),
}


class _ExampleCapture:
    """Implements `Capture`."""

    def __init__(self) -> None:
        self.calls = sorted(
            (call for lane in range(_SESSIONS) for call in _session(lane)), key=lambda c: c.at
        )

    def samples(self, statement: int) -> Sequence[CapturedCall]:
        return [call for call in self.calls if call.statement == statement]

    def blocks(self) -> Iterator[tuple[float, Sequence[CapturedCall]]]:
        yield math.inf, self.calls


@cache
def example() -> WorkloadSnapshot:
    capture = _ExampleCapture()
    statements = tuple(
        WorkloadStatement(
            id=name,
            name=name,
            sql=sql,
            kind=kind,
            calls=len(capture.samples(number)),
            number=number,
            has_values=True,
        )
        for number, (name, (sql, kind)) in enumerate(_STATEMENTS.items())
    )
    workload = SavedWorkload(
        name=NAME,
        uid="",
        source=WorkloadSource.LOG,
        created=datetime.fromtimestamp(0, UTC),
        calls=len(capture.calls),
        sessions=_SESSIONS,
        connections=_SESSIONS,
        seconds=_SECONDS,
        statements=statements,
    )
    return WorkloadSnapshot(workload, capture)


def _session(lane: int) -> list[CapturedCall]:
    """Each visit reads a balance, and every third then pays something in."""
    random, calls, at = Random(lane), [], 0.0
    while (at := at + random.expovariate(_VISITS_PER_SECOND)) < _SECONDS:
        values = [str(random.randint(1, _ACCOUNTS)), str(random.randint(1, 500))]
        steps = list(enumerate(_STATEMENTS.values()))[: None if random.random() < 1 / 3 else 1]
        for number, (sql, _) in steps:
            parameters = values[: sql.count("$")] or None
            calls.append(CapturedCall(sql, parameters, False, number, at := at + 0.001, lane))
    return [*calls[:-1], structs.replace(calls[-1], ends_session=True)]
