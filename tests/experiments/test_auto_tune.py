"""The tuner on real servers."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from msgspec import structs

from pgworkbench.analysis.report.confirmation import confirmation_of
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.events import LogLine
from pgworkbench.domain.records.runs import Status
from tests.support.advisors import BRIEF, advise, explored, reasons, weighted
from tests.support.experiments import plan_of, run_experiment, traces
from tests.support.postgres import client_tool
from tests.support.servers import save_server

TINY = {"budget": 10, "rounds": 2, "scripts": "SELECT 1", "search": {"random_page_cost": "2"}}
PAYMENTS = """
    CREATE TABLE payment AS SELECT g AS id, g % 100 AS amount FROM generate_series(1, 60000) g;
    ALTER TABLE payment ADD CHECK (amount >= 0);
    CREATE TABLE blocked AS SELECT 2 * g AS id FROM generate_series(1, 8000) g;
    CREATE TABLE visitor AS SELECT 2 * g + 1 AS id FROM generate_series(1, 20) g;
    CREATE INDEX ON visitor (id);
    ANALYZE;
"""
REFUNDS = (1, "SELECT count(*) FROM payment WHERE amount < 0")
NOT_BLOCKED = (1, "SELECT count(*) FROM visitor WHERE id NOT IN (SELECT id FROM blocked)")


def tune(bench, *where, **values):
    return advise(bench, "auto-tune", *where, **values)


def stored_values(bench):
    with closing(sqlite3.connect(bench.library.path)) as connection:
        steps = [json.loads(step) for (step,) in connection.execute("SELECT step FROM undo")]
    return [tuple(step["ours"]) for step in steps if step["type"] == "setting"]


def tried(run):
    return {name for each in explored(run) for name in each.stage.candidates[-1].settings}


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_a_plain_role_gets_the_fewest_changes_and_sql_that_it_can_run(
    bench, builds, plain_database
):
    dbname = plain_database.options["dbname"]
    plain_database.run(f"{PAYMENTS}; ALTER DATABASE {dbname} SET work_mem = '64kB'")
    before = traces(plain_database, privileged=False)
    workload = weighted(refunds=REFUNDS, not_blocked=NOT_BLOCKED)
    run, found = tune(bench, plain_database, data="existing", scripts=workload)
    assert traces(plain_database, privileged=False) == before
    assert found["settings"] == {"work_mem": "4MB", "constraint_exclusion": "on"}
    assert sum(found["shares"].values()) == pytest.approx(1)
    assert found["low"] < found["ratio"] < found["high"] < 0.7
    assert reasons(found)["enable_partitionwise_join = on"] == "It moves no plan."
    assert tried(run).isdisjoint({"synchronous_commit", "fsync", "shared_buffers"})
    assert "rules of thumb" in run.outcome.conclusion
    rows = {row[0]: row for row in run.outcome.tables[0].rows}
    assert rows["work_mem"][1:3] == ("64kB", "4MB")
    assert "not_blocked" in rows["work_mem"][4]
    assert "Each sort and hash" in rows["work_mem"][-1]

    shown = "SELECT current_setting('work_mem'), current_setting('constraint_exclusion')"
    for advice, expected in zip(
        run.outcome.advice, [("4MB", "on"), ("64kB", "partition")], strict=True
    ):
        client_tool(
            builds, "psql", plain_database, "-v", "ON_ERROR_STOP=1", input=advice.sql.encode()
        )
        assert plain_database.run(shown) == [expected]


def test_settings_that_move_no_plan_are_fine_without_being_timed(bench, database):
    run, found = tune(
        bench, database, scripts="SELECT 1", search={"work_mem": "auto", "geqo": "off"}
    )
    assert (found["settings"], found["verdict"]) == ({}, "equivalent")
    assert run.outcome.headline == "Your settings are fine for this workload"
    assert tried(run) == {"work_mem", "geqo"}
    assert not any(measured.ms for each in explored(run)[1:] for measured in each.measurements)


@pytest.mark.slow
def test_a_value_that_hangs_fails_or_keeps_the_sandbox_down_is_rejected(bench):
    search = {"shared_buffers": "8000GB", "app.pause": "30", "app.divisor": "0"}
    sql = """SELECT pg_sleep(coalesce(current_setting('app.pause', true), '0')::int),
             1 / coalesce(current_setting('app.divisor', true), '1')::int"""
    run, found = tune(bench, "17", scripts=sql, search=search)
    why_not = reasons(found)
    assert re.match("The server does not start.*memory", why_not.pop("shared_buffers = 8000GB"))
    assert run.outcome.headline == "Nothing is advised: no candidate could be measured"
    assert why_not == {
        "app.pause = 30": "It was cut short: one statement took twice as long as all of them "
        "do today.",
        "app.divisor = 0": "It fails: division by zero (22012).",
    }
    assert not any(trial.invalid for trial in run.trials)


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_a_sandbox_is_restarted_and_reloaded_for_the_confirmation_too(bench):
    sql = """SELECT pg_sleep(0.01 * (current_setting('max_connections') <> '77')::int
                           + 0.01 * (current_setting('max_wal_size') <> '3GB')::int)"""
    search = {"max_wal_size": "3GB", "max_connections": "77"}
    run, found = tune(bench, "17", scripts=sql, search=search)
    assert found["settings"] == search
    assert "Then restart the server" in run.outcome.advice[0].sql


@pytest.mark.slow
def test_each_value_of_a_server_wide_setting_is_journaled_before_it_is_set(bench, database):
    before, journaled = traces(database), []
    sql = "SELECT pg_sleep((current_setting('bgwriter_delay') = '300ms')::int)"
    search = {"bgwriter_delay": ["150ms", "300ms"]}
    plan = plan_of(bench, "auto-tune", database, **BRIEF, scripts=sql, search=search)
    review = bench.experiments.review(plan)
    assert "Changes bgwriter_delay for the whole server" in str(review.server_wide)
    job = bench.experiments.start(plan)
    for event in job.events():
        if isinstance(event, LogLine) and event.text.endswith("SET bgwriter_delay = 300ms"):
            journaled = journaled or stored_values(bench)
            job.stop()
    assert journaled == [("150ms", "200ms", "300ms")]
    assert job.wait().status == "cancelled"
    assert traces(database) == before


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_for_tps_it_runs_a_load_and_gives_the_ratio_of_time(bench, database):
    search = {"constraint_exclusion": "on"}
    values = {"objective": "tps", "rounds": 3, "clients": 1, "budget": 30}
    run, found = tune(bench, database, setup=PAYMENTS, scripts=REFUNDS[1], search=search, **values)
    assert (found["settings"], run.spec.method.primary) == (search, "tps")
    assert found["low"] < found["ratio"] < found["high"] < 0.5
    assert "transactions per second" in run.outcome.headline
    method = structs.replace(run.spec.method, margin=1 / found["ratio"] - 1)
    stricter = replace(run, spec=structs.replace(run.spec, method=method))
    assert confirmation_of(stricter).verdict != "better"


def test_trials_too_short_for_a_p99_end_the_run_with_a_length_that_would_do(bench, database):
    values = TINY | {"objective": "p99", "budget": 30, "scripts": "SELECT pg_sleep(0.1)"}
    run = run_experiment(bench, "auto-tune", database, expect=Status.FAILED, **values)
    assert re.search(r"too few for a p99. Set duration to \d+s", str(run.log))


def test_a_file_narrows_and_widens_the_search(bench, tmp_path):
    def space(search):
        (path := tmp_path / "tune.toml").write_text(
            f"[workload]\nsql = 'SELECT 1'\n[search]\n{search}"
        )
        plan = plan_of(bench, path)
        (again := tmp_path / "again.toml").write_text(plan.experiment_file)
        assert plan_of(bench, again).space == plan.space
        return plan.space

    narrow = space("Work_Mem = '1MB .. 64MB'\njit = false")
    assert (narrow.settings, narrow.optional_settings) == (
        {"work_mem": ("1MB", "64MB"), "jit": ("off",)},
        (),
    )
    wide = space("usual = true\nsynchronous_commit = ['off']\njit = 'SKIP'")
    assert wide.settings == {"synchronous_commit": ("off",)}
    assert "work_mem" in wide.optional_settings
    assert "jit" not in wide.optional_settings


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_a_sandboxs_advice_acts_where_its_source_has_the_setting(bench, builds, database):
    dbname = database.options["dbname"]
    database.run(f"{PAYMENTS}; ALTER DATABASE {dbname} SET work_mem = '64kB'")
    values = {"scripts": NOT_BLOCKED[1], "search": {"work_mem": "4MB"}}
    run, _ = tune(bench, "17", from_server=save_server(bench, database), **values)
    for advice, expected in zip(run.outcome.advice, ["4MB", "64kB"], strict=True):
        client_tool(builds, "psql", database, "-v", "ON_ERROR_STOP=1", input=advice.sql.encode())
        assert database.value("SHOW work_mem") == expected


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"search": {"work_men": "auto"}}, 'Did you mean "work_mem"'),
        ({"search": {"work_mem": "1kB..1MB"}}, "work_mem must be from 64"),
        ({"search": {"fsync": "off"}}, "only in a sandbox"),
        ({"search": {"max_wal_size": "2GB"}}, "cannot be changed by this role"),
        ({"search": {"usual": "off"}}, "No setting is left"),
        ({"settings": {"work_mem": ["1MB", "2MB"]}}, "List them under search"),
        ({"clients": 9}, "clients has no effect with objective = time"),
    ],
)
def test_it_refuses(bench, plain_database, values, words):
    with pytest.raises(InputError, match=words):
        run_experiment(bench, "auto-tune", plain_database, **TINY | values)
