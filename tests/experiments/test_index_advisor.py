"""The index advisor on real servers."""

import json
import signal
import subprocess
import sys

import psycopg
import pytest

from pgworkbench.analysis.report.costs import costs
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.events import Board, Progress
from tests.support.advisors import BRIEF, advise, explored, reasons, weighted
from tests.support.experiments import (
    plan_of,
    traces,
    wait_for_step,
    warning_codes,
)
from tests.support.postgres import client_tool
from tests.support.traffic import MARKER, import_calls, said

TINY = {"budget": 10, "rounds": 2, "setup": "CREATE TABLE t (a int)", "scripts": "TABLE t"}
SHOP = """
    CREATE TABLE "Order" (id int PRIMARY KEY, mail text, state text, views int)
    WITH (fillfactor = 50);
    INSERT INTO "Order" SELECT g, 'U' || g, CASE g % 50 WHEN 0 THEN 'new' ELSE 'done' END, g % 997
    FROM generate_series(1, 40000) g;
"""
LOGIN = (20, """SELECT id FROM "Order" WHERE lower(mail) = 'u77'""")
COUNT_VIEWS = (
    300,
    """UPDATE "Order" SET views = views + 1 WHERE id = ANY (ARRAY(
       SELECT 1 + (n * 131 + txid_current() * 7) % 40000 FROM generate_series(1, 100) n)::int[])""",
)


def indexes(bench, *where, **values):
    return advise(bench, "index-advisor", *where, **values)


