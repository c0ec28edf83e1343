import signal
import subprocess
import sys

import psutil
import pytest

from pgworkbench.domain.events import Board
from pgworkbench.system.process_trees import arguments_of
from tests.support.experiments import (
    plan_of,
    run_experiment,
)
from tests.support.machine import all_gone, wait_for
from tests.support.scheduling import mostly_waits

TINY = {"fault": "switchover", "members": 2, "etcd_members": 1}
pytestmark = [pytest.mark.slow, mostly_waits]


def outcome(bench, **values):
    run = run_experiment(bench, "failover", **values)
    (trial,) = run.trials
    return run, trial.values


def test_a_killed_leader_leaves_a_gap_and_synchronous_mode_loses_nothing(bench):
    run, found = outcome(bench, fault="leader", synchronous="on", bootstrap="discovery")
    assert (found["recovered"], found["lost_commits"]) == (1, 0)
    assert 10 < found["downtime_seconds"] < 50
    assert run.outcome.headline.endswith(" s after the leader was killed; no commit was lost")
    (tps,) = (list(series.y) for series in run.series if series.name == "tps")
    assert tps[0] > 0 < tps[-1]
    assert tps.count(0) > 8


def test_writes_never_come_back_without_etcds_majority(bench):
    run, found = outcome(bench, fault="leader-site", placement="biased", members=2)
    assert (found["recovered"], "downtime_seconds" in found) == (0, False)
    assert "never came back" in run.outcome.conclusion
    assert run.outcome.headline.startswith("Writes never came back after the leader's site failed")
    assert "only 1 of its 3 members" in run.outcome.conclusion


def test_a_cut_link_does_not_stop_a_leader_that_has_the_majority(bench):
    run, found = outcome(bench, fault="partition", placement="biased", etcd_members=3, members=2)
    assert (found["recovered"], found["lost_commits"]) == (1, 0)
    assert found["downtime_seconds"] < 5
    after = {member["name"]: member["state"] for member in run.trials[0].notes["members"]["after"]}
    assert (after["db1"], after["etcd1"], after["etcd3"]) == ("primary", "healthy", "no quorum")


def ours(root):
    """Its descendants, and the postmasters that Patroni let go of."""
    family = psutil.Process(root).children(recursive=True)
    folders = {
        w.rpartition("/")[0] for p in family for w in arguments_of(p.pid) if w.endswith(".yml")
    }
    others = psutil.process_iter(["cmdline"])
    return family + [
        p for p in others if any(f in " ".join(p.info["cmdline"] or ()) for f in folders)
    ]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left(bench, how):
    argv = [
        sys.executable,
        "-m",
        "pgworkbench",
        "run",
        "failover",
        "--size",
        "quick",
        "--set",
        "members=2",
    ]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as app:
        wait_for(
            lambda: [
                run
                for run in bench.runs.list()
                if bench.runs.get(run.id).series
                and "tps" in {s.name for s in bench.runs.get(run.id).series}
            ],
            120,
        )
        processes = ours(app.pid)
        names = {p.info["name"] for p in psutil.process_iter(["name"]) if p in processes}
        app.send_signal(how)
    assert {"etcd", "postgres", "pgbench"} <= names
    assert wait_for(lambda: all_gone(processes))


def test_the_live_view_is_told_of_members_and_their_roles(bench):
    job = bench.experiments.start(plan_of(bench, "failover", **TINY))
    boards = [
        {row[0]: row[2] for row in e.table.rows} for e in job.events() if isinstance(e, Board)
    ]
    assert boards[0] == {"db1": "primary", "db2": "standby", "etcd1": "healthy"}
    assert boards[-1]["db2"] == "primary"
    assert bench.runs.get(job.wait().run_id).trials[0].values["lost_commits"] == 0
