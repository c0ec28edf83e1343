"""Each trap is set on a real server, and has to be named."""

import threading
from contextlib import contextmanager

import pytest

from pgworkbench.analysis.validity.report import CHECKS
from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.records.series import MarkKind
from tests.support.experiments import BRIEF, plan_of, run_experiment, wait_for_step, warning_codes

INSERTS = BRIEF | {"setup": "CREATE TABLE t (n int)", "scripts": "INSERT INTO t VALUES (1)"}
SWEEP = INSERTS | {"synchronous_commit": "on,off"}
# Each subtransaction takes a transaction id, so one call passes the 500 that the check allows,
# however slow the machine is.
MANY_IDS = """DO $$ BEGIN FOR i IN 0..500 LOOP
    BEGIN INSERT INTO t VALUES (1); EXCEPTION WHEN division_by_zero THEN NULL; END;
END LOOP; END $$"""


@contextmanager
def repeating(database, sql, pause=0.0):
    over = threading.Event()

    def work():
        with database.connect() as connection:
            while not over.wait(pause):
                connection.execute(sql)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def run_disturbed(bench, database, sql, pause, **values):
    """Only the second trial is disturbed."""
    job = bench.experiments.start(plan_of(bench, "setting-sweep", database, **values))
    wait_for_step(job, "Trial 2")
    with repeating(database, sql, pause):
        finished = job.wait()
    return bench.runs.get(finished.run_id)


def marks(run):
    return {mark.kind for mark in run.marks}


@pytest.mark.parametrize("version", ["11", "14", "17", "18"])
def test_a_clean_run_raises_none_of_the_traps(bench, version):
    run = run_experiment(bench, "setting-sweep", version, **SWEEP | {"rounds": 2})
    states = {check.code: check.state for check in run.outcome.checks}
    assert set(states) == set(CHECKS) - {"load-hosts"}
    # These depend on the machine that the tests share.
    assert warning_codes(run) <= {"few-rounds", "client-bound", "noisy-machine", "autovacuum"}
    for code in ("checkpoint", "foreign-load", "setting-ignored", "data-drift", "counters-reset"):
        assert states[code] == "passed"
    assert {"machine_cpu", "machine_steal", "machine_memory"} <= {s.name for s in run.series}
    waits = run.outcome.charts[-1]
    assert sum(bars.values[0] for bars in waits.series) == pytest.approx(100)


def test_a_checkpoint_in_one_trial(bench, plain_database, database):
    job = bench.experiments.start(plan_of(bench, "setting-sweep", plain_database, **SWEEP))
    wait_for_step(job, "Trial 2")
    with repeating(database, "CHECKPOINT", 0.3):
        run = bench.runs.get(job.wait().run_id)
    assert "checkpoint" in warning_codes(run)
    assert MarkKind.CHECKPOINT in marks(run)


@pytest.mark.parametrize("sql", ["SELECT pg_sleep(0.3)", "SELECT 1"])
def test_a_foreign_load_of_slow_or_of_fast_statements(bench, database, sql):
    run = run_disturbed(bench, database, sql, 0.001, **SWEEP | {"duration": 2})
    assert "foreign-load" in warning_codes(run)
    assert MarkKind.FOREIGN_LOAD in marks(run)


def test_a_plain_role_sees_another_role_at_work(bench, plain_database, database):
    with repeating(database, "SELECT pg_sleep(0.3)"):
        # It must be seen twice, also on a busy machine.
        values = INSERTS | {"duration": 3, "settings": {}}
        run = run_experiment(bench, "setting-sweep", plain_database, **values)
    assert "foreign-load" in warning_codes(run)


def test_a_setting_overridden_at_role_level_makes_the_trial_invalid(bench, database):
    role, name = database.options["user"], database.options["dbname"]
    with database.connect() as connection:
        connection.execute(f"ALTER ROLE {role} IN DATABASE {name} SET work_mem = '5MB'")
    values = BRIEF | {"scripts": "SELECT 1", "data": "existing", "scope": "server"}
    run = run_experiment(bench, "setting-sweep", database, work_mem="5MB,9MB", **values)
    assert [trial.invalid is None for trial in run.trials] == [True, False]
    (check,) = (check for check in run.outcome.checks if check.code == "setting-ignored")
    assert check.state == "warned"
    assert "ALTER ROLE … IN DATABASE … SET overrides it" in check.message
    assert run.outcome.comparisons == ()
    assert run.outcome.conclusion.startswith('The only trial of "work_mem 9MB" was invalid.')