def shapes(recommendation):
    return sorted(each["sql"].partition(" ON ")[2] for each in recommendation["indexes"])


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_it_advises_what_pays_and_rejects_what_ends_hot_updates(bench, builds, database):
    database.run(f"""{SHOP}; CREATE TABLE note (id int PRIMARY KEY, a int, b int);
        CREATE INDEX wide ON note (a, b); CREATE INDEX narrow ON note (a);
        INSERT INTO note VALUES (1, 1, 1)""")
    workload = weighted(
        login=(200, LOGIN[1]),
        most_viewed=(1, 'SELECT views FROM "Order" ORDER BY views DESC LIMIT 3'),
        count_views=COUNT_VIEWS,
        note=(1, "TABLE note"),
    )
    before = traces(database), database.run('SELECT sum(views) FROM "Order"')
    run, found = indexes(bench, database, data="clone", scripts=workload)
    assert (traces(database), database.run('SELECT sum(views) FROM "Order"')) == before

    assert shapes(found) == ['public."Order" (lower(mail))']
    (index,) = found["indexes"]
    assert (index["helps"], index["share"], found["verdict"]) == (["login"], 1, "better")
    trap = reasons(found)['CREATE INDEX ON public."Order" (views)']
    assert '"most_viewed"' in trap
    assert "HOT updates fall from 100% to 0%, and its WAL per call grows" in trap
    ((_, write, _, wal_without, wal_with, *hot),) = run.outcome.tables[1].rows
    assert (write, hot, wal_with) == ("count_views", [100, 100], pytest.approx(wal_without, 0.1))
    assert (found["redundant"], found["unused"]) == (["public.narrow"], [])
    assert "of disk" in costs(run)[0]

    # The advertised gain is that of the trials, which came after the whole search.
    (whole,) = [each for each in run.outcome.comparisons if not each.part]
    assert (found["ratio"], found["low"], found["high"]) == (whole.ratio, whole.low, whole.high)
    assert min(trial.start for trial in run.trials) > sum(each.seconds for each in explored(run))
    waterfall, search = run.outcome.charts[:2]
    assert waterfall.series[0].values == pytest.approx(
        (100, 100 * whole.ratio - 100, 100 * whole.ratio)
    )
    assert search.guides[0].y == pytest.approx(100 * whole.ratio)
    by_statement = {s["name"]: s for s in bench.runs.document(run.header.id)["statements"]}
    assert by_statement.keys() == {"login", "most_viewed", "count_views", "note"}
    assert (by_statement["login"]["verdict"], by_statement["login"]["rows"]) == ("better", "same")

    add, drop = (each.sql.encode() for each in run.outcome.advice)
    client_tool(builds, "psql", database, "-v", "ON_ERROR_STOP=1", input=add)
    name = index["undo"].split()[-1]
    assert database.value(f"SELECT pg_relation_size('{name}')") == index["bytes"]
    assert name.removeprefix("public.") in str(database.run(f"EXPLAIN {LOGIN[1]}"))
    client_tool(builds, "psql", database, "-v", "ON_ERROR_STOP=1", input=drop)
    assert traces(database) == before[0]


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_the_size_limit_holds_in_a_plain_roles_scratch_schema(bench, plain_database):
    queue = (20, """SELECT views FROM "Order" WHERE state = 'new' AND views = 3""")
    workload = weighted(login=(1, LOGIN[1]), queue=queue)
    _, found = indexes(bench, plain_database, setup=SHOP, scripts=workload, max_index_size="100kB")
    assert shapes(found) == [""""Order" (views) WHERE state = 'new'"""]
    assert (
        "do not fit in the limit of 100 kB"
        in reasons(found)['CREATE INDEX ON "Order" (lower(mail))']
    )
    plain_database.run(SHOP)
    plain_database.run(found["indexes"][0]["sql"])


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_partitions_get_their_indexes_concurrently_and_a_cascade_gets_its_own(
    bench, builds, database
):
    database.run("""
        CREATE TABLE reading (meter int, at int) PARTITION BY RANGE (at);
        CREATE TABLE early PARTITION OF reading FOR VALUES FROM (0) TO (30000);
        CREATE TABLE late PARTITION OF reading FOR VALUES FROM (30000) TO (MAXVALUE);
        INSERT INTO reading SELECT g % 9973, g FROM generate_series(1, 60000) g;
        CREATE TABLE login AS SELECT generate_series(1, 999) AS id;
        ALTER TABLE login ADD UNIQUE (id);
        CREATE TABLE token AS SELECT 9 + g % 990 AS login FROM generate_series(1, 60000) g;
        ALTER TABLE token ADD FOREIGN KEY (login) REFERENCES login (id) ON DELETE CASCADE""")
    workload = weighted(
        of_meter=(1, "SELECT * FROM reading WHERE meter = 7 OR meter = 9"),
        log_out=(1, "DELETE FROM login WHERE id = 5"),
    )
    run, found = indexes(bench, database, data="clone", scripts=workload)
    assert shapes(found) == ["public.reading (meter)", "public.token (login)"]
    add, drop = (each.sql for each in run.outcome.advice)
    assert "CREATE INDEX CONCURRENTLY ON public.late (meter);" in add
    count = "SELECT count(*) FROM pg_indexes WHERE tablename IN ('reading', 'early', 'late')"
    for script, expected in ((add, 3), (drop, 0)):
        client_tool(builds, "psql", database, "-v", "ON_ERROR_STOP=1", input=script.encode())
        assert database.value(count) == expected


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_its_sql_runs_for_any_role_and_its_undo_leaves_what_was_there(bench, builds, database):
    dbname = database.options["dbname"]
    database.run(f"""
        CREATE TABLE reading (meter int, at int) PARTITION BY RANGE (at);
        CREATE TABLE early PARTITION OF reading FOR VALUES FROM (0) TO (30000);
        CREATE TABLE late PARTITION OF reading FOR VALUES FROM (30000) TO (MAXVALUE);
        INSERT INTO reading SELECT g % 9973, g FROM generate_series(1, 60000) g;
        CREATE INDEX mine ON early (meter);
        CREATE SCHEMA app;
        CREATE FUNCTION app.code(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN -$1; END';
        CREATE TABLE t AS SELECT generate_series(1, 9000) AS n;
        ALTER DATABASE {dbname} SET search_path = app, public""")
    with pytest.raises(psycopg.errors.UniqueViolation):
        database.run("CREATE UNIQUE INDEX CONCURRENTLY late_meter_idx ON late (meter)")
    workload = weighted(
        of_meter=(1, "SELECT * FROM reading WHERE meter = 7"),
        by_code=(1, "SELECT * FROM t WHERE code(n) = -5"),
    )
    run, found = indexes(bench, database, data="clone", scripts=workload)
    assert shapes(found) == ["public.late (meter)", "public.t USING btree (app.code(n))"]
    database.run(f"ALTER DATABASE {dbname} RESET search_path")
    listed = "SELECT indexname FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
    for advice in run.outcome.advice:
        client_tool(builds, "psql", database, "-v", "ON_ERROR_STOP=1", input=advice.sql.encode())
    assert database.run(listed) == [("late_meter_idx",), ("mine",)]


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_the_advice_from_a_sample_names_the_schemas_of_its_source(bench, builds, database):
    database.run("""
        CREATE SCHEMA "Sales"; CREATE SCHEMA old;
        CREATE TABLE "Sales".reading (meter int, at int) PARTITION BY RANGE (at);
        CREATE TABLE old."Early 1" PARTITION OF "Sales".reading FOR VALUES FROM (0) TO (30000);
        CREATE TABLE "Sales".late PARTITION OF "Sales".reading DEFAULT;
        INSERT INTO "Sales".reading SELECT g % 9973, g FROM generate_series(1, 60000) g""")
    query = "SELECT * FROM reading WHERE meter = 7"
    run, _ = indexes(bench, database, table='"Sales".reading', scripts=query)
    count = "SELECT count(*) FROM pg_indexes WHERE schemaname IN ('Sales', 'old')"
    for advice, expected in zip(run.outcome.advice, (3, 0), strict=True):
        client_tool(builds, "psql", database, "-v", "ON_ERROR_STOP=1", input=advice.sql.encode())
        assert database.value(count) == expected


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_a_gain_counts_only_with_the_row_security_that_the_application_has(bench):
    setup = f"""{SHOP}; CREATE ROLE web; GRANT web TO CURRENT_USER; GRANT SELECT ON "Order" TO web;
        ALTER TABLE "Order" ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON "Order" USING (id % 2 = current_setting('app.half')::int)"""
    as_web = "BEGIN; SET LOCAL ROLE web; SELECT set_config('app.half', '1', true); {}; COMMIT"
    workload = weighted(
        as_owner=(1, """SELECT id FROM "Order" WHERE upper(mail) = 'U77'"""),
        leaky=(1, as_web.format(LOGIN[1])),
        leakproof=(30, as_web.format("""SELECT id FROM "Order" WHERE mail = 'U77'""")),
    )
    run, found = indexes(bench, "17", setup=setup, scripts=workload)
    assert [each["helps"] for each in found["indexes"]] == [["leakproof"]], run.outcome.conclusion
    why_not = {sql.rpartition('"Order" ')[2]: why for sql, why in reasons(found).items()}
    assert why_not["(lower(mail))"] == "The planner does not use it."
    assert "without the row security of" in why_not["(upper(mail))"]
    assert "row-security-skipped" in warning_codes(run)


