"""Starting the driver's workers, here or on a load host, and one job's exchange with one."""

import base64
import inspect
import json
import pickle
import shlex
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from pgworkbench.domain.errors import InputError
from pgworkbench.loadgen.hosts import Host, ProcessShell, Shell
from pgworkbench.system.own_modules import own_module
from pgworkbench.system.processes import PIPE, Child

_PACKAGE = "pgworkbench.loadgen.worker"
# Each after those that it imports.
_MODULES = ("jobs", "link", "loop", "mix", "replay", "main")
# Only a line after its greeting is sure to reach it: a shell reads ahead.
_BOOTSTRAP = """
import json, sys, types
assert sys.version_info >= (3, 11), "Python is older than 3.11"
import psycopg
print("@hello null", flush=True)
for name, source in json.loads(sys.stdin.buffer.raw.readline()):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), vars(module))
module.main()
"""
# A worker needs this long to cancel its statements.
_GRACE = 1.0
_KEPT_LINES = 20


@dataclass
class Worker:
    """A worker process. `child` is None on another machine."""

    shell: Shell
    child: Child | None = None
    # What it printed that was no report, such as a shell's complaint.
    stray_lines: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._lines = self.shell.lines()

    def send(self, content: object) -> None:
        self.shell.send(base64.b64encode(pickle.dumps(content, protocol=4)).decode())

    def next_report(self) -> tuple[str, Any]:
        """Its next topic and content. The topic is empty if the worker has ended."""
        for line in self._lines:
            topic, _, content = line.partition(" ")
            if topic.startswith("@") and line.endswith("\n"):
                return topic[1:], json.loads(content)
            self.stray_lines[:] = [*self.stray_lines, line.strip()][-_KEPT_LINES:]
        return "", None

    def end(self) -> None:
        """Hang up, at which it cancels its statements. Any thread may call this."""
        if self.child and self.child.process.stdin:
            with suppress(OSError, ValueError):
                self.child.process.stdin.close()
            self.child.end_unless_done(_GRACE)
        self.shell.close()

    def close(self) -> None:
        self.end()
        if self.child:
            with suppress(OSError):
                self.child.__exit__()

    def do(
        self,
        job: Iterable[object],
        wait_for_others: Callable[[Callable[[], None]], bool],
        on_tick: Callable[[list[Any]], None],
    ) -> tuple[str, Any]:
        """Send a job's parts, start it together with the others, and return its last report."""
        for part in job:
            self.send(part)
        while True:
            topic, content = self.next_report()
            if topic == "ready":
                if not wait_for_others(lambda: self.shell.send("")):
                    self.end()
                    return "idle", None
                self.send("go")
            elif topic == "tick":
                on_tick(content)
            else:
                return topic, content


class LocalWorkers:
    """This machine's workers. They are kept between loads, so that none waits for one to start."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    def warm_up(self, count: int) -> None:
        with self._lock:
            self._idle += (_start_here() for _ in range(count - len(self._idle)))

    @contextmanager
    def borrowed(self) -> Iterator[Worker]:
        with self._lock:
            worker = self._idle.pop() if self._idle else _start_here()
        is_fit = False
        try:
            worker.next_report()
            yield worker
            is_fit = bool(worker.child and worker.child.process.poll() is None)
        finally:
            if is_fit:
                with self._lock:
                    self._idle.append(worker)
            else:
                worker.close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()


@contextmanager
def on_host(host: Host) -> Iterator[Worker]:
    """A worker on a load host, which gets its source from us."""
    worker = Worker(host.shell())
    try:
        worker.shell.send(f'exec "${{PGWORKBENCH_PYTHON:-python3}}" -c {shlex.quote(_BOOTSTRAP)}')
        if worker.next_report()[0]:
            names = [f"{_PACKAGE}.{name}" for name in _MODULES]
            sources = [(name, inspect.getsource(import_module(name))) for name in names]
            worker.shell.send(json.dumps(sources))
        if worker.next_report()[0] != "idle":
            said = "".join(worker.stray_lines[-1:]).rstrip(".") or "it gave no reason"
            raise InputError(
                f"The load host {host.name} cannot run pgworkbench's driver: {said}.",
                "It needs Python 3.11 or newer, with psycopg 3.",
            )
        yield worker
    finally:
        worker.close()


def _start_here() -> Worker:
    argv, env = own_module(f"{_PACKAGE}.main")
    child = Child(argv, env=env, stdin=PIPE)
    return Worker(ProcessShell(child), child)
