"""Sampling beside the work, on a connection and a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pgworkbench.domain.errors import Cancelled, QueryError, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.session import PgSession
from pgworkbench.system.background import Background

_INTERVAL = 1.0
_FREQUENT_INTERVAL = 0.25
# A sampler that waits for a lock would queue others behind it.
_SETTINGS = {"lock_timeout": "100ms", "statement_timeout": "10s", "jit": "off"}
# No function or operator that the user's SQL has made may run with the sampler's rights.
_SETTINGS["search_path"] = "pg_catalog"


@dataclass
class SampleContext:
    """What a collector sees."""

    server: TargetServer
    dataset: Dataset
    recorder: Recorder
    session: PgSession
    # Add a point to a live series of this trial. While preparing, it does nothing.
    add_point: Callable[[str, float], None]
    # A process of this machine whose memory is charted in place of the backends'.
    followed: int | None = None


class Collector:
    """The base class of what a `Sampler` runs. Each subclass watches one thing.

    A QueryError skips that sample; any other error stops the run.
    """

    # Whether it also samples after each of an experiment's steps, and not only once a second.
    stepwise = False
    # Whether it samples several times a second.
    frequent = False

    def begin(self, context: SampleContext) -> None:
        """Start the measured part, and forget what was seen. It is called again after a warm-up."""

    def sample(self, context: SampleContext) -> None:
        pass

    def end(self, context: SampleContext) -> Mapping[str, Any]:
        """Return evidence for the validity checks, as plain data."""
        return {}


class Sampler(Background):
    """Runs collectors beside the work, on a thread and a session of its own.

    A collector's error stops the run or, with a `stop` of its own, only the work that obeys that.
    """

    def __init__(
        self,
        server: TargetServer,
        dataset: Dataset,
        recorder: Recorder,
        collectors: Sequence[Collector],
        add_point: Callable[[str, float], None],
        stop: Stop | None = None,
    ) -> None:
        super().__init__("sampler")
        self._collectors, self._stop = collectors, stop or server.stop
        self._lock = threading.RLock()
        self._connect = partial(server.connect, "sampler", dataset.dbname, _SETTINGS)
        self._context = SampleContext(server, dataset, recorder, self._connect(), add_point)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._context.session.close()

    def begin(self) -> None:
        self._each(lambda collector: collector.begin(self._context))

    def after_step(self) -> None:
        """Sample now with the stepwise collectors."""
        self._each(
            lambda collector: collector.sample(self._context) if collector.stepwise else None
        )

    def end(self) -> dict[str, Any]:
        evidence: dict[str, Any] = {}
        self._over.set()
        self._each(lambda collector: evidence.update(collector.end(self._context)))
        return evidence

    @contextmanager
    def borrowed(self) -> Iterator[PgSession]:
        """Lend the sampler's session, for a query that must not touch the measured one."""
        with self._lock:
            yield self._context.session

    @contextmanager
    def following(self, pid: int, first_sample: float) -> Iterator[None]:
        """Chart the memory of a process of this machine, beginning after `first_sample` seconds."""

        def sample() -> None:
            # The sampler's own thread meets the same trouble, and reports it.
            with suppress(Cancelled, WorkbenchError):
                self.after_step()

        self._context.followed = pid
        early = threading.Timer(first_sample, sample)
        early.start()
        try:
            yield
        finally:
            early.cancel()
            early.join()
            self._context.followed = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pause sampling, with the session closed, while the experiment has the server down."""
        with self._lock:
            self._context.session.close()
            yield
            self._context.session = self._connect()

    def _each(self, call: Callable[[Collector], object]) -> None:
        with self._lock:
            for collector in self._collectors:
                with suppress(QueryError):
                    call(collector)

    def _sample_if_due(self, frequent: bool, collector: Collector) -> None:
        if collector.frequent is frequent and not self._over.is_set():
            collector.sample(self._context)

    def _work(self) -> None:
        stop, now = self._stop, time.monotonic()
        due = {True: now + _FREQUENT_INTERVAL, False: now + _INTERVAL / 2}
        try:
            while not self._over.wait(max(min(due.values()) - time.monotonic(), 0)):
                frequent, start = due[True] < due[False], time.monotonic()
                self._each(partial(self._sample_if_due, frequent))
                # With very many backends or tables, sample less often rather than load the server.
                usual, patience = (_FREQUENT_INTERVAL, 50) if frequent else (_INTERVAL, 5)
                due[frequent] = start + min(max(usual, patience * (time.monotonic() - start)), 5)
        except Cancelled:
            pass
        except WorkbenchError as error:
            stop.request(error)
        except Exception as error:
            stop.request(self._context.recorder.unexpected(error))