def test_with_nothing_to_gain_it_says_so_and_shows_where_the_time_goes(bench, database):
    setup = "CREATE TABLE t AS SELECT 1 AS a, 2 AS b; CREATE INDEX idle ON t (b)"
    run, found = indexes(bench, database, setup=setup, scripts="SELECT * FROM t WHERE a = 1")
    assert (found["indexes"], found["ratio"], found["verdict"]) == ([], None, "equivalent")
    assert reasons(found)["CREATE INDEX ON public.t (a)"] == "The planner does not use it."
    assert run.outcome.headline == "No index would pay for this workload"
    assert "though other work may: public.idle." in run.outcome.conclusion
    (table,) = [each for each in run.outcome.tables if each.title == "Statement by statement"]
    assert [(row[0], row[-1]) for row in table.rows] == [("workload", pytest.approx(100))]
    assert run.outcome.advice == ()


def test_statements_that_fail_are_named_and_never_called_fine(bench, database):
    with pytest.raises(InputError, match=r'No statement.*"workload" fails: division by zero'):
        indexes(bench, database, scripts="SELECT 1 / 0")
    run, found = indexes(bench, database, scripts=weighted(a=(1, "SELECT 1"), b=(1, "TABLE no")))
    assert found["verdict"] == "inconclusive"
    assert "1 statement could not run" in run.outcome.headline
    assert '"b" with undefined table (42P01)' in str(run.outcome.warnings)


@pytest.mark.slow
def test_an_index_that_fails_or_takes_too_much_disk_is_rejected(bench, database):
    setup = """
        CREATE TABLE t AS SELECT g AS a, md5(g::text) AS b FROM generate_series(0, 40000) g;
        CREATE FUNCTION wide(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            RETURN $1 || repeat($1, 14);
        END $$"""
    workload = weighted(
        divides=(1, "SELECT 1 FROM t WHERE a > 39990 AND 10 / a + 1 + 1 = 2"),
        wide=(1, "SELECT 1 FROM t WHERE a < 3 AND wide(b) = 'x'"),
    )
    _, found = indexes(bench, database, setup=setup, scripts=workload, max_disk="25MB")
    why_not = reasons(found)
    assert "division by zero (22012)" in next(
        why for sql, why in why_not.items() if "10 / a" in sql
    )
    assert "past the limit" in why_not["CREATE INDEX ON public.t (wide(b))"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "column"),
    [("11", "sku text"), ("18", "sku text GENERATED ALWAYS AS (doc ->> 'sku') VIRTUAL")],
)
def test_it_builds_and_weighs_on_the_oldest_and_the_newest_version(bench, version, column):
    setup = f"""CREATE TABLE t (id int PRIMARY KEY, doc jsonb, {column}) PARTITION BY RANGE (id);
        CREATE TABLE t_1 PARTITION OF t DEFAULT;
        INSERT INTO t SELECT g, jsonb_build_object('sku', g) FROM generate_series(1, 20000) g"""
    scripts = weighted(
        by_sku=(1, "SELECT id FROM t WHERE sku = '7'"),
        touch=(1, "UPDATE t SET doc = doc WHERE id = 7"),
    )
    run, _ = indexes(bench, version, setup=setup, scripts=scripts, rounds=2)
    before, after = explored(run)[1].measurements
    assert [each.used_by for each in after.indexes.values()] == [(0,)]
    assert before.writes.keys() == after.writes.keys() == {1}


