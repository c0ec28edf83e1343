import time
from contextlib import suppress

import psycopg
import pytest
import sqlalchemy as sa

from pgworkbench.analysis.report.statements import statements_table
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Status
from tests.support.experiments import (
    figures,
    plan_of,
    run_experiment,
    traces,
    wait_for_step,
    warning_codes,
)
from tests.support.postgres import client_tool, superuser
from tests.support.traffic import (
    calls_of,
    import_calls,
    logging_server,
    logs_since,
    said,
)

TINY = {"speed": 0, "scale": 1, "rounds": 1}
IN_PLACE = {"data": "existing", "allow_writes": "on", "rounds": 1}
TABLES = """
    DROP TABLE IF EXISTS guest, visit, till;
    CREATE TABLE guest (id serial PRIMARY KEY, email text UNIQUE, code char(3), tags int[],
                        doc jsonb, photo bytea, born date);
    CREATE TABLE visit (client int, amount int);
    CREATE TABLE till (id int PRIMARY KEY, total bigint);
    INSERT INTO till SELECT g, 0 FROM generate_series(0, 3) g
"""
CONTENTS = """
    SELECT t::text FROM guest t UNION ALL SELECT t::text FROM visit t
    UNION ALL SELECT t::text FROM till t ORDER BY 1
"""
PGBENCH = """\\set amount random(1, 1000)
BEGIN;
UPDATE till SET total = total + :amount WHERE id = :client_id;
INSERT INTO visit VALUES (:client_id, :amount);
END;
"""
NAMES = ["O'Neil", "two\nlines", "a, $2 = 'x'", "back\\slash", "Zürich 東京", "", "NULL", None]


def replay(bench, workload, *where, **values):
    return run_experiment(bench, "replay", *where, scripts={"saved": workload.name}, **values)


def by_psycopg(database):
    add = "INSERT INTO guest (email, code, tags, doc, photo) VALUES (%s, 'DEU', %s, %s, %s)"
    with database.connect(prepare_threshold=2) as connection:
        for number, name in enumerate(NAMES):
            connection.execute(add, [name, [number, 7], '["a", "b"]', bytes([0, 39, number])])
        # It fails, but takes a number from the sequence.
        with suppress(psycopg.errors.UniqueViolation):
            connection.execute(add, [NAMES[0], [1], "1", b""])
        with suppress(ZeroDivisionError), connection.transaction():
            connection.execute("DELETE FROM guest WHERE id = ANY (%s)", [[1, 2]])
            raise ZeroDivisionError
        with connection.transaction():
            with suppress(psycopg.Error), connection.transaction():
                connection.execute("UPDATE guest SET code = 'LOST' WHERE id = 1")
            connection.execute("UPDATE guest SET code = doc ->> %s WHERE id <= %s + %s", [1, 1, 2])
        connection.execute("INSERT INTO visit VALUES (8, 1); INSERT INTO visit VALUES (8, 2)")
        connection.execute("PREPARE pay (int) AS INSERT INTO visit VALUES (9, $1)")
        connection.execute("EXECUTE pay(6)")


def by_sqlalchemy(database):
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(database.conninfo)
    )
    guest = sa.Table("guest", sa.MetaData(), autoload_with=engine)
    with engine.begin() as connection:
        rows = [{"email": f"{n}@example.org", "born": f"199{n}-01-31"} for n in range(3)]
        connection.execute(sa.insert(guest).returning(guest.c.id), rows)
        for count in (1, 2, 3):
            connection.execute(sa.select(guest.c.email).where(guest.c.id.in_(range(count))))
    engine.dispose()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "settings"),
    [
        ("11", {"log_statement": "all", "log_line_prefix": "%t [%p]: [%l-1] user=%u,db=%d "}),
        ("18", {"log_min_duration_statement": "0", "log_line_prefix": "%m [%p] %q%u@%d "}),
    ],
)
def test_real_traffic_in_every_format_gives_its_calls_and_its_tables(
    bench, builds, tmp_path, version, settings
):
    (script := tmp_path / "script").write_text(PGBENCH)
    with logging_server(builds.get(version), **settings) as sandbox:
        database = superuser(sandbox)
        database.run(TABLES)
        with logs_since(sandbox, tmp_path) as logs:
            for protocol in ("simple", "extended", "prepared"):
                client_tool(
                    builds, "pgbench", database, "-n", "-c3", "-t5", "-M", protocol, "-f", script
                )
            by_psycopg(database)
            time.sleep(0.2)  # Only time keeps the order of sessions, which share a sequence.
            by_sqlalchemy(database)
        expected = database.run(CONTENTS)
        assert len(logs) == {"11": 2, "18": 3}[version]
        for kind, path in logs.items():
            workload = bench.workloads.import_files([path], kind)
            calls = calls_of(workload)
            for words, count in {
                "UPDATE till": 45,
                "INTO visit": 48,
                "'DEU'": 0,
                "tags, doc, photo) V": 9,
                "guest.id IN": 3,
            }.items():
                assert sum(n for sql, n in calls.items() if words in sql) == count, (kind, words)
            assert workload.lines.unread == 0
            database.run(TABLES)
            run = replay(bench, workload, database, **IN_PLACE)
            assert database.run(CONTENTS) == expected, kind
            assert not {"errors-diverge", "statements-left-out"} & warning_codes(run)
        together = bench.workloads.import_files(list(logs.values()), "all formats")
        assert calls_of(together) == calls
        assert "files-repeated" in {each.code for each in together.warnings}


