"""What the live charts show, free of Qt: samples, marks, and the stretch of time in view."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pgworkbench.domain.events import Sample
from pgworkbench.domain.records.runs import RunSpec
from pgworkbench.domain.records.series import Mark, Series
from pgworkbench.gui.plots.trace import Trace

_NARROWEST_SECONDS = 0.5
# So that the first samples of a run do not race across the whole chart.
_GROWTH = 1.15
_FIRST_SECONDS = 10


@dataclass(frozen=True)
class HoverValue:
    """One sample of a series, and the case that it belongs to."""

    case: int
    x: float
    y: float


class Timeline:
    """The samples, marks, zoom and crosshair that a run's live panels share."""

    def __init__(self) -> None:
        self.spec: RunSpec | None = None
        self.marks: list[Mark] = []
        self.unavailable: dict[str, str] = {}
        self.growing = True
        # The moment of zero, in seconds since the epoch. With it, charts show the time of day.
        self.began: float | None = None
        # A replay hides what comes after this moment.
        self.until = math.inf
        # The stretch that the user chose, and the moment under the crosshair.
        self.zoomed: tuple[float, float] | None = None
        self.cursor: float | None = None
        self._traces: dict[str, dict[int, list[Trace]]] = {}
        self._start, self._end = math.inf, -math.inf

    def clear(self) -> None:
        self.marks, self.unavailable, self._traces = [], {}, {}
        self._start, self._end = math.inf, -math.inf

    def add_sample(self, sample: Sample) -> None:
        self._trace(sample.name, sample.case, sample.x).append(sample.x, sample.y, sample.trial)
        self._reach(sample.name, sample.x, sample.x)

    def add_series(self, series: Series) -> None:
        if len(series.x):
            order = np.argsort(series.x, kind="stable")
            x, y = series.x[order], series.y[order]
            self._trace(series.name, series.case, float(x[0])).extend(x, y, series.trial)
            self._reach(series.name, float(x[0]), float(x[-1]))

    def traces(self, name: str) -> Iterator[tuple[int, Trace]]:
        for case, traces in self._traces.get(name, {}).items():
            yield from ((case, trace) for trace in traces)

    def points(self, name: str) -> int:
        return sum(len(trace) for _, trace in self.traces(name))

    @property
    def extent(self) -> tuple[float, float]:
        """The times of the first sample and the last."""
        return (self._start, self._end) if self._start <= self._end else (0.0, 0.0)

    @property
    def whole(self) -> tuple[float, float]:
        start, end = self.extent
        span = max(end - start, _FIRST_SECONDS if self.growing else _NARROWEST_SECONDS)
        if self.growing:
            # In steps, so that most new samples leave the axis, and the other panels, as they are.
            span = _FIRST_SECONDS * _GROWTH ** math.ceil(math.log(span / _FIRST_SECONDS, _GROWTH))
        return start - span * 0.01, start + span * 1.01

    @property
    def window(self) -> tuple[float, float]:
        return self.zoomed or self.whole

    def zoom(self, factor: float, around: float | None = None) -> None:
        left, right = self.window
        centre = (left + right) / 2 if around is None else around
        span = max((right - left) / factor, _NARROWEST_SECONDS)
        self._choose(centre - (centre - left) * span / (right - left), span)

    def pan(self, seconds: float) -> None:
        left, right = self.window
        self._choose(left + seconds, right - left)

    def reading(self, name: str) -> HoverValue | None:
        """The sample under the crosshair or, with no crosshair, the latest."""
        left, right = self.window
        cursor = None if self.cursor is None else min(self.cursor, self.until)
        found = []
        for case, trace in self.traces(name):
            if cursor is None:
                sample = trace.latest(self.until)
            else:
                sample = trace.nearest(cursor, (right - left) / 80)
            if sample and sample[0] <= self.until:
                found.append(HoverValue(case, *sample))
        if cursor is None:
            return max(found, key=lambda reading: reading.x, default=None)
        return min(found, key=lambda reading: abs(reading.x - cursor), default=None)

    def _choose(self, left: float, span: float) -> None:
        start, end = self.whole
        left = min(max(left, start), end - span)
        self.zoomed = None if span >= (end - start) * 0.999 else (left, left + span)

    def _trace(self, name: str, case: int, x: float) -> Trace:
        """The trace to which a sample at `x` is added.

        Trials of one case that overlap in time, as imported ones may, get a trace each.
        """
        traces = self._traces.setdefault(name, {}).setdefault(case, [])
        if not traces or x < traces[-1].end:
            traces.append(Trace())
        return traces[-1]

    def _reach(self, name: str, first: float, last: float) -> None:
        # The x of a kind with no panel is not time.
        if self.spec and any(kind.name == name and kind.panel for kind in self.spec.series):
            self._start, self._end = min(self._start, first), max(self._end, last)
