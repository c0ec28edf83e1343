"""The two ways to a shell on a load host."""

import codecs
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, Protocol

from pgworkbench.domain.errors import InputError
from pgworkbench.servers.ssh import ssh_command
from pgworkbench.system import worker_shell
from pgworkbench.system.processes import PIPE, Child

_POLL_SECONDS = 0.05
_PATIENCE = 5


class Shell(Protocol):
    """A shell on a load host. Its input ends when it is closed, or when we die."""

    def send(self, text: str) -> None: ...

    def lines(self) -> Iterator[str]:
        """Yield the lines of its output. They end early if the host is lost."""

    def close(self) -> None:
        """End the shell. Any thread may call this."""


class Host(Protocol):
    """A machine that can generate load, reached over SSH or as a Dask worker."""

    name: str
    # Whether a password may travel there.
    encrypted: bool

    def shell(self) -> Shell: ...


def reach(address: str, stack: ExitStack) -> list[Host]:
    if address.startswith(("tcp://", "tls://")):
        return _workers(address, stack)
    return [_SshHost(address.removeprefix("ssh://"))]


class _SshHost:
    encrypted = True

    def __init__(self, name: str) -> None:
        self.name, self._argv = name, ssh_command(name, ["sh"])

    def shell(self) -> Shell:
        return ProcessShell(Child(self._argv, stdin=PIPE))


class ProcessShell:
    """A shell that is a child process, such as ssh."""

    def __init__(self, child: Child) -> None:
        self._child = child

    def send(self, text: str) -> None:
        with suppress(OSError, ValueError):
            print(text, file=self._child.process.stdin, flush=True)

    def lines(self) -> Iterator[str]:
        with suppress(OSError), self._child:
            yield from self._child.process.stdout or ()

    def close(self) -> None:
        self._child.end()


class _Worker:
    def __init__(self, client: Any, address: str, encrypted: bool) -> None:
        self.name, self.encrypted, self._client = address, encrypted, client

    def shell(self) -> Shell:
        return _WorkerShell(self._client, self.name)


class _WorkerShell:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self._key = client, address, secrets.token_hex(8)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._lock, self._unread, self._ended = threading.Lock(), "", False

    def send(self, text: str) -> None:
        self._exchange(f"{text}\n".encode())

    def lines(self) -> Iterator[str]:
        while True:
            with self._lock:
                *whole, self._unread = self._unread.split("\n")
                ended = self._ended
            yield from (f"{line}\n" for line in whole)
            if ended:
                return
            time.sleep(0 if len(whole) > 100 else _POLL_SECONDS)
            self._exchange(b"")

    def close(self) -> None:
        self._exchange(None)

    def _exchange(self, text: bytes | None) -> None:
        with self._lock:
            if self._ended:
                return
            try:
                where = {"workers": [self._address], "callback_timeout": _PATIENCE}
                answers = self._client.run(worker_shell.exchange, self._key, text, **where)
                output, last = answers[self._address]
            except Exception:  # Dask has no one error for a worker that is gone.
                output, last = b"", True
            self._unread += self._decoder.decode(output)
            self._ended = last or text is None


def _workers(address: str, stack: ExitStack) -> list[Host]:
    try:
        import cloudpickle
        from distributed import Client, Security
    except ImportError:
        hint = "Install it with: pipx install 'pgworkbench[cluster]'"
        raise InputError("Load from a Dask cluster needs the extra `cluster`.", hint) from None

    class TidyClient(Client):  # type: ignore[misc]
        """A Dask client whose thread is always stopped.

        Dask's own leaves it running if it cannot connect, even when it is closed.
        """

        def start(self, **options: object) -> None:
            stack.callback(self._loop_runner.stop)
            super().start(**options)

    cloudpickle.register_pickle_by_value(worker_shell)
    secure = address.startswith("tls://")
    try:
        security = Security(require_encryption=True) if secure else None
        client = TidyClient(address, timeout=_PATIENCE, security=security, set_as_default=False)
        stack.callback(client.close)
        workers = sorted(client.nthreads())
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"The Dask scheduler at {address} cannot be reached: "
            f"{str(error).partition(chr(10))[0]}",
            "Check its address; for tls://, name your certificates in Dask's own configuration.",
        ) from None
    if not workers:
        raise InputError(f"The Dask cluster at {address} has no worker.", "Start a worker.")
    return [_Worker(client, worker, secure and worker.startswith("tls://")) for worker in workers]
