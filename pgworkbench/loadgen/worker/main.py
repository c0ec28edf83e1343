"""A worker's life: it takes one job after another from its input, until that ends.

Each line of input is a pickle in base64. A job is answered with `@ready`, and starts at the next
line. `@tick` lines follow, and then `@done`, or `@lost` if the server could not be reached.
"""

import base64
import gc
import os
import pickle
import queue
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from typing import IO

from psycopg import OperationalError

from pgworkbench.loadgen.worker.jobs import CallBlock, Login, MixJob, ReplayJob
from pgworkbench.loadgen.worker.loop import EventLoop, HungUp, report
from pgworkbench.loadgen.worker.mix import Mix
from pgworkbench.loadgen.worker.replay import Replay


class _Input:
    """The app's lines. They are read on a thread, so that their end is noticed during a load."""

    def __init__(self, loop: EventLoop) -> None:
        self._loop, self._lines = loop, queue.Queue[bytes](maxsize=8)
        threading.Thread(target=self._read, daemon=True).start()

    def take(self) -> bytes:
        if not (line := self._lines.get()):
            raise HungUp
        return base64.b64decode(line)

    def _read(self) -> None:
        for line in open(sys.stdin.fileno(), "rb", closefd=False):  # noqa: SIM115
            # An empty line only shows that the app is still there.
            if line.strip():
                self._lines.put(line)
        self._loop.hang_up()
        self._lines.put(b"")


def main() -> None:
    loop = EventLoop()
    given = _Input(loop)
    with suppress(HungUp, BrokenPipeError, KeyboardInterrupt):
        while True:
            report("idle")
            try:
                done = _do(pickle.loads(given.take()), given, loop)
            except OperationalError as error:
                report("lost", str(error))
            else:
                report("done", done)


def _do(job: MixJob | ReplayJob, given: _Input, loop: EventLoop) -> dict[str, object]:
    with ExitStack() as stack:
        _enter(job.login, stack)
        stack.callback(loop.close_all)
        if isinstance(job, MixJob):
            load: Mix | Replay = Mix(job, loop)
        else:
            spool = stack.enter_context(tempfile.TemporaryFile())
            load = Replay(job, _spooled(given, spool), loop)
        # A collection would stall every client at once.
        gc.disable()
        stack.callback(gc.enable)
        report("ready")
        given.take()
        return load.run()


def _enter(login: Login, stack: ExitStack) -> None:
    """Give libpq its variables and its files, until the job is over."""
    if login.files:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
    for name, text in login.files.items():
        Path(name).touch(mode=0o600)
        Path(name).write_text(text, encoding="utf-8")
    for name, value in login.variables.items():
        os.environ[name] = value
        stack.callback(os.environ.pop, name)


def _spooled(given: _Input, spool: IO[bytes]) -> Iterator[CallBlock]:
    """Take all blocks now, and read each again when it is needed: they may not fit in memory."""
    sizes = []
    end = pickle.dumps(None, protocol=4)
    while (block := given.take()) != end:
        sizes.append(spool.write(block))
    spool.seek(0)
    return (pickle.loads(spool.read(size)) for size in sizes)
