"""Choosing among indexes that were each measured alone.

Together, a statement is taken to get the largest gain that any of them gives it, and all of their
losses. Leaving each out in turn then tests that for real.
"""

from collections.abc import Iterator, Mapping
from itertools import product

from pgworkbench.search.indexes.candidates import IndexSet
from pgworkbench.search.savings import Baseline, Duel

Chosen = frozenset[IndexSet]

_CLEARLY_SMALLER, _PER_COLUMN = 0.9, 1.15


class IndexChooser:
    """Finds the set that leaves the least time, within a limit on its size."""

    def __init__(self, baseline: Baseline, screened: Mapping[IndexSet, Duel], limit: int) -> None:
        self._baseline, self._limit = baseline, limit
        self._screened = {
            each: duel for each, duel in screened.items() if duel.helps and not duel.exempt_tables
        }
        self._bytes = {
            index: duel.after.indexes[index.name].bytes
            for each, duel in self._screened.items()
            for index in each
        }

    def choose(self) -> list[IndexSet]:
        """The best set that two greedy beginnings lead to, one index or one swap at a time."""
        found = (self._improved(self._greedy(per_byte=each)) for each in (True, False))
        best = self._smallest_that_ties(min(found, key=self._cost))
        return [each for each in self._screened if each in best]

    def time_left(self, chosen: Chosen) -> float:
        """The workload's expected time with these, as a share of the baseline's."""
        gains: dict[int, float] = {}
        left = 1.0
        for number, ratio in (r for each in chosen for r in self._screened[each].ratios.items()):
            change = self._baseline.shares[number] * (ratio - 1)
            gains[number] = min(gains.get(number, 0), change)
            left += max(change, 0)
        return left + sum(gains.values())

    def bytes(self, chosen: Chosen) -> int:
        return sum(self._bytes[index] for index in {index for each in chosen for index in each})

    def _bulk(self, chosen: Chosen) -> float:
        """Their size, in which each column counts too: an update of any of them is not HOT."""
        indexes = {index for each in chosen for index in each}
        return sum(self._bytes[i] * _PER_COLUMN ** (len(i.keys) + len(i.include)) for i in indexes)

    def _cost(self, chosen: Chosen) -> float:
        """The time that is left, and a price for each index."""
        left, count = self.time_left(chosen), len({index for each in chosen for index in each})
        return left + self._baseline.worth(left) * count

    def _fitting(self, sets: Iterator[Chosen]) -> list[Chosen]:
        return [each for each in sets if self.bytes(each) <= self._limit]

    def _greedy(self, *, per_byte: bool) -> Chosen:
        chosen: Chosen = frozenset()
        while True:
            cost, size, merits = self._cost(chosen), self.bytes(chosen), {}
            for larger in self._fitting(chosen | {each} for each in self._screened):
                if (gain := cost - self._cost(larger)) > 0:
                    merits[larger] = gain / max(self.bytes(larger) - size, 1) if per_byte else gain
            if not merits:
                return chosen
            chosen = max(merits, key=merits.__getitem__)

    def _neighbours(self, chosen: Chosen) -> list[Chosen]:
        """The set itself, and those with one less, one more, or one in place of another."""
        fewer = [chosen, *(chosen - {each} for each in self._screened if each in chosen)]
        return [*fewer, *self._fitting(rest | {x} for rest, x in product(fewer, self._screened))]

    def _improved(self, chosen: Chosen) -> Chosen:
        while (best := min(self._neighbours(chosen), key=self._cost)) != chosen:
            chosen = best
        return chosen

    def _smallest_that_ties(self, chosen: Chosen) -> Chosen:
        """A smaller set of as many indexes, which loses less than one index would have to gain."""
        left, count = self.time_left(chosen), len(chosen)
        most = left + self._baseline.worth(left)
        while True:
            near = self._neighbours(chosen)
            ties = (each for each in near if len(each) == count and self.time_left(each) <= most)
            smallest = min(ties, key=self._bulk)
            if self._bulk(smallest) > _CLEARLY_SMALLER * self._bulk(chosen) or not chosen:
                return chosen
            chosen = smallest
