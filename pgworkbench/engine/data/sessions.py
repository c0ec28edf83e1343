"""One case on its server: its sessions, and its data steps."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import Any, Self

from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.params import CaseSpec, Param
from pgworkbench.domain.sql import Sql, Verbatim, name
from pgworkbench.engine.admin import CaseAdmin
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.loader import Loader
from pgworkbench.engine.data.steps import run_steps
from pgworkbench.engine.run.server_run import Station
from pgworkbench.measure.session import PgSession, SessionOptions

_INSTALLED = Sql("""
    SELECT nspname::text FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
    WHERE extname = {extension}
""")
_TABLES = Sql("""
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND {which} ORDER BY c.oid
""")


class CaseContext:
    """Leaving it closes its sessions, and whatever else was put on `stack`."""

    def __init__(
        self, station: Station, workspace: Dataset, cell: CaseSpec, settings: Mapping[str, str]
    ) -> None:
        self.station, self.workspace, self.cell = station, workspace, cell
        self.site, self.recorder = station.site, station.recorder
        self.server, self.sandbox = self.site.can, self.site.sandbox is not None
        self.stack = ExitStack()
        self.sessions: list[PgSession] = []
        # The run's own, which go on top of the workspace's.
        self.own_settings = dict(settings)
        self.loader = Loader(station, workspace, lambda: self.settings, self.aside)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def __getitem__(self, param: Param[Any]) -> Any:
        return self.cell[param]

    @property
    def settings(self) -> Mapping[str, str]:
        return {**self.workspace.settings, **self.own_settings}

    @cached_property
    def db(self) -> PgSession:
        return self.connect()

    def connect(self, settings: Mapping[str, str] | None = None) -> PgSession:
        merged = {**self.settings, **(settings or {})}
        session = self.site.connect("", self.workspace.dbname, merged, self._options)
        self.sessions.append(session)
        return self.stack.enter_context(closing(session))

    def aside(self) -> PgSession:
        """A session like the workload's, for the engine's own questions. The caller closes it."""
        return self.site.connect("aside", self.workspace.dbname, self.settings, self._options)

    def in_own_database(self) -> PgSession:
        """Where the user's tables are. The caller closes it."""
        return self.site.connect("admin", options=self._options)

    @contextmanager
    def disconnected(self) -> Iterator[None]:
        """For the time that the experiment has its sandbox down."""
        for session in self.sessions:
            session.close()
        vars(self).pop("db", None)
        yield

    def claim_cold(self) -> None:
        """Only a trial has evidence to put that in."""

    def progress(self, fraction: float) -> None:
        self.recorder.pace.reach(fraction)

    def extension(self, name_: str, /) -> Verbatim | None:
        with closing(self.aside()) as session:
            if not (found := session.query(_INSTALLED, extension=name_)):
                schema = "public" if self.workspace.dbname else self._extension_schema(session)
                create = f"CREATE EXTENSION {name(name_).text} SCHEMA {name(schema).text}"
                found = [(schema,)] if session.attempt(create).ok else []
        return name(found[0][0]) if found else None

    def run(self, steps: Iterable[DataStep]) -> None:
        run_steps(self, steps)

    def tables(self) -> list[str]:
        if not (self.workspace.dbname or self.workspace.schema):
            return []
        return [table for (table,) in self.db.query(_TABLES, **self.workspace.tables)]

    @cached_property
    def admin(self) -> CaseAdmin:
        return CaseAdmin(self)

    @cached_property
    def _options(self) -> SessionOptions:
        levels = tuple(self.cell.levels.values())

        def log(template: Sql | str, text: str) -> None:
            # Plain text that differs only in its numbers is most likely a loop.
            kind = template if isinstance(template, Sql) else template.translate(_NO_DIGITS)
            self.recorder.log("sql", text, repeats=(levels, kind))

        bound = {**self.cell.values.by_name, **self.cell.levels}
        return SessionOptions(bound, log=log)

    def _extension_schema(self, session: PgSession) -> str:
        """One for the whole run, since a database can hold an extension only once."""
        if "extensions" not in self.station.made:
            self.station.made["extensions"] = self.site.changes.create(session, "schema").name
        return str(self.station.made["extensions"])


_NO_DIGITS = str.maketrans("", "", "0123456789")
