"""A database that the user's data is copied from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pgworkbench.datacopy import samples
from pgworkbench.datacopy.dumps import DumpFile, FindProgram, first_error
from pgworkbench.datacopy.inventory import Inventory, read_inventory
from pgworkbench.domain.errors import InputError, QueryError, sentence
from pgworkbench.domain.experiment.data_steps import TableSample
from pgworkbench.domain.sqlstates import LOCK_NOT_AVAILABLE
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.catalog.database_traits import DatabaseTraits, read_locale, read_traits
from pgworkbench.measure.catalog.indexed_tables import relation_names
from pgworkbench.measure.catalog.surroundings import read_surroundings, timeouts
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.protections import oldest_libpq, refuse_too_old
from pgworkbench.system import processes

_EXTENT = """
    SELECT pg_database_size(current_database()), ARRAY(SELECT extname::text FROM pg_extension),
           (SELECT count(*) FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= 16384),
           current_setting('max_locks_per_transaction')::int
               * (current_setting('max_connections')::int
                  + current_setting('max_prepared_transactions')::int)
"""


@dataclass(frozen=True)
class DatabaseExtent:
    """A database's size and its extensions."""

    bytes: int
    extensions: Sequence[str]


@dataclass(frozen=True)
class Clone:
    """A dump of a database, and the objects that the database had."""

    dump: DumpFile
    inventory: Inventory


class SourceDatabase:
    """A database that data is copied from.

    It is only read, and each part of it just once, so that all cases get the same data.
    """

    def __init__(
        self,
        name: str,
        reach: Callable[[], AbstractContextManager[Endpoint]],
        *,
        is_another_server: bool,
        application_name: str,
        find_program: FindProgram,
        new_folder: Callable[[], Path],
        stop: Stop,
    ) -> None:
        self._name, self.reach, self._is_another_server = name, reach, is_another_server
        self._application_name, self._stop = f"{application_name} source", stop
        self._find_program, self._new_folder = find_program, new_folder
        self._samples: dict[str, samples.SampledRows] = {}

    @cached_property
    def traits(self) -> DatabaseTraits:
        with self._session() as session:
            return read_traits(session, for_another_server=self._is_another_server)

    @cached_property
    def clone(self) -> Clone:
        """A pg_dump of the database, with its inventory."""
        # CREATE DATABASE … TEMPLATE would shut everybody out of the source.
        dump = DumpFile(self._run_pg_dump(), "", self._find_program, self._stop)
        with self._session() as session:
            return Clone(dump, read_inventory(session))

    def extent(self) -> DatabaseExtent:
        """Its size and extensions. Raise InputError if pg_dump would take too many locks."""
        with self._session() as session:
            ((size, extensions, tables, locks),) = session.query(_EXTENT)
        if tables > locks / 2:
            raise InputError(
                f"pg_dump would lock all {tables:,} tables at once, and the server has room for "
                f"about {locks:,} locks: your own sessions could run out.",
                "Raise max_locks_per_transaction, or give a dump or one table.",
            )
        return DatabaseExtent(size, extensions)

    def relation_names(self) -> frozenset[str]:
        with self._session() as session:
            return relation_names(session)

    def table_bytes(self, table: str) -> float:
        with self._session() as session:
            return samples.table_bytes(session, table)

    def sample(self, sample: TableSample) -> samples.SampledRows:
        if sample.table not in self._samples:
            self._samples[sample.table] = self._read_sample(sample)
        return self._samples[sample.table]

    def _read_sample(self, sample: TableSample) -> samples.SampledRows:
        path = self._new_folder() / "sample"
        try:
            with self._session() as session:
                return samples.read_sample(session, sample, path)
        except QueryError as error:
            message = f"{sample.table} could not be read. {error.message}"
            locked = error.sqlstate == LOCK_NOT_AVAILABLE
            hint = "Try again when it is not locked." if locked else "Check the role's privileges."
            raise InputError(message, hint, cause=error) from None

    def _run_pg_dump(self) -> Path:
        with self._session() as session:
            major = session.connection.info.server_version // 10_000
            encoding, surroundings = read_locale(session).encoding, read_surroundings(session)
        settings = dict.fromkeys(surroundings.timeouts, "0")
        if surroundings.may_hide_statements:
            settings["pg_stat_statements.track"] = "none"
        path = self._new_folder() / "source.dump"
        with self.reach() as endpoint:
            pg_dump = self._find_program("pg_dump", max(major, oldest_libpq(endpoint.protections)))
            database, env = endpoint.client(
                application_name=self._application_name, settings=settings, stop=self._stop
            )
            argv = [str(pg_dump), "-Fc", "-Z1", "--lock-wait-timeout=2000"]
            argv += [f"--encoding={encoding}", f"--file={path}", f"--dbname={database}"]
            done = processes.run(argv, env=env, stop=self._stop)
            refuse_too_old("pg_dump", done.stderr, endpoint.protections)
        if done.status:
            raise InputError(
                f"pg_dump could not read {self._name}.",
                "Use a role that may read every table, or give a dump.",
                detail=sentence(first_error(done.stderr)),
            )
        return path

    @contextmanager
    def _session(self) -> Iterator[PgSession]:
        """Open a session in one read-only transaction.

        It soon gives up waiting for a lock, so that nobody queues behind it.
        """
        with self.reach() as endpoint:
            connection = endpoint.connect(application_name=self._application_name, stop=self._stop)
            with closing(PgSession(connection, self._stop)) as session:
                session.query("BEGIN READ ONLY")
                for timeout in timeouts(session):
                    session.query(f"SET LOCAL {timeout} = 0")
                session.query("SET LOCAL lock_timeout = '2s'")
                yield session
