"""Progress and time left: the estimates, corrected by how the finished steps really went."""

import threading
import time

from pgworkbench.domain.events import Progress

# The estimates count for this many seconds of experience, so that one short step does not rule.
_TRUST = 5.0


class ProgressEstimator:
    """Estimates how far a run has come, and the time that is left."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._step = "Starting"
        self._began = time.monotonic()
        self._expected = self._ahead = self._estimated = self._taken = self._shown = 0.0
        self._fraction: float | None = None

    def expect(self, seconds: float) -> None:
        """Add to the work ahead."""
        with self._lock:
            self._ahead += seconds

    def expect_only(self, seconds: float) -> None:
        """Replace what was expected of the work ahead, now that more is known of it."""
        with self._lock:
            self._ahead = seconds

    def begin(self, step: str, expected: float = 0.0, fraction: float | None = None) -> None:
        """Begin a step that should take `expected` seconds, and end the one before.

        A step with nothing `expected`, such as a download, is left out of the estimate.
        """
        with self._lock:
            now = time.monotonic()
            # A step that gives way at once to finer ones says nothing about the estimates.
            if self._expected and now - self._began > self._expected / 100:
                self._estimated += self._expected
                self._taken += now - self._began
            self._step, self._began, self._fraction = step, now, fraction
            self._expected, self._ahead = expected, max(self._ahead - expected, 0)

    def reach(self, fraction: float) -> None:
        """Note what fraction of the current step is done."""
        self._fraction = min(max(fraction, 0), 1)

    def progress(self) -> Progress:
        with self._lock:
            if not self._expected:
                return Progress(self._step, self._fraction or self._shown or None)
            elapsed = time.monotonic() - self._began
            whole = self._expected * (self._taken + _TRUST) / (self._estimated + _TRUST)
            if self._fraction and self._fraction > 0.02:
                whole = elapsed / self._fraction
            whole = max(whole, elapsed)
            speed = (self._taken + whole + _TRUST) / (self._estimated + self._expected + _TRUST)
            left = whole - elapsed + self._ahead * speed
            spent = self._taken + elapsed
            self._shown = max(self._shown, min(spent / (spent + left + 1e-9), 0.99))
            return Progress(self._step, self._shown, left)
