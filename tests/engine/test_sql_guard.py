"""What the user's SQL may do on a shared server, and all that it must still be able to."""

import pytest

from pgworkbench.domain.errors import InputError
from tests.support.experiments import sweep, traces, unreadable, warning_codes
from tests.support.postgres import login_role

CARS = """
    CREATE TABLE cars (id int PRIMARY KEY, owned bool, note text);
    INSERT INTO cars VALUES (1, true, 'read write');
    CREATE FUNCTION run(sql text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE sql; END $$;
    CREATE FUNCTION lock_cars() RETURNS void LANGUAGE plpgsql AS $$ BEGIN LOCK cars; END $$;
    CREATE FUNCTION count_cars(fix bool) RETURNS int8 LANGUAGE plpgsql AS $$ BEGIN
        IF fix THEN DELETE FROM cars; END IF; RETURN (SELECT count(*) FROM cars); END $$
"""
STATE = """
    SELECT relname, relfilenode, pg_stat_get_vacuum_count(oid), (SELECT count(*) FROM cars),
           (SELECT count(*) FROM pg_statistic WHERE starelid = oid)
    FROM pg_class WHERE relname ~ '^cars' ORDER BY 1
"""


@pytest.fixture
def cars(database):
    database.run(CARS)
    return database


@pytest.mark.parametrize(
    "sql",
    [
        "VACUUM FULL cars",
        "ANALYZE cars",
        "CLUSTER cars USING cars_pkey",
        "REINDEX TABLE cars",
        "BEGIN; LOCK cars; COMMIT",
        "SELECT lock_cars()",
        "SELECT lo_from_bytea(0, 'x')",
        "SELECT pg_try_advisory_xact_lock(id) FROM cars",
        # Only the server can tell what these do.
        "SELECT count_cars(true)",
        "SELECT run('LOCK cars')",
        "SELECT run('SELECT pg_advisory_lock(1)')",
        "SELECT run('SELECT lo_create(0)')",
        "SELECT run('ANALYZE cars')",
        "SELECT run('SET default_transaction_read_only = off')",
    ],
)
def test_a_read_only_run_changes_nothing(bench, cars, sql):
    before = traces(cars), cars.run(STATE)
    with pytest.raises(InputError, match="read-only to a run"):
        sweep(bench, cars, data="existing", scripts=sql)
    assert (traces(cars), cars.run(STATE)) == before


def test_a_read_only_run_takes_reads_whatever_words_they_hold(bench, cars):
    scripts = [
        "SELECT owned FROM cars WHERE note IN ('read write', 'bob@public.example', 'VACUUM FULL')",
        "SELECT 1 AS vacuum, 2 AS lock /* DELETE FROM cars */",
        "SELECT count_cars(false)",
        "EXPLAIN DELETE FROM cars",
        "BEGIN; LOCK cars IN ACCESS SHARE MODE; SET LOCAL work_mem = '9MB'; TABLE cars; COMMIT",
        "SELECT id FROM cars \\gset\nSELECT :id",
    ]
    before = cars.run(STATE)
    run = sweep(bench, cars, data="existing", scripts=scripts)
    assert (run.trials[0].invalid, cars.run(STATE)) == (None, before)


@pytest.mark.parametrize("where", ["setup", "scripts"])
@pytest.mark.parametrize(
    "sql",
    [
        "GRANT pg_monitor TO {role}",
        "REVOKE CONNECT ON DATABASE template1 FROM PUBLIC",
        "DO $$ BEGIN CREATE ROLE intruder; END $$",
        "COMMENT ON ROLE {role} IS 'ours'",
        "DO $$ BEGIN EXECUTE format('ALTER ROLE %I SET jit = off', '{role}'); END $$",
        unreadable("CREATE ROLE intruder"),
        unreadable("ALTER DATABASE template1 SET jit = off"),
        f"BEGIN; {unreadable('GRANT pg_monitor TO pg_signal_backend')}; COMMIT",
        unreadable("CREATE ROLE intruder").replace("END", "COMMIT; END"),
    ],
)
def test_nothing_changes_the_whole_server(bench, postgres, database, where, sql):
    with login_role(postgres) as role:
        before = traces(database)
        with pytest.raises(InputError, match="the whole server") as refusal:
            sweep(bench, database, **{"scripts": "SELECT 1", where: sql.format(role=role)})
        assert (traces(database), refusal.value.place.line) == (before, 1)


