"""Checks of what the server did meanwhile."""

import re

from pgworkbench.analysis.evidence import RunEvidence, by_case
from pgworkbench.analysis.validity.endings import (
    NO_LOAD,
    NOT_TIMED,
    ONE_TRIAL,
    Ending,
    not_applicable,
    passed,
    unknown,
    warned,
)
from pgworkbench.domain.records.evidence import FOREIGN_COMMITS_A_SECOND, Evidence, Hold, LoadSeen
from pgworkbench.domain.records.series import MarkKind
from pgworkbench.domain.units import Unit, format_value, format_wait

_HEAVY_WAL_A_SECOND = 256 * 1024
_ABOUT_CHECKPOINTS = re.compile(
    r"checkpoint_|wal_size|full_page|wal_compr|bgwriter_|shared_buffers"
)
_HELD_TRANSACTIONS = 500
_MANY_DEAD_ROWS = 500
_NO_COUNTERS = unknown("The server's counters could not be read.")


def checkpoint(seen: RunEvidence) -> Ending:
    found = seen.each(lambda e: e.counters and e.counters.checkpoint)
    hit = [trial for trial, during in found if during]
    if not seen.timed or not found:
        return _NO_COUNTERS if seen.timed else NOT_TIMED
    if 0 < len(hit) < len(found):
        return warned(f"A checkpoint ran during {seen.share(hit)}, and may have slowed them.")
    if hit:
        return passed("A checkpoint ran during every trial, so none was singled out.")
    return passed("No checkpoint ran during any trial.")


def burst(seen: RunEvidence) -> Ending:
    if not (found := [(e.counters, load) for _, e, load in seen.loads if e.counters]):
        return _NO_COUNTERS if seen.loads else NO_LOAD
    heavy = [(c, load) for c, load in found if (c.wal_bytes or 0) > _HEAVY_WAL_A_SECOND * c.seconds]
    if not heavy:
        return not_applicable("The load was not seen to write much WAL.")
    if not (short := [(c, load) for c, load in heavy if c.seconds < (c.cycle_seconds or 0)]):
        return passed("No trial that wrote heavily was shorter than a checkpoint cycle.")
    spec, (counters, load) = seen.run.spec, short[0]
    fact = (
        f"Trials of {format_wait(counters.seconds)} are shorter than a checkpoint cycle of about "
        f"{format_wait(counters.cycle_seconds or 0)}"
    )
    # Every case is flattered alike, unless the question is a rate itself, or checkpoints.
    about_them = any(_ABOUT_CHECKPOINTS.search(axis.name) for axis in spec.axes)
    if about_them or (load.rate and not (spec.method.across or _has_events(seen))):
        return warned(
            f"{fact}, so they leave out the cost of checkpoints. Set duration to at least that."
        )
    return passed(
        f"{fact}. Sustained rates may be lower than these, but every case had the same advantage."
    )


def _has_events(seen: RunEvidence) -> bool:
    return any(mark.kind is MarkKind.EVENT for mark in seen.run.marks)


def autovacuum(seen: RunEvidence) -> Ending:
    def ran(e: Evidence) -> bool | None:
        if not (e.activity and e.counters):
            return None
        return e.counters.autovacuums > 0 or e.activity.autovacuum > max(1, e.activity.looks / 10)

    found = seen.each(ran)
    hit = [trial for trial, during in found if during]
    if not seen.timed or not found:
        return _NO_COUNTERS if seen.timed else NOT_TIMED
    if 0 < len(hit) < len(found):
        return warned(f"Autovacuum ran during {seen.share(hit)}, and may have slowed them.")
    if hit:
        return passed("Autovacuum ran during every trial, so none was singled out.")
    return passed("Autovacuum did not run during any trial.")


def data_drift(seen: RunEvidence) -> Ending:
    if not (cases := by_case(seen.each(lambda e: e.start))):
        return unknown("The sizes of the tables could not be read.")
    if all(len(starts) == 1 for starts in cases.values()):
        return ONE_TRIAL
    for case, starts in cases.items():
        sizes, dead = [s.bytes for s in starts], [s.dead_tuples for s in starts]
        # A page holds some fifty rows; the counter of dead ones lags, so only a gulf counts.
        many_dead = max(dead) - min(dead) > max(10_000, 10 * max(sizes) / 8192)
        if max(sizes) > 1.05 * min(sizes) + 256 * 1024 or many_dead:
            low, high = (format_value(size, Unit.BYTES) for size in (min(sizes), max(sizes)))
            return warned(
                f"Trials of {seen.run.spec.case_name(case)} began on different data: {low} to "
                f"{high}, with {min(dead):,} to {max(dead):,} dead tuples."
            )
    return passed("The trials of each case began on data of the same size.")