@pytest.mark.slow
def test_no_captured_value_gets_into_an_index(bench, database, tmp_path):
    database.run(f"""
        CREATE TABLE t AS SELECT g AS a, CASE g WHEN 1 THEN '{MARKER}' ELSE 'b' END AS b,
            jsonb_build_object('key', g) AS doc FROM generate_series(1, 9000) g;
        ALTER TABLE t ADD PRIMARY KEY (a);
        CREATE VIEW weeks AS SELECT a * 77 AS days FROM t; CREATE VIEW v AS TABLE weeks""")
    calls = [
        f"SELECT a FROM t WHERE b = '{MARKER}' AND replace(b, '{MARKER}', '') = ''",
        "SELECT a FROM t WHERE doc ->> 'key' = '7'",
        "SELECT 1 FROM v WHERE days = 154",
        "INSERT INTO t (a) VALUES (1)",
    ]
    saved = bench.workloads.snapshot(
        import_calls(bench, tmp_path, *(said(1, c) for c in calls)).name
    )
    run, _ = indexes(bench, database, data="clone", scripts=saved)
    tried = {str(i) for each in explored(run) for i in each.stage.candidates[-1].indexes}
    assert {"t (b)", "t ((doc ->> 'key'))", "t ((a * 77))"} <= tried
    assert MARKER not in json.dumps(bench.runs.document(run.header.id)) + repr(run.spec) + repr(
        run.log
    )
    assert {"writes-not-measured", "statements-fail"} <= set(warning_codes(run))


@pytest.mark.slow
@pytest.mark.flaky(reruns=2)
def test_it_goes_on_after_a_stop_in_the_search_and_one_in_the_confirmation(bench, database):
    before = traces(database)
    workload = weighted(login=LOGIN, by_views=(20, 'SELECT * FROM "Order" WHERE views = 3'))
    job = bench.experiments.start(
        plan_of(bench, "index-advisor", database, **BRIEF, setup=SHOP, scripts=workload)
    )
    seen = []
    for event in job.events():
        seen.append(event)
        if isinstance(event, Progress) and event.step.startswith("Leaving out"):
            job.stop()
    stopped = bench.runs.get(job.wait().run_id)
    assert (stopped.header.status, stopped.outcome.advice, stopped.trials) == ("cancelled", (), ())
    assert stopped.outcome.recommendation.indexes == ()
    assert "nothing is confirmed" in stopped.outcome.conclusion
    boards = [each.table.rows for each in seen if isinstance(each, Board)]
    assert ('"Order" (lower(mail))',) in boards[-1]
    assert traces(database) == before

    def resume():
        where = plan_of(bench, "index-advisor", database).targets.values()
        return bench.experiments.resume(
            *bench.experiments.plan_resume(stopped.header.id, tuple(where))
        )

    wait_for_step(job := resume(), "Round 2")
    job.stop()
    assert bench.runs.get(job.wait().run_id).outcome.headline == ""
    run = bench.runs.get(resume().wait().run_id)
    assert (run.header.status, len(run.outcome.recommendation.indexes)) == ("completed", 2)
    assert run.spec.stages[: len(stopped.spec.stages)] == stopped.spec.stages
    work = [each.stage.work for each in run.spec.stages]
    assert len(work) == len(set(work))
    assert traces(database) == before


@pytest.mark.slow
def test_after_a_kill_cleanup_leaves_no_index(bench, database):
    database.run(SHOP)
    before = traces(database)
    argv = [sys.executable, "-m", "pgworkbench", "run", "index-advisor", "--yes"]
    argv += [
        "--server",
        database.conninfo,
        "--set",
        "data=clone",
        "--set",
        f"scripts={LOGIN[1]}",
    ]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Leaving out"))
        process.send_signal(signal.SIGKILL)
    assert traces(database) != before
    assert not bench.cleanup.run(connection_strings=[database.conninfo]).problems
    assert traces(database) == before


def test_a_budget_that_is_too_small_is_refused_with_one_that_would_do(bench, database):
    with pytest.raises(InputError, match="Give it 10s at the least"):
        plan_of(bench, "index-advisor", budget="2s")
    slow = "SELECT pg_sleep(0.35)"
    with pytest.raises(InputError, match=r"10 s is too small.*Set budget to \d+s or more"):
        indexes(bench, database, scripts=slow, budget=10)
    assert bench.runs.list() == []


@pytest.mark.parametrize(
    ("values", "words"),
    [({"data": "existing"}, "never on your own tables"), ({"rounds": 1}, "rounds must be")],
)
def test_it_refuses(bench, database, values, words):
    with pytest.raises(InputError, match=words):
        plan_of(bench, "index-advisor", database, **values)
