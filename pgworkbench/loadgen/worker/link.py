"""One connection, which sends a statement and reads its results without ever waiting."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from psycopg import OperationalError, pq

from pgworkbench.domain.sqlstates import poses_as_names
from pgworkbench.loadgen.worker.jobs import Login, Sendable

CONNECTION_FAILURE = "08006"
_FATAL_ERROR = pq.ExecStatus.FATAL_ERROR.value
_PIPELINE_SYNC = pq.ExecStatus.PIPELINE_SYNC.value
_COMMAND_OK = pq.ExecStatus.COMMAND_OK.value
_DROP_PREPARED = (b"DISCARD ALL", b"DEALLOCATE ALL")
_FIELD = pq.DiagnosticField
_WORDS = (_FIELD.MESSAGE_PRIMARY, _FIELD.MESSAGE_DETAIL, _FIELD.MESSAGE_HINT)


class ServerError(NamedTuple):
    """A statement's error. `said` can quote the user's rows."""

    sqlstate: str
    said: str
    # Of the statement, counted from 1.
    line: int = 1


class Link:
    """A session. After `send`, call `receive` whenever its socket is readable, until it is true.

    Both raise OperationalError if the connection is lost.
    """

    def __init__(self, connection: pq.abc.PGconn, login: Login) -> None:
        self.connection, self.socket, self._prefix = connection, connection.socket, login.prefix
        # Of the last statement.
        self.error: ServerError | None = None
        self.rows = 0
        self._sent = b""
        self._names: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self._named = 0
        self._being_prepared: Sendable | None = None
        self._in_pipeline = self._has_settings_first = False

    @classmethod
    def open(cls, login: Login) -> "Link":
        connection = pq.PGconn.connect(login.conninfo.encode())
        if connection.status != pq.ConnStatus.OK:
            raise OperationalError(connection.error_message.decode(errors="replace"))
        return cls(connection, login)

    @property
    def is_idle(self) -> bool:
        return self.connection.transaction_status == pq.TransactionStatus.IDLE

    @property
    def has_failed_transaction(self) -> bool:
        return self.connection.transaction_status == pq.TransactionStatus.INERROR

    def send(self, statement: Sendable) -> None:
        self.error, self.rows = None, 0
        text, parameters, types, is_prepared, _ = statement
        if self._prefix:
            text = self._prefixed(statement)
        self._sent = text
        if parameters is None:
            self.connection.send_query(text)
        elif not is_prepared:
            self.connection.send_query_params(text, parameters, types or None)
        elif name := self._names.get((text, types)):
            self.connection.send_query_prepared(name, parameters)
        else:
            self._named += 1
            self._being_prepared = statement
            self.connection.send_prepare(b"pgwb_%d" % self._named, text, types or None)
        if self._in_pipeline:
            self.connection.pipeline_sync()

    def receive(self) -> bool:
        """Read what has come, and return whether the statement is over."""
        connection = self.connection
        connection.consume_input()
        while not connection.is_busy():
            if (result := connection.get_result()) is None:
                if not self._in_pipeline:
                    return self._finished()
                continue
            status = result.status
            if status == _FATAL_ERROR:
                self.error = self.error or self._error_of(result)
            elif status == _PIPELINE_SYNC:
                connection.exit_pipeline_mode()
                self._in_pipeline = False
                return self._finished()
            elif self._has_settings_first:
                self._has_settings_first = False
            elif (rows := result.command_tuples) is not None:
                self.rows += rows
            elif status == _COMMAND_OK and result.command_status in _DROP_PREPARED:
                self._names.clear()
        return False

    def canceller(self) -> Callable[[], None]:
        """A function that cancels the running statement. Any thread may call it."""
        request = self.connection.get_cancel()

        def cancel() -> None:
            with suppress(OperationalError):
                request.cancel()

        return cancel

    @property
    def is_busy(self) -> bool:
        return self.connection.transaction_status == pq.TransactionStatus.ACTIVE

    def close(self) -> None:
        self.connection.finish()

    def _prefixed(self, statement: Sendable) -> bytes:
        """The text to send behind a pooler. With parameters, a pipeline brings the settings."""
        assert self._prefix
        comment, commands, query = self._prefix
        if self.has_failed_transaction:
            return comment + statement.text
        if statement.parameters is None:
            return comment + commands + statement.text
        if query and not statement.controls_transaction:
            self.connection.enter_pipeline_mode()
            self.connection.send_query_params(comment + query, [])
            self._in_pipeline = self._has_settings_first = True
        return comment + statement.text

    def _finished(self) -> bool:
        self._has_settings_first = False
        statement, self._being_prepared = self._being_prepared, None
        if statement is None or self.error:
            return True
        self._names[self._sent, statement.types] = b"pgwb_%d" % self._named
        self.send(statement)
        return False

    def _error_of(self, result: pq.abc.PGresult) -> ServerError:
        def text(field: pq.DiagnosticField) -> str:
            return (result.error_field(field) or b"").decode(errors="replace")

        if not (sqlstate := text(_FIELD.SQLSTATE)) or self.connection.status != pq.ConnStatus.OK:
            raise OperationalError(result.error_message.decode(errors="replace"))
        before = self._sent.decode(errors="replace")[: int(text(_FIELD.STATEMENT_POSITION) or 0)]
        words = () if poses_as_names(sqlstate, text(_FIELD.SOURCE_FUNCTION)) else _WORDS
        said = "\n".join(filter(None, map(text, words)))
        return ServerError(sqlstate, said, before.count("\n") + 1)
