"""Collectors that gather the evidence for the validity checks, and mark the live charts."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from pgworkbench.domain.records.evidence import (
    FOREIGN_COMMITS_A_SECOND,
    Activity,
    Counters,
    Hold,
    Start,
)
from pgworkbench.domain.records.series import Mark, MarkKind
from pgworkbench.engine.sampling.sampler import Collector, SampleContext
from pgworkbench.measure.catalog import activity

# Up to 14, a counter can show what happened this long ago.
_STATISTICS_LAG = 1.0


class Spans:
    """Marks the stretches in which something was seen."""

    def __init__(self, kind: MarkKind, label: str) -> None:
        self._kind, self._label = kind, label
        self._since: float | None = None
        self.count = 0

    def note(self, context: SampleContext, seen: bool) -> None:
        if seen:
            self.count += 1
        if seen and self._since is None:
            self._since = context.recorder.now()
        elif not seen and self._since is not None:
            context.recorder.mark(
                Mark(self._kind, self._label, self._since, context.recorder.now())
            )
            self._since = None


class Holds:
    """Follows the oldest transaction from sample to sample, and keeps the longest hold."""

    def __init__(self) -> None:
        self.longest: Hold | None = None
        self._first: activity.Snapshot | None = None
        self._since = 0.0

    def note(self, now: activity.Snapshot | None) -> None:
        first = self._first
        if not (first and now and (first.xmin, first.began) == (now.xmin, now.began)):
            self._first, self._since = now, time.monotonic()
            return
        hold = Hold(time.monotonic() - self._since, now.age, now.ours)
        kept = self.longest
        if not kept or hold.seconds * hold.transactions > kept.seconds * kept.transactions:
            self.longest = hold


class ActivityCollector(Collector):
    """Samples our sessions' waits, foreign load, autovacuum and the oldest snapshot."""

    frequent = True

    def __init__(self) -> None:
        self._foreign = Spans(MarkKind.FOREIGN_LOAD, "foreign load")
        self._vacuum = Spans(MarkKind.AUTOVACUUM, "autovacuum")
        self._waits: Counter[str] = Counter()
        self._samples = 0
        self._oldest: activity.Snapshot | None = None
        self._holds = Holds()

    def begin(self, context: SampleContext) -> None:
        self._samples = self._foreign.count = self._vacuum.count = 0
        self._waits.clear()
        self._holds = Holds()
        self._oldest = activity.oldest_snapshot(context.session, context.server.application_name)

    def sample(self, context: SampleContext) -> None:
        seen = activity.sample(context.session, context.server.application_name)
        self._samples += 1
        self._waits.update(seen.waits)
        self._foreign.note(context, seen.foreign)
        self._vacuum.note(context, seen.autovacuum)
        self._holds.note(activity.oldest_snapshot(context.session, context.server.application_name))

    def end(self, context: SampleContext) -> Mapping[str, Any]:
        if not self._samples:
            self.sample(context)
        for spans in (self._foreign, self._vacuum):
            spans.note(context, False)
        then, now = (
            self._oldest,
            activity.oldest_snapshot(context.session, context.server.application_name),
        )
        held_back = 0
        if then and now and then.xmin == now.xmin and not now.ours:
            held_back = now.age - then.age
        found = Activity(
            looks=self._samples,
            waits=dict(self._waits),
            foreign=self._foreign.count,
            autovacuum=self._vacuum.count,
            held_back=held_back,
            longest_hold=self._holds.longest,
        )
        return {"activity": found}


class CounterCollector(Collector):
    """Follows the server's counters: checkpoints, WAL, commits, autovacuums and dead tuples.

    `our_commits` returns the most that the trial can have made itself, or None if that is unknown.
    """

    def __init__(self, our_commits: Callable[[], int | None]) -> None:
        self._our_commits = our_commits
        self._checkpoints = Spans(MarkKind.CHECKPOINT, "checkpoint")
        self._first: activity.ServerTotals | None = None
        self._last: activity.ServerTotals | None = None
        self._start: Start | None = None

    def begin(self, context: SampleContext) -> None:
        self._first = self._last = activity.totals(context.session, context.dataset.tables)
        self._checkpoints.count = 0
        self._start = self._start or Start(self._first.bytes, self._first.dead_tuples)

    def sample(self, context: SampleContext) -> None:
        first, last = self._first, self._last
        now = self._last = activity.totals(context.session, context.dataset.tables)
        if first and last:
            # The checkpoint before the trial may be counted late; its end is never recorded late.
            is_current = last.at - first.at > _STATISTICS_LAG
            writing = is_current and now.checkpoint_buffers > last.checkpoint_buffers
            self._checkpoints.note(context, writing or now.checkpoint != last.checkpoint)

    def end(self, context: SampleContext) -> Mapping[str, Any]:
        self.sample(context)
        self._checkpoints.note(context, False)
        first, last = self._first, self._last
        if not (first and last):
            return {}
        seconds = time.monotonic() - first.at
        wal = None if first.wal is None or last.wal is None else last.wal - first.wal
        foreign, ours = last.commits_elsewhere - first.commits_elsewhere, self._our_commits()
        if ours is not None:
            foreign += max(last.commits_here - first.commits_here - ours, 0)
        if foreign > FOREIGN_COMMITS_A_SECOND * max(seconds, 1):
            end = context.recorder.now()
            context.recorder.mark(
                Mark(MarkKind.FOREIGN_LOAD, "foreign commits", end - seconds, end)
            )
        found = Counters(
            seconds=seconds,
            checkpoint=self._checkpoints.count > 0,
            wal_bytes=wal,
            # A checkpoint begins when about half of max_wal_size is used.
            cycle_seconds=min(last.timeout, last.max_wal / 2 * seconds / wal) if wal else None,
            foreign_commits=max(foreign, 0),
            autovacuums=max(last.autovacuums - first.autovacuums, 0),
            reset=last.epoch != first.epoch or last.commits_here < first.commits_here,
            dead_tuples=max(last.dead_tuples - first.dead_tuples, 0),
        )
        return {"counters": found, "start": self._start}
