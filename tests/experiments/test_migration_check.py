"""A migration under traffic: its locks, its rewrites and its stalls."""

import re

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.table_text import text_rows
from tests.support.custom import TABLE, only_trial
from tests.support.experiments import figures, plan_of, run_experiment, traces

TINY = {"situation": "alone", "alternative": "", "rounds": 1, "duration": 1}
SLOW = """CREATE FUNCTION slow(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN IF i = 1 THEN PERFORM pg_sleep(0.7); END IF; RETURN i; END $$"""


def check(bench, where, migration, **values):
    values = TINY | {"setup": f"{TABLE}; {SLOW}", "migration": migration} | values
    return run_experiment(bench, "migration-check", where, **values)


def test_each_statement_has_the_locks_and_rewrites_of_the_manual(bench, database):
    run = check(
        bench,
        database,
        """ALTER TABLE t ADD note text DEFAULT 'a';
        ALTER TABLE t ALTER n TYPE bigint;
        CREATE INDEX CONCURRENTLY by_n ON t (n);
        REINDEX INDEX t_pkey;
        BEGIN;
        CREATE TABLE child (id int REFERENCES t);
        UPDATE t SET n = 1 WHERE id = 1;
        COMMIT;""",
    )
    (table,) = run.outcome.tables
    assert [(line, *rest) for line, _, _, *rest in text_rows(table)] == [
        ("1", "reads and writes", "no", "ACCESS EXCLUSIVE on t"),
        ("2", "reads and writes", "t", "ACCESS EXCLUSIVE on t"),
        ("3", "nothing", "no", "SHARE UPDATE EXCLUSIVE on t"),
        ("4", "reads and writes", "no", "ACCESS EXCLUSIVE on t_pkey; SHARE on t"),
        ("5", "nothing", "no", "none"),
        ("6", "writes", "no", "SHARE ROW EXCLUSIVE on t"),
        ("7", "writes", "no", "SHARE ROW EXCLUSIVE on t"),
        ("8", "nothing", "no", "none"),
    ]
    assert all(row[2] > 0 for row in table.rows)


def locks_of(run):
    (table,) = run.outcome.tables
    return [tuple(row[-2:]) for row in text_rows(table)]


def test_what_the_migration_made_counts_once_others_can_see_it(bench, database):
    run = check(
        bench,
        database,
        """BEGIN; CREATE TABLE u (LIKE t INCLUDING ALL); ALTER TABLE u ALTER n TYPE bigint;
        DROP TABLE t; ALTER TABLE u RENAME TO t; COMMIT;
        ALTER TABLE t ALTER n TYPE int;
        REINDEX TABLE CONCURRENTLY t;
        REINDEX INDEX u_pkey;""",
    )
    assert locks_of(run)[2] == ("no", "ACCESS SHARE on t")
    assert locks_of(run)[-3:] == [
        ("t", "ACCESS EXCLUSIVE on t"),
        ("no", "SHARE UPDATE EXCLUSIVE on t"),
        ("no", "ACCESS EXCLUSIVE on u_pkey; SHARE on t"),
    ]


def test_the_briefest_lock_of_a_statement_that_commits_by_itself_is_seen(bench, database):
    run = check(
        bench,
        database,
        """SET lock_timeout = '1ms';
        ALTER TABLE p DETACH PARTITION p1 CONCURRENTLY;
        DROP INDEX CONCURRENTLY by_n;
        VACUUM p1;
        VACUUM FULL p1;
        DO $$ BEGIN COMMIT; LOCK t IN SHARE MODE; COMMIT; LOCK t; COMMIT; END $$;
        ALTER SEQUENCE s RESTART;
        ALTER VIEW v RENAME TO w;""",
        setup=f"""{TABLE}; CREATE INDEX by_n ON t (n); CREATE SEQUENCE s; CREATE VIEW v AS TABLE t;
        CREATE TABLE p (id int) PARTITION BY LIST (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)""",
    )
    assert locks_of(run)[1:] == [
        ("no", "ACCESS EXCLUSIVE on p1; SHARE UPDATE EXCLUSIVE on p"),
        ("no", "SHARE UPDATE EXCLUSIVE on t"),
        ("no", "SHARE UPDATE EXCLUSIVE on p1"),
        ("p1", "ACCESS EXCLUSIVE on p1"),
        ("no", "ACCESS EXCLUSIVE on t"),
        ("no", "SHARE ROW EXCLUSIVE on s"),
        ("no", "ACCESS EXCLUSIVE on v"),
    ]
    assert "p1, t, v against reads and writes, and s against writes" in run.outcome.conclusion


