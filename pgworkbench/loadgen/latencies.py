"""A load's latencies. pgbench's log (-l) is summed up block by block, so memory stays flat."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.histogram import GROWTH, Histogram

_Integers = NDArray[np.int64]
_SKIPPED, _FAILED = -1, -2
_WORDS = {b"skipped": _SKIPPED, b"failed": _FAILED, b"serialization": _FAILED, b"deadlock": _FAILED}
# Latency in microseconds, script, and the end as epoch seconds and microseconds.
_COLUMNS = (2, 3, 4, 5)
_LONGEST_LINE = 1000


@dataclass
class LatencySums:
    """The sums of some latencies, in microseconds."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    buckets: dict[int, int] = field(default_factory=dict)
    longest: float = 0.0
    # The longest latency in each tenth of a second since the epoch, by when it was due.
    slowest: dict[int, float] = field(default_factory=dict)

    def add(self, other: "LatencySums") -> None:
        self.count += other.count
        self.total += other.total
        self.squares += other.squares
        for bucket, count in other.buckets.items():
            self.buckets[bucket] = self.buckets.get(bucket, 0) + count
        self.longest = max(self.longest, other.longest)
        for tenth, latency in other.slowest.items():
            self.slowest[tenth] = max(self.slowest.get(tenth, 0), latency)


class LatencyLog:
    """The latencies of a transaction log, summed up by script.

    Scripts are numbered from 0; a `script` of None means all of them.
    """

    def __init__(self, since_epoch: float | None = None, *, with_stalls: bool = False) -> None:
        """Start an empty log that leaves out the transactions which end before `since_epoch`."""
        self._since, self._with_stalls = since_epoch, with_stalls
        self._rest = b""
        self._scripts: defaultdict[int, LatencySums] = defaultdict(LatencySums)
        self.skipped = 0
        self.failed = 0
        # Successful transactions by the epoch second in which they ended.
        self.per_second: Counter[int] = Counter()
        # When the first successful transaction began and the last one ended, in epoch seconds.
        self.began = math.inf
        self.ended = -math.inf

    def feed(self, block: bytes) -> None:
        """Take the file's next bytes. A line counts once its newline has come."""
        lines, _, self._rest = (self._rest + block).rpartition(b"\n")
        if len(self._rest) > _LONGEST_LINE:
            raise _damaged()
        if not lines or lines.isspace():
            return
        rows = _rows(lines)
        if self._since is not None:
            rows = rows[rows[:, 2] + rows[:, 3] / 1e6 >= self._since]
        self.skipped += int(np.count_nonzero(rows[:, 0] == _SKIPPED))
        self.failed += int(np.count_nonzero(rows[:, 0] == _FAILED))
        if len(rows := rows[rows[:, 0] >= 0]):
            self._add(*rows.T)

    @classmethod
    def of_sums(cls, parts: Iterable[Mapping[int, LatencySums]]) -> "LatencyLog":
        """The log of workers that have summed up their own latencies, by script."""
        whole = cls()
        for part in parts:
            for script, sums in part.items():
                whole._scripts[script].add(sums)
        return whole

    @classmethod
    def merged(cls, logs: Iterable["LatencyLog"]) -> "LatencyLog":
        """The sum of several logs: pgbench writes one for each thread."""
        whole = cls()
        for log in logs:
            for script, sums in log._scripts.items():
                whole._scripts[script].add(sums)
            whole.skipped += log.skipped
            whole.failed += log.failed
            whole.per_second.update(log.per_second)
            whole.began, whole.ended = min(whole.began, log.began), max(whole.ended, log.ended)
        return whole

    def histograms(self) -> dict[int, Histogram]:
        return {script: self.histogram(script) for script in sorted(self._scripts)}

    def histogram(self, script: int | None = None) -> Histogram:
        return Histogram(dict(self._sums(script).buckets))

    def count(self, script: int | None = None) -> int:
        """The number of successful transactions."""
        return self._sums(script).count

    def mean_ms(self, script: int | None = None) -> float | None:
        sums = self._sums(script)
        return sums.total / sums.count / 1000 if sums.count else None

    def stddev_ms(self, script: int | None = None) -> float | None:
        """The population standard deviation of the latency, as pgbench prints it."""
        if not (sums := self._sums(script)).count:
            return None
        variance = sums.squares / sums.count - (sums.total / sums.count) ** 2
        return math.sqrt(max(variance, 0)) / 1000

    def longest_seconds(self, scripts: Iterable[int]) -> float | None:
        """The longest latency of these scripts. At a fixed rate it counts from when it was due."""
        found = [self._scripts[each].longest for each in scripts if each in self._scripts]
        return max(found) / 1e6 if found else None

    def stalls(self, scripts: Iterable[int]) -> list[tuple[float, float]]:
        """The end of each tenth of a second since the epoch, and the longest latency due in it.

        Both are in seconds. It is empty unless the log was made `with_stalls`.
        """
        whole = LatencySums()
        for script in self._scripts.keys() & scripts:
            whole.add(self._scripts[script])
        return [
            ((tenth + 1) / 10, latency / 1e6) for tenth, latency in sorted(whole.slowest.items())
        ]

    def _sums(self, script: int | None) -> LatencySums:
        if script is not None:
            return self._scripts.get(script) or LatencySums()
        whole = LatencySums()
        for sums in self._scripts.values():
            whole.add(sums)
        return whole

    def _add(
        self, latency: _Integers, scripts: _Integers, seconds: _Integers, micros: _Integers
    ) -> None:
        ends = seconds + micros / 1e6
        self.began = min(self.began, float((ends - latency / 1e6).min()))
        self.ended = max(self.ended, float(ends.max()))
        self.per_second.update(_tally(seconds))
        for script in _tally(scripts):
            times = latency[scripts == script].astype(np.float64)
            buckets = (np.log(np.maximum(times, 1)) / math.log(GROWTH)).astype(np.int64)
            sums = LatencySums(
                len(times), float(times.sum()), float((times**2).sum()), _tally(buckets)
            )
            sums.longest = float(times.max())
            if self._with_stalls:
                due = ((ends[scripts == script] - times / 1e6) * 10).astype(np.int64)
                # In ascending order, so that the longest of each tenth comes last and stays.
                order = np.argsort(times)
                sums.slowest = dict(zip(due[order].tolist(), times[order].tolist(), strict=True))
            self._scripts[script].add(sums)


def _rows(lines: bytes) -> _Integers:
    # Every one of the words has an "e", and most blocks have none.
    if b"e" in lines:
        for word, code in _WORDS.items():
            lines = lines.replace(word, b"%d" % code)
    try:
        return np.loadtxt(
            io.BytesIO(lines), dtype=np.int64, usecols=_COLUMNS, ndmin=2, comments=None
        )
    except ValueError:
        raise _damaged() from None


def _tally(values: _Integers) -> Counter[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def _damaged() -> InputError:
    return InputError(
        "The transaction log has a line that pgbench did not write.",
        "Each line must hold client, transaction, latency, script, seconds and microseconds.",
    )
