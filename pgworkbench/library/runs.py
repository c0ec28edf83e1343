"""Storing and loading runs."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import Run, RunHeader, RunSpec, Status, TrialRecord
from pgworkbench.domain.records.statements import ByStatement
from pgworkbench.library import contents
from pgworkbench.library.contents import Batch
from pgworkbench.library.database import Database, to_json
from pgworkbench.library.headers import timestamp, to_columns, to_header
from pgworkbench.library.owners import Owners
from pgworkbench.library.redaction import redacted, redacted_header
from pgworkbench.library.schema import detail, run, trial
from pgworkbench.library.search import RunFilter, search
from pgworkbench.library.statements import read_statements, replace_findings
from pgworkbench.library.versions import Arrival, Standing, standing_of, with_own_edits

_MAX_ID = 2**63 - 1
_BRANCHES = uuid.uuid5(uuid.NAMESPACE_URL, "pgworkbench:branch")


class RunStore:
    """The runs of a library. Each is redacted when it is added, and whenever it is read."""

    def __init__(self, database: Database, owners: Owners) -> None:
        self._database = database
        self._owners = owners

    def add(self, *runs: Run) -> list[int]:
        """Store the runs as `receive` does, and return their ids."""
        return [arrival.run_id for arrival in self.receive(*runs)]

    def receive(self, *runs: Run) -> list[Arrival]:
        """Store all of the runs or none. Of two versions of a run, the newer one is kept."""
        arriving = [redacted(new) for new in runs]
        with self._database.writing() as connection:
            return [self._receive(connection, new) for new in arriving]

    def append(self, run_id: int, batch: Batch) -> None:
        with self._database.writing() as connection:
            contents.append(connection, run_id, batch)

    def describe(self, run_id: int, spec: RunSpec, unavailable: Mapping[str, str]) -> None:
        """Store what a running run has learnt about itself."""
        with self._database.writing() as connection:
            _update_detail(connection, run_id, spec=spec, unavailable=dict(unavailable))
            _update_header(connection, run_id, **server_fields(spec))

    def save_findings(self, run_id: int, found: ByStatement) -> None:
        """Store what is known of a run's statements, in place of what was."""
        with self._database.writing() as connection:
            replace_findings(connection, run_id, found)

    def discard(self, run_id: int) -> None:
        """Remove a run that turned out to be bad input, and measured nothing."""
        with self._database.writing() as connection:
            connection.execute(delete(run).where(run.c.id == run_id))

    def reopen(self, run_id: int, trials: Sequence[TrialRecord]) -> None:
        """Mark a run as running again, with its trials judged anew. Hold its lock first."""
        with self._database.writing() as connection:
            stored = connection.scalars(select(trial.c.number).where(trial.c.run_id == run_id))
            if set(stored) - {each.index for each in trials}:
                raise InputError(
                    f"Run {run_id} has gained trials since it was opened.", "Open it again."
                )
            connection.execute(delete(trial).where(trial.c.run_id == run_id))
            contents.append(connection, run_id, Batch(trials=trials))
            _update_header(
                connection, run_id, status=Status.RUNNING, finished=None, **_answer(Outcome())
            )
            connection.execute(update(detail).where(detail.c.run_id == run_id).values(outcome=None))

    def finish(self, run_id: int, status: Status, outcome: Outcome) -> None:
        with self._database.writing() as connection:
            _update_detail(connection, run_id, outcome=outcome)
            now = datetime.now(UTC)
            _update_header(connection, run_id, status=status, finished=now, **_answer(outcome))

    def compact(self, run_id: int) -> None:
        with self._database.writing() as connection:
            contents.compact(connection, run_id)

    def search(self, query: RunFilter) -> list[RunHeader]:
        self._notice_deaths()
        with self._database.reading() as connection:
            return [redacted_header(header) for header in search(connection, query)]

    def load(self, run_id: int, *, samples: bool = True) -> Run:
        """Load a run.

        Without `samples`, the series, marks and log stay empty and the call is cheap.
        """
        self._notice_deaths()
        with self._database.reading() as connection:
            stored = _load(connection, _header(connection, run_id), samples=samples)
        return redacted(stored)

    def edit(
        self,
        run_id: int,
        *,
        title: str | None = None,
        tags: Sequence[str] | None = None,
        notes: str | None = None,
        starred: bool | None = None,
    ) -> None:
        given = {"title": title, "tags": tags, "notes": notes, "starred": starred}
        with self._database.writing() as connection:
            _header(connection, run_id)
            if fields := {name: value for name, value in given.items() if value is not None}:
                _update_header(connection, run_id, **fields)

    def save_chart_edits(self, run_id: int, edits: Mapping[str, Mapping[str, Any]]) -> None:
        with self._database.writing() as connection:
            _update_detail(connection, run_id, chart_edits=dict(edits))

    def set_deleted(self, run_ids: Sequence[int], deleted: bool) -> None:
        """Mark runs as deleted, or restore them. A deleted run is only hidden, until `purge`."""
        self._notice_deaths()
        with self._database.writing() as connection:
            for run_id in run_ids:
                if _header(connection, run_id, deleted_too=True).status is Status.RUNNING:
                    raise InputError(f"Run {run_id} is in progress.", "Stop it first.")
                _update_header(connection, run_id, deleted=timestamp() if deleted else None)

    def purge(self, deleted_before: datetime) -> int:
        with self._database.writing() as connection:
            old = delete(run).where(run.c.deleted < timestamp(deleted_before))
            return connection.execute(old).rowcount

    def _receive(self, connection: Connection, new: Run) -> Arrival:
        uid = new.header.uid
        known = connection.scalar(select(run.c.id).where(run.c.uid == uid))
        if known is None:
            return Arrival(_insert(connection, new), Standing.NEW)
        stored = _load(connection, _header(connection, known, deleted_too=True))
        standing = standing_of(new, stored)
        if standing in (Standing.NEWER, Standing.DIVERGED) and self._owners.is_alive(uid):
            raise InputError(
                f"Run {known} is in progress, and this is another version of it.",
                "Import it when the run has ended.",
            )
        if standing is Standing.DIVERGED:
            # Always the same other uid, so that the next import of this branch finds it again.
            branch = msgspec.structs.replace(new.header, uid=uuid.uuid5(_BRANCHES, uid).hex)
            arrival = self._receive(connection, replace(new, header=branch))
            if arrival.standing is Standing.NEW:
                return Arrival(arrival.run_id, Standing.DIVERGED, beside=known)
            return arrival
        if standing is Standing.NEWER:
            connection.execute(delete(run).where(run.c.id == known))
            _insert(connection, with_own_edits(new, stored), known)
        else:
            _update_header(connection, known, deleted=None)
        return Arrival(known, standing)

    def _notice_deaths(self) -> None:
        running = run.c.status == Status.RUNNING
        with self._database.reading() as connection:
            uids = connection.scalars(select(run.c.uid).where(running)).all()
        if dead := [uid for uid in uids if not self._owners.is_alive(uid)]:
            # `running` again: the run may have finished properly since we looked.
            change = update(run).where(running, run.c.uid.in_(dead))
            with self._database.writing() as connection:
                connection.execute(change.values(status=Status.INTERRUPTED))