@pytest.mark.parametrize(
    "change",
    [
        'ALTER TABLE "a: t" RENAME TO u',
        'DROP TABLE "a: t"',
        'ALTER TABLE "a: t" RENAME "it\'s" TO id',
        'ALTER TABLE "a: t" ALTER "it\'s" TYPE uuid USING md5("it\'s"::text)::uuid',
    ],
)
def test_made_traffic_waits_also_for_what_then_is_gone(bench, database, change):
    setup = """CREATE TABLE "a: t" ("it's" int PRIMARY KEY); INSERT INTO "a: t" VALUES (1)"""
    run = check(bench, database, f"BEGIN; {change}; SELECT pg_sleep(0.3); COMMIT", setup=setup)
    found = only_trial(run)
    assert min(found["read_stall"], found["write_stall"]) > 0.1


def test_breaking_the_users_traffic_is_the_answer(bench, database):
    run = check(
        bench,
        database,
        "ALTER TABLE t DROP n",
        alternative="ALTER TABLE t ALTER n DROP NOT NULL",
        scripts=[{"name": "stock", "sql": "SELECT n FROM t WHERE id = 1"}],
    )
    broken, fine = run.outcome.conclusion.split("The alternative")
    assert "breaks your traffic, at stock, line 1: undefined column (42703)" in broken
    assert "Its longest stall is" in fine
    assert run.outcome.headline.startswith("The migration makes your traffic fail")
    assert [trial.case for trial in run.trials if "longest_stall" in trial.values] == [1]
    assert locks_of(run) == [("no", "ACCESS EXCLUSIVE on t")] * 2


def test_it_queues_also_on_a_table_that_it_does_not_name(bench, database):
    setup = "CREATE DOMAIN year int; CREATE TABLE film (y year)"
    migration = "ALTER DOMAIN year ADD CHECK (VALUE > 0)"
    run = check(bench, database, migration, setup=setup, situation="queued")
    assert "locks film against writes" in run.outcome.conclusion
    assert re.fullmatch("The longest stall is .*s behind an open transaction", run.outcome.headline)
    assert only_trial(run)["write_stall"] > 0.5
    assert run.outcome.tables[0].columns[2].heading == "Time, including lock waits"


def test_a_lock_is_seen_that_a_caught_error_lets_go(bench, database):
    again = "DO $$ BEGIN ALTER TABLE t ADD n int; EXCEPTION WHEN duplicate_column THEN NULL; END $$"
    run = check(
        bench,
        database,
        f"""{again}; BEGIN; CREATE INDEX ON t (n); {again}; COMMIT;
        DO $$ BEGIN LOCK t IN SHARE MODE NOWAIT; END $$""",
    )
    assert [locks for _, locks in locks_of(run)] == [
        *("ACCESS EXCLUSIVE on t", "none", "SHARE on t", "ACCESS EXCLUSIVE on t", "none"),
        "SHARE on t",
    ]


@pytest.mark.parametrize(
    "migration",
    [
        "CREATE UNIQUE INDEX CONCURRENTLY u ON t (id); ALTER TABLE t ADD UNIQUE USING INDEX u",
        "SELECT pg_sleep(0.6); ALTER TABLE t ADD x int",
        "BEGIN; CREATE INDEX ON t (n); ALTER TABLE t ADD x int; COMMIT",
        "REINDEX INDEX t_pkey",
    ],
)
def test_the_open_transaction_meets_the_lock_that_stops_reads(bench, database, migration, tmp_path):
    run = check(bench, database, migration, situation="queued", open_for=0.5)
    assert only_trial(run)["read_stall"] > 0.3
    (script,) = bench.exports.export(run.header.id, tmp_path / "again.sql")
    assert "SELECT FROM t LIMIT 0;" in script.read_text()


def test_a_loop_that_never_waits_for_its_lock_gets_it(bench, database):
    loop = """DO $$ BEGIN LOOP BEGIN EXECUTE 'LOCK t NOWAIT'; EXIT;
        EXCEPTION WHEN lock_not_available THEN PERFORM pg_sleep(0.01); END; END LOOP; END $$"""
    assert locks_of(check(bench, database, loop)) == [("no", "ACCESS EXCLUSIVE on t")]


