"""Logging in to one host. Unlike `psycopg.connect`, it keeps the SQLSTATE of a refusal."""

import re
import selectors
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_attempts, timeout_from_conninfo

from pgworkbench.servers import shell_variables
from pgworkbench.servers.conninfo import format_conninfo
from pgworkbench.servers.verbosity import verbose_errors

Connection = psycopg.Connection[tuple[Any, ...]]

# libpq writes "SEVERITY:  28P01: text", and some lines later "LOCATION:  routine, file.c:12".
_SERVER_ERROR = re.compile(r":  ([0-9A-Z]{5}): ")
_ROUTINE = re.compile(r"(\w+), \S+\.c:\d+$", re.MULTILINE)
_AWAITED: dict[int, int] = {
    pq.PollingStatus.READING: selectors.EVENT_READ,
    pq.PollingStatus.WRITING: selectors.EVENT_WRITE,
}


@dataclass(frozen=True)
class Refusal:
    """An error that a server sent. Only `text` is in the server's language.

    `routine` is the function of PostgreSQL's source that raised it; a pooler names none.
    """

    sqlstate: str
    text: str
    routine: str


class LoginFailed(Exception):
    """A failed login: what libpq said, and how far it got. `said` may quote a password."""

    def __init__(self, said: str = "") -> None:
        super().__init__()
        self.said = said
        self.needs_password = False
        self.used_password = False
        self.used_tls = False

    @property
    def refusals(self) -> list[Refusal]:
        """The errors that the server sent.

        There can be two, since sslmode=prefer tries again without TLS.
        """
        _, *parts = _SERVER_ERROR.split(self.said)
        refusals = []
        for sqlstate, rest in zip(parts[::2], parts[1::2], strict=True):
            routine = _ROUTINE.search(rest)
            text = rest.partition("\n")[0]
            refusals.append(Refusal(sqlstate, text, routine[1] if routine else ""))
        return refusals


def log_in(options: Mapping[str, str]) -> Connection:
    """A connection in autocommit, to the first of the host's addresses that accepts us.

    It is made from the options alone: no `PG*` variable adds to them.
    """
    keywords, variables = shell_variables.split(options)
    try:
        timeout = timeout_from_conninfo(dict(keywords))
        attempts = conninfo_attempts(keywords)
    except psycopg.Error as error:
        raise LoginFailed(str(error)) from None
    failures = []
    for attempt in attempts:
        try:
            connection = Connection(_open(attempt, variables, timeout))
        except LoginFailed as failure:
            failures.append(failure)
        else:
            connection.autocommit = True
            connection.prepare_threshold = None
            return connection
    # An address at which a server answered tells more than one at which none listens.
    raise max(failures, key=lambda each: each.needs_password or bool(each.refusals))


def _open(
    attempt: Mapping[str, object], variables: Mapping[str, str], timeout: float
) -> pq.abc.PGconn:
    text = format_conninfo({key: str(value) for key, value in attempt.items()})
    with shell_variables.seen_by_libpq(variables):
        connection = pq.PGconn.connect_start(text.encode())
    try:
        with verbose_errors(connection):
            _complete(connection, variables, time.monotonic() + timeout)
        connection.nonblocking = 1
    except BaseException:
        connection.finish()
        raise
    return connection


def _complete(connection: pq.abc.PGconn, variables: Mapping[str, str], deadline: float) -> None:
    failure = LoginFailed()
    step: int = pq.PollingStatus.WRITING
    while step in _AWAITED and connection.status != pq.ConnStatus.BAD:
        with selectors.DefaultSelector() as selector:
            selector.register(connection.socket, _AWAITED[step])
            if not selector.select(deadline - time.monotonic()):
                raise LoginFailed("connection timeout expired")
        with shell_variables.seen_by_libpq(variables):
            step = connection.connect_poll()
        # Noted as we go, since libpq forgets them when it tries again without TLS.
        failure.used_password |= connection.used_password
        failure.used_tls |= connection.ssl_in_use
    if step != pq.PollingStatus.OK:
        failure.said = connection.error_message.decode(errors="replace")
        failure.needs_password = connection.needs_password
        raise failure
