"""The sessions of one case, inside its dataset."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from pgworkbench.domain.experiment.declaration import EXISTING_DATA
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.usage import wait_for_exit
from pgworkbench.measure.session import PgSession, SessionOptions

_TABLES = Sql("""
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND {which} ORDER BY c.oid
""")
_NO_DIGITS = str.maketrans("", "", "0123456789")

_TIMEOUT = "statement_timeout"


class CaseSessions:
    """Opens sessions in a case's dataset, with the case's settings.

    The working sessions, which are `db` and those from `connect`, are closed by `close`. With a
    `stop`, they obey that and not the run's.
    """

    def __init__(
        self,
        server: TargetServer,
        dataset: Dataset,
        case: CaseSpec,
        settings: Mapping[str, str],
        recorder: Recorder,
        stop: Stop | None = None,
    ) -> None:
        self._stop = stop
        self._server, self._dataset, self._case, self._recorder = server, dataset, case, recorder
        # The run's own settings, which go on top of the dataset's.
        self.own_settings = dict(settings)
        self._working: list[PgSession] = []

    @property
    def settings(self) -> Mapping[str, str]:
        return {**self._dataset.settings, **self.own_settings}

    @contextmanager
    def limited_to(self, seconds: float | None) -> Iterator[None]:
        """Sessions that open in the block cancel a longer statement. A shorter limit stays."""
        own = self.own_settings
        if seconds and _TIMEOUT not in own:
            is_users = self._dataset.location in EXISTING_DATA
            role_limit = self._dataset.settings.get(_TIMEOUT) if is_users else None
            limit = min(round(1000 * seconds), int(role_limit or sys.maxsize))
            self.own_settings = own | {_TIMEOUT: str(limit)}
        try:
            yield
        finally:
            self.own_settings = own

    @property
    def open_pids(self) -> list[int]:
        """The backend pids of the working sessions that are still open."""
        return [each.pid for each in self._working if not each.connection.closed]

    @property
    def statements(self) -> int:
        """How many statements the working sessions have run."""
        return sum(each.statements for each in self._working)

    def close(self) -> None:
        """Close the working sessions. `db` then opens a new one."""
        for session in self._working:
            session.close()
        vars(self).pop("db", None)

    @cached_property
    def db(self) -> PgSession:
        return self.connect()

    def connect(self, settings: Mapping[str, str] | None = None) -> PgSession:
        """Open a working session, for the measured work or for a data step."""
        merged = {**self.settings, **(settings or {})}
        session = self._server.connect("", self._dataset.dbname, merged, self._options, self._stop)
        self._working.append(session)
        return session

    def side_session(self) -> PgSession:
        """Open a session like the workload's, for the engine's queries. The caller closes it."""
        return self._server.connect("side", self._dataset.dbname, self.settings, self._options)

    def beside(self, purpose: str, settings: Mapping[str, str], stop: Stop) -> PgSession:
        """Open a probe's or an event's session, which counts as no load. The caller closes it."""
        merged = {**self.settings, **settings}
        return self._server.connect(purpose, self._dataset.dbname, merged, stop=stop)

    def in_own_database(self) -> PgSession:
        """Open a session in the database that has the user's tables. The caller closes it."""
        return self._server.connect("admin", options=self._options)

    def wait_for_closed(self) -> None:
        """Wait until the closed working and side sessions have handed in their statistics."""
        server = self._server
        if server.capabilities.pooler:
            return  # Its backends outlive their clients.
        for purpose in ("", "side"):
            wait_for_exit(self.db, server.application_for(purpose), self.open_pids, server.stop)

    def tables(self) -> list[str]:
        if not (self._dataset.dbname or self._dataset.schema):
            return []
        return [table for (table,) in self.db.query(_TABLES, **self._dataset.tables)]

    @cached_property
    def _options(self) -> SessionOptions:
        levels = tuple(self._case.levels.values())

        def log(template: Sql | str, text: str) -> None:
            # Plain text that differs only in its numbers is most likely a loop.
            kind = template if isinstance(template, Sql) else template.translate(_NO_DIGITS)
            self._recorder.log("sql", text, repeats=(levels, kind))

        bound = {**self._case.values.by_name, **self._case.levels}
        return SessionOptions(bound, log=log)
