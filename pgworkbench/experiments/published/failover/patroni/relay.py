"""A link that can be cut without root: a relay that then drops bytes in silence."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pgworkbench.sandboxes.cluster import LOOPBACK

# A port on loopback, or a Unix socket.
Address = int | Path


def unix_family() -> socket.AddressFamily:
    return socket.AddressFamily["AF_UNIX"]  # By name, since Windows has none.


def dial(address: Address) -> socket.socket:
    if isinstance(address, int):
        return socket.create_connection((LOOPBACK, address))
    connection = socket.socket(unix_family())
    try:
        connection.connect(str(address))
    except OSError:
        connection.close()
        raise
    return connection


class Relay:
    """Passes on to `target` what `listener` accepts.

    `crosses` tells from a connection's bytes whether it goes over the link.
    """

    def __init__(
        self,
        listener: socket.socket,
        target: Address,
        cut: threading.Event,
        crosses: Callable[[bytes], bool] = lambda _: True,
    ) -> None:
        self._listener, self._target, self._cut, self._crosses = listener, target, cut, crosses
        self._open = {self._listener}
        threading.Thread(target=self._accept, name="relay", daemon=True).start()

    def close(self) -> None:
        for each in list(self._open):
            self._drop(each)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                self._open.add(near)
                try:
                    far = dial(self._target)
                except OSError:
                    self._drop(near)
                    continue
                self._open.add(far)
                crossing = threading.Event()
                for ends in ((near, far, crossing, True), (far, near, crossing, False)):
                    threading.Thread(
                        target=self._pump, args=ends, name="relay", daemon=True
                    ).start()

    def _pump(
        self, source: socket.socket, sink: socket.socket, crossing: threading.Event, asks: bool
    ) -> None:
        with suppress(OSError):
            if sink.family == socket.AF_INET:
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if asks and not crossing.is_set() and self._crosses(data):
                    crossing.set()
                if not (crossing.is_set() and self._cut.is_set()):
                    sink.sendall(data)
        self._drop(source)
        # Over a cut link, not even the end of a connection gets through.
        if not (crossing.is_set() and self._cut.is_set()):
            self._drop(sink)

    def _drop(self, each: socket.socket) -> None:
        self._open.discard(each)
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
