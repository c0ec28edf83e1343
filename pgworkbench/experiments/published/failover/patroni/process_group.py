"""What the members of one cluster share: private folders, their programs, and their credentials.

Whoever may write to etcd, or log in to a database, can run commands as the cluster's account. So
every port wants our certificate or our password, and all else is a socket in a private folder.
Clients check the certificate too, since anyone may take the port of a member that was killed.
"""

import http.client
import json
import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.experiments.published.failover.patroni.certificate import new_certificate
from pgworkbench.experiments.published.failover.patroni.relay import (
    Address,
    Relay,
    dial,
    unix_family,
)
from pgworkbench.sandboxes.cluster import LOOPBACK, new_password, socket_folder
from pgworkbench.system.accounts import hand_over, server_account
from pgworkbench.system.ports import free_port
from pgworkbench.system.process_trees import end_servers_in
from pgworkbench.system.processes import Child

_PATIENCE = 90


class ProcessGroup:
    """The processes of one cluster, with their folder, ports, password and certificate."""

    def __init__(
        self, folder: Path, programs: Mapping[str, Path], stack: ExitStack, stop: Stop
    ) -> None:
        self.folder, self.programs, self.stop, self._stack = folder, programs, stop, stack
        self.password, self.cut = new_password(), threading.Event()
        self._children: dict[str, Child] = {}
        self._ports: set[int] = set()
        # Also the members' working folder, since etcd takes a socket's name but no path.
        self.sockets = socket_folder(folder, stack)
        certificate, key = new_certificate()
        self.certificate = str(self.write("cluster.crt", certificate))
        self.key = str(self.write("cluster.key", key))
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.load_verify_locations(self.certificate)
        self._tls.load_cert_chain(self.certificate, self.key)
        stack.callback(lambda: self.kill(list(self._children)))

    def port(self) -> int:
        while (port := free_port()) in self._ports:
            pass
        self._ports.add(port)
        return port

    def relay(self, port: int) -> int:
        """A port that leads to `port` until the link is cut."""
        while (listener := socket.create_server((LOOPBACK, 0))).getsockname()[1] in self._ports:
            listener.close()
        self._stack.callback(Relay(listener, port, self.cut).close)
        return int(listener.getsockname()[1])

    def relay_socket(self, name: str, target: str, crosses: Callable[[bytes], bool]) -> None:
        """Make the socket `name`, which leads to the socket `target`."""
        listener = socket.create_server(str(self.sockets / name), family=unix_family())
        self._stack.callback(Relay(listener, self.sockets / target, self.cut, crosses).close)
        hand_over(self.sockets / name)

    def write(self, name: str, text: str) -> Path:
        (path := self.folder / name).touch(mode=0o600)
        path.write_text(text, encoding="utf-8")
        hand_over(path)
        return path

    def start(self, name: str, program: str, arguments: Sequence[str | Path]) -> None:
        argv = [self.programs[program], *arguments]
        env = {"LC_ALL": "C", "HOME": str(self.folder), "no_proxy": "*", "NO_PROXY": "*"}
        with self.write(f"{name}.log", "").open("a") as log:
            child = Child(argv, env=env, cwd=self.sockets, account=server_account(), stdout=log)
        self._children[name] = self._stack.enter_context(child)

    def is_running(self, name: str) -> bool:
        return name in self._children and self._children[name].process.poll() is None

    def kill(self, names: Sequence[str]) -> None:
        """Kill these members at once, as a power cut would."""
        # A postmaster is not Patroni's child, so it is found by its data directory.
        for name in names:
            self._children[name].kill()
        end_servers_in([self.folder / name for name in names])

    def wait_for(self, what: str, members: Sequence[str], ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not ready():
            ended = [name for name in members if not self.is_running(name)]
            if ended or time.monotonic() > deadline:
                name = (ended or members)[0]
                said = (self.folder / f"{name}.log").read_text(errors="replace").splitlines()
                raise WorkbenchError(
                    f"{what} did not come up. {name} says: {' '.join(said[-2:])[-400:]}"
                )
            self.stop.sleep(0.1)

    def ask(
        self,
        address: Address,
        path: str,
        body: Mapping[str, object] | None = None,
        *,
        patience: float = 0.4,
        method: str = "POST",
    ) -> tuple[int, dict[str, Any]]:
        """Send a member an HTTP request, and return the status (0 for no answer) and the JSON."""
        with (
            suppress(OSError, ValueError, http.client.HTTPException),
            closing(self._connect(address, patience)) as connection,
        ):
            if body is None:
                connection.request("GET", path)
            else:
                connection.request(method, path, json.dumps(body))
            response = connection.getresponse()
            text = response.read()
            return response.status, json.loads(text) if text.startswith(b"{") else {}
        return 0, {}

    def _connect(self, address: Address, patience: float) -> http.client.HTTPConnection:
        if isinstance(address, int):
            return http.client.HTTPSConnection(
                LOOPBACK, address, timeout=patience, context=self._tls
            )
        connection = http.client.HTTPConnection("localhost")
        connection.sock = dial(address)
        connection.sock.settimeout(patience)
        return connection
