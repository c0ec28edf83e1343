"""What a mix and a replay share: waiting for sockets and for moments, and counting latencies."""

import json
import math
import select
import selectors
import socket
import sys
import threading
import time
from collections import defaultdict
from typing import Any

from pgworkbench.loadgen.worker.link import Link

_CANCEL_SECONDS = 0.7


class HungUp(Exception):
    """The app has closed the worker's input, as it does for Stop and when it dies."""


def report(topic: str, content: object = None) -> None:
    """Tell the app. The mark sets our lines apart from whatever else a shell prints."""
    sys.stdout.write(f"@{topic} {json.dumps(content)}\n")
    sys.stdout.flush()


class EventLoop:
    """Waits for the sockets of many links. Any thread may call `wake` and `hang_up`."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._bell, self._rope = socket.socketpair()
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._links: set[Link] = set()
        self._is_hung_up = False
        # epoll counts in whole milliseconds, which would be added to every scheduled latency.
        own = getattr(self._selector, "fileno", None)
        self._own_socket = [own()] if own else []

    def watch(self, link: Link, owner: object) -> None:
        self._links.add(link)
        self._selector.register(link.socket, selectors.EVENT_READ, owner)

    def close(self, link: Link) -> None:
        self._links.remove(link)
        self._selector.unregister(link.socket)
        link.close()

    def close_all(self) -> None:
        """Close every link. A statement that still runs is cancelled first."""
        busy = [link.canceller() for link in self._links if link.is_busy]
        threads = [threading.Thread(target=cancel, daemon=True) for cancel in busy]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + _CANCEL_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        for link in list(self._links):
            self.close(link)

    def wake(self) -> None:
        self._rope.send(b".")

    def hang_up(self) -> None:
        self._is_hung_up = True
        self.wake()

    def check(self) -> None:
        if self._is_hung_up:
            raise HungUp

    def wait(self, seconds: float, *, exactly: bool) -> list[Any]:
        """The owners of the links that are readable, once any is or the time is over."""
        if exactly and self._own_socket and seconds > 0:
            select.select(self._own_socket, [], [], seconds)
            seconds = 0
        owners = []
        for key, _ in self._selector.select(seconds):
            if key.data is None:
                self._bell.recv(4096)
                self.check()
            else:
                owners.append(key.data)
        return owners


class _Sums:
    __slots__ = ("buckets", "count", "longest", "slowest", "squares", "total")

    def __init__(self) -> None:
        self.count = 0
        self.total = self.squares = self.longest = 0.0
        self.buckets: defaultdict[int, int] = defaultdict(int)
        self.slowest: dict[int, float] = {}


class Latencies:
    """Times in microseconds, summed up by script."""

    def __init__(self, growth: float) -> None:
        self._per_bucket = 1 / math.log(growth)
        self._scripts: defaultdict[int, _Sums] = defaultdict(_Sums)

    def add(self, script: int, seconds: float, due_at_epoch: float | None = None) -> None:
        sums, micros = self._scripts[script], seconds * 1e6
        sums.count += 1
        sums.total += micros
        sums.squares += micros * micros
        sums.buckets[int(math.log(micros) * self._per_bucket) if micros > 1 else 0] += 1
        if micros > sums.longest:
            sums.longest = micros
        if due_at_epoch is not None:
            tenth = int(due_at_epoch * 10)
            sums.slowest[tenth] = max(sums.slowest.get(tenth, 0), micros)

    def plain(self) -> dict[int, dict[str, object]]:
        return {
            script: {name: getattr(sums, name) for name in _Sums.__slots__}
            for script, sums in self._scripts.items()
        }


class LoadClock:
    """The time since a load began, its CPU, and its report for each second."""

    def __init__(self) -> None:
        self.began, self._cpu = time.perf_counter(), time.process_time()
        self.epoch = time.time() - self.began
        self.next_tick = self.began + 1
        # Since the last tick. Times are in seconds.
        self.count = 0
        self.latency = self.lag = 0.0

    def tick(self) -> None:
        means = [
            1000 * each / self.count if self.count else None for each in (self.latency, self.lag)
        ]
        report("tick", [round(self.next_tick - self.began), self.count, *means])
        self.next_tick += 1
        self.count, self.latency, self.lag = 0, 0.0, 0.0

    def totals(self) -> dict[str, float]:
        seconds = time.perf_counter() - self.began
        return {"seconds": seconds, "cpu_seconds": time.process_time() - self._cpu}
