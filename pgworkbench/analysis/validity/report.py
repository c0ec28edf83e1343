"""The list of checks."""

from collections.abc import Callable, Sequence

from pgworkbench.analysis.evidence import RunEvidence
from pgworkbench.analysis.validity import load, server, setup
from pgworkbench.analysis.validity.endings import Ending, unknown, warned
from pgworkbench.domain.records.outcome import Check, Notice
from pgworkbench.domain.records.runs import Run

CHECKS: dict[str, tuple[str, Callable[[RunEvidence], Ending | None]]] = {
    "checkpoint": ("Checkpoints", server.checkpoint),
    "burst": ("Length of write tests", server.burst),
    "not-steady": ("Steady state", load.not_steady),
    "short-trials": ("Length of the trials", load.short_trials),
    "cache-warm": ("Cold cache", setup.cache_warm),
    "autovacuum": ("Autovacuum", server.autovacuum),
    "data-drift": ("Same data in each trial", server.data_drift),
    "old-snapshot": ("Old snapshots", server.old_snapshot),
    "client-bound": ("pgbench's own CPU", load.client_bound),
    "network-bound": ("Network", load.network_bound),
    "load-hosts": ("Load hosts", load.load_hosts),
    "pooler": ("Pooler", setup.pooler),
    "foreign-load": ("Other sessions", server.foreign_load),
    "noisy-machine": ("Noise on the machine", server.noisy_machine),
    "rate-missed": ("Fixed rate", load.rate_missed),
    "setting-ignored": ("Settings in effect", setup.setting_ignored),
    "hidden-difference": ("Differences between servers", setup.hidden_difference),
    "lock-bound": ("Row locks", load.lock_bound),
    "aborted": ("Errors", load.aborted),
    "plan-changed": ("Stable plans", setup.plan_changed),
    "counters-reset": ("Restarts and resets", server.counters_reset),
}


def check_run(run: Run, warnings: Sequence[Notice]) -> tuple[Check, ...]:
    """Run every validity check.

    `warnings` are those that the run has already: one with a check's code decides that check.
    """
    seen, known = RunEvidence(run), {notice.code: notice.message for notice in reversed(warnings)}
    found = []
    for code, (label, check) in CHECKS.items():
        ending = check(seen) if seen.trials else unknown("No trial was valid.")
        if ending := warned(known[code]) if code in known else ending:
            found.append(Check(code, label, *ending))
    return tuple(found)
