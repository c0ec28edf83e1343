"""The distinct statements of a workload that is being read, each with its counts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.workloads import StatementKind, WorkloadStatement
from pgworkbench.domain.workload.saved import IN_A_MIX
from pgworkbench.sql.script_names import script_name
from pgworkbench.sql.shapes import StatementShape, shape_of
from pgworkbench.sql.splitter import placeholders, statements

MOST_STATEMENTS = 10_000
_LONGEST_NAME = 40
_MOST_NAMES = 20


@dataclass(eq=False, slots=True)
class Counted:
    """One statement's counts so far."""

    number: int
    shape: StatementShape
    # The text of one that never runs is not kept: it may hold a password.
    is_kept: bool
    calls: int = 0
    failed: int = 0
    total_ms: float = 0
    # Whether any call that was sampled can be sent again by itself.
    has_sample: bool = False
    # The database, user and application of each of its sessions, and those of the last.
    identities: set[tuple[str, str, str]] = field(default_factory=set)
    last_identity: tuple[str, str, str] | None = None

    def record(self, *, is_timed: bool) -> WorkloadStatement:
        shape = self.shape
        databases, users, applications = (
            tuple(sorted({each[at] for each in self.identities} - {""})[:_MOST_NAMES])
            for at in range(3)
        )
        return WorkloadStatement(
            id=shape.id,
            name=name_of(shape.sql, shape.kind),
            sql=shape.sql,
            kind=shape.kind,
            calls=self.calls,
            total_ms=round(self.total_ms, 3) if is_timed else None,
            failed=self.failed,
            number=self.number,
            has_values=self.has_sample,
            lacks=() if self.has_sample or not self.is_kept else tuple(placeholders(shape.sql)),
            reason=shape.reason,
            databases=databases,
            users=users,
            applications=applications,
        )


class StatementTable:
    """The statements by their ids, in the order in which they came."""

    def __init__(self) -> None:
        self.by_id: dict[str, Counted] = {}

    def of(self, shape: StatementShape) -> Counted:
        if shape.id not in self.by_id:
            check_count(len(self.by_id) + 1)
            is_kept = shape.kind is not StatementKind.OTHER
            self.by_id[shape.id] = Counted(len(self.by_id), shape, is_kept)
        return self.by_id[shape.id]


def check_count(statements: int) -> None:
    if statements > MOST_STATEMENTS:
        raise InputError(
            f"There are over {MOST_STATEMENTS:,} distinct statements, the limit for a workload.",
            "Import a part: one database, user or application, or a shorter time.",
        )


def name_of(sql: str, kind: StatementKind) -> str:
    if kind in IN_A_MIX:
        queries = (each.text for each in statements(sql) if shape_of(each.text).kind in IN_A_MIX)
        return script_name(next(queries, sql) if ";" in sql else sql)
    line = " ".join(sql.split()) or "statement"
    return line if len(line) <= _LONGEST_NAME else f"{line[: _LONGEST_NAME - 1].rstrip()}…"


def ranked(unranked: Iterable[WorkloadStatement]) -> tuple[WorkloadStatement, ...]:
    """The statements by their time, then their calls. A name that is taken gets a number."""
    found, seen, taken = [], Counter[str](), set[str]()
    for each in sorted(unranked, key=lambda each: (-(each.total_ms or 0), -each.calls)):
        name = each.name
        while name in taken:
            seen[each.name] += 1
            name = f"{each.name} ({seen[each.name] + 1})"
        taken.add(name)
        found.append(structs.replace(each, name=name))
    return tuple(found)
