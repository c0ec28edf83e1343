"""Counting a log's calls by statement and by session, and writing them to the private file."""

import heapq
import math
from array import array
from collections import Counter
from itertools import count, groupby
from operator import itemgetter

from pgworkbench.formats.workloads.call_tally import CallTally
from pgworkbench.formats.workloads.statement_table import StatementTable
from pgworkbench.library.captures import (
    AT,
    EXTENDED,
    FLAGS,
    JOINED,
    MILLISECONDS,
    PARAMETERS,
    SESSION,
    STATEMENT,
    TEXT,
    CallRow,
    CaptureIndex,
    CaptureWriter,
    SampleRow,
)
from pgworkbench.sql.logged_values import CUT_MARK, logged_values
from pgworkbench.sql.splitter import placeholders

# How many rows are taken at once: few enough to be still in the processor's cache.
BLOCK = 2000
# A lane is free for another session only after this many seconds, in which that can connect.
_TIME_TO_CONNECT = 0.05
# A value is cut at a whole character, so up to this many bytes short of the limit.
_CUT_SLACK = 3


class CallRecorder:
    """Takes a log's rows in `rows`, and does all else a block at a time, when `flush` is called."""

    def __init__(self, table: StatementTable, writer: CaptureWriter) -> None:
        self._table, self._writer = table, writer
        self.rows: list[CallRow] = []
        # The number of the first of `rows`.
        self.written = 0
        # How many seconds each failed call took, by its number; 0 if the log does not say.
        self.failed: dict[int, float] = {}
        self.lacking_begin: list[int] = []
        self.lacking_values = 0
        self.began, self.ended = math.inf, -math.inf
        # By session: its first and last call, and their times.
        self._calls, self._times = array("q"), array("d")
        self._tally = CallTally()
        # The numbers of the statements that have a sample.
        self._sampled: set[int] = set()
        self._longest_value = 0
        self._cut_lengths: Counter[int] = Counter()

    @property
    def sessions(self) -> int:
        return len(self._calls) // 2

    def new_session(self) -> int:
        self._calls.extend((self.written + len(self.rows), -1))
        self._times.extend((math.inf, -math.inf))
        return self.sessions - 1

    def first_call(self, session: int) -> int:
        return self._calls[2 * session]

    def flush(self, *, has_whole_seconds: bool) -> None:
        if not (rows := self.rows):
            return
        if has_whole_seconds:
            _spread_over_their_seconds(rows)
        self._note_sessions(rows)
        self._look_at_values(rows)
        self._writer.add(rows, self._count_and_sample(rows))
        self.written += len(rows)
        self.rows.clear()

    def finish(self, *, is_complete: bool) -> int:
        """Finish the file and the statements' counts, and return the number of lanes.

        Unless the log `is_complete`, a COMMIT without a BEGIN says nothing about a transaction.
        """
        self.began, self.ended = min(self._times[::2], default=0), max(self._times[1::2], default=0)
        for counted in self._table.by_id.values():
            self._tally.credit(counted)
            counted.has_sample = counted.number in self._sampled
        lanes = self._lanes()
        index = CaptureIndex(
            failed=self.failed,
            lanes=lanes,
            last_calls=self._calls[1::2].tolist(),
            lacking_begin=self.lacking_begin if is_complete else [],
            cut_length=self._cut_length if self.cut_values else 0,
        )
        self._writer.finish(index)
        return max(lanes, default=-1) + 1

    @property
    def cut_values(self) -> int:
        """How many values were cut: those that end in the mark, and are as long as any."""
        return sum(n for length, n in self._cut_lengths.items() if length >= self._cut_length)

    @property
    def _cut_length(self) -> int:
        return max(self._longest_value, *self._cut_lengths, 0) - _CUT_SLACK

    def _note_sessions(self, rows: list[CallRow]) -> None:
        last_places = dict(zip(map(itemgetter(SESSION), rows), count(), strict=False))
        for session, place in last_places.items():
            if (first := self.first_call(session) - self.written) >= 0:
                self._times[2 * session] = rows[first][AT]
            self._calls[2 * session + 1] = self.written + place
            self._times[2 * session + 1] = rows[place][AT] + rows[place][MILLISECONDS] / 1000

    def _count_and_sample(self, rows: list[CallRow]) -> list[SampleRow]:
        """Count the rows, and return those that join a sample and can be sent by themselves."""
        first, failed = self.written, self.failed
        samples = [
            (first + at, place, row)
            for at, place in self._tally.add(rows)
            if (row := rows[at])[TEXT] and first + at not in failed
            if row[PARAMETERS] or not (row[FLAGS] & EXTENDED and _has_placeholders(row[TEXT]))
        ]
        self._sampled.update([row[STATEMENT] for _, _, row in samples])
        return samples

    def _look_at_values(self, rows: list[CallRow]) -> None:
        lists = list(filter(None, map(itemgetter(PARAMETERS), rows)))
        texts = Counter([r[TEXT] for r in rows if r[FLAGS] & EXTENDED and not r[PARAMETERS]])
        self.lacking_values += sum(
            calls for text, calls in texts.items() if _has_placeholders(text)
        )
        for listed in [each for each in lists if CUT_MARK in each]:
            cut = (each for each in logged_values(listed) or () if each and each.endswith(CUT_MARK))
            self._cut_lengths.update(len(each.encode()) for each in cut)
        # The longest list is the likeliest to have the longest value.
        for value in filter(None, logged_values(max(lists, key=len, default="")) or ()):
            self._longest_value = max(self._longest_value, len(value.encode()))

    def _lanes(self) -> list[int]:
        """Each session's lane. Sessions share one if each is over before the next begins."""
        lanes: list[int] = []
        busy: list[tuple[float, int, int]] = []
        for session in range(self.sessions):
            first, last = self._calls[2 * session : 2 * session + 2]
            began, ended = self._times[2 * session : 2 * session + 2]
            # In a log without times, only the order of its lines tells.
            gap = _TIME_TO_CONNECT if self.ended > self.began else 0
            is_free = busy and busy[0][0] + gap <= began and busy[0][1] < first
            lanes.append(heapq.heappop(busy)[2] if is_free else len(busy))
            heapq.heappush(busy, (ended, last, lanes[-1]))
        return lanes


def _has_placeholders(text: str) -> bool:
    return "$" in text and bool(placeholders(text))


def _spread_over_their_seconds(rows: list[CallRow]) -> None:
    """Space out the calls of each second evenly, where the log has no finer times."""
    for _, group in groupby(rows, lambda row: round(row[AT] + row[MILLISECONDS] / 1000)):
        same = list(group)
        for place, row in enumerate(same):
            row[AT] = same[place - 1][AT] if row[FLAGS] & JOINED else row[AT] + place / len(same)
