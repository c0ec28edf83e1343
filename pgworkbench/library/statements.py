"""A run's findings by statement, which have tables of their own."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, Table, delete, insert, select

from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.statements import (
    ByStatement,
    ListedStatement,
    StatementResult,
    StatementTimings,
)
from pgworkbench.library import schema
from pgworkbench.library.database import to_json

_T = TypeVar("_T")


def replace_findings(connection: Connection, run_id: int, found: ByStatement) -> None:
    """Store the statements, results and plans in place of the run's. Its timings stay."""
    for table, records in (
        (schema.statement, found.statements),
        (schema.statement_result, found.results),
        (schema.plan, found.plans),
    ):
        connection.execute(delete(table).where(table.c.run_id == run_id))
        _insert(connection, table, run_id, enumerate(records))


def add_timings(connection: Connection, run_id: int, timings: Iterable[StatementTimings]) -> None:
    _insert(connection, schema.statement_timing, run_id, ((each.trial, each) for each in timings))


def read_statements(connection: Connection, run_id: int) -> ByStatement:
    def read(table: Table, kind: type[_T]) -> tuple[_T, ...]:
        query = select(table.c.record).where(table.c.run_id == run_id).order_by(table.c.number)
        return tuple(map(msgspec.json.Decoder(kind).decode, connection.scalars(query)))

    return ByStatement(
        statements=read(schema.statement, ListedStatement),
        results=read(schema.statement_result, StatementResult),
        plans=read(schema.plan, QueryPlan),
        timings=read(schema.statement_timing, StatementTimings),
    )


def _insert(
    connection: Connection, table: Table, run_id: int, records: Iterable[tuple[int, object]]
) -> None:
    if rows := [{"run_id": run_id, "number": n, "record": to_json(each)} for n, each in records]:
        connection.execute(insert(table), rows)
