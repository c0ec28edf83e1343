"""The one way to change a server: the step that undoes a change is stored before it is made."""

import secrets
from contextlib import suppress

import msgspec

from pgworkbench.domain.errors import QueryError, WorkbenchError
from pgworkbench.domain.records.undo import ObjectKind, Remove, UndoStep
from pgworkbench.domain.sql import Sql, literal, name
from pgworkbench.engine.target import undo
from pgworkbench.library.journal import Journal
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.endpoint import Endpoint

_ONLY_FOR_US = (
    "REVOKE CONNECT ON {database} FROM PUBLIC; GRANT CONNECT ON {database} TO SESSION_USER; "
    "ALTER {database} ALLOW_CONNECTIONS true"
)
# Those that ALTER DEFAULT PRIVILEGES has given.
_DEFAULT_GRANTS = Sql("""
    SELECT DISTINCT format('REVOKE ALL ON SCHEMA %I FROM %s', nspname,
                           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_namespace, aclexplode(nspacl) WHERE nspname = {schema} AND grantee <> nspowner
""")


class UndoLog:
    """The steps that will undo a run's changes to one server.

    A sandbox has no `journal`, since it is thrown away whole.
    """

    def __init__(
        self, endpoint: Endpoint, uid: str, journal: Journal | None, system_id: str
    ) -> None:
        # With the id, a later run knows the server by whatever route it comes.
        self._profile = msgspec.structs.replace(endpoint.profile, system_id=system_id)
        self._endpoint, self._uid, self._journal = endpoint, uid, journal
        self._mark = f"pgworkbench scratch object of run {uid}"
        self._pending: dict[UndoStep, int | None] = {}

    def register(self, step: UndoStep, in_place_of: UndoStep | None = None) -> None:
        """Store an undo step. Call it before the change is made."""
        if step not in self._pending:
            self._pending[step] = (
                self._journal.add(self._uid, self._profile, step) if self._journal else None
            )
        if in_place_of:
            self._forget(in_place_of)

    def own_sessions(self, application_name: str) -> None:
        """Register the step that ends the run's sessions."""
        self.register(Remove("backends", application_name, self._mark))

    def create(
        self, session: PgSession, kind: ObjectKind, options: str = "", database: str = ""
    ) -> Remove:
        """Create a marked object under a new name. `database` is the session's, for a schema."""
        step = Remove(kind, f"pgwb_{secrets.token_hex(6)}", self._mark, database)
        self.register(step)
        what = f"{kind.upper()} {name(step.name).text}"
        create = f"CREATE {what} {options}".strip()
        mark = f"COMMENT ON {what} IS {literal(self._mark)}"
        if kind == "database":
            # Closed until only we may enter: a copy has the user's rows without their rights.
            try:
                session.execute(f"{create} ALLOW_CONNECTIONS false")
            except QueryError:
                self._forget(step)
                raise
            session.execute(f"{mark}; {_ONLY_FOR_US.format(database=what)}")
        elif kind == "tablespace":
            session.execute(create)
            session.execute(mark)
        else:
            session.execute(f"{create}; {mark}")
        if kind == "schema":
            for (revoke,) in session.query(_DEFAULT_GRANTS, schema=step.name):
                session.execute(revoke)
        return step

    def undo(self, step: UndoStep) -> None:
        undo.perform(step, self._endpoint)
        self._forget(step)

    def _forget(self, step: UndoStep) -> None:
        if (entry := self._pending.pop(step)) is not None and self._journal:
            # With the library's disk full, the entry stays, and is harmless.
            with suppress(WorkbenchError):
                self._journal.done(entry)

    def undo_all(self) -> list[WorkbenchError]:
        """Undo every change. Return the errors of those that stay in the journal."""
        if self._journal is None or not self._pending:
            return []
        newest_first = list(reversed(self._pending))
        steps = sorted(newest_first, key=undo.rank)
        try:
            self._endpoint.reopen()
            self._endpoint.connect().close()
        except WorkbenchError as error:
            what = ", ".join(map(str, steps))
            return [WorkbenchError(f"Could not {what}: {error.message}", cause=error)]
        left = []
        for step in steps:
            try:
                self.undo(step)
            except WorkbenchError as error:
                left.append(WorkbenchError(f"Could not {step}: {error.storable}", cause=error))
        return left