def old_snapshot(seen: RunEvidence) -> Ending:
    if not (found := seen.each(lambda e: e.activity.held_back if e.activity else None)):
        return unknown("The server's sessions could not be read.")
    if hit := [trial for trial, age in found if age > _HELD_TRANSACTIONS]:
        return warned(
            f"An open transaction or a replication slot kept dead rows from being removed during "
            f"{seen.share(hit)}. End it, and run the experiment again."
        )
    for trial, e, _ in seen.loads:
        hold = e.activity.longest_hold if e.activity else None
        dead = e.counters.dead_tuples if e.counters else 0
        if hold and _is_long(hold) and dead > _MANY_DEAD_ROWS:
            if hold.ours and _has_events(seen):
                return passed("Only the run's own sessions kept dead rows from being removed.")
            whose = "A transaction of the workload itself" if hold.ours else "An open transaction"
            return warned(
                f"{whose} kept dead rows from being removed for at least {hold.seconds:.1f} s in "
                f"a trial of {seen.run.spec.case_name(trial.case)}, and {dead:,} of them piled "
                "up. The figures include that bloat."
            )
    return passed("No open transaction or replication slot kept dead rows from being removed.")


def foreign_load(seen: RunEvidence) -> Ending:
    def busy(e: Evidence) -> bool | None:
        if not (e.activity and e.counters):
            return None
        committing = e.counters.foreign_commits > FOREIGN_COMMITS_A_SECOND * max(
            e.counters.seconds, 1
        )
        return committing or e.activity.foreign > max(e.activity.looks / 4, 1)

    if not (found := seen.each(busy)):
        return unknown("The server's sessions could not be read.")
    if hit := [trial for trial, others in found if others]:
        return warned(f"Other sessions were using the server during {seen.share(hit)}.")
    return passed("No other session was seen working on the server.")


def counters_reset(seen: RunEvidence) -> Ending:
    if not (found := seen.each(lambda e: e.counters and e.counters.reset)):
        return _NO_COUNTERS
    if hit := [trial for trial, reset in found if reset]:
        return warned(
            f"The server restarted, or its statistics were reset, during {seen.share(hit)}."
        )
    return passed("The server did not restart during any trial, and its statistics were not reset.")


def noisy_machine(seen: RunEvidence) -> Ending:
    found = seen.each(lambda e: e.machine)
    if not seen.timed:
        return NOT_TIMED
    for trouble, hit in {
        "lost over 3% of its CPU to other virtual machines": [
            t for t, m in found if (m.steal or 0) > 0.03
        ],
        "was throttled by a CPU limit": [t for t, m in found if (m.throttled or 0) > 0.03],
        "was swapping": [t for t, m in found if (m.swapped_bytes or 0) > 4 * 1024**2],
        "had its CPU saturated by other work": [t for t, e, x in seen.loads if _is_crowded(e, x)],
        "ran on its battery": [t for t, m in found if m.on_battery],
    }.items():
        if hit:
            return warned(f"The server's machine {trouble} during {seen.share(hit)}.")
    if read := [machine for _, machine in found if machine.busy is not None]:
        if all(machine.swapped_bytes is None for machine in read):
            return passed("The machine was not on battery. Its system does not report swapping.")
        return passed(
            "The machine showed no CPU steal, throttling or swapping, and was not on battery."
        )
    repeated = by_case((t, m.small_query_ms) for t, m in found if m.small_query_ms)
    if not (swings := [max(times) / min(times) for times in repeated.values() if times[1:]]):
        return unknown("The CPU and memory counters of the server's machine could not be read.")
    message = f"The time of one small query varied by a factor of {max(swings):.1f} between trials."
    return warned(message) if max(swings) > 2 else passed(message)


def _is_long(hold: Hold) -> bool:
    """Whether it outlasted both a hiccup of the machine and many of its neighbours."""
    return hold.seconds >= 0.7 and hold.transactions >= 20


def _is_crowded(e: Evidence, load: LoadSeen) -> bool:
    """Whether the machine was saturated, and by clearly more than our load can have used."""
    machine, activity = e.machine, e.activity
    if not (machine and machine.cores and machine.busy and machine.busy > 0.9 and activity):
        return False
    # A transaction in flight keeps one core busy, in pgbench or in its backend, unless it has
    # parallel workers; those show among our sessions.
    in_flight = min((load.tps or 0) * (load.latency_ms or 0) / 1000, load.clients)
    ours = max(in_flight, activity.waits.get("CPU", 0) / max(activity.looks, 1))
    return machine.busy - ours / machine.cores > 0.3
