"""A fixed amount of work, with its probes and events, against what the server itself counts."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.custom_kinds import Probes
from pgworkbench.domain.records.runs import Status
from pgworkbench.experiments.questions.custom.ready_made import READY_MADE
from pgworkbench.sandboxes.server import Sandbox
from tests.support.custom import TABLE, chart, custom, only_trial, samples
from tests.support.experiments import BRIEF, plan_of, traces, unreadable, warning_codes
from tests.support.machine import wait_for
from tests.support.postgres import superuser

MB = 1024**2
BUMP = "UPDATE t SET n = n + 1"
ONE_ROW = "\\set id random(1, 1000)\nUPDATE t SET n = n + 1 WHERE id = :id"
SPILL = (
    "SET work_mem = '64kB'; SELECT count(*) FROM (SELECT generate_series(1, 99999) ORDER BY 1) s"
)
UPDATED = {
    "sql": "SELECT n_tup_upd AS updated, n_tup_ins AS inserted FROM pg_stat_user_tables",
    "every": "step",
    "columns": {"updated": {"counter": True}},
}


@pytest.mark.parametrize("where", ["database", "plain_database"])
def test_every_trial_starts_as_the_set_up_left_it(bench, request, where):
    run = custom(
        bench,
        request.getfixturevalue(where),
        rounds=2,
        setup=f"{TABLE}; CREATE SEQUENCE s",
        work=f"{BUMP}; SELECT nextval('s')",
        probes=[
            {
                "sql": "SELECT pg_relation_size('t') AS size, last_value + is_called::int AS next, "
                "(SELECT reltuples FROM pg_class WHERE oid = 't'::regclass) AS analyzed FROM s",
                "every": "step",
            }
        ],
    )
    first = {(s.name, s.y[0]) for s in run.series if s.name in ("size", "next", "analyzed")}
    assert first == {("size", 5 * 8192), ("next", 1), ("analyzed", -1)}
    assert [trial.values["next"] for trial in run.trials] == [2, 2]


@pytest.mark.parametrize("version", ["11", "14", "15", "18"])
def test_probes_see_the_statistics_of_each_step(bench, version):
    run = custom(bench, version, work=BUMP, steps=2, probes=[UPDATED])
    assert (samples(run, "updated"), samples(run, "inserted")) == ([0, 1000, 2000], [1000] * 3)
    assert ("wal_fpi" in only_trial(run)) == (version != "11")


@pytest.mark.flaky
def test_what_is_not_the_work_is_not_counted(bench):
    run = custom(
        bench,
        "17",
        setup=f"{TABLE}; CREATE TABLE other (id int)",
        steps=2,
        work="SELECT pg_sleep(0.05); INSERT INTO t VALUES (-:step, 0)",
        before_step=f"""SELECT pg_sleep(0.5); INSERT INTO other SELECT generate_series(1, 9999);
            {SPILL}; SELECT length(repeat('x', 100000000 + n)) FROM t LIMIT 1""",
        probes=[{"sql": "SELECT 1 AS one FROM pg_sleep(0.4)", "every": "step"}],
    )
    found = only_trial(run)
    assert 0.1 <= found["seconds"] < 0.5
    assert (found["rows"], found["temp_bytes"]) == (2, 0)
    assert found["wal_bytes"] < 100_000
    assert found.get("peak_memory", 0) < 90 * MB


def test_its_wal_page_images_files_and_sizes_are_the_servers(bench):
    probe = """SELECT pg_current_wal_insert_lsn() - '0/0' AS lsn, wal_fpi AS images,
        (SELECT temp_bytes FROM pg_stat_database WHERE datname = current_database()) AS temp,
        pg_table_size('t') AS heap, pg_indexes_size('t') AS indexes FROM pg_stat_wal"""
    counters = {name: {"counter": True} for name in ("lsn", "images", "temp")}
    probes = [{"sql": probe, "columns": counters}]
    found = only_trial(custom(bench, "17", work=f"{BUMP}; {SPILL}", probes=probes))
    assert found["wal_bytes"] == pytest.approx(found["lsn"], rel=0.2)
    assert found["wal_fpi"] == pytest.approx(found["images"], abs=5)
    assert min(found["wal_fpi"], found["temp"]) >= 5
    ours = (found["temp_bytes"], found["table_bytes"], found["index_bytes"])
    assert ours == (found["temp"], found["heap"], found["indexes"])


@pytest.mark.parametrize(
    ("work", "rows"),
    [
        ("SELECT * FROM t; COPY t TO STDOUT", 0),
        ("CREATE TABLE u AS TABLE t; DELETE FROM u WHERE id < 11; DROP TABLE u", 1010),
        ("COPY t FROM stdin;\n-1\t0\n-2\t0\n\\.\n", 2),
        ("SELECT format('DELETE FROM t WHERE id = %s', id) FROM t LIMIT 7 \\gexec", 7),
        (f"DO $$ BEGIN {BUMP}; END $$", 1000),
        (f"WITH u AS ({BUMP} RETURNING 1) SELECT count(*) FROM u", 1000),
        (f"CREATE FUNCTION f() RETURNS void LANGUAGE sql AS '{BUMP}'; SELECT f()", 1000),
        (f"{BUMP} WHERE id < 4;\nDELETE FROM t WHERE id <= :ROW_COUNT", 6),
    ],
)
def test_the_rows_that_it_writes_are_counted_however_it_writes_them(bench, database, work, rows):
    assert only_trial(custom(bench, database, work=work))["rows"] == rows


def test_peak_memory_holds_a_spike_and_the_parallel_workers(bench):
    spike = "SELECT length(repeat('x', :mb * 1048576 + n)) FROM t LIMIT 1"
    slow = """CREATE FUNCTION wait() RETURNS int PARALLEL SAFE LANGUAGE plpgsql
        AS $$ BEGIN PERFORM pg_sleep(0.3); RETURN 0; END $$"""
    in_a_worker = f"SET debug_parallel_query = on; {spike.replace(' FROM', ', wait() FROM')}"
    run = custom(
        bench,
        "17",
        setup=f"{TABLE}; {slow}",
        work=spike,
        variables={"mb": 80},
        variants=[
            {"name": "none", "variables": {"mb": 0}},
            {"name": "spike"},
            {"name": "worker", "work": in_a_worker},
        ],
    )
    none, *others = (trial.values["peak_memory"] / MB for trial in run.trials)
    assert [each - none for each in others] == pytest.approx([80, 80], abs=10)


def test_a_probe_that_blocks_is_cut_off_and_says_so(bench, database):
    run = custom(
        bench,
        database,
        work="SELECT",
        steps=3,
        events=[{"sql": "BEGIN; LOCK t", "at_step": 2, "until_step": 3}],
        probes=[
            {"sql": "SELECT count(*) AS n FROM t", "every": "step"},
            {"sql": "SELECT 1 AS slow FROM pg_sleep(60)", "timeout": "100ms"},
            {"sql": "SELECT NULL::int AS a, 'NaN'::float8 AS b"},
        ],
    )
    assert samples(run, "n") == [1000] * 3
    assert {"slow", "a", "b"}.isdisjoint(only_trial(run))
    cut_off = [w.message for w in run.outcome.warnings if w.code == "probe-cut-off"]
    assert [("probe 1" in each, "waited for a lock" in each) for each in cut_off] == [
        (True, True),
        (False, False),
    ]
    assert "no-reading" in warning_codes(run)


def test_a_probe_may_look_at_what_a_later_step_makes(bench, database):
    work = "SELECT :step = 2 AS due \\gset\n\\if :due\nCREATE INDEX late ON t (n);\n\\endif"
    probes = [{"sql": "SELECT pg_relation_size('late') AS index_size", "every": "step"}]
    run = custom(bench, database, work=work, steps=2, probes=probes)
    assert samples(run, "probe_index_size") == [only_trial(run)["index_size"]]


def test_an_open_transaction_holds_back_just_its_steps_and_is_shaded_there(bench, database):
    event = {"name": "Report", "sql": "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT"}
    run = custom(
        bench,
        database,
        rounds=2,
        setup=f"CREATE EXTENSION pgstattuple; {TABLE}",
        work=f"{BUMP}; VACUUM t",
        steps=4,
        variants=[
            {"name": "a"},
            {"name": "b", "events": [event | {"at_step": 2, "until_step": 4}]},
        ],
        probes=[{"sql": "SELECT dead_tuple_count AS dead FROM pgstattuple('t')", "every": "step"}],
    )
    drawn = chart(run, "dead-against-step")
    assert [line.y for line in drawn.series] == [(0,) * 5, (0, 0, 1000, 2000, 0)]
    assert [(mark.label, mark.start, mark.end) for mark in drawn.marks] == [("Report", 1, 3)]
    by_rows = bench.exports.chart_set(run.header.id).chart("dead-against-rows")
    assert by_rows.series[1].x == (0, 1000, 2000, 3000, 4000)
    assert warning_codes(run).isdisjoint({"old-snapshot", "foreign-load"})


def test_an_event_stalls_a_load_is_no_part_of_it_and_is_put_back(bench, database):
    sql = "BEGIN; LOCK t; SELECT pg_sleep(0.8); DELETE FROM other; COMMIT"
    run = custom(
        bench,
        database,
        **BRIEF | {"duration": 2, "rounds": 2},
        setup=f"{TABLE}; CREATE TABLE other AS TABLE t",
        scripts=ONE_ROW,
        rate=50,
        events=[{"name": "Lock", "sql": sql, "at": "300ms"}],
        probes=[{"sql": "SELECT count(*) AS others FROM other", "every": "200ms"}],
    )
    for trial in run.trials:
        assert trial.values["longest_stall"] > 0.5
        assert trial.values["event_seconds"] >= 0.8
        assert "wal_bytes" not in trial.values
        assert not any(wait.startswith("Timeout") for wait in trial.evidence["activity"]["waits"])
    assert {(s.y[0], s.y[-1]) for s in run.series if s.name == "others"} == {(1000, 0)}
    assert "foreign-load" not in warning_codes(run)
    drawn = bench.exports.chart_set(run.header.id).chart("stall-against-time")
    assert [mark.label for mark in drawn.marks] == ["Lock"]
    assert max(filter(None, drawn.series[0].high)) == max(
        t.values["longest_stall"] for t in run.trials
    )


def test_an_event_that_holds_the_load_to_the_end_is_cancelled(bench, database):
    events = [{"sql": "BEGIN; LOCK t; SELECT pg_sleep(600)", "at": "300ms"}]
    run = custom(bench, database, **BRIEF, scripts=ONE_ROW, events=events)
    assert "event_seconds" not in only_trial(run)
    assert "event-cancelled" in warning_codes(run)


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ({"sql": "SELECT;\nSELECT 1 / 0", "at_step": 1}, "line 2: the server refused this"),
        ({"sql": "SELECT", "at": "1h"}, "not due until after the work had ended"),
        ({"sql": "BEGIN; LOCK t", "at_step": 1, "until_step": 2}, "a lock that the work needed"),
    ],
)
def test_an_event_that_fails_makes_its_trial_invalid(bench, database, event, words):
    run = custom(bench, database, work=BUMP, steps=2, events=[event], expect=Status.FAILED)
    assert run.trials[0].invalid.code == "event-failed"
    assert words in run.trials[0].invalid.message


def test_stop_ends_the_work_its_events_and_its_probes(bench, database):
    before, sleep = traces(database), "SELECT 1 AS one FROM pg_sleep(600 * (:step / 2))"
    plan = plan_of(
        bench,
        "custom",
        database,
        work=sleep,
        steps=2,
        events=[{"sql": "SELECT pg_sleep(600)"}],
        probes=[{"sql": sleep, "every": "100ms", "timeout": "1h"}],
    )
    job = bench.experiments.start(plan)
    wait_for(
        lambda: (
            database.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
            == 3
        ),
        seconds=60,
    )
    job.stop()
    assert job.wait().status is Status.CANCELLED
    assert traces(database) == before


HIDDEN_ROLE = unreadable("CREATE ROLE pgwb_test_escaped")


@pytest.mark.parametrize(
    "values",
    [
        {"work": "CREATE ROLE pgwb_test_escaped"},
        {"work": ":sql", "variables": {"sql": "CREATE ROLE pgwb_test_escaped"}},
        {"work": "SELECT 'CREATE ROLE pgwb_test_escaped' WHERE :step = 2 \\gexec"},
        {"work": f"SELECT :step = 2 AS due \\gset\n\\if :due\n{HIDDEN_ROLE};\n\\endif"},
        {"before_step": HIDDEN_ROLE},
        {"events": [{"sql": HIDDEN_ROLE, "at_step": 2}]},
        {"probes": [{"sql": "SELECT count(pg_stat_reset()) AS n"}]},
        {"probes": [{"sql": "WITH gone AS (DELETE FROM t RETURNING 1) SELECT count(*) FROM gone"}]},
    ],
)
def test_work_events_and_probes_obey_the_guard(bench, database, values):
    before = traces(database)
    plan = plan_of(
        bench, "custom", database, **{"setup": TABLE, "work": "SELECT", "steps": 2} | values
    )
    error = bench.experiments.start(plan).wait().error
    assert isinstance(error, InputError)
    assert "changes the whole server" in str(error) or error.sqlstate == "25006"
    assert traces(database) == before


def test_on_existing_tables_work_may_read_and_not_write(bench, database):
    database.run(TABLE)
    own = {"data": "existing", "setup": ""}
    found = only_trial(custom(bench, database, **own, work="SELECT sum(n) FROM t"))
    assert found["table_bytes"] == database.value("SELECT pg_table_size('t')")
    with pytest.raises(InputError, match="read-only to a run"):
        custom(bench, database, **own, work=BUMP)
    with pytest.raises(InputError, match="nothing would put your tables back"):
        custom(bench, database, **own, work=BUMP, allow_writes=True)
    custom(bench, database, **own, work=BUMP, allow_writes=True, reset="UPDATE t SET n = 0")
    assert database.value("SELECT sum(n) FROM t") == 0


def test_the_sql_of_a_file_runs_as_a_plain_role_in_every_session(bench, tmp_path):
    is_super = "SELECT rolsuper::int AS super FROM pg_roles WHERE rolname = current_user"
    (path := tmp_path / "post.toml").write_text(f"""
        setup.sql = "CREATE TABLE seen (super int)"
        work = {{ sql = "CHECKPOINT; INSERT INTO seen {is_super}" }}
        events = [{{ sql = "INSERT INTO seen {is_super}", at_step = 1, until_step = 2 }}]
        probes = [{{ sql = "{is_super}" }}, {{ sql = "SELECT count(*), sum(super) FROM seen" }}]
        trials.rounds = 1""")
    job = bench.experiments.start(plan_of(bench, path, "17"))
    found = only_trial(bench.runs.get(job.wait().run_id))
    assert (found["super"], found["count"], found["sum"]) == (0, 2, 0)


@pytest.mark.parametrize("version", ["11", "18"])
def test_the_ready_made_probes_read_what_they_say(bench, builds, version):

    probes = [each.probe("t_pkey" if each.of == "index" else "t", "end") for each in READY_MADE]
    with Sandbox(builds.get(version), settings={"fsync": "off"}) as sandbox:
        run = custom(
            bench,
            superuser(sandbox),
            setup=f"CREATE EXTENSION pgstattuple; {TABLE}",
            work="DELETE FROM t WHERE id > 900; UPDATE t SET n = 1 WHERE id = 1; CHECKPOINT",
            probes=Probes().dump(tuple(probes)),
        )
    found = only_trial(run)
    assert (found["dead_rows"], found["hot_share"], found["checkpoints"]) == (101, 0, 1)
    assert (found["size"], found["locks_awaited"]) == (5 * 8192, 0)
    assert min(found["bloat"], found["leaf_density"], found["cache_hits"]) > 10
