"""A connection that obeys Stop, stays in its scratch space and explains its errors."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import psycopg

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError, WorkbenchError, sentence
from pgworkbench.domain.experiment.readings import Attempt, RelationSize
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.sql import Sql, Verbatim, literal, name, render
from pgworkbench.domain.stop import Stop
from pgworkbench.measure import plans, sizes
from pgworkbench.servers.login import Connection
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.settings import assignment

# Up to 14, a backend reports its statistics at most this often, and only as it goes idle.
_REPORT_INTERVAL = 0.51
_UNREPORTED_CHANGES = """
    SELECT FROM pg_catalog.pg_stat_xact_all_tables WHERE n_tup_ins + n_tup_upd + n_tup_del > 0
"""


class ConnectionLost(WorkbenchError):
    """The server went away, or ended our session."""


@dataclass(frozen=True)
class Prefix:
    """What goes before every statement behind a pooler, where only a transaction is ours."""

    # In a comment. It tells our statements from those of the backend's next client.
    application_name: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)

    def text(self, separator: str = "; ") -> str:
        """Unlike set_config, SET LOCAL takes no snapshot."""
        comment = f"/* {self.application_name} */ " if self.application_name else ""
        sets = (assignment(*each, "SET LOCAL") for each in self.settings.items())
        return comment + "".join(statement + separator for statement in sets)

    def query(self) -> str:
        """The settings as one statement, for the extended protocol; empty if there are none."""
        calls = [f"set_config({literal(k)}, {literal(v)}, true)" for k, v in self.settings.items()]
        return f"SELECT {', '.join(calls)}" if calls else ""


@dataclass(frozen=True)
class TextRows:
    """A result in the server's text format. `count` is of the rows returned, or else changed."""

    columns: tuple[str, ...]
    rows: list[tuple[str | None, ...]]
    count: int
    # The oid of each column's type.
    types: tuple[int, ...]


@dataclass(frozen=True)
class SessionOptions:
    """How a session behaves."""

    # Values for templates: the case's levels and parameters.
    bound: Mapping[str, object] = field(default_factory=dict)
    prefix: Prefix = field(default_factory=Prefix)
    # Told of each statement that an experiment runs: its template, and its text.
    log: Callable[[Sql | str, str], None] | None = None


