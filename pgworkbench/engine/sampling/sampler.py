"""Sampling beside the work, on a connection and a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pgworkbench.domain.errors import Cancelled, QueryError, WorkbenchError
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
    """What a probe sees."""

    site: TargetServer
    workspace: Dataset
    recorder: Recorder
    session: PgSession
    # Add a point to a live series of this trial. While preparing, it does nothing.
    sample: Callable[[str, float], None]
    # A process of this machine whose memory is charted in place of the backends'.
    followed: int | None = None


class Collector:
    """One thing to watch. A QueryError skips that look; any other error stops the run."""

    # Whether it also looks after each of an experiment's steps, and not only once a second.
    stepwise = False
    # Whether it looks several times a second.
    frequent = False

    def begin(self, view: SampleContext) -> None:
        """The measured part begins. Called again when a warm-up ends: then forget what was seen."""

    def look(self, view: SampleContext) -> None:
        pass

    def end(self, view: SampleContext) -> Mapping[str, Any]:
        """Evidence for the validity checks, as plain data."""
        return {}


class Sampler(Background):
    def __init__(
        self,
        workspace: Dataset,
        recorder: Recorder,
        probes: Sequence[Collector],
        sample: Callable[[str, float], None],
    ) -> None:
        super().__init__("watcher")
        self._probes = probes
        self._lock = threading.RLock()
        self.view = SampleContext(workspace.site, workspace, recorder, _connect(workspace), sample)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.view.session.close()

    def begin(self) -> None:
        self._each(lambda probe: probe.begin(self.view))

    def step(self) -> None:
        self._each(lambda probe: probe.look(self.view) if probe.stepwise else None)

    def end(self) -> dict[str, Any]:
        evidence: dict[str, Any] = {}
        self._over.set()
        self._each(lambda probe: evidence.update(probe.end(self.view)))
        return evidence

    @contextmanager
    def borrowed(self) -> Iterator[PgSession]:
        """The sampler's session, for a question that must not touch the measured one."""
        with self._lock:
            yield self.view.session

    @contextmanager
    def following(self, pid: int, first_look: float) -> Iterator[None]:
        """Chart the memory of a process of this machine, beginning after `first_look` seconds."""

        def look() -> None:
            # The sampler's own thread meets the same trouble, and reports it.
            with suppress(Cancelled, WorkbenchError):
                self.step()

        self.view.followed = pid
        early = threading.Timer(first_look, look)
        early.start()
        try:
            yield
        finally:
            early.cancel()
            early.join()
            self.view.followed = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the time that the experiment itself has the server down."""
        with self._lock:
            self.view.session.close()
            yield
            self.view.session = _connect(self.view.workspace)

    def _each(self, call: Callable[[Collector], object]) -> None:
        with self._lock:
            for probe in self._probes:
                with suppress(QueryError):
                    call(probe)

    def _look(self, frequent: bool, probe: Collector) -> None:
        if probe.frequent is frequent and not self._over.is_set():
            probe.look(self.view)

    def _work(self) -> None:
        stop, now = self.view.site.stop, time.monotonic()
        due = {True: now + _FREQUENT_INTERVAL, False: now + _INTERVAL / 2}
        try:
            while not self._over.wait(max(min(due.values()) - time.monotonic(), 0)):
                frequent, start = due[True] < due[False], time.monotonic()
                self._each(partial(self._look, frequent))
                # With very many backends or tables, look less often rather than load the server.
                usual, patience = (_FREQUENT_INTERVAL, 50) if frequent else (_INTERVAL, 5)
                due[frequent] = start + min(max(usual, patience * (time.monotonic() - start)), 5)
        except Cancelled:
            pass
        except WorkbenchError as error:
            stop.request(error)
        except Exception as error:
            stop.request(self.view.recorder.unexpected(error))


def _connect(workspace: Dataset) -> PgSession:
    return workspace.site.connect("sampler", workspace.dbname, _SETTINGS)