@pytest.mark.slow
def test_auto_explain_gives_each_call_once_with_or_without_the_statements_own_lines(
    bench, builds, tmp_path
):
    settings = {"session_preload_libraries": "auto_explain", "auto_explain.log_min_duration": "0"}
    with logging_server(builds.get("18"), **settings) as sandbox:
        database = superuser(sandbox)
        database.run(
            TABLES
            + "; CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql "
            + "AS $$BEGIN PERFORM * FROM visit; RAISE LOG 'statement: TABLE guest'; RETURN 1; END$$"
        )
        forms = [f"auto_explain.log_format={each}" for each in ("text", "json", "yaml", "xml")]
        others = [
            "log_statement=all",
            "log_min_duration_statement=0",
            "auto_explain.log_nested_statements=on",
            "log_parameter_max_length_on_error=-1",
        ]
        for option in (*forms, *others):
            with (
                logs_since(sandbox, tmp_path) as logs,
                database.connect(options=f"-c {option}") as db,
            ):
                for name in NAMES[:3]:
                    db.execute("SELECT *\nFROM guest WHERE email = %s", [name])
                for _ in range(2):
                    db.execute("SELECT f() FROM till WHERE id < 1")
                db.execute("TABLE visit; TABLE till")
                for divisor in (1, 0, 1, 1, 1):
                    with suppress(psycopg.errors.DivisionByZero):
                        db.execute("UPDATE till SET total = total / %s", [divisor])
            for kind, path in logs.items():
                workload = bench.workloads.import_files([path], f"{option} {kind}")
                mix = bench.workloads.snapshot(workload.name).mix
                counts = sorted((each.statement.calls, each.statement.failed) for each in mix)
                assert counts == [(1, 0), (1, 0), (2, 0), (3, 0), (5, 1)], (option, kind)
                found = next(each for each in workload.statements if each.calls == 3)
                values = bench.workloads.captured_values(workload, found, 9)
                assert {each["1"] for each in values} == set(NAMES[:3]), (option, kind)


def test_the_example_keeps_its_pace_and_twice_the_speed_takes_half_the_time(bench, database):
    run = run_experiment(bench, "replay", database, scale=1, rounds=1, speed=2, length="1s")
    (seconds,) = figures(run, "seconds").values()
    assert 0.49 < seconds < 1
    assert list(figures(run, "errors").values()) == [0]
    assert [table.title for table in run.outcome.tables][:1] == ["Pace"]


def test_a_slow_server_is_named_as_the_one_behind(bench, database, tmp_path):
    workload = import_calls(bench, tmp_path, *[said(1, "SELECT pg_sleep(0.1)")] * 4)
    run = replay(bench, workload, database, rounds=1)
    assert "server-behind" in warning_codes(run)
    assert run.outcome.headline == "The server falls behind at the log's own pace"


def test_a_call_that_timed_out_in_the_log_is_no_lag_of_the_servers(bench, database, tmp_path):
    slow = [(1, "ERROR", "canceling statement"), (1, "STATEMENT", "SELECT pg_sleep(600)")]
    calls = [said(1, "SET statement_timeout = 900"), slow, said(1, "SELECT 1")]
    run = replay(bench, import_calls(bench, tmp_path, *calls), database, rounds=1)
    assert run.trials[0].values["lag_p99_ms"] < 450 < 1000 * run.trials[0].values["seconds"]


