"""A latency histogram that can be merged, as percentiles cannot."""

import math
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

# Bucket n holds latencies from GROWTH**n to GROWTH**(n + 1) microseconds: 0.5% error at most.
GROWTH = 1.01
# A percentile is shown only with this many samples beyond it: 1,000 in all for p99.
_TAIL_SAMPLES = 10


class Histogram(Struct, frozen=True):
    """Counts of latencies, by logarithmic bucket."""

    counts: dict[int, int] = {}

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def quantile_ms(self, quantile: float) -> float | None:
        """The nearest-rank percentile, or None when too few samples lie beyond it."""
        total = self.total
        if round(total * (1 - quantile), 6) < _TAIL_SAMPLES:
            return None
        rank, seen = math.ceil(round(total * quantile, 6)), 0
        for bucket in sorted(self.counts):
            seen += self.counts[bucket]
            if seen >= rank:
                break
        return bucket_ms(bucket)


def bucket_ms(bucket: float) -> float:
    """The latency at the middle of a bucket, in milliseconds."""
    return math.pow(GROWTH, bucket + 0.5) / 1000


def merged(histograms: Iterable[Histogram]) -> Histogram:
    counts: Counter[int] = Counter()
    for histogram in histograms:
        counts.update(histogram.counts)
    return Histogram(dict(counts))
