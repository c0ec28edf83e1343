"""A growing series that can be drawn in a time that does not grow with it.

Level k of the pyramid holds, for each block of 2**k samples, the indexes of its lowest and highest.
A view reads the level whose blocks are about a pixel wide, so no spike is ever lost.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pgworkbench.domain.records.series import Floats

_Indexes = NDArray[np.int64]
# Their x and y, and whether each is joined to the next.
Points = tuple[Floats, Floats, NDArray[np.bool_]]
_NO_POINTS: Points = np.empty(0), np.empty(0), np.empty(0, dtype=np.bool_)


class Trace:
    """Samples in the order of x. The line breaks between trials, and at a value that is NaN."""

    def __init__(self) -> None:
        # Arrays of the standard library grow in place, and numpy reads them without a copy.
        self._x, self._y = array("d"), array("d")
        # Where each unbroken piece begins.
        self._starts: list[int] = []
        self._trial: int | None = None
        self._least, self._most = math.inf, -math.inf
        self._lowest: list[array[int]] = []
        self._highest: list[array[int]] = []

    def __len__(self) -> int:
        return len(self._x)

    @property
    def end(self) -> float:
        return self._x[-1] if self._x else -math.inf

    def append(self, x: float, y: float, trial: int) -> None:
        if not math.isfinite(x + y):
            self._trial = None
            return
        if trial != self._trial:
            self._starts.append(len(self))
            self._trial = trial
        self._x.append(x)
        self._y.append(y)
        self._least, self._most = min(self._least, y), max(self._most, y)

    def extend(self, x: Floats, y: Floats, trial: int) -> None:
        known = np.flatnonzero(np.isfinite(x + y))
        if len(known):
            if trial != self._trial or known[0]:
                self._starts.append(len(self))
            self._starts += (len(self) + np.flatnonzero(np.diff(known) > 1) + 1).tolist()
            self._x.frombytes(x[known].astype(np.float64).tobytes())
            self._y.frombytes(y[known].astype(np.float64).tobytes())
            self._least = min(self._least, float(y[known].min()))
            self._most = max(self._most, float(y[known].max()))
        if len(x):
            self._trial = trial if len(known) and known[-1] == len(x) - 1 else None

    def latest(self, until: float) -> tuple[float, float] | None:
        index = bisect_right(self._x, until) - 1
        return (self._x[index], self._y[index]) if index >= 0 else None

    def nearest(self, x: float, tolerance: float) -> tuple[float, float] | None:
        """The closest sample, if the line passes x or ends within `tolerance` of it."""
        after = bisect_left(self._x, x)
        around = [index for index in (after - 1, after) if 0 <= index < len(self)]
        if not around:
            return None
        index = min(around, key=lambda index: abs(self._x[index] - x))
        on_line = len(around) == 2 and self._starts[bisect_right(self._starts, after) - 1] != after
        close = abs(self._x[index] - x) <= tolerance
        return (self._x[index], self._y[index]) if on_line or close else None

    def reach(self, left: float, right: float) -> tuple[float, ...]:
        """The lowest and highest that the line gets in a stretch; nothing if it is not there."""
        if self._x and left <= self._x[0] and self.end <= right:
            return self._least, self._most
        x, y, joined = self.view(left, right, 16)
        seen = (x >= left) & (x <= right)
        seen[:-1] |= joined
        seen[1:] |= joined
        return (float(y[seen].min()), float(y[seen].max())) if seen.any() else ()

    def view(self, left: float, right: float, pixels: float, until: float = math.inf) -> Points:
        """The points that draw a stretch of the line, which is so many pixels wide."""
        first = max(bisect_left(self._x, left) - 1, 0)
        last = min(bisect_right(self._x, right) + 1, bisect_right(self._x, until))
        if last <= first:
            return _NO_POINTS
        inside = self._starts_between(first, last)
        cuts = [first, *inside, last]
        seconds = sum(self._x[stop - 1] - self._x[start] for start, stop in pairwise(cuts))
        covered = seconds / (right - left) * pixels
        per_pixel = (last - first) / max(covered, len(cuts) - 1)
        level = round(math.log2(per_pixel)) if per_pixel >= 3 else 0
        chosen = self._extremes(cuts, level) if level else np.arange(first, last)
        return self._points(chosen, inside)

    def since(self, first: int, until: float) -> Points:
        """Every sample from the one with the index `first` on; none if no other follows that."""
        first, last = max(first, 0), bisect_right(self._x, until)
        if last - first < 2:
            return _NO_POINTS
        return self._points(np.arange(first, last), self._starts_between(first, last))

    def _starts_between(self, first: int, last: int) -> list[int]:
        return self._starts[bisect_right(self._starts, first) : bisect_left(self._starts, last)]

    def _points(self, chosen: _Indexes, starts: list[int]) -> Points:
        """The chosen samples. Nothing is joined to one of the `starts`, which are among them."""
        joined = np.ones(len(chosen) - 1, dtype=np.bool_)
        if starts:
            joined[chosen.searchsorted(starts) - 1] = False
        return np.frombuffer(self._x).take(chosen), np.frombuffer(self._y).take(chosen), joined

    def _extremes(self, cuts: list[int], level: int) -> _Indexes:
        """The indexes of the lowest and highest samples of each block, and of each piece's ends."""
        # Whole blocks come from the pyramid; the ragged ends of each piece from the samples.
        self._grow(level)
        y, ends = np.frombuffer(self._y), list[int]()
        for start, stop in pairwise(cuts):
            head = min((start >> level) + 1 << level, stop)
            tail = max(stop - 1 >> level << level, start)
            for low, high in ((start, head), (tail, stop)):
                part = y[low:high]
                ends += (low, high - 1, low + int(part.argmin()), low + int(part.argmax()))
        blocks = slice((cuts[0] >> level) + 1, cuts[-1] >> level)
        sides = (side[level - 1][blocks] for side in (self._lowest, self._highest))
        chosen = np.sort(np.concatenate((*sides, ends), dtype=np.int64))
        return chosen[np.concatenate(([True], chosen[1:] > chosen[:-1]))]

    def _grow(self, top: int) -> None:
        """Add the blocks that new samples have completed."""
        if len(self._lowest) >= top and len(self._lowest[top - 1]) == len(self) >> top:
            return
        y = np.frombuffer(self._y)
        for side, beats in ((self._lowest, np.less), (self._highest, np.greater)):
            side.extend(array("q") for _ in range(top - len(side)))
            for level in range(1, top + 1):
                start, stop = 2 * len(side[level - 1]), 2 * (len(self) >> level)
                if start == stop:
                    continue
                below = np.arange(start, stop, dtype=np.int64)
                if level > 1:
                    below = np.frombuffer(side[level - 2], dtype=np.int64)[below]
                even, odd = below[::2], below[1::2]
                side[level - 1].frombytes(np.where(beats(y[odd], y[even]), odd, even).tobytes())