def test_the_answer_says_when_much_of_the_traffic_was_not_sent(bench, database, tmp_path):
    timed = ("900.0 ms  statement: VACUUM", "100.0 ms  statement: SELECT pg_sleep(0)")
    workload = import_calls(bench, tmp_path, *([(1, "LOG", f"duration: {each}")] for each in timed))
    run = replay(bench, workload, database, rounds=1)
    assert "90% of the workload could not run" in run.outcome.conclusion
    assert "the part of the traffic that was logged" in run.outcome.conclusion
    assert [(row[0], *row[2:]) for row in statements_table(run).rows] == [
        ("SELECT pg_sleep()", 100, 1)
    ]
    assert run.outcome.headline.endswith("but much of the workload was left out")
    with pytest.raises(InputError, match="whole sessions"):
        plan_of(bench, "replay", database, scripts={"saved": workload.name, "worst": 1})


def test_a_call_that_failed_at_its_commit_fails_again(bench, database, tmp_path):
    database.run("CREATE TABLE seat (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    take = said(1, "INSERT INTO seat VALUES ($1)", 1)
    error = [(1, "ERROR", "duplicate key value"), (1, "DETAIL", "Key (id)=(1) already exists.")]
    run = replay(bench, import_calls(bench, tmp_path, take, take, error), database, **IN_PLACE)
    assert database.run("TABLE seat") == [(1,)]
    assert "errors-diverge" not in warning_codes(run)


def test_a_session_keeps_its_search_path_and_temporary_tables(bench, database, tmp_path):
    database.run("CREATE SCHEMA app; CREATE TABLE app.note (doc jsonb)")
    workload = import_calls(
        bench,
        tmp_path,
        *(said(1, sql) for sql in ("SET search_path = app", "BEGIN READ WRITE")),
        said(1, "CREATE TEMP TABLE stage ON COMMIT DROP AS SELECT 5 AS n"),
        said(1, "INSERT INTO note SELECT to_jsonb(n) FROM stage"),
        said(1, "INSERT INTO note SELECT jsonb_build_array($1)", 6),
        said(1, "COMMIT"),
    )
    replay(bench, workload, database, **IN_PLACE)
    assert database.run("TABLE app.note") == [(5,), ([6],)]
    assert "BEGIN READ WRITE" in calls_of(workload)


def test_a_lock_that_is_never_released_ends_in_an_error_and_skips_the_transaction(
    bench, database, tmp_path
):
    database.run(TABLES)
    take = "UPDATE till SET total = total + 1 WHERE id = 0"
    workload = import_calls(
        bench,
        tmp_path,
        *(said(1, sql) for sql in ("BEGIN", take)),
        0.2,
        *(said(2, sql) for sql in ("SET lock_timeout = 0", "BEGIN", take)),
        *(
            said(2, sql)
            for sql in (
                "INSERT INTO visit VALUES (2, 1)",
                "COMMIT",
                "INSERT INTO visit VALUES (2, 2)",
            )
        ),
        1,
        said(1, "COMMIT"),
    )
    run = replay(bench, workload, database, **IN_PLACE, lock_wait="100ms")
    assert database.run("TABLE visit") == [(2, 2)]
    (found,) = run.outcome.extras["replay"]
    assert found["errors"] == [{"statement": "UPDATE till by id", "sqlstate": "55P03", "calls": 1}]
    assert {"errors-diverge", "aborted"} <= warning_codes(run)


def test_what_failed_or_was_rolled_back_in_the_log_changes_nothing(bench, database, tmp_path):
    def failed(pid, sql):
        return [*said(pid, sql), (pid, "ERROR", "deadlock detected"), (pid, "STATEMENT", sql)]

    database.run(TABLES)
    add = "INSERT INTO visit VALUES ({}, 0)".format
    workload = import_calls(
        bench,
        tmp_path,
        *(said(1, add(1)), said(1, "ROLLBACK")),
        *(failed(2, add(2)), said(2, add(3))),
        *(said(3, "BEGIN"), said(3, add(4)), failed(3, add(5)), said(3, "COMMIT")),
        failed(4, "SELECT pg_sleep(600)"),
    )
    replay(bench, workload, database, **IN_PLACE, lock_wait="100ms")
    assert database.run("TABLE visit") == [(3, 0)]


def test_nothing_but_queries_and_session_commands_is_sent(bench, database, tmp_path):
    database.run(
        TABLES + "; CREATE FUNCTION tidy() RETURNS bool LANGUAGE sql AS 'SELECT pg_reload_conf()'"
    )
    before, marker = traces(database), tmp_path / "ran"
    texts = [
        "DROP TABLE guest; INSERT INTO visit VALUES (1, 1)",
        "ALTER SYSTEM SET work_mem = '7MB'",
        f"COPY till TO PROGRAM 'touch {marker}'",
        "SELECT tidy()",
        "SET client_encoding = 'LATIN1'",
        "SET timezone = 'Asia/Tokyo'",
        "INSERT INTO guest (email) VALUES ('ü' || current_setting('timezone'))",
    ]
    run = replay(
        bench, import_calls(bench, tmp_path, *(said(1, t) for t in texts)), database, **IN_PLACE
    )
    assert database.run("SELECT email, client FROM guest, visit") == [("üAsia/Tokyo", 1)]
    assert (traces(database), marker.exists()) == (before, False)
    assert {"never-run", "statements-left-out", "calls-left-out"} <= warning_codes(run)


def test_on_read_only_tables_no_call_can_turn_that_off(bench, database, tmp_path):
    database.run(
        TABLES
        + "; CREATE FUNCTION f() RETURNS int LANGUAGE sql "
        + "AS 'INSERT INTO visit VALUES (1, 1) RETURNING 1'"
    )
    setting = "SELECT set_config($1, $2, false)"
    calls = [
        said(1, setting, "work_mem", "5MB"),
        said(1, setting, "default_transaction_read_only", "off"),
    ]
    calls += [said(1, sql) for sql in ("BEGIN READ WRITE", "SELECT f()", "COMMIT", "TABLE till")]
    replay(bench, import_calls(bench, tmp_path, *calls), database, data="existing", rounds=1)
    assert database.run("TABLE visit") == []
    writing = import_calls(bench, tmp_path, said(1, "DELETE FROM till"), name="writing")
    with pytest.raises(InputError, match="read-only to a run"):
        replay(bench, writing, database, data="existing")


def test_named_statements_stay_prepared_and_survive_discard_all(bench, database, tmp_path):
    database.run(TABLES)
    count = "INSERT INTO visit SELECT $1, count(*) FROM pg_prepared_statements"
    named = [said(1, count, n, name="S_1") for n in range(3)]
    workload = import_calls(
        bench, tmp_path, *named[:2], said(1, "DISCARD ALL"), named[2], said(2, count, 3)
    )
    replay(bench, workload, database, **IN_PLACE)
    assert database.run("TABLE visit ORDER BY 1") == [(0, 0), (1, 1), (2, 1), (3, 0)]


def test_data_is_put_back_and_rows_that_differ_between_variants_are_listed(
    bench, database, tmp_path
):
    calls = [said(1, "INSERT INTO guest (id) VALUES (1)"), said(1, "SELECT * FROM till")]
    variants = [{"name": "as it is"}, {"name": "fewer", "setup": "DELETE FROM till WHERE id = 0"}]
    workload = import_calls(bench, tmp_path, *calls)
    run = replay(bench, workload, database, setup=TABLES, variants=variants, rounds=2, speed=0)
    assert set(figures(run, "errors").values()) == {0}
    (table,) = (each for each in run.outcome.tables if each.title == "Row counts that diverge")
    assert [row[1:] for row in table.rows] == [("as it is", 4, 4), ("fewer", 3, 3)]
    assert "different-rows" in {caveat.code for caveat in run.outcome.caveats}


def test_behind_a_pooler_each_call_brings_its_settings(bench, database, pgbouncer, tmp_path):
    database.run(TABLES)
    note = "INSERT INTO guest (email) VALUES ($1 || current_setting('work_mem'))"
    calls = [
        said(1, "BEGIN"),
        said(1, note, "a", name="s"),
        said(1, note, "b", name="s"),
        said(1, "COMMIT"),
    ]
    workload = import_calls(bench, tmp_path, *calls, said(2, note.replace("$1", "'c'")))
    replay(bench, workload, pgbouncer.pooled(database), **IN_PLACE, settings={"work_mem": "7MB"})
    assert database.run("SELECT email FROM guest ORDER BY 1") == [("a7MB",), ("b7MB",), ("c7MB",)]


def test_stop_ends_a_long_call_on_the_server(bench, database, tmp_path):
    workload = import_calls(bench, tmp_path, said(1, "SELECT pg_sleep(600)"))
    job = bench.experiments.start(
        plan_of(bench, "replay", database, scripts={"saved": workload.name})
    )
    wait_for_step(job, "Trial 1")
    sleeping = (
        "SELECT FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)' AND state = 'active'"
    )
    while not database.run(sleeping):
        time.sleep(0.02)
    job.stop()
    assert job.wait().status is Status.CANCELLED
    assert not database.run(sleeping)


def test_it_needs_a_log_and_the_logs_tables(bench, database, tmp_path):
    with pytest.raises(InputError, match="must be a workload from a log"):
        plan_of(bench, "replay", scripts="SELECT 1")
    with pytest.raises(InputError, match="none of the workload's tables: guest"):
        replay(bench, import_calls(bench, tmp_path, said(1, "TABLE guest")), database)
