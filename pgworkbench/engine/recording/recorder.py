"""Where everything that a run learns goes: to its views at once, to the library within a second."""

import threading
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from pgworkbench.domain.errors import WorkbenchError, sentence
from pgworkbench.domain.events import Event, Problem, Sample, Unavailable
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.runs import LogKind, LogLine, RunSpec, TrialRecord
from pgworkbench.domain.records.series import Mark, Series
from pgworkbench.domain.records.statements import ByStatement, StatementTimings
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.recording.progress import ProgressEstimator
from pgworkbench.library.contents import Batch
from pgworkbench.library.runs import RunStore
from pgworkbench.sql.embedded import in_command
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.system.background import Background

_BEAT_SECONDS = 1.0
# A loop of ten thousand statements is told by its first few.
_REPEATS_LOGGED = 3
_LONGEST_LINE = 20_000


class Recorder(Background):
    """Collects a run's samples, trials, log and warnings, and passes them on.

    Any thread may call it. Until `attach`, nothing is saved.
    """

    def __init__(self, store: RunStore, emit: Callable[[Event], None], stop: Stop) -> None:
        super().__init__("recorder")
        self.emit = emit
        self.estimator = ProgressEstimator()
        self.run_id: int | None = None
        self.unavailable: dict[str, str] = {}
        self.seen: set[str] = set()
        # The warnings of the run as a whole.
        self.notices: list[Notice] = []
        self._store, self._stop = store, stop
        self._origin = time.monotonic()
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._samples: dict[tuple[str, int, int], list[tuple[float, float]]] = defaultdict(list)
        self._marks: list[Mark] = []
        self._log: list[LogLine] = []
        self._trials: list[TrialRecord] = []
        self._timings: list[StatementTimings] = []
        self._logged: Counter[object] = Counter()
        self._texts: set[object] = set()

    def attach(self, run_id: int, seconds_so_far: float) -> None:
        self._origin = time.monotonic() - seconds_so_far
        self.run_id = run_id

    def now(self) -> float:
        return time.monotonic() - self._origin

    def step(self, text: str, expected: float = 0.0) -> None:
        self.estimator.begin(text, expected)
        self.emit(self.estimator.progress())

    def unestimated_step(self, text: str, fraction: float | None) -> None:
        """Report progress on something that the estimate leaves out, such as a download."""
        self.estimator.begin(text, fraction=fraction)
        self.emit(self.estimator.progress())

    def sample(self, name: str, case: int, trial: int, y: float, x: float | None = None) -> None:
        with self._lock:
            x = self.now() if x is None else float(x)
            self._samples[name, case, trial].append((x, float(y)))
            self.seen.add(name)
            self.emit(Sample(name, case, trial, x, float(y)))

    def lacking(self, name: str, reason: str) -> None:
        """Note why a series is unavailable. Only the first reason is kept."""
        if self.unavailable.setdefault(name, reason) is reason:
            self.emit(Unavailable(name, reason))

    def mark(self, mark: Mark) -> None:
        with self._lock:
            self._marks.append(mark)
        self.emit(mark)

    def log(self, kind: LogKind, text: str, repeats: object = None) -> None:
        """Add a line to the run's log.

        Of the lines with the same `repeats`, only the first few different ones are kept.
        """
        with self._lock:
            if repeats is not None:
                if (repeats, text) in self._texts or self._logged[repeats] >= _REPEATS_LOGGED:
                    return
                self._logged[repeats] += 1
                self._texts.add((repeats, text))
            line = LogLine(self.now() if self.run_id else 0.0, kind, _storable(kind, text))
            self._log.append(line)
        self.emit(line)

    def problem(self, error: WorkbenchError) -> None:
        """Report an error that the run goes on after. Its detail is shown, and not stored."""
        self.log("warning", error.storable)
        self.emit(Problem(error))

    def warn(self, code: str, message: str, cause: WorkbenchError | None = None) -> None:
        """Report a problem now, and keep it among the run's warnings."""
        self.problem(WorkbenchError(message, cause=cause))
        self.notices.append(Notice(code, message))

    def warn_once(self, code: str, message: str) -> None:
        if Notice(code, message) not in self.notices:
            self.warn(code, message)

    def unexpected(self, error: Exception) -> WorkbenchError:
        """Log the traceback of a bug of ours, and return an error to show for it.

        The exception's text may hold anything, so it goes into the detail, which is not stored.
        """
        kind = type(error).__name__
        self.log("error", "".join([*traceback.format_tb(error.__traceback__), kind]))
        message = f"pgworkbench met an error of its own ({kind})."
        return WorkbenchError(message, "The run's log says where.", detail=sentence(str(error)))

    def findings(self, found: ByStatement) -> None:
        """Save what is known of the statements before they are timed."""
        if self.run_id is not None:
            self._store.save_findings(self.run_id, found)

    def trial(self, record: TrialRecord, timings: StatementTimings | None = None) -> None:
        with self._lock:
            self._trials.append(record)
            self._timings += [timings] if timings else []
        self.flush()
        self.emit(record)

    def describe(self, spec: RunSpec) -> None:
        if self.run_id is not None:
            # One server may lack a series that another has.
            lacking = {k: why for k, why in self.unavailable.items() if k not in self.seen}
            self._store.describe(self.run_id, spec, lacking)

    def flush(self) -> None:
        """Save what has been collected. What cannot be saved now is kept for the next try."""
        with self._saving:
            with self._lock:
                sizes = {key: len(points) for key, points in self._samples.items()}
                series = [
                    Series(*key, *np.array(points).T) for key, points in self._samples.items()
                ]
                marks, log, timings = tuple(self._marks), tuple(self._log), tuple(self._timings)
                batch = Batch(tuple(self._trials), series, marks, log, timings)
            if self.run_id is None or not (batch.trials or series or batch.marks or batch.log):
                return
            self._store.append(self.run_id, batch)
            with self._lock:
                del self._trials[: len(batch.trials)]
                del self._timings[: len(batch.timings)]
                del self._marks[: len(batch.marks)]
                del self._log[: len(batch.log)]
                for key, size in sizes.items():
                    del self._samples[key][:size]
                    if not self._samples[key]:
                        del self._samples[key]

    def _work(self) -> None:
        while not self._over.wait(_BEAT_SECONDS):
            self.emit(self.estimator.progress())
            try:
                self.flush()
            except WorkbenchError as error:
                self._stop.request(error)


def _storable(kind: LogKind, text: str) -> str:
    hidden = in_command(text, without_passwords) if kind == "command" else without_passwords(text)
    # Cut afterwards: half a statement would no longer show where its password is.
    return hidden[:_LONGEST_LINE]
