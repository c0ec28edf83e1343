"""Stop, the guards, and the ways in which a run can be broken off and resumed."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.events import Progress
from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.records.servers import Target
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import (
    BRIEF,
    plan_of,
    run_experiment,
    traces,
    warning_codes,
)
from tests.support.gate import during_trial
from tests.support.machine import all_gone, family, wait_for
from tests.support.postgres import superuser
from tests.support.servers import save_server

PAIR = BRIEF | {"scripts": "SELECT 1", "geqo": "on,off", "rounds": 2}
SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
# Not in the trial execution, whose transaction is read-only.
FOR_EVER = "SELECT pg_sleep(3600 * (current_setting('transaction_read_only') = 'off')::int)"

HOARD = "DO $$ DECLARE big text := repeat('x', 99999999); BEGIN PERFORM pg_sleep(60); END $$"


def resumed(bench, run_id, *targets):
    plan, run = bench.experiments.plan_resume(run_id, targets)
    assert bench.experiments.resume(plan, run).wait().status is Status.COMPLETED
    run = bench.runs.get(run_id)
    valid = sorted((trial.round, trial.case) for trial in run.trials if trial.invalid is None)
    assert valid == [(0, 0), (0, 1), (1, 0), (1, 1)]
    return run


@pytest.mark.parametrize("where", ["setup", "scripts"])
def test_stop_ends_a_statement_that_would_never_end(bench, database, where):
    before = traces(database)
    job = bench.experiments.start(
        plan_of(bench, "setting-sweep", database, **PAIR | {where: FOR_EVER})
    )
    with database.connect() as connection:
        wait_for(lambda: connection.execute(SLEEPING).fetchone()[0])
        job.stop()
        assert job.wait().status is Status.CANCELLED
        assert connection.execute(SLEEPING).fetchone() == (0,)
    assert traces(database) == before


def test_stop_keeps_the_finished_trials_and_the_run_resumes_at_its_round(bench, database):
    target = Target("server", save_server(bench, database))
    with during_trial(bench, plan_of(bench, "setting-sweep", target, **PAIR), 4) as job:
        job.stop()
    stopped = bench.runs.get(job.wait().run_id)
    assert (stopped.header.status, len(stopped.trials)) == ("cancelled", 3)
    assert resumed(bench, stopped.header.id).trials[:2] == stopped.trials[:2]


def test_sigint_is_stop_and_prints_the_run(home):
    argv = [sys.executable, "-m", "pgworkbench", "run", "noise-check", "--size", "quick", "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as app:
        next(line for line in app.stderr if line.startswith("Trial 2"))
        children = family(app.pid)[1:]
        app.send_signal(signal.SIGINT)
        output, _ = app.communicate()
    assert (app.returncode, '"status": "cancelled"' in output) == (130, True)
    assert wait_for(lambda: all_gone(children))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (
            {"max_disk": "30MB", "setup": "CREATE TABLE t AS SELECT generate_series(1, 1e9::int)"},
            "max_disk",
        ),
        ({"max_memory": "30MB", "setup": HOARD}, "max_memory"),
    ],
)
def test_a_limit_stops_the_run_before_it_hurts(bench, database, values, words):
    before = traces(database)
    run = run_experiment(bench, "setting-sweep", database, expect=Status.FAILED, **PAIR | values)
    assert words in run.outcome.warnings[0].message
    assert traces(database) == before


def test_replication_lag_stops_the_run(bench, standby):
    heavy = {
        "setup": "CREATE TABLE t (n int)",
        "scripts": "INSERT INTO t SELECT generate_series(1, 999)",
    }
    with superuser(standby).connect() as replica:
        replica.execute("SELECT pg_wal_replay_pause()")
        values = PAIR | heavy | {"duration": 60, "max_lag": "12MB"}
        run = run_experiment(
            bench, "setting-sweep", superuser(standby.primary), expect=Status.FAILED, **values
        )
        replica.execute("SELECT pg_wal_replay_resume()")
    assert "replication lag" in run.outcome.conclusion


def test_a_standby_takes_reads_and_refuses_the_rest(bench, standby):
    run = run_experiment(
        bench, "setting-sweep", superuser(standby), data="existing", **PAIR | {"rounds": 1}
    )
    assert len(run.outcome.comparisons) > 0
    with pytest.raises(InputError, match="standby"):
        run_experiment(bench, "unique-bloat", superuser(standby))


def test_a_server_that_dies_fails_the_run_stays_on_the_list_and_can_be_resumed(bench, builds):
    with Sandbox(builds.get("17"), tcp=True) as sandbox:
        server = superuser(sandbox)
        before, target = traces(server), Target("server", save_server(bench, server))
        with during_trial(bench, plan_of(bench, "setting-sweep", target, **PAIR), 3) as job:
            sandbox.shut_down(immediate=True)
        run = bench.runs.get(job.wait().run_id)
        assert (run.header.status, len(run.trials)) == ("failed", 2)
        assert "cleanup-pending" in warning_codes(run)
        assert "stays on the clean-up list" in bench.cleanup.run().problems[0]
        sandbox.start()
        resumed(bench, run.header.id)
        assert traces(server) == before


def test_a_dropped_tunnel_is_named_and_the_run_resumes(bench, database, sshd):
    before = traces(database)
    target = Target("server", save_server(bench, database, ssh_tunnel=sshd.destination))
    with during_trial(bench, plan_of(bench, "setting-sweep", target, **PAIR), 3) as job:
        sshd.drop()
    finished = job.wait()
    assert (finished.status, "tunnel" in str(finished.error)) == ("failed", True)
    resumed(bench, finished.run_id)
    assert traces(database) == before


def test_a_library_that_cannot_grow_ends_the_run_clearly(bench, cli, database):
    """The limit on a file's size stands in for a full disk, which takes root to make."""
    values = [f"--set={name}={value}" for name, value in PAIR.items()]
    argv = [sys.executable, "-m", "pgworkbench", "run", "setting-sweep", "--yes", *values]
    before, name = traces(database), save_server(bench, database)
    env = os.environ | {"PGPASSWORD": database.password}
    with subprocess.Popen(
        [*argv, "--server", name],
        env=env,
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    ) as app:
        next(line for line in app.stderr if line.startswith("Trial 3"))
        resource.prlimit(app.pid, resource.RLIMIT_FSIZE, (40_000, 40_000))
        said = app.communicate()[1]
    assert (app.returncode, "Traceback" in said, "disk" in said) == (1, False, True), said
    assert traces(database) == before
    resumed(bench, 1)


def test_a_sandbox_whose_disk_is_full_ends_the_run_clearly(bench, monkeypatch):
    """The guard is told that the disk is full, since only root could make it so."""
    with monkeypatch.context() as patch:
        with during_trial(bench, plan_of(bench, "setting-sweep", **PAIR), 3) as job:
            patch.setattr("pgworkbench.engine.sampling.limits._DISK_RESERVE", 2**60)
        finished = job.wait()
    assert (finished.status, "is almost full" in str(finished.error)) == ("failed", True)
    resumed(bench, finished.run_id)


def test_runs_on_one_machine_take_turns(bench, database):
    plan = plan_of(bench, "setting-sweep", database, **PAIR | {"rounds": 1})
    with during_trial(bench, plan) as first:
        second = bench.experiments.start(plan_of(bench, "unique-bloat", attempts=20))
        steps = (event.step for event in second.events() if isinstance(event, Progress))
        assert any(step.startswith("Queued behind 1 run") for step in steps)
    earlier, later = (bench.runs.get(job.wait().run_id).header for job in (first, second))
    assert earlier.finished <= later.started