def test_the_answer_names_row_locks_and_what_the_traffic_does_not_use(bench, database):
    run = check(
        bench,
        database,
        "UPDATE t SET n = 1; ALTER TABLE u ADD x int; ALTER TABLE w ADD x int",
        setup=f"{TABLE}; CREATE TABLE u (); CREATE TABLE w (); CREATE VIEW v AS TABLE w",
        scripts="TABLE v",
    )
    assert "and locks any rows it changes in t." in run.outcome.conclusion
    assert "The traffic does not use u, so no stall was measured there." in run.outcome.conclusion
    assert run.outcome.headline == "The migration locks u, which the traffic does not use"


@pytest.mark.parametrize("version", ["11", "18"])
def test_the_oldest_and_the_newest_server_give_the_same_locks(bench, version):
    migration = "CREATE INDEX CONCURRENTLY ON t (n); DO $$ BEGIN ALTER TABLE t ADD x int; END $$"
    run = check(bench, version, migration, situation="queued", open_for=0.5)
    assert locks_of(run) == [("no", "SHARE UPDATE EXCLUSIVE on t"), ("no", "ACCESS EXCLUSIVE on t")]
    assert only_trial(run)["read_stall"] > 0.3


def test_a_migration_need_lock_no_table(bench, database):
    setup = f"{TABLE}; CREATE TYPE mood AS ENUM ('a')"
    run = check(bench, database, "ALTER TYPE mood RENAME VALUE 'a' TO 'b'", setup=setup)
    assert "takes no table lock" in run.outcome.conclusion
    assert "longest_stall" in only_trial(run)


def test_a_query_that_writes_through_a_function_is_a_write(bench, database):
    function = "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'INSERT INTO log VALUES (1)'"
    setup = f"CREATE TABLE log (n int); {function}"
    run = check(bench, database, "CREATE INDEX ON log (n)", setup=setup, scripts="SELECT f()")
    assert only_trial(run).keys() & {"read_stall", "write_stall"} == {"write_stall"}


@pytest.mark.flaky
def test_a_plain_build_stalls_writes_alone_and_a_concurrent_one_nothing(bench, database):
    build = "CREATE INDEX {} ON t (slow(id))"
    run = check(bench, database, build.format(""), alternative=build.format("CONCURRENTLY"))
    reads, writes = figures(run, "read_stall"), figures(run, "write_stall")
    assert re.match("The migration's longest .*s with .*; the alternative's", run.outcome.headline)
    assert writes["migration"] > 0.5
    assert max(*reads.values(), writes["alternative"]) < 0.3
    assert figures(run, "longest_stall")["migration"] == writes["migration"]


@pytest.mark.flaky
def test_a_quick_alter_stalls_all_behind_an_open_transaction_unless_it_gives_up(bench, database):
    database.run(TABLE)
    before = traces(database)
    run = run_experiment(
        bench, "migration-check", database, migration="ALTER TABLE t ADD x int", rounds=1
    )
    alone, queued, with_timeout = figures(run, "read_stall").values()
    assert alone < 0.15 < with_timeout < 0.5 < queued
    assert "with lock_timeout (it gave up)" in run.outcome.conclusion
    assert run.outcome.charts[0].categories[-1] == "queued with lock_timeout (it gave up)"
    assert traces(database) == before
    assert database.run("SELECT * FROM t LIMIT 1") == [(1, 0)]


def test_the_users_own_traffic_is_used(bench, database):
    scripts = [{"name": "count", "sql": "SELECT count(*) FROM t"}]
    run = check(bench, database, "ALTER TABLE t ALTER id TYPE int USING slow(id)", scripts=scripts)
    (found,) = (trial.values for trial in run.trials)
    assert found["read_stall"] > 0.5
    assert "write_stall" not in found


@pytest.mark.parametrize(
    ("migration", "words"),
    [
        ("SELECT;\nALTER TABLE nowhere ADD x int", "migration, line 2: .*42P01"),
        ("BEGIN;\nALTER TABLE t ADD x int", "line 2: the migration leaves its transaction open"),
        ("CREATE ROLE somebody", "changes the whole server"),
    ],
)
def test_a_faulty_migration_is_refused_before_any_trial(bench, database, migration, words):
    with pytest.raises(InputError, match=words):
        check(bench, database, migration)


def test_it_never_runs_on_the_users_own_tables(bench, database):
    with pytest.raises(InputError, match='data cannot be "existing"'):
        plan_of(bench, "migration-check", database, data="existing")