def server_fields(spec: RunSpec) -> dict[str, Any]:
    """The fields of a header that come from its spec's servers."""
    return {
        "servers": tuple(server.name for server in spec.servers),
        "versions": tuple(dict.fromkeys(s.version for s in spec.servers if s.version)),
    }


def _answer(outcome: Outcome) -> dict[str, str]:
    """The fields of a header that come from its outcome."""
    return {"conclusion": outcome.conclusion, "headline": outcome.headline}


def _load(connection: Connection, header: RunHeader, *, samples: bool = True) -> Run:
    run_id = header.id
    more = connection.execute(select(detail).where(detail.c.run_id == run_id)).one()
    return Run(
        header=header,
        spec=msgspec.json.decode(more.spec, type=RunSpec),
        trials=contents.read_trials(connection, run_id),
        series=contents.read_series(connection, run_id) if samples else (),
        marks=contents.read_marks(connection, run_id) if samples else (),
        log=contents.read_log(connection, run_id) if samples else (),
        unavailable=msgspec.json.decode(more.unavailable),
        outcome=msgspec.json.decode(more.outcome or "{}", type=Outcome),
        by_statement=read_statements(connection, run_id),
        chart_edits=msgspec.json.decode(more.chart_edits),
    )


def _insert(connection: Connection, new: Run, wanted_id: int | None = None) -> int:
    fields = to_columns(**msgspec.structs.asdict(new.header) | {"id": wanted_id})
    run_id = connection.execute(insert(run).values(fields)).lastrowid
    connection.execute(
        insert(detail).values(
            run_id=run_id,
            spec=to_json(new.spec),
            outcome=to_json(new.outcome),
            unavailable=to_json(dict(new.unavailable)),
            chart_edits=to_json(dict(new.chart_edits)),
        )
    )
    bulk = Batch(new.trials, new.series, new.marks, new.log, new.by_statement.timings)
    contents.append(connection, run_id, bulk)
    replace_findings(connection, run_id, new.by_statement)
    return run_id


def _header(connection: Connection, run_id: int, *, deleted_too: bool = False) -> RunHeader:
    row = connection.execute(select(run).where(run.c.id == min(run_id, _MAX_ID))).one_or_none()
    if row is None:
        raise InputError(f"The library has no run {run_id}.", "`pgworkbench runs` lists them.")
    if row.deleted and not deleted_too:
        raise InputError(f"Run {run_id} was deleted.", "Restore it first.")
    return to_header(row)


def _update_header(connection: Connection, run_id: int, **fields: Any) -> None:
    connection.execute(update(run).where(run.c.id == run_id).values(to_columns(**fields)))


def _update_detail(connection: Connection, run_id: int, **fields: object) -> None:
    columns = {name: to_json(value) for name, value in fields.items()}
    connection.execute(update(detail).where(detail.c.run_id == run_id).values(columns))
