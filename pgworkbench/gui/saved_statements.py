"""A workload's statements as a table, and the choice of those that are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from pgworkbench.domain.records.tables import Cell, Column, Table
from pgworkbench.domain.records.workloads import SavedWorkload, StatementKind, WorkloadStatement
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.saved import is_in_mix, state_of, unbound, weight_of

_IDENTITIES = {"database": "databases", "user": "users", "application": "applications"}


class Shown(StrEnum):
    """Which statements are shown."""

    ALL = "All"
    READS = "Reads"
    WRITES = "Writes"
    TO_CHECK = "To check"
    NOT_IN_A_MIX = "Not in a mix"

    def takes(self, each: WorkloadStatement) -> bool:
        return {
            Shown.READS: each.kind is StatementKind.READ,
            Shown.WRITES: each.kind is StatementKind.WRITE,
            Shown.TO_CHECK: is_in_mix(each) and bool(unbound(each) or each.guessed),
            Shown.NOT_IN_A_MIX: not is_in_mix(each),
        }.get(self, True)


@dataclass(frozen=True)
class StatementChoice:
    """The filters of the list. `sender` is one of `senders_of`."""

    shown: Shown = Shown.ALL
    sender: str = ""
    search: str = ""

    def among(self, statements: Sequence[WorkloadStatement]) -> list[WorkloadStatement]:
        words = self.search.casefold().split()
        return [
            each
            for each in statements
            if self.shown.takes(each)
            and (not self.sender or self.sender in _senders(each))
            and all(word in f"{each.name} {each.id} {each.sql}".casefold() for word in words)
        ]


def senders_of(workload: SavedWorkload) -> list[str]:
    """The databases, users and applications that set some of its statements apart."""
    each = [set(_senders(statement)) for statement in workload.statements]
    return sorted(set().union(*each) - set.intersection(*each)) if each else []


def statements_table(
    statements: Sequence[WorkloadStatement], whole: Sequence[WorkloadStatement]
) -> Table:
    """A row for each statement, by its id. Times are shown only where the source had them."""
    total_ms = sum(each.total_ms or 0 for each in whole)
    timed = [Column("Time", Unit.MILLISECONDS), Column("Share", Unit.PERCENT)] if total_ms else []
    columns: tuple[Column | str, ...] = (
        "Statement",
        "SQL",
        Column("Calls", Unit.COUNT),
        *timed,
        "Runs",
    )

    def cells(each: WorkloadStatement) -> tuple[Cell, ...]:
        times = (each.total_ms, 100 * (each.total_ms or 0) / total_ms) if total_ms else ()
        weight = f", weight {weight_of(each):,}" if each.weight and is_in_mix(each) else ""
        return each.name, _gist(each.sql), each.calls, *times, state_of(each) + weight

    return Table.keyed("Statements", columns, ((each.id, cells(each)) for each in statements))


def _senders(statement: WorkloadStatement) -> list[str]:
    named = ((label, getattr(statement, field)) for label, field in _IDENTITIES.items())
    return [f"{label} {name}" for label, names in named for name in names]


@lru_cache(maxsize=20_000)
def _gist(sql: str) -> str:
    from pgworkbench.monitor.statements import gist

    return gist(sql)
