"""Watching a server, to find what is worth an experiment. It only reads."""

import threading
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

import psycopg

from pgworkbench.analysis.report.plan_charts import shown_plans_chart
from pgworkbench.domain.errors import Cancelled, InputError, PasswordNeeded, WorkbenchError
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.charts import PlanChart
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import format_wait
from pgworkbench.library.library import Library
from pgworkbench.measure.statements import stat_statements
from pgworkbench.measure.statements.generic_plan import generic_plan
from pgworkbench.measure.statements.read_only_session import first_line, reading
from pgworkbench.monitor.history import KEPT_SECONDS, History
from pgworkbench.monitor.observer import APPLICATION, Observer
from pgworkbench.monitor.report import MonitoredServer, MonitorReport
from pgworkbench.monitor.statements import (
    CountedStatement,
    Order,
    ranked,
    read_counters,
    read_texts,
    summed,
    unrepeatable,
    usage_of,
)
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.workbench.servers import Servers

# The server's counters change about once a second.
INTERVAL_SECONDS = 2.0


class Recording:
    """A server being monitored, with what has been sampled so far.

    It polls on a thread of its own until it is stopped, and reconnects after a failure.
    """

    def __init__(self, endpoint: Endpoint, interval: float, stop: Stop) -> None:
        self._endpoint, self._interval, self._stop = endpoint, interval, stop
        self._history, self._lock = History(), threading.Lock()
        self._trouble: WorkbenchError | None = None
        self._started, self._zero = datetime.now(UTC), time.monotonic()
        self._observer: Observer | None = None
        with ExitStack() as undo:
            undo.callback(self._close)
            self._poll()
            undo.pop_all()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self._stop.requested

    def report(self, window: float | None = KEPT_SECONDS) -> MonitorReport:
        """A report of what has been recorded.

        Statements are those of the last `window` seconds; with None, the server's totals.
        """
        with self._lock:
            return MonitorReport(self._subject, self._history.findings(window), self._trouble)

    def plan(self, statement: CountedStatement, stop: Stop | None = None) -> PlanChart:
        """A statement's generic plan. The statement is not run.

        It takes a connection of its own, so that the polls go on meanwhile.
        """
        if not self.running:
            raise InputError("The Monitor has stopped.", "Press Start to see plans.")
        with self._endpoint.connect(application_name=APPLICATION, stop=stop) as connection:
            return shown_plans_chart({"": generic_plan(connection, statement.text)})

    def stop(self, wait: float = 0) -> None:
        """Stop polling. What was recorded can still be read and saved."""
        self._stop.request()
        self._thread.join(wait)

    def _run(self) -> None:
        try:
            with suppress(Cancelled):
                # A refused password is not sent again: that can lock an account.
                while not isinstance(self._trouble, PasswordNeeded):
                    self._stop.sleep(self._interval)
                    try:
                        self._poll()
                    except WorkbenchError as error:
                        self._disconnect()
                        with self._lock:
                            self._trouble = error
                            self._history.lose_connection(time.monotonic() - self._zero)
        finally:
            self._close()

    def _poll(self) -> None:
        if self._observer is None:
            self._endpoint.reopen(self._stop)
            self._observer = Observer(self._endpoint, self._stop)
        observer, at = self._observer, time.monotonic() - self._zero
        poll = observer.poll()
        subject = MonitoredServer(
            self._endpoint.profile, observer.identity, observer.kinds, self._started
        )
        with self._lock:
            self._subject, self._trouble = subject, None
            self._history.add(at, poll)

    def _disconnect(self) -> None:
        if self._observer:
            self._observer.close()
            self._observer = None

    def _close(self) -> None:
        self._disconnect()
        self._endpoint.close()


class Monitor:
    """Monitors servers, and saves the recordings.

    `server` is a saved server's name or a connection string.
    """

    def __init__(self, servers: Servers, library: Library) -> None:
        self._servers, self._library = servers, library

    def start(
        self, server: str, *, interval: float = INTERVAL_SECONDS, stop: Stop | None = None
    ) -> Recording:
        """Start recording a server.

        It returns after the first sample, so that a server that cannot be reached raises here.
        """
        return Recording(self._servers.endpoint(server), interval, stop or Stop())

    def save(self, recording: Recording) -> int:
        """Store the recording so far in the library, and return the run's id."""
        return self._library.runs.add(recording.report().as_run())[0]

    def top_statements(
        self, server: str, limit: int = 10, order: Order = Order.TOTAL
    ) -> list[CountedStatement]:
        """The worst of the queries that could be run again, since the statistics began."""
        return ranked(self.counted_statements(server, 0, Stop())[0], order, limit)

    def counted_statements(
        self, server: str, seconds: float, stop: Stop, progress: ReportProgress = quiet
    ) -> tuple[list[CountedStatement], list[CountedStatement]]:
        """The statements of the next so many seconds or, with 0, all.

        First come the queries that could be run again, and then the others.
        """
        try:
            with (
                self._servers.endpoint(server) as endpoint,
                endpoint.connect(application_name=APPLICATION, stop=stop) as connection,
            ):
                with reading(connection):
                    reader = stat_statements.find(connection)
                    before = read_counters(connection, reader) if seconds else None
                end = time.monotonic() + seconds
                while (left := end - time.monotonic()) > 0:
                    progress(f"Counting statements · {format_wait(left)} left", 1 - left / seconds)
                    stop.sleep(min(left, 0.25))
                with reading(connection):
                    counters = read_counters(connection, reader)
                    done = counters.since(before)
                    texts = read_texts(connection, reader, done)
                    left_out = unrepeatable(connection, texts)
                found = summed([usage_of(done)], texts, counters.roles())
                kept = [each for each in found if each.text and each.queryid not in left_out]
                return kept, [each for each in found if each.queryid in left_out]
        except psycopg.Error as error:
            raise InputError(
                "The statements could not be read.",
                "Check the server, and try again.",
                detail=first_line(error),
            ) from None
