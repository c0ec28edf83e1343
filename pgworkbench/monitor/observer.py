"""Polling a server. What cannot be read is left out, with the reason."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import psycopg

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError, WorkbenchError
from pgworkbench.domain.records.series import TPS_SERIES, SeriesKind
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.statements import stat_statements
from pgworkbench.measure.statements.read_only_session import (
    Identity,
    first_line,
    identify,
    reading,
    unless_locked,
)
from pgworkbench.measure.statements.stat_statements import StatementCounters, StatStatements
from pgworkbench.monitor import activity as activity
from pgworkbench.monitor.locks import catalog_in_the_way
from pgworkbench.monitor.pooler import CONSOLE, POOLER_KINDS, Pool, Pooler, Traffic, read_pooler
from pgworkbench.monitor.sizes import Sizes
from pgworkbench.monitor.statements import (
    StatementUsage,
    read_counters,
    read_texts,
    texts_in_sessions,
    unrepeatable,
    usage_of,
)
from pgworkbench.monitor.storage import Catalog, Relation, read_catalogs, read_relations
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.login import Connection

APPLICATION = "pgworkbench monitor"
# The parts of a poll, each of which can fail by itself.
ACTIVITY, TRANSACTIONS, SIZE = "activity", TPS_SERIES.name, activity.DATABASE_SIZE.name
STATEMENTS, TEXTS = "statements", "texts"
TABLES, CATALOG, POOLER = "tables", "catalog", "pooler"
# The dearer parts are read only at every so many polls; sizes more often while a lock hides some.
_STATEMENTS_EVERY, _STORAGE_EVERY = 5, 30


@dataclass
class Poll:
    """What one poll read.

    None stands for "not read this time". `problems` has a key for each part that was tried.
    """

    values: dict[str, float] = field(default_factory=dict)
    waits: Counter[str] | None = None
    usage: StatementUsage | None = None
    totals: StatementUsage | None = None
    texts: dict[int, str] = field(default_factory=dict)
    # Of the statements in `texts`.
    unrepeatable: set[int] = field(default_factory=set)
    roles: dict[int, tuple[str, ...]] | None = None
    relations: list[Relation] | None = None
    catalogs: list[Catalog] | None = None
    pools: list[Pool] | None = None
    traffic: list[Traffic] | None = None
    problems: dict[str, WorkbenchError | None] = field(default_factory=dict)

    @property
    def storage_is_locked(self) -> bool:
        problems = (self.problems.get(part) for part in (TABLES, CATALOG))
        listed: list[Relation | Catalog] = [*(self.relations or ()), *(self.catalogs or ())]
        return any(map(_is_lock, problems)) or not all(each.size.exact for each in listed)


class Observer:
    """Polls a server, and the console of its PgBouncer if it has one.

    It holds the connections. Once `poll` has raised, close it and make another.
    """

    def __init__(self, endpoint: Endpoint, stop: Stop) -> None:
        self._name, self._stop = endpoint.profile.name, stop
        self._polls = 0
        self._transactions: activity.Transactions | None = None
        self._reader: StatStatements | None = None
        self._counters: StatementCounters | None = None
        self._relation_sizes, self._catalog_sizes = Sizes(), Sizes()
        self._storage_every = _STORAGE_EVERY
        self._pooler: Pooler | None = None
        self._texts: set[int] = set()
        self._server: Connection | None = None
        self._console: Connection | None = None
        self._standing: dict[str, WorkbenchError | None] = {}
        with ExitStack() as stack:
            first = endpoint.connect(application_name=APPLICATION, stop=stop)
            stack.callback(first.close)
            if "bouncer" in (first.info.parameter_status("server_version") or ""):
                self._use_console_alone(first)
            else:
                self._server = first
                with self._guarded(), reading(first):
                    self.identity: Identity = _identified(first)
                if self.identity.pooled:
                    self._open_console(endpoint, stack)
            self._connections = stack.pop_all()

    @property
    def kinds(self) -> tuple[SeriesKind, ...]:
        kinds = activity.activity_kinds(sees_all=self.identity.sees_all)
        return (kinds if self._server else (TPS_SERIES,)) + (POOLER_KINDS if self._console else ())

    def poll(self) -> Poll:
        poll = Poll(problems=dict(self._standing))
        with self._guarded():
            if self._server:
                with reading(self._server):
                    self._read_server(self._server, poll)
            if self._console:
                self._read_console(self._console, poll)
        self._polls += 1
        return poll

    def close(self) -> None:
        self._connections.close()

    def _use_console_alone(self, console: Connection) -> None:
        self._console = console
        self.identity = Identity("", CONSOLE, console.info.user, sees_all=True, pooled=True)
        problem = InputError(
            "This connection leads to PgBouncer's console, not to a database.",
            "Save a server that names a database, to see both.",
        )
        self._standing = dict.fromkeys((STATEMENTS, TABLES, CATALOG), problem)

    def _open_console(self, endpoint: Endpoint, stack: ExitStack) -> None:
        """Connect to the pooler's console, just once, so that refusals do not fill its log."""
        try:
            console = endpoint.connect(
                dbname=CONSOLE, application_name=APPLICATION, stop=self._stop
            )
        except InputError as error:
            self._standing[POOLER] = InputError(
                "A pooler stands in between, but its console cannot be read.",
                f'If it is PgBouncer, add the role "{self.identity.role}" to its stats_users.',
                sqlstate=error.sqlstate,
                detail=error.explanation,
            )
        else:
            self._console = console
            stack.callback(console.close)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._stop.interrupting(partial(_cancel, self._server)):
                yield
        except psycopg.Error as error:
            self._stop.check()
            raise InputError(
                f'The connection to "{self._name}" failed.',
                "Check that the server is running.",
                detail=first_line(error),
            ) from None

    @contextmanager
    def _part(self, poll: Poll, name: str) -> Iterator[None]:
        self._stop.check()
        poll.problems[name] = None
        try:
            yield
        except QueryError as error:
            self._stop.check()
            poll.problems[name] = error

    def _read_server(self, server: Connection, poll: Poll) -> None:
        with self._part(poll, ACTIVITY):
            poll.values, poll.waits = activity.read_sessions(server)
        with self._part(poll, TRANSACTIONS):
            earlier, self._transactions = self._transactions, None
            now = self._transactions = activity.read_transactions(server)
            # A poll is one transaction. The first interval also holds our logging in.
            rate = now.rate_since(earlier, ours=1) if earlier and self._polls > 1 else None
            if rate is not None:
                poll.values[TPS_SERIES.name] = rate
        if self._polls % _STATEMENTS_EVERY == 0:
            with self._part(poll, SIZE):
                poll.values[SIZE] = activity.read_size(server)
            with self._part(poll, STATEMENTS):
                self._read_statements(server, poll)
        if self._polls % self._storage_every == 0:
            with self._part(poll, TABLES):
                poll.relations = read_relations(server, self._relation_sizes)
            with self._part(poll, CATALOG):
                poll.catalogs = read_catalogs(server, self._catalog_sizes)
            self._storage_every = _STATEMENTS_EVERY if poll.storage_is_locked else _STORAGE_EVERY
        if locked := [part for part, problem in poll.problems.items() if _is_lock(problem)]:
            poll.problems |= dict.fromkeys(locked, catalog_in_the_way(server))

    def _read_statements(self, server: Connection, poll: Poll) -> None:
        # The extension may come, go or move, but a lock on its catalog says none of that.
        with unless_locked():
            self._reader = stat_statements.find(server)
        if (reader := self._reader) is None:
            raise catalog_in_the_way(server)
        earlier = self._counters
        now = self._counters = read_counters(server, reader)
        totals = now.since(None)
        poll.totals, poll.roles = usage_of(totals), now.roles()
        poll.usage = usage_of(now.since(earlier)) if earlier else None
        new = totals.keys() - self._texts
        with self._part(poll, TEXTS):
            poll.texts = read_texts(server, reader, new)
        if poll.problems[TEXTS]:
            poll.texts = texts_in_sessions(server, reader, new)
        with suppress(QueryError):
            poll.unrepeatable = unrepeatable(server, poll.texts)
        self._texts = (self._texts & totals.keys()) | set(poll.texts)

    def _read_console(self, console: Connection, poll: Poll) -> None:
        earlier, self._pooler = self._pooler, read_pooler(console)
        poll.pools = self._pooler.pools
        poll.values |= self._pooler.values
        if earlier:
            poll.traffic = self._pooler.traffic_since(earlier)
            if not self._server:
                poll.values[TPS_SERIES.name] = sum(t.transactions_per_second for t in poll.traffic)


def _identified(server: Connection) -> Identity:
    with unless_locked():
        return identify(server)
    raise InputError(
        "The server can answer no query while another session locks one of its central catalogs.",
        "Try again when that session's transaction has ended.",
        sqlstate=sqlstates.LOCK_NOT_AVAILABLE,
    )


def _is_lock(problem: WorkbenchError | None) -> bool:
    return problem is not None and problem.sqlstate == sqlstates.LOCK_NOT_AVAILABLE


def _cancel(connection: Connection | None) -> None:
    with suppress(psycopg.Error):
        if connection:
            connection.cancel_safe(timeout=2)
