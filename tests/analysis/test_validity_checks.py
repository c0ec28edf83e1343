"""The traps that cannot be set on demand, from evidence as the probes give it."""

import msgspec
import pytest

from pgworkbench.analysis.validity.report import check_run
from pgworkbench.domain.records.evidence import (
    Activity,
    Counters,
    Evidence,
    Hold,
    LoadHost,
    LoadSeen,
    MachineSeen,
    Start,
)
from pgworkbench.domain.records.metrics import TPS
from pgworkbench.domain.records.runs import Axis, Run, RunHeader, RunSpec, Status, TrialRecord
from pgworkbench.domain.records.servers import ServerInfo

replace = msgspec.structs.replace
LOAD = LoadSeen(
    clients=4, seconds=6, rate=0, builtins=(), scale=1, round_trips=1, tps=1000, latency_ms=4,
    lag_ms=None, transactions=6000, failed=0, retried=0, skipped=0, ticks=(1000,) * 6,
    busiest_thread=0.2, all_threads=0.2,
)  # fmt: skip
COUNTERS = Counters(
    seconds=6, checkpoint=False, wal_bytes=0, cycle_seconds=None, foreign_commits=0,
    autovacuums=0, reset=False,
)  # fmt: skip
CLEAN = Evidence(
    load=LOAD,
    counters=COUNTERS,
    activity=Activity(looks=24, waits={"CPU": 90}, foreign=0, autovacuum=0, held_back=0),
    machine=MachineSeen(cores=8, busy=0.5, steal=0.0),
)
WRITING = replace(COUNTERS, wal_bytes=10**8, cycle_seconds=30)
BLOATING = replace(COUNTERS, dead_tuples=50_000)
ONE_CLIENT = replace(LOAD, clients=1, latency_ms=1)
SATURATED = MachineSeen(cores=2, busy=0.99)


def activity(**changes):
    return replace(CLEAN.activity, **changes)


ONE_BACKEND, PARALLEL = activity(waits={"CPU": 20}), activity(waits={"CPU": 60})


def states(evidence, notes=({}, {}), metric=TPS):
    spec = RunSpec(
        experiment="x",
        question="",
        axes=(Axis("server", "Server", ("a",)),),
        cases=({"server": "a"},),
        metrics=(metric,),
        servers=(ServerInfo(name="a", sandbox=False, version="17", round_trip_ms=0.5),),
    )
    trials = tuple(
        TrialRecord(index=n, case=0, round=n, evidence=msgspec.to_builtins(seen), notes=notes[n])
        for n, seen in enumerate(evidence)
    )
    header = RunHeader(id=1, uid="", experiment="x", title="", status=Status.COMPLETED, started=0)
    checks = check_run(Run(header=header, spec=spec, trials=trials), ())
    return {check.code: check.state for check in checks}


def having(state, found):
    return {code for code, each in found.items() if each == state}


def warned(first, notes=({}, {})):
    return having("warned", states((first, CLEAN), notes))


@pytest.mark.parametrize(
    ("changes", "codes"),
    [
        ({}, set()),
        ({"counters": WRITING}, set()),
        ({"counters": WRITING, "load": replace(LOAD, rate=1000)}, {"burst"}),
        ({"counters": replace(COUNTERS, autovacuums=1)}, {"autovacuum"}),
        ({"load": replace(LOAD, ticks=(100, 100, 500, 900, 1000, 1000))}, set()),
        ({"load": replace(LOAD, ticks=(1000, 1000, 900, 500, 100, 100))}, {"not-steady"}),
        ({"load": replace(LOAD, busiest_thread=0.97)}, {"client-bound"}),
        ({"load": replace(LOAD, round_trips=7)}, {"network-bound"}),
        ({"load": replace(LOAD, round_trips=7), "local": True}, set()),
        ({"load": replace(LOAD, failed=3)}, {"aborted"}),
        ({"load": replace(LOAD, hosts=(LoadHost("w", cpu=0.99),))}, {"client-bound"}),
        ({"load": replace(LOAD, hosts=(LoadHost("w", clock_offset_ms=-900),))}, {"load-hosts"}),
        ({"machine": MachineSeen(busy=0.5, steal=0.2)}, {"noisy-machine"}),
        ({"machine": MachineSeen(busy=0.5, on_battery=True)}, {"noisy-machine"}),
        ({"machine": SATURATED}, set()),
        ({"machine": SATURATED, "load": ONE_CLIENT, "activity": ONE_BACKEND}, {"noisy-machine"}),
        ({"machine": SATURATED, "load": ONE_CLIENT, "activity": PARALLEL}, set()),
        ({"load": replace(LOAD, seconds=2, latency_ms=1200)}, {"short-trials"}),
        ({"load": replace(LOAD, seconds=60, latency_ms=1200)}, set()),
        ({"load": replace(LOAD, seconds=None, latency_ms=1200)}, set()),
        ({"load": replace(LOAD, rate=1000, latency_ms=1200, lag_ms=1190)}, set()),
        (
            {"activity": activity(longest_hold=Hold(3, 900, True)), "counters": BLOATING},
            {"old-snapshot"},
        ),
        ({"activity": activity(longest_hold=Hold(3, 900, True))}, set()),
        ({"activity": activity(longest_hold=Hold(0.3, 900, True)), "counters": BLOATING}, set()),
        ({"activity": activity(longest_hold=Hold(3, 4, True)), "counters": BLOATING}, set()),
        ({"pooler": True}, {"pooler"}),
    ],
)
def test_each_sign_gives_its_warning_and_no_other(changes, codes):
    assert warned(replace(CLEAN, **changes)) == codes


def test_a_check_with_nothing_to_judge_does_not_pass():
    reads = {"burst", "cache-warm", "rate-missed", "setting-ignored", "hidden-difference"}
    assert having("does not apply", states((CLEAN, CLEAN))) == reads
    paced = replace(CLEAN, load=replace(LOAD, rate=1000), counters=WRITING, settings_read=True)
    idle = {"not-steady", "cache-warm", "hidden-difference"}
    assert having("does not apply", states((paced, paced))) == idle


def test_one_trial_of_sizes_passes_only_the_checks_that_judge_it():
    sizes = replace(CLEAN, load=None, start=Start(8192, 0))
    found = states((sizes,), metric=replace(TPS, exact=True))
    assert having("passed", found) == {"old-snapshot", "pooler", "foreign-load", "counters-reset"}


def test_a_plan_that_flips_between_trials():
    def noted(label):
        return {"plans": {"q": {"nodes": [{"depth": 0, "label": label, "cost": 1, "rows": 1}]}}}

    assert warned(CLEAN, (noted("Seq Scan"), noted("Seq Scan"))) == set()
    assert warned(CLEAN, (noted("Seq Scan"), noted("Index Scan"))) == {"plan-changed"}
