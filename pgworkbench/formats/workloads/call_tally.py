"""Each statement's calls and time so far, and the choice of the calls that are its sample."""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgworkbench.formats.workloads.statement_table import MOST_STATEMENTS, Counted
from pgworkbench.library.captures import MILLISECONDS, STATEMENT, CallRow

MOST_SAMPLED = 5000


class CallTally:
    """Counts a block of rows at once, in a time that does not grow with the statements in it."""

    def __init__(self) -> None:
        self._calls = np.zeros(MOST_STATEMENTS, np.int64)
        self._milliseconds = np.zeros(MOST_STATEMENTS)
        self._random = np.random.default_rng(0)

    def add(self, rows: Sequence[CallRow]) -> Iterable[tuple[int, int]]:
        """Count the rows. Return the index of each that joins a sample, with its place in that."""
        numbers = _column(rows, STATEMENT, np.int16)
        calls = np.bincount(numbers)
        # With 16 bits, which hold the most statements, this is a radix sort.
        order = np.argsort(numbers, kind="stable")
        ranks = np.empty(len(rows), np.int64)
        ranks[order] = np.arange(len(rows))
        # How many calls of its statement came before each row.
        earlier = self._calls[numbers] + ranks - (calls.cumsum() - calls)[numbers]
        self._calls[: len(calls)] += calls
        times = _column(rows, MILLISECONDS, np.float64)
        self._milliseconds[: len(calls)] += np.bincount(numbers, times)
        # Each call so far is as likely as any other to be in the sample.
        drawn = (self._random.random(len(rows)) * (earlier + 1)).astype(np.int64)
        places = np.where(earlier < MOST_SAMPLED, earlier, drawn)
        chosen = np.flatnonzero(places < MOST_SAMPLED)
        return zip(chosen.tolist(), places[chosen].tolist(), strict=True)

    def credit(self, counted: Counted) -> None:
        """Give a statement its counts, once all rows have been added."""
        counted.calls += int(self._calls[counted.number])
        counted.total_ms += float(self._milliseconds[counted.number])


def _column(rows: Sequence[CallRow], place: int, kind: type[np.generic]) -> NDArray[Any]:
    return np.fromiter(map(itemgetter(place), rows), kind, len(rows))
