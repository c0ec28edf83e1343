"""The last hour of a server's polls, and what they add up to over a window."""

import math
from collections import Counter, deque
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.series import Floats, Mark, MarkKind, Series
from pgworkbench.monitor.observer import Poll
from pgworkbench.monitor.pooler import Pool, Traffic
from pgworkbench.monitor.statements import CountedStatement, StatementUsage, summed, trends
from pgworkbench.monitor.storage import Catalog, Relation

KEPT_SECONDS = 3600
_TREND_POINTS = 30
_LOST = "no connection"


@dataclass(frozen=True)
class MonitorSummary:
    """What the polls of a window add up to.

    `seconds` is the time that `statements` really cover; None for the server's own totals.
    """

    series: tuple[Series, ...]
    marks: tuple[Mark, ...]
    statements: list[CountedStatement]
    seconds: float | None
    totals: list[CountedStatement]
    # By query id, the milliseconds spent per second, over the last `trend_seconds`.
    trends: dict[int, Floats]
    trend_seconds: float
    # The query ids of commands, and of queries whose tables were gone when they were first seen.
    unrepeatable: frozenset[int]
    # The mean number of active sessions, by what they waited for.
    waits: list[tuple[str, float]]
    relations: list[Relation]
    catalogs: list[Catalog]
    pools: list[Pool] | None
    traffic: list[Traffic]
    problems: dict[str, WorkbenchError]


@dataclass(frozen=True)
class _Moment:
    """What one poll saw. `piece` numbers the connection: a chart's lines break between two."""

    at: float
    piece: int
    values: dict[str, float]
    waits: Counter[str] | None


class History:
    """Keeps the recent polls, and sums them up.

    Times are seconds since the recording began. It is not thread-safe: callers must take turns.
    """

    def __init__(self, kept_seconds: float = KEPT_SECONDS) -> None:
        self._kept = kept_seconds
        self._moments: deque[_Moment] = deque()
        self._usages: deque[tuple[float, float, StatementUsage]] = deque()
        self._marks: deque[Mark] = deque()
        self._latest = Poll()
        self._texts: dict[int, str] = {}
        self._unrepeatable = frozenset[int]()
        self._piece = 0
        self._counted_at = 0.0
        self._lost_at: float | None = None

    def add(self, at: float, poll: Poll) -> None:
        if self._lost_at is not None:
            self._marks.append(Mark(MarkKind.EVENT, _LOST, self._lost_at, at))
            self._lost_at, self._piece = None, self._piece + 1
        self._moments.append(_Moment(at, self._piece, poll.values, poll.waits))
        if poll.usage is not None:
            self._usages.append((self._counted_at, at, poll.usage))
        if poll.totals is not None:
            self._counted_at = at
        self._texts |= poll.texts
        self._unrepeatable = self._unrepeatable.difference(poll.texts) | poll.unrepeatable
        read = {name: value for name, value in vars(poll).items() if value is not None}
        read["problems"] = self._latest.problems | poll.problems
        self._latest = replace(self._latest, **read)
        self._forget(at - self._kept, texts=bool(poll.texts))

    def lose_connection(self, at: float) -> None:
        if self._lost_at is None:
            self._lost_at = at

    def findings(self, window: float | None) -> MonitorSummary:
        latest = self._latest
        since = self._moments[-1].at - window if window and self._moments else -math.inf
        chosen = [(end - start, usage) for start, end, usage in self._usages if end > since]
        roles, covered = latest.roles or {}, sum(seconds for seconds, _ in chosen)
        totals = summed([latest.totals] if latest.totals else [], self._texts, roles)
        recent = (usage for _, usage in chosen)
        seen = [each.waits for each in self._moments if each.at > since and each.waits is not None]
        waits = Counter[str]()
        for each in seen:
            waits.update(each)
        return MonitorSummary(
            series=self._series(),
            marks=tuple(self._marks),
            statements=totals if window is None else summed(recent, self._texts, roles),
            seconds=None if window is None else covered,
            totals=totals,
            trends=trends(chosen, _TREND_POINTS),
            trend_seconds=covered,
            unrepeatable=self._unrepeatable,
            waits=[(name, count / len(seen)) for name, count in waits.most_common()],
            relations=latest.relations or [],
            catalogs=latest.catalogs or [],
            pools=latest.pools,
            traffic=latest.traffic or [],
            problems={part: problem for part, problem in latest.problems.items() if problem},
        )

    def _series(self) -> tuple[Series, ...]:
        series = []
        for piece, moments in groupby(self._moments, key=lambda moment: moment.piece):
            points: dict[str, list[tuple[float, float]]] = {}
            for moment in moments:
                for name, value in moment.values.items():
                    points.setdefault(name, []).append((moment.at, value))
            for name, pairs in points.items():
                x, y = np.array(pairs, dtype=np.float64).T.copy()
                series.append(Series(name, 0, piece, x, y))
        return tuple(series)

    def _forget(self, before: float, *, texts: bool) -> None:
        while self._moments[0].at < before:
            self._moments.popleft()
        while self._usages and self._usages[0][1] < before:
            self._usages.popleft()
        while self._marks and (self._marks[0].end or 0) < before:
            self._marks.popleft()
        if texts and self._latest.totals:
            ids = [self._latest.totals.ids, *(usage.ids for _, _, usage in self._usages)]
            used = set(np.unique(np.concatenate(ids)).tolist())
            self._texts = {key: text for key, text in self._texts.items() if key in used}
            self._unrepeatable &= used
