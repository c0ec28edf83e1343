"""Sending one statement straight through libpq, which adds next to nothing to its time."""

import selectors
import time
from collections.abc import Callable

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from pgworkbench.loadgen.worker.jobs import Sendable
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.statements.origins import SCRATCH_PREFIX

# A result comes in pieces of so many rows, so that one of any size fits in memory.
_ROWS_AT_ONCE = 1000


class Wire:
    """Sends statements in a session. Nothing is logged, since they hold the user's values."""

    def __init__(self, session: PgSession) -> None:
        self._session, self._line = session, session.connection.pgconn
        self._names: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._line.socket, selectors.EVENT_READ)

    def close(self) -> None:
        self._selector.close()

    def send(self, sent: Sendable, take: Callable[[PGresult], None] | None = None) -> float:
        """Run a statement, and return the seconds until its last row has come.

        `take` is given each piece of the result. Raise QueryError if the server refuses it.
        """
        line, name = self._line, self.name_of(sent) if sent.is_prepared else None
        with self._session.guarded():
            start = time.perf_counter()
            if name:
                line.send_query_prepared(name, sent.parameters)
            elif sent.parameters is None:
                line.send_query(sent.text)
            else:
                line.send_query_params(sent.text, sent.parameters, sent.types or None)
            line.set_chunked_rows_mode(_ROWS_AT_ONCE)
            self._receive(take)
            return time.perf_counter() - start

    def name_of(self, sent: Sendable) -> bytes:
        """The name under which the session has the statement, which is prepared if need be."""
        if (key := (sent.text, sent.types)) not in self._names:
            name = f"{SCRATCH_PREFIX}{len(self._names)}".encode()
            with self._session.guarded():
                self._check(self._line.prepare(name, sent.text, sent.types or None))
            self._names[key] = name
        return self._names[key]

    def _receive(self, take: Callable[[PGresult], None] | None) -> None:
        line, failed = self._line, None
        while line.flush():
            line.consume_input()
        while True:
            while line.is_busy():
                self._selector.select()
                line.consume_input()
            if (result := line.get_result()) is None:
                break
            if result.status == ExecStatus.FATAL_ERROR:
                failed = failed or result
            elif take:
                take(result)
        if failed:
            self._check(failed)

    def _check(self, result: PGresult) -> None:
        if result.status == ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result, self._session.codec)
