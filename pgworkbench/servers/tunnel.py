"""An SSH tunnel from ports of the loopback address to servers as a bastion sees them."""

import socket
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.servers.ssh import ssh_command
from pgworkbench.system.processes import Child

ADDRESS = "127.0.0.1"
_READY = "pgworkbench-tunnel-ready"
_OPEN_SECONDS = 45
_OPTIONS = (
    # A shared master would own the ports, and keep them after we have gone.
    "ControlMaster=no",
    "ControlPath=none",
    # A LocalForward of the user's config may be in use already; only our own ports matter.
    "ExitOnForwardFailure=no",
    "LogLevel=INFO",
    # ssh runs this once it listens. Trying the port instead would knock at the server.
    "PermitLocalCommand=yes",
    f"LocalCommand=echo {_READY}",
)
_HINTS = {
    "Host key verification failed": "Connect once with ssh in a terminal, to check the host's key.",
    "Permission denied": "Load your key with ssh-add: the app cannot answer ssh's prompts.",
}


class Tunnel:
    """An ssh process that forwards a local port to each host.

    `ports[i]` leads to `hosts[i]`, and stays the same when the tunnel is opened again.
    """

    def __init__(self, destination: str, hosts: Sequence[Mapping[str, str]]) -> None:
        self._destination = destination
        self._targets = [_target(host) for host in hosts]
        self._stack = ExitStack()
        self._child: Child | None = None
        self._said: deque[str] = deque(maxlen=20)
        self._spoke = threading.Event()
        self.ports: list[int] = []

    def open(self, stop: Stop) -> None:
        self.close()
        try:
            for _ in range(3):
                self.ports = self.ports or _free_ports(len(self._targets))
                self._start(stop)
                said = " ".join(self._said.copy())
                if not any(f"cannot listen to port: {port}" in said for port in self.ports):
                    return
                self.close()
                self.ports = []
            raise InputError("The SSH tunnel found no free port on this machine.", "Try again.")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._child = None
        self._stack.close()

    @property
    def is_open(self) -> bool:
        child = self._child
        return child is not None and child.process.poll() is None

    def trouble(self) -> str:
        if self.is_open:
            return ""
        return f"The SSH tunnel through {self._destination} has dropped: {self._last_words()}."

    def refusal(self) -> str:
        """Why the bastion could not reach a server just now, if it has said so."""
        self._spoke.wait(0.5)
        self._spoke.clear()
        lines = [line for line in self._said.copy() if "open failed: " in line]
        self._said.clear()
        return lines[-1].rpartition("open failed: ")[2] if lines else ""

    def _start(self, stop: Stop) -> None:
        words = ["-N", *(word for option in _OPTIONS for word in ("-o", option))]
        for port, target in zip(self.ports, self._targets, strict=True):
            words += ["-L", f"{ADDRESS}:{port}:{target}"]
        argv = ssh_command(self._destination, options=words)
        try:
            child = self._stack.enter_context(Child(argv))
        except WorkbenchError as error:
            raise InputError(error.message, "A tunnel needs the OpenSSH client.") from None
        self._said.clear()
        ready, settled = threading.Event(), threading.Event()

        def listen() -> None:
            for line in child.process.stdout or ():
                if line.strip() == _READY:
                    ready.set()
                    settled.set()
                elif line.strip():
                    self._said.append(line.strip())
                    if "open failed: " in line:
                        self._spoke.set()
            settled.set()

        listener = threading.Thread(target=listen, name="tunnel", daemon=True)
        listener.start()
        self._stack.callback(listener.join, 2)
        self._stack.callback(child.end)
        with stop.interrupting(settled.set):
            settled.wait(_OPEN_SECONDS)
        stop.check()
        if not ready.is_set():
            said = self._last_words("it did not answer in time")
            raise InputError(
                f"Could not open the SSH tunnel through {self._destination}: {said}.",
                next(
                    (hint for sign, hint in _HINTS.items() if sign in said),
                    f"Check that `ssh {self._destination}` works in a terminal.",
                ),
            )
        self._child = child

    def _last_words(self, otherwise: str = "ssh has ended") -> str:
        return " ".join(list(self._said.copy())[-2:]).rstrip(".") or otherwise


def _target(host: Mapping[str, str]) -> str:
    name = host["hostaddr"] or host["host"] or "localhost"
    if name.startswith("/"):
        return f"{name}/.s.PGSQL.{host['port']}"
    return f"[{name}]:{host['port']}"


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((ADDRESS, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]
