"""A migration under traffic: its locks, its rewrites and its stalls."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.table_text import text_rows
from tests.support.custom import TABLE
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
        ("4", "reads and writes", "no", "ACCESS EXCLUSIVE on t_pkey, SHARE on t"),
        ("5", "nothing", "no", "none"),
        ("6", "writes", "no", "SHARE ROW EXCLUSIVE on t"),
        ("7", "writes", "no", "SHARE ROW EXCLUSIVE on t"),
        ("8", "nothing", "no", "none"),
    ]
    assert all(row[2] > 0 for row in table.rows)


@pytest.mark.flaky
def test_a_plain_build_stalls_writes_alone_and_a_concurrent_one_nothing(bench, database):
    build = "CREATE INDEX {} ON t (slow(id))"
    run = check(bench, database, build.format(""), alternative=build.format("CONCURRENTLY"))
    reads, writes = figures(run, "read_stall"), figures(run, "write_stall")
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
