"""A run on a thread of its own, and the stream of its events."""

import queue
import threading
import uuid
from collections.abc import Collection, Iterator

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.events import Event, Finished
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.subject import subject_of
from pgworkbench.engine.resources import Resources
from pgworkbench.engine.run.runner import Runner


class Job:
    """A run in progress. It saves as it goes, so a view that hangs loses nothing."""

    def __init__(
        self,
        plan: Plan,
        resources: Resources,
        confirmed: Collection[str] = (),
        earlier: Run | None = None,
        *,
        keeps_refusal: bool = False,
    ) -> None:
        usual_title = subject_of(plan) or plan.experiment.question
        self.title = earlier.header.title if earlier else plan.title or usual_title
        self.earlier = earlier
        self._stop = Stop()
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._finished = Finished(None, Status.FAILED, WorkbenchError("The run ended abruptly."))
        uid = earlier.header.uid if earlier else uuid.uuid4().hex
        runner = Runner(
            plan,
            resources,
            uid,
            self._stop,
            self._events.put,
            confirmed,
            earlier,
            keeps_refusal=keeps_refusal,
        )
        # Not a daemon: the interpreter waits for the clean-up.
        self._thread = threading.Thread(target=self._run, args=(runner,), name="run")
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Ask the run to stop, without waiting for it.

        It cleans up, keeps its finished trials, and ends as cancelled.
        """
        self._stop.request()

    def pending(self, most: int = 10_000) -> list[Event]:
        """The events that have come since the last call, without waiting."""
        return [self._events.get() for _ in range(min(self._events.qsize(), most))]

    def events(self) -> Iterator[Event]:
        """Every event as it comes, up to `Finished`."""
        while self.running or not self._events.empty():
            try:
                # With a time-out, so that a signal is handled on every platform.
                yield self._events.get(timeout=0.1)
            except queue.Empty:
                continue

    def wait(self) -> Finished:
        """Wait for the run to end, and return how it did. Unread events are dropped."""
        for _ in self.events():
            pass
        return self._finished

    def _run(self, runner: Runner) -> None:
        try:
            self._finished = runner.run()
        finally:
            self._events.put(self._finished)
