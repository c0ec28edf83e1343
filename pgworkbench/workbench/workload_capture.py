"""Making a workload of what pg_stat_statements has counted, and proposing its values."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.workloads import (
    SavedWorkload,
    StatementKind,
    WorkloadSource,
    WorkloadStatement,
)
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import Unit, format_value, plural, some_of
from pgworkbench.domain.workload.saved import IN_A_MIX, unbound
from pgworkbench.formats.workloads.statement_table import check_count, name_of, ranked
from pgworkbench.measure.preview.placeholders import Placeholder
from pgworkbench.monitor.statements import CountedStatement
from pgworkbench.servers.conninfo import looks_like_conninfo
from pgworkbench.sql.respelling import with_lists_spelt_out
from pgworkbench.sql.shapes import shape_of
from pgworkbench.sql.splitter import placeholders
from pgworkbench.workbench.monitor import Monitor
from pgworkbench.workbench.previews import Previews
from pgworkbench.workbench.workloads import Workloads

_AT_ONCE = 200


class WorkloadCapture:
    """The use cases that ask a server about a workload. They only read.

    `server` is a saved server's name or a connection string.
    """

    def __init__(self, workloads: Workloads, monitor: Monitor, previews: Previews) -> None:
        self._workloads, self._monitor, self._previews = workloads, monitor, previews

    def capture(
        self,
        server: str,
        name: str,
        seconds: float,
        stop: Stop | None = None,
        progress: ReportProgress = quiet,
    ) -> SavedWorkload:
        """Save the statements of the next so many seconds or, with 0, all that were counted."""
        name, stop = self._workloads.check_name(name), stop or Stop()
        counted, others = self._monitor.counted_statements(server, seconds, stop, progress)
        if not counted:
            when = f"in {format_value(seconds, Unit.SECONDS)}" if seconds else "yet"
            raise InputError(
                f"pg_stat_statements has counted no query in this database {when}.",
                "Capture for longer, or while there is traffic. Other roles' statements show only "
                "to a member of pg_read_all_stats.",
            )
        return self.save(server, name, counted, seconds or None, stop, progress, others)

    def save(
        self,
        server: str,
        name: str,
        counted: Sequence[CountedStatement],
        seconds: float | None,
        stop: Stop,
        progress: ReportProgress = quiet,
        unrepeatable: Sequence[CountedStatement] = (),
    ) -> SavedWorkload:
        """Save statements that the server has counted, with values proposed from its tables."""
        name, statements = self._workloads.check_name(name), ranked(_merged(counted))
        proposals = self._proposals(server, statements, stop, progress)
        statements = tuple(_with_proposals(each, proposals) for each in statements)
        return self._workloads.add(
            SavedWorkload(
                name=name,
                uid=uuid.uuid4().hex,
                source=WorkloadSource.STATISTICS,
                created=datetime.now(UTC),
                calls=sum(each.calls for each in statements),
                seconds=seconds,
                server="" if looks_like_conninfo(server) else server,
                warnings=tuple(_warnings(counted, unrepeatable)),
                statements=statements,
            )
        )

    def propose(
        self, server: str, name: str, stop: Stop, progress: ReportProgress = quiet
    ) -> SavedWorkload:
        """Give values from a server's tables to the placeholders of a workload that have none."""
        lacking = [each for each in self._workloads.get(name).statements if unbound(each)]
        proposed = partial(_with_proposals, found=self._proposals(server, lacking, stop, progress))
        return self._workloads.change(name, {each.id: proposed for each in lacking})

    def _proposals(
        self,
        server: str,
        statements: Sequence[WorkloadStatement],
        stop: Stop,
        progress: ReportProgress,
    ) -> dict[str, dict[str, Placeholder]]:
        texts = [each.sql for each in statements if each.kind in IN_A_MIX]
        found: dict[str, dict[str, Placeholder]] = {}
        for start in range(0, len(texts), _AT_ONCE):
            progress("Proposing values", start / len(texts))
            found |= self._previews.placeholders(server, texts[start : start + _AT_ONCE], stop)
        return found


def _warnings(
    counted: Sequence[CountedStatement], unrepeatable: Sequence[CountedStatement]
) -> Iterator[Notice]:
    if squashed := sum(bool(with_lists_spelt_out(each.text)[1]) for each in counted):
        yield Notice(
            "lists-guessed",
            f"The server does not say how long the lists in {plural(squashed, 'statement')} are. "
            "They have three items each.",
        )
    if worst_first := sorted(unrepeatable, key=lambda each: -each.total_ms):
        names = some_of([name_of(each.text, StatementKind.OTHER) for each in worst_first])
        yield Notice(
            "never-run",
            "Only queries and changes of rows on lasting tables are kept, and no CALL or DDL. That "
            f"leaves out {plural(sum(each.calls for each in worst_first), 'call')}: {names}.",
        )


def _merged(counted: Sequence[CountedStatement]) -> list[WorkloadStatement]:
    """One statement for those that differ in the length of a list, with the most usual text."""
    found: dict[str, WorkloadStatement] = {}
    for each in sorted(counted, key=lambda each: -each.calls):
        shape = shape_of(with_lists_spelt_out(each.text)[0])
        known = found.get(shape.id) or WorkloadStatement(
            id=shape.id,
            name=name_of(shape.sql, shape.kind),
            sql=shape.sql,
            kind=shape.kind,
            calls=0,
            lacks=tuple(placeholders(shape.sql)),
            reason=shape.reason,
        )
        found[shape.id] = structs.replace(
            known,
            calls=known.calls + each.calls,
            total_ms=round((known.total_ms or 0) + each.total_ms, 3),
            users=tuple(sorted({*known.users, *each.roles})),
        )
        check_count(len(found))
    return list(found.values())


def _with_proposals(
    statement: WorkloadStatement, found: Mapping[str, Mapping[str, Placeholder]]
) -> WorkloadStatement:
    known = found.get(statement.sql, {})
    new = {n: known[n] for n in unbound(statement) if n in known}
    return structs.replace(
        statement,
        bindings=statement.bindings
        | {n: each.proposal for n, each in new.items() if each.proposal},
        guessed=(*statement.guessed, *(number for number, each in new.items() if each.is_guess)),
    )
