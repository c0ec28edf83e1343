"""Checks of whether the load measured the server."""

import math
from statistics import fmean, median

from pgworkbench.analysis.evidence import RunEvidence, by_case
from pgworkbench.analysis.statistics.intervals import short_of_rate
from pgworkbench.analysis.validity.endings import (
    NO_LOAD,
    Ending,
    not_applicable,
    passed,
    unknown,
    warned,
)
from pgworkbench.domain.records.evidence import Evidence, LoadHost, LoadSeen
from pgworkbench.domain.records.metrics import LATENCY
from pgworkbench.domain.records.runs import SERVER, TrialRecord
from pgworkbench.domain.units import Unit, format_change, format_value, plural

_BUSY = 0.85
_LEAST_TICKS = 4
_CLOCK_MS = 500
_LEAST_RUNS = 10


def not_steady(seen: RunEvidence) -> Ending:
    def trend(load: LoadSeen) -> float:
        third = max(len(load.ticks) // 3, 2)
        return (fmean(load.ticks[-third:]) + 1) / (fmean(load.ticks[:third]) + 1)

    if not seen.loads:
        return NO_LOAD
    if any(load.is_replay for _, _, load in seen.loads):
        return not_applicable("A replay's TPS follows its log.")
    if not (closed := [(trial, load) for trial, _, load in seen.loads if not load.rate]):
        return not_applicable("The load ran at a fixed rate, so its TPS was not free to drift.")
    # A few transactions a second come unevenly by themselves.
    long = [(t, x) for t, x in closed if len(x.ticks) >= _LEAST_TICKS and fmean(x.ticks) >= 20]
    if not long:
        return unknown("The trials were too short, or too slow, to show a trend in TPS.")
    for case, trends in by_case((trial, trend(load)) for trial, load in long).items():
        usual = median(trends)
        alike = sum((each > 1) == (usual > 1) for each in trends) >= 0.8 * len(trends)
        if alike and abs(math.log(usual)) > (0.15 if len(trends) > 2 else 0.3):
            fix = "Warm up for longer." if usual > 1 else "Bloat or throttling may be the cause."
            name = seen.run.spec.case_name(case)
            return warned(
                f"TPS {'rose' if usual > 1 else 'fell'} from the start to the end of the trials "
                f"of {name} ({format_change(usual)}). {fix}"
            )
    return passed("TPS neither rose nor fell steadily during the trials.")


def short_trials(seen: RunEvidence) -> Ending:
    def slowest(trial: TrialRecord, load: LoadSeen) -> float:
        """The seconds of the slowest script, without any wait in a fixed rate's queue."""
        times = [load.latency_ms or 0, *trial.parts.get(LATENCY.name, {}).values()]
        return (max(times) - (load.lag_ms or 0)) / 1000

    timed = [(slowest(t, load), load.seconds, t) for t, _, load in seen.loads if load.seconds]
    if not timed:
        return not_applicable("This run has no load that lasts a set time.")
    took, seconds, trial = max(timed, key=lambda each: each[0] / each[1])
    if took * _LEAST_RUNS > seconds:
        return warned(
            f"A transaction of {seen.run.spec.case_name(trial.case)} takes "
            f"{format_value(took, Unit.SECONDS)}, so too few of them fit in a trial of "
            f"{seconds} s for a reliable figure. Set duration to "
            f"{math.ceil(took * _LEAST_RUNS)} s or more."
        )
    return passed(f"Each trial was long enough to run its slowest script {_LEAST_RUNS} times.")


def client_bound(seen: RunEvidence) -> Ending:
    def crowds(e: Evidence, load: LoadSeen) -> bool:
        if not (e.local and e.machine and e.machine.cores and not load.hosts):
            return False
        return (e.machine.busy or 0) > 0.9 and (load.all_threads or 0) / e.machine.cores > 0.3

    if not seen.loads:
        return NO_LOAD
    fix = "That can hide a faster case. Generate the load on another machine, with load_from."
    for host in _hosts(seen):
        if max(host.busiest_thread or 0, host.cpu or 0) > _BUSY:
            return warned(f"The load host {host.name} ran out of CPU. Add more load hosts.")
    if hit := [t for t, _, load in seen.loads if (load.busiest_thread or 0) > _BUSY]:
        return warned(f"A thread of the load generator ran out of CPU in {seen.share(hit)}. {fix}")
    if hit := [t for t, e, load in seen.loads if crowds(e, load)]:
        lead = "The load generator took much of the server's own CPU"
        return warned(f"{lead} in {seen.share(hit)}. {fix}")
    shares = [load.busiest_thread for _, _, load in seen.loads]
    shares += [host.busiest_thread for host in _hosts(seen)]
    if not (known := [share for share in shares if share is not None]):
        return unknown("The trials were too short to read the load generator's CPU.")
    return passed(f"The load generator's busiest thread used {max(known):.0%} of a core.")


def network_bound(seen: RunEvidence) -> Ending:
    def on_the_wire(trial: TrialRecord, e: Evidence, load: LoadSeen) -> float:
        name = seen.run.spec.cases[trial.case][SERVER]
        ours = next((s.round_trip_ms for s in seen.run.spec.servers if s.name == name), None)
        trips = [host.round_trip_ms or 0 for host in load.hosts] or [0 if e.local else ours or 0]
        return max(trips) * load.round_trips / (load.latency_ms or math.inf)

    if not seen.loads:
        return NO_LOAD
    most = max(on_the_wire(*each) for each in seen.loads)
    share = f"Network round trips made up as much as {min(most, 1):.0%} of the latency"
    if most > 0.5:
        return warned(
            f"{share}, so this run mostly measures the network. Generate the load closer to the "
            "server, with load_from."
        )
    if not most:
        return passed("The load came from the server's own machine.")
    return passed(f"Network round trips made up no more than {most:.0%} of the latency.")


def load_hosts(seen: RunEvidence) -> Ending | None:
    """Report each load host's CPU, round trip and clock; None for a run without load hosts."""
    latest = {host.name: host for host in sorted(_hosts(seen), key=lambda host: host.cpu or 0)}
    lines = [
        f"{host.name}: CPU {format_value(host.cpu and 100 * host.cpu, Unit.PERCENT)}"
        f", round trip {format_value(host.round_trip_ms, Unit.MILLISECONDS)}"
        f", clock offset {format_value(host.clock_offset_ms, Unit.MILLISECONDS)}."
        for host in latest.values()
    ]
    if any(abs(host.clock_offset_ms or 0) > _CLOCK_MS for host in latest.values()):
        lines.append("No figure depends on these clocks, but the times in the hosts' logs are off.")
        return warned(" ".join(lines))
    return passed(" ".join(lines)) if lines else None


def rate_missed(seen: RunEvidence) -> Ending:
    def missed(load: LoadSeen) -> bool:
        return load.skipped > 0 or short_of_rate(load.tps or 0, load.rate, load.seconds or 1)

    fixed = [(trial, load) for trial, _, load in seen.loads if load.rate]
    if hit := [(trial, load) for trial, load in fixed if missed(load)]:
        first = hit[0][1]
        return warned(
            f"The load fell behind its fixed rate in {seen.share(trial for trial, _ in hit)}: it "
            f"reached {first.tps or 0:,.0f} of {first.rate:,.0f} transactions per second. The "
            "latency of those trials includes time in the queue, so it grows with their duration."
        )
    if not fixed:
        return not_applicable("This run has no fixed rate.")
    return passed("The load kept up with its fixed rate in every trial.")


def lock_bound(seen: RunEvidence) -> Ending:
    def share(e: Evidence) -> float:
        waits = e.activity.waits if e.activity else {}
        rows = sum(waits.get(f"Lock: {kind}", 0) for kind in ("transactionid", "tuple"))
        return rows / max(sum(waits.values()), 1)

    if not seen.loads:
        return NO_LOAD
    for trial, e, load in seen.loads:
        crowded = "tpcb-like" in load.builtins and load.clients > load.scale
        if share(e) > (0.1 if crowded else 0.4):
            fix = f" TPC-B needs a scale of at least {load.clients}, one branch for each client."
            return warned(
                f"The sessions of {seen.run.spec.case_name(trial.case)} spent {share(e):.0%} of "
                f"their time waiting for each other's row locks.{fix if crowded else ''}"
            )
    return passed("The sessions spent little or no time waiting for row locks.")


def aborted(seen: RunEvidence) -> Ending:
    if hit := [trial for trial, _, load in seen.loads if load.failed]:
        failed = sum(load.failed for _, _, load in seen.loads)
        what = f"{plural(failed, 'transaction')} failed with a deadlock or a serialization error"
        if any(load.is_replay for _, _, load in seen.loads):
            what = f"{plural(failed, 'call')} failed, or came after an error in a transaction"
        return warned(f"{what}, in {seen.share(hit)}. They are left out of TPS and latency.")
    return passed("No trial was cut short by an error.") if seen.loads else NO_LOAD


def _hosts(seen: RunEvidence) -> list[LoadHost]:
    return [host for _, _, load in seen.loads for host in load.hosts]