def test_an_old_snapshot(bench, plain_database):
    values = INSERTS | {"scripts": MANY_IDS, "settings": {}}
    with plain_database.connect() as holder:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        run = run_experiment(bench, "setting-sweep", plain_database, **values)
    assert "old-snapshot" in warning_codes(run)


def test_an_old_snapshot_of_the_workload_itself(bench, plain_database):
    script = """
        \\if :client_id = 0
        BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(2); COMMIT;
        \\else
        UPDATE t SET n = n + 1;
        \\endif
    """
    values = {"setup": "CREATE TABLE t AS SELECT generate_series(1, 100) n", "scripts": script}
    run = run_experiment(
        bench, "setting-sweep", plain_database, settings={}, **BRIEF | values | {"duration": 2}
    )
    (check,) = (check for check in run.outcome.checks if check.code == "old-snapshot")
    assert check.message.startswith("A transaction of the workload itself kept dead rows from")


def test_a_reset_of_the_statistics(bench, database):
    values = BRIEF | {"scripts": "SELECT 1", "data": "existing", "geqo": "on,off"}
    run = run_disturbed(bench, database, "SELECT pg_stat_reset()", 0.3, **values)
    assert "counters-reset" in warning_codes(run)


def test_writes_that_stay_make_the_data_drift(bench, database):
    with database.connect() as connection:
        connection.execute("CREATE TABLE t (n int)")
    values = {"scripts": "INSERT INTO t SELECT generate_series(1, 500)", "allow_writes": "on"}
    run = run_experiment(
        bench, "noise-check", database, data="existing", **BRIEF | values | {"rounds": 2}
    )
    assert "data-drift" in warning_codes(run)


def test_more_tpcb_clients_than_scale(bench, database):
    run = run_experiment(
        bench, "client-scaling", database, workload="tpcb-like", clients="12", **BRIEF
    )
    assert "lock-bound" in warning_codes(run)


def test_a_rate_that_is_not_held(bench, database):
    values = BRIEF | {"scripts": "SELECT pg_sleep(0.05)", "rate": 300, "settings": {}}
    assert "rate-missed" in warning_codes(
        run_experiment(bench, "setting-sweep", database, **values)
    )


@pytest.mark.parametrize(
    ("divisor", "stored"),
    [
        ("greatest(50 - nextval('s'), 0)", "the server refused this: division by zero (22012)."),
        # pgbench prints no SQLSTATE, and this error does not recur when we ask for it.
        ("(50 - nextval('s'))", "this failed."),
    ],
)
def test_an_aborted_trial_is_invalid_and_never_a_low_tps(bench, database, divisor, stored):
    values = {"setup": "CREATE SEQUENCE s", "scripts": f"SELECT 1 / {divisor}"}
    run = run_experiment(
        bench, "setting-sweep", database, expect=Status.FAILED, settings={}, **BRIEF | values
    )
    assert "aborted" in warning_codes(run)
    assert f"workload, line 1: {stored}" in run.outcome.conclusion
    assert "tps" not in run.trials[0].values


def test_a_run_with_mostly_invalid_trials_fails_and_gives_no_figure(bench, database):
    database.run("CREATE SEQUENCE s")
    # Only the dry run, the look at its rows and the first trial find the sequence low enough.
    script = "SELECT 1 / (nextval('s') < 4)::int, pg_sleep(1)"
    values = {"data": "existing", "allow_writes": "on", "scripts": script, "clients": 1}
    run = run_experiment(
        bench,
        "setting-sweep",
        database,
        expect=Status.FAILED,
        settings={},
        **BRIEF | values | {"rounds": 3},
    )
    assert run.outcome.conclusion.startswith("2 of 3 trials were invalid, which leaves too few")
    assert "per second" not in run.outcome.conclusion