class PgSession:
    """A connection that obeys Stop, and raises our own errors.

    Implements `domain.experiment.trial.Session`. Instruments read through `query`, which is not
    logged.
    """

    def __init__(
        self, connection: Connection, stop: Stop, options: SessionOptions | None = None
    ) -> None:
        self.connection = connection
        self.statements = 0
        # The rows that the last statement returned or changed.
        self.row_count = 0
        self._stop = stop
        self._options = options or SessionOptions()
        self._prefix = self._options.prefix.text()
        self._notices: list[str] = []
        connection.add_notice_handler(lambda n: self._notices.append(n.message_primary or ""))

    @property
    def prefix(self) -> Prefix:
        return self._options.prefix

    @property
    def pid(self) -> int:
        return self.connection.info.backend_pid

    @property
    def in_transaction(self) -> bool:
        return self.connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE

    @property
    def codec(self) -> str:
        """Python's name for the session's encoding. With surrogateescape, any bytes pass."""
        encoding = self.connection.info.encoding
        return "utf-8" if encoding == "ascii" else encoding

    @property
    def backslash_escapes(self) -> bool:
        return self.connection.info.parameter_status("standard_conforming_strings") == "off"

    def is_pooled(self) -> bool:
        """Whether the connection goes through a pooler."""
        # A pooler makes up the pid that it announces, since the backend is not yet chosen.
        return self.query("SELECT pg_backend_pid()") != [(self.pid,)]

    def execute(self, statement: Sql | str, /, **bound: object) -> float:
        text = self._text(statement, bound)
        start = time.perf_counter()
        self._send(text)
        return time.perf_counter() - start

    def rows(self, statement: Sql | str, /, **bound: object) -> list[tuple[Any, ...]]:
        return _fetch(self._send(self._text(statement, bound)))

    def value(self, statement: Sql | str, /, **bound: object) -> Any:
        return next((row[0] for row in self.rows(statement, **bound)), None)

    def attempt(self, statement: Sql | str, /, **bound: object) -> Attempt:
        try:
            cursor = self._send(self._text(statement, bound))
        except QueryError as error:
            return Attempt([], (), self._told(), error)
        columns = tuple(column.name for column in cursor.description or ())
        return Attempt(_fetch(cursor), columns, self._told())

    def copy(self, statement: Sql | str, rows: Iterable[Sequence[object]], /) -> None:
        text = self._text(statement, {})
        with self.guarded(), self.connection.transaction(), self.connection.cursor() as cursor:
            if self._prefix:
                cursor.execute(self._prefix.encode())
            with cursor.copy(text.encode()) as stream:
                for row in rows:
                    self._stop.check()
                    stream.write_row(row)

    def copy_in(self, statement: str, blocks: Iterable[bytes]) -> None:
        """Stream text that is in COPY's format already. Nothing is logged."""
        # Inside a transaction it would be a savepoint, and a failure would not fail the whole.
        transaction = nullcontext() if self.in_transaction else self.connection.transaction()
        with self.guarded(), transaction, self.connection.cursor() as cursor:
            if self._prefix:
                cursor.execute(self._prefix.encode())
            with cursor.copy(self._encoded(statement)) as stream:
                for block in blocks:
                    self._stop.check()
                    stream.write(block)
            self.row_count = cursor.rowcount

    def copy_out(self, statement: str) -> None:
        """Run a COPY … TO STDOUT, and throw its rows away."""
        with self.guarded(), self.connection.cursor() as cursor:
            with cursor.copy(self._encoded(statement)) as stream:
                for _ in stream:
                    pass
            self.row_count = cursor.rowcount

    def send_in_a_row(self, statements: Sequence[str], counts: list[int | None]) -> float:
        """Send statements one by one with nothing in between, and return the seconds of all.

        `counts` gets the row count of each that succeeds. It goes straight to libpq, as psql does:
        a cursor would take longer than a short statement.
        """
        texts, send = list(map(self._encoded, statements)), self.connection.pgconn.exec_
        refused = psycopg.pq.ExecStatus.FATAL_ERROR.value
        self._notices.clear()
        with self.guarded():
            start = time.perf_counter()
            for text in texts:
                result = send(text)
                if result.status == refused:
                    raise psycopg.errors.error_from_result(result, self.codec)
                counts.append(result.command_tuples)
            return time.perf_counter() - start

    def send_with(
        self,
        statement: str,
        parameters: Sequence[bytes | None] | None,
        types: Sequence[int],
        controls_transaction: bool,
    ) -> tuple[str, ...]:
        """Run a statement without logging it, and return its notices.

        With `parameters`, even none, it goes by the extended protocol.
        """
        if parameters is None:
            self._send(statement)
            return self._told()
        # Behind a pooler, the settings last only for a transaction.
        has_settings = bool(self.prefix.settings) and not controls_transaction
        is_wrapped = has_settings and not self.in_transaction
        if has_settings:
            self._send("BEGIN" if is_wrapped else "SELECT")
        self._notices.clear()
        with self.guarded():
            send = self.connection.pgconn.exec_params
            result = send(self._encoded(statement), parameters, types or None)
            if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result, self.codec)
        told = self._told()
        if is_wrapped:
            self._send("COMMIT")
        return told

    def plan(self, query: Sql | str, /, *, analyze: bool = False, **bound: object) -> QueryPlan:
        inner = Verbatim(query) if isinstance(query, str) else query
        explain = plans.EXPLAIN_ANALYZE if analyze else plans.EXPLAIN
        return plans.read_plan(self.value(explain, **bound, explained=inner))

    def size(self, relation: str) -> RelationSize:
        return RelationSize(*map(int, self.query(sizes.ONE_RELATION, relation=relation)[0]))

    def index_sizes(self, table: str) -> dict[str, int]:
        return dict(self.query(sizes.INDEXES, relation=table))

    def vacuum(self, table: str, options: str = "") -> tuple[str, ...]:
        self.vacuum_together([table], options)
        return self._told()

    def vacuum_together(self, tables: Sequence[str], options: str) -> None:
        """VACUUM tables in one statement, which takes just one entry of pg_stat_statements."""
        found = [name(*self.query(sizes.QUALIFIED, relation=table)[0]).text for table in tables]
        command = f"VACUUM ({options})" if options else "VACUUM"
        if found:
            self.flush_row_changes()
            self.execute_alone(f"{command} {', '.join(found)}")

    def flush_statistics(self) -> None:
        """Hand in the session's cumulative statistics. Inside a transaction it cannot."""
        if self.in_transaction:
            return
        if self.connection.info.server_version >= 150_000:
            self.query("SELECT pg_catalog.pg_stat_force_next_flush()")
        else:
            self._stop.sleep(_REPORT_INTERVAL)
            self.query("SELECT")

    def flush_row_changes(self) -> None:
        """Hand in the counts of changed rows, if the session still holds any.

        Counts that arrive after a VACUUM or ANALYZE look like new changes, so autovacuum would do
        the work again, in some trial.
        """
        if self.query(_UNREPORTED_CHANGES):
            self.flush_statistics()

    def execute_alone(self, statement: Sql | str, /, **bound: object) -> None:
        """Run a statement without the prefix, for one that cannot share a transaction with it.

        The statement must need no search path.
        """
        self._send(self._text(statement, bound), prefixed=False)

    def query(self, statement: Sql | str, /, **bound: object) -> list[tuple[Any, ...]]:
        return _fetch(self._send(render(statement, bound)))

    def succeeds(self, statement: str) -> bool:
        """Run a statement without logging it, as one with a captured value has to be run."""
        try:
            self._send(statement)
        except QueryError:
            return False
        return True

    def texts(self, statement: str, most: int | None = None) -> TextRows:
        """Run a statement without logging it, and return at most `most` of its rows as text."""
        cursor = self._send(statement)
        result, codec = cursor.pgresult, self.codec
        assert result is not None

        def text(value: bytes | None) -> str | None:
            return None if value is None else bytes(value).decode(codec, "surrogateescape")

        fields = range(result.nfields)
        numbers = range(result.ntuples)[:most]
        return TextRows(
            tuple(text(result.fname(field)) or "" for field in fields),
            [tuple(text(result.get_value(row, field)) for field in fields) for row in numbers],
            cursor.rowcount,
            tuple(map(result.ftype, fields)),
        )

    def parameter_types(self, statement: str, given: Sequence[int] = ()) -> list[int]:
        """The type oids that the server gives a statement's placeholders.

        In `given`, 0 leaves a type to the server.
        """
        result = self._described(statement, given)
        return [result.param_type(number) for number in range(result.nparams)]

    def columns_of(self, query: str) -> list[tuple[str, int]]:
        """The name and the type oid of each of a query's columns. The query is not run."""
        result = self._described(query, ())
        return [
            (bytes(result.fname(number) or b"").decode(self.codec), result.ftype(number))
            for number in range(result.nfields)
        ]

    def _described(self, statement: str, given: Sequence[int]) -> psycopg.pq.abc.PGresult:
        line = self.connection.pgconn
        with self.guarded():
            result = line.prepare(b"", self._encoded(statement), given)
            if result.status == psycopg.pq.ExecStatus.COMMAND_OK:
                result = line.describe_prepared(b"")
            if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(result, self.codec)
        return result

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def guarded(self, offset: int = 0) -> Iterator[None]:
        """Guard direct use of `connection`: Stop interrupts it, and errors become ours."""
        over = threading.Event()
        try:
            with self._stop.interrupting(lambda: self._interrupt(over)):
                yield
        except psycopg.Error as error:
            self._stop.check()
            raise self._explained(error, offset) from None
        finally:
            over.set()

    def _text(self, statement: Sql | str, bound: Mapping[str, object]) -> str:
        text = render(statement, {**self._options.bound, **bound})
        self.statements += 1
        if self._options.log:
            self._options.log(statement, text)
        return text

    def _send(self, text: str, *, prefixed: bool = True) -> psycopg.Cursor[tuple[Any, ...]]:
        failed = self.connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR
        prefix = self._prefix if prefixed and not failed else ""
        self._notices.clear()
        with self.guarded(len(prefix)):
            cursor = self.connection.execute(self._encoded(prefix + text))
        while cursor.nextset():
            pass
        self.row_count = max(cursor.rowcount, 0)
        return cursor

    def _encoded(self, text: str) -> bytes:
        if "\0" in text:
            # libpq would send only what stands before it, which is not what was judged.
            raise InputError("The SQL holds a zero byte.", "Take it out.")
        try:
            return text.encode(self.codec, "surrogateescape")
        except UnicodeEncodeError:
            raise InputError(
                f"The SQL sets an encoding ({self.codec}) that lacks some of its own characters.",
                "Give the file as a dump, which is sent byte for byte.",
            ) from None

    def _told(self) -> tuple[str, ...]:
        return tuple(self._notices)

    def _interrupt(self, over: threading.Event) -> None:
        # A cancel request is lost if it overtakes its statement, and useless if the server hangs.
        deadline = time.monotonic() + 0.8
        while not over.is_set() and time.monotonic() < deadline:
            with suppress(psycopg.Error):
                self.connection.cancel_safe(timeout=0.5)
            over.wait(0.1)
        if not over.is_set():
            with (
                suppress(OSError, psycopg.Error),
                socket.socket(fileno=socket.dup(self.connection.fileno())) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)

    def _explained(self, error: psycopg.Error, offset: int) -> WorkbenchError:
        diagnosis, state = error.diag, error.sqlstate or "XX000"
        said = diagnosis.message_primary or str(error).partition(os.linesep)[0]
        if self.connection.closed:
            return ConnectionLost(f"The connection to the server was lost: {said.rstrip('.')}.")
        words = [said, diagnosis.message_detail, diagnosis.message_hint]
        if sqlstates.poses_as_names(state, diagnosis.source_function):
            words = ["A function raised it"]
        position = diagnosis.statement_position
        return QueryError(
            f"The server refused a statement: {sqlstates.describe(state)}.",
            sqlstate=state,
            detail=" ".join(sentence(without_passwords(part)) for part in words if part),
            position=int(position) - offset if position else None,
        )


def _fetch(cursor: psycopg.Cursor[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    rows = cursor.fetchall() if cursor.description is not None else []
    if cursor.connection.info.encoding != "ascii":
        return rows
    # Under SQL_ASCII, psycopg leaves text as bytes.
    return [tuple(v.decode(errors="replace") if type(v) is bytes else v for v in r) for r in rows]