def test_a_sandbox_needs_no_such_guard(bench):
    setup = "CREATE ROLE reader; GRANT pg_monitor TO reader; ALTER ROLE reader SET jit = off"
    assert sweep(bench, "17", setup=setup, scripts="SET ROLE reader").trials[0].invalid is None


ORDINARY_SETUP = """
    CREATE TYPE mood AS ENUM ('ok');
    CREATE TABLE cars (id int PRIMARY KEY, owned bool, mail text DEFAULT 'bob@public.example');
    CREATE TABLE part (n int) PARTITION BY RANGE (n);
    DO $$ BEGIN FOR n IN 1..3 LOOP EXECUTE format(
        'CREATE TABLE part%s PARTITION OF part FOR VALUES FROM (%1$s) TO (%s)', n, n + 1);
    END LOOP; END $$;
    DO $$ BEGIN FOR n IN 1..3 LOOP INSERT INTO cars VALUES (n, true); COMMIT; END LOOP; END $$;
    BEGIN; INSERT INTO cars VALUES (4); ROLLBACK;
    CREATE INDEX CONCURRENTLY ON cars (owned);
    CREATE VIEW public_cars AS SELECT public.id FROM cars AS public;
    GRANT SELECT ON cars TO PUBLIC;
    COMMENT ON TABLE cars IS 'CREATE ROLE';
    VACUUM ANALYZE
"""


@pytest.mark.parametrize("who", ["database", "plain_database"])
def test_an_ordinary_setup_runs_in_either_scratch_space(bench, request, who):
    server = request.getfixturevalue(who)
    server.run("CREATE TABLE own (n int)")
    before = traces(server, privileged=False)
    sweep(bench, server, setup=ORDINARY_SETUP, scripts="SELECT 1 / (count(*) = 3)::int FROM cars")
    assert traces(server, privileged=False) == before
    assert server.value("SELECT pg_stat_get_vacuum_count('own'::regclass)") == 0


@pytest.mark.parametrize(
    "made",
    [
        "DELETE FROM public.own",
        "DROP TABLE public.own",
        "CREATE TABLE public.fresh ()",
        "CREATE FUNCTION public.fresh() RETURNS int RETURN 1",
        "CREATE SCHEMA fresh",
        "SELECT lo_create(0)",
    ],
)
def test_sql_made_at_run_time_stays_in_its_scratch_schema(bench, plain_database, made):
    plain_database.run("CREATE TABLE own AS SELECT 1 AS n")
    before = traces(plain_database, privileged=False)
    with pytest.raises(InputError, match="outside the scratch schema"):
        sweep(bench, plain_database, setup=unreadable(made), scripts="SELECT")
    assert traces(plain_database, privileged=False) == before
    assert plain_database.run("SELECT n, to_regproc('fresh') FROM own") == [(1, None)]


def test_a_zero_byte_does_not_hide_a_statement_of_a_dump(bench, database, tmp_path):
    (tmp_path / "dump.sql").write_text("CREATE TABLE t ();\nCOPY t TO PROGRAM 'true'\0 more;\n")
    with pytest.raises(InputError, match="zero byte"):
        sweep(bench, database, dump=str(tmp_path / "dump.sql"), scripts="TABLE t")


def test_a_dump_of_a_whole_cluster_leaves_the_server_alone(bench, database, tmp_path):
    (tmp_path / "all.sql").write_text("""
        DROP DATABASE IF EXISTS postgres;
        CREATE ROLE app; ALTER ROLE app WITH SUPERUSER LOGIN;
        UPDATE pg_catalog.pg_database SET datistemplate = false WHERE datname = 'template1';
        DROP DATABASE template1;
        COMMENT ON DATABASE template1 IS 'changed';
        REVOKE CONNECT ON DATABASE template1 FROM PUBLIC;
        CREATE TABLE public.t (n int);
    """)
    before = traces(database)
    run = sweep(bench, database, dump=str(tmp_path / "all.sql"), scripts="TABLE t")
    assert traces(database) == before
    assert "restore-incomplete" not in warning_codes(run)
