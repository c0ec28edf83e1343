"""The way to one server: the same route and credentials for our connections and our children."""

import random
import re
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.domain.records.servers import PasswordSource, Profile
from pgworkbench.domain.stop import Stop
from pgworkbench.servers import defaults, shell_variables, tunnel
from pgworkbench.servers.client_tools import hand_over
from pgworkbench.servers.conninfo import describe, is_socket_folder, split_hosts
from pgworkbench.servers.failures import ServerUnreachable, explain
from pgworkbench.servers.login import Connection, LoginFailed, log_in
from pgworkbench.servers.password_command import PasswordCommand
from pgworkbench.servers.protections import demanded
from pgworkbench.servers.trust import with_system_roots
from pgworkbench.system.folders import private_folder

_DROPPED_HINT = "Check the network, and try again."
# With keepalives a dead link shows within a minute, rather than after two hours.
_DEFAULTS = {
    "connect_timeout": "8",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}


class Endpoint:
    """The route and credentials to one server, for our connections and for client programs.

    Entering opens the SSH tunnel, if any; leaving closes it and removes the private files.

    Of several hosts, the first that accepts us is kept for every later connection, so that a run
    never measures two servers as one. Any thread may call any method.
    """

    def __init__(self, profile: Profile, password: str | None = None) -> None:
        self.profile = profile
        self._password = password
        self._command: PasswordCommand | None = None
        if profile.password_source is PasswordSource.COMMAND:
            self._command = PasswordCommand(profile.password_command)
        self._lock = threading.RLock()
        self._choosing = threading.Lock()
        self._stack = ExitStack()
        self._options: dict[str, str] = {}
        self._hosts: list[dict[str, str]] = []
        self._chosen: int | None = None
        # The address that the chosen name led to: a name may stand for several servers.
        self._address: dict[str, str] = {}
        self._tunnel: tunnel.Tunnel | None = None
        self._folder: Path | None = None
        self._closed = False

    def __enter__(self) -> Self:
        return self.open()

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, stop: Stop | None = None) -> Self:
        """Open the endpoint, as entering does.

        `with endpoint.open(stop):` lets Stop interrupt a slow bastion.
        """
        with self._lock:
            self._closed = False
            if not self._hosts:
                self._options = with_system_roots(defaults.options_of(self.profile))
                self._hosts = split_hosts(self._options)
            if self.profile.ssh_tunnel and not self._tunnel:
                opened = tunnel.Tunnel(self.profile.ssh_tunnel, self._hosts)
                opened.open(stop or Stop())
                self._stack.callback(opened.close)
                self._tunnel = opened
        return self

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._tunnel = self._folder = None
            self._stack.close()

    @property
    def protections(self) -> dict[str, str]:
        """The keywords that a client program must honour, from wherever libpq takes them."""
        return demanded(defaults.options_of(self.profile))

    def trouble(self) -> str:
        """Why the tunnel has dropped, or an empty string."""
        route = self._tunnel
        return route.trouble() if route else ""

    def reopen(self, stop: Stop | None = None) -> None:
        """Open the tunnel again if it has dropped."""
        with self._lock:
            if self._tunnel and not self._tunnel.is_open:
                self._tunnel.open(stop or Stop())
            self.open(stop)

    def connect(
        self,
        *,
        dbname: str | None = None,
        application_name: str = "pgworkbench",
        settings: Mapping[str, str] | None = None,
        user: str | None = None,
        password: str | None = None,
        stop: Stop | None = None,
    ) -> Connection:
        """A new connection in autocommit. Every failure is an InputError, with any SQLSTATE."""
        stop = stop or Stop()
        stop.check()
        self._ready(stop)
        session = self._session(dbname, application_name, settings, user, password)
        if self._chosen is None and len(self._hosts) > 1:
            while not self._choosing.acquire(timeout=0.1):
                stop.check()
            try:
                return self._connect_to_any(session, stop)
            finally:
                self._choosing.release()
        return self._connect_to_any(session, stop)

    def client(
        self,
        *,
        dbname: str | None = None,
        application_name: str = "pgworkbench",
        settings: Mapping[str, str] | None = None,
        user: str | None = None,
        password: str | None = None,
        stop: Stop | None = None,
    ) -> tuple[str, dict[str, str]]:
        """The database argument and environment for pgbench, pg_dump or psql; ask each time."""
        options = self.login_options(dbname, application_name, settings, stop, user, password)
        with self._lock:
            self._folder = self._folder or self._stack.enter_context(private_folder())
            return hand_over(options, self._folder)

    def login_options(
        self,
        dbname: str | None,
        application_name: str,
        settings: Mapping[str, str] | None,
        stop: Stop | None,
        user: str | None = None,
        password: str | None = None,
    ) -> dict[str, str]:
        """The connection options for another process on this machine, with the password."""
        if self._chosen is None:
            self.connect(stop=stop).close()
        self._ready(stop)
        index = self._chosen or 0
        options = self._session(dbname, application_name, settings, user, password)
        return self._with_secrets(options | self._hosts[index], stop or Stop()) | self._route(index)

    def direct_options(
        self, dbname: str | None, application_name: str, settings: Mapping[str, str], stop: Stop
    ) -> dict[str, str]:
        """The connection options for another machine: with the password, and without our tunnel."""
        if self._chosen is None:
            self.connect(stop=stop).close()
        options = self._session(dbname, application_name, settings, None, None)
        return self._with_secrets(options | self._hosts[self._chosen or 0], stop)

    def _ready(self, stop: Stop | None) -> None:
        with self._lock:
            # A thread that is late must not open a tunnel that nobody will close.
            if self._closed and self.profile.ssh_tunnel:
                raise ServerUnreachable(f'The SSH tunnel to "{self.profile.name}" has been closed.')
            self.open(stop)

    def _session(
        self,
        dbname: str | None,
        application_name: str,
        settings: Mapping[str, str] | None,
        user: str | None,
        password: str | None,
    ) -> dict[str, str]:
        options = _DEFAULTS | shell_variables.without_settings(self._options, settings or {})
        switches = [f"-c {_escaped(f'{name}={value}')}" for name, value in (settings or {}).items()]
        options["options"] = " ".join([options.get("options", ""), *switches]).strip()
        encoding = (settings or {}).get("client_encoding", "UTF8")
        options |= {"application_name": application_name, "client_encoding": encoding}
        options.pop("password", None)
        overrides = {"dbname": dbname, "user": user, "password": password}
        return options | {key: value for key, value in overrides.items() if value is not None}

    def _connect_to_any(self, session: dict[str, str], stop: Stop) -> Connection:
        indexes = list(range(len(self._hosts))) if self._chosen is None else [self._chosen]
        if session.get("load_balance_hosts") == "random":
            random.shuffle(indexes)
        wanted = session.get("target_session_attrs", "any")
        failures: dict[int, InputError] = {}
        kinds = ["standby", "any"] if wanted == "prefer-standby" else [wanted]
        for kind in kinds[-1:] if len(indexes) == 1 else kinds:
            for index in indexes:
                try:
                    return self._connect_to(index, session | {"target_session_attrs": kind}, stop)
                except PasswordNeeded:
                    raise
                except InputError as error:
                    stop.check()
                    failures[index] = error
        errors = list(failures.values())
        telling = next((e for e in errors if not isinstance(e, ServerUnreachable)), errors[0])
        message = " ".join(dict.fromkeys(e.message for e in errors))
        raise type(telling)(message, telling.hint, sqlstate=telling.sqlstate)

    def _connect_to(self, index: int, session: dict[str, str], stop: Stop) -> Connection:
        # A token that was fresh by our clock gets one second chance.
        for last_try in (False, True):
            options = self._with_secrets(session | self._hosts[index], stop)
            try:
                connection = _connect(options | self._route(index), stop)
                break
            except LoginFailed as error:
                failure = explain(error, self.profile.name, options)
            if isinstance(failure, ServerUnreachable):
                self._address = {}
                raise self._blame_tunnel(index) or failure
            if not (self._command and isinstance(failure, PasswordNeeded)):
                raise failure
            self._command.expire()
            if last_try:
                hint = "Check what the password command prints."
                raise InputError(failure.message, hint, sqlstate=failure.sqlstate)
        self._chosen = index
        self._address = {"host": connection.info.host, "hostaddr": connection.info.hostaddr}
        return connection

    def _route(self, index: int) -> dict[str, str]:
        route = self._tunnel
        if not route:
            return self._address
        if not route.is_open:
            # Its port is free for anyone to take, so it must not be sent a password.
            raise ServerUnreachable(route.trouble(), _DROPPED_HINT)
        # `host` stays, since it is the name that verify-full looks for in the certificate.
        host = self._hosts[index]["host"] or self._hosts[index]["hostaddr"]
        return {
            "host": "localhost" if not host or is_socket_folder(host) else host,
            "hostaddr": tunnel.ADDRESS,
            "port": str(route.ports[index]),
        }

    def _blame_tunnel(self, index: int) -> InputError | None:
        route = self._tunnel
        if route and (refusal := route.refusal()):
            place = describe(self._hosts[index])
            return ServerUnreachable(
                f"{self.profile.ssh_tunnel} cannot reach {place}: {refusal}.",
                "Give the host and port as the SSH machine sees them.",
            )
        dropped = self.trouble()
        return ServerUnreachable(dropped, _DROPPED_HINT) if dropped else None

    def _with_secrets(self, options: dict[str, str], stop: Stop) -> dict[str, str]:
        password = options.get("password")
        if password is None and options.get("user") == self._options.get("user"):
            if self._command:
                password = self._command.password(options, stop)
            elif self.profile.sandbox:
                password = self._password
            else:
                # By the profile's own database and port: neither a scratch database nor the
                # near end of a tunnel is in the user's password file.
                filed = options | {"dbname": self._options.get("dbname", "")}
                password = self._password or self._options.get("password")
                password = password or defaults.filed_password(filed)
        secrets = {"password": password or ""}
        if "sslpassword" not in options and _is_encrypted(options.get("sslkey", "")):
            # Given none, OpenSSL would ask on a terminal that nobody is looking at.
            secrets["sslpassword"] = self._password or "unknown"
        return options | secrets


def _connect(options: Mapping[str, str], stop: Stop) -> Connection:
    """Log in, in a way that Stop can interrupt."""
    # On a thread of its own, since neither a name look-up nor libpq can be interrupted.
    outcome: Future[Connection] = Future()
    over = threading.Event()

    def work() -> None:
        try:
            outcome.set_result(log_in({"gssencmode": "prefer", **options}))
        except UnicodeError:
            outcome.set_exception(LoginFailed("failed to resolve host"))
        except Exception as error:
            outcome.set_exception(error)
        over.set()

    threading.Thread(target=work, name="connect", daemon=True).start()
    try:
        with stop.interrupting(over.set):
            over.wait()
        stop.check()
    except BaseException:
        outcome.add_done_callback(_discard)
        raise
    return outcome.result()


def _discard(late: Future[Connection]) -> None:
    if not late.exception():
        late.result().close()


def _escaped(word: str) -> str:
    return re.sub(r"([\\\s])", r"\\\1", word)


def _is_encrypted(key_file: str) -> bool:
    with suppress(OSError), Path(key_file).open("rb") as file:
        return b"ENCRYPTED" in file.read(4096)
    return False
