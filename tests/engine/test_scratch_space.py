"""A copy lets nobody in and reaches nothing, and scratch space always goes away."""

import psycopg
import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Status
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import BRIEF, plan_of, review_of, sweep, traces, warning_codes
from tests.support.gate import during_trial
from tests.support.postgres import MARKER_PASSWORD, login_role, owned_database, superuser
from tests.support.servers import save_server

ONE = BRIEF | {"settings": {}}
WRITING = ONE | {"setup": "CREATE TABLE t (n int)", "scripts": "INSERT INTO t VALUES (1)"}
SCRATCH_DATABASES = "SELECT datname FROM pg_database WHERE datname ~ '^pgwb_' ORDER BY oid"


@pytest.mark.parametrize(("sql", "copies"), [("TABLE pay", 1), ("UPDATE pay SET n = n + 1", 2)])
def test_no_other_role_gets_into_a_clone(bench, postgres, database, sql, copies):
    database.run("CREATE TABLE pay AS SELECT 1 AS n")
    values = ONE | {"data": "clone", "scripts": sql, "rounds": 2}
    with (
        login_role(postgres) as role,
        during_trial(bench, plan_of(bench, "setting-sweep", database, **values)) as job,
    ):
        found = database.run(SCRATCH_DATABASES)
        for (copy,) in found:
            with pytest.raises(psycopg.OperationalError, match=r"permission denied|not currently"):
                database.but(MARKER_PASSWORD, user=role, dbname=copy).connect()
    assert (len(found), job.wait().status) == (copies, Status.COMPLETED)


def test_default_privileges_do_not_open_a_scratch_schema(bench, postgres, plain_database):
    plain_database.run("""
        CREATE TABLE pay AS SELECT 1 AS n;
        ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO PUBLIC;
        ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC
    """)
    plan = plan_of(bench, "setting-sweep", plain_database, **ONE, table="pay", scripts="SELECT")
    with login_role(postgres) as role, during_trial(bench, plan) as job:
        schema = plain_database.value("SELECT nspname FROM pg_namespace WHERE nspname ~ '^pgwb_'")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            plain_database.but(user=role).run(f"TABLE {schema}.pay")
    assert job.wait().status is Status.COMPLETED


@pytest.mark.parametrize("where", ["sandbox", "clone"])
def test_nothing_in_a_copy_reaches_the_real_database(bench, database, where):
    options = database.options
    database.run(f"""
        CREATE EXTENSION dblink; CREATE EXTENSION postgres_fdw;
        CREATE TABLE ledger (n int); CREATE TABLE orders (n int);
        CREATE FUNCTION book() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM dblink_exec('{database.conninfo}', 'INSERT INTO ledger VALUES (1)');
            RETURN NEW; END $$;
        CREATE TRIGGER booking AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION book();
        CREATE SERVER live FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
            host '{options["host"]}', port '{options["port"]}', dbname '{options["dbname"]}');
        CREATE USER MAPPING FOR PUBLIC SERVER live OPTIONS (password '{database.password}');
        CREATE FOREIGN TABLE remote (n int) SERVER live OPTIONS (table_name 'ledger')
    """)
    sql = """
        INSERT INTO orders VALUES (1);
        DO $$ BEGIN INSERT INTO remote VALUES (1); EXCEPTION WHEN undefined_table THEN END $$
    """
    if where == "clone":
        run = sweep(bench, database, data="clone", scripts=sql)
    else:
        run = sweep(bench, "17", from_server=save_server(bench, database), scripts=sql)
    (told,) = (each.message for each in run.outcome.warnings if each.code == "copy-cut-off")
    assert all(name in told for name in ("dblink", "book", "remote"))
    with pytest.raises(InputError, match="42P01") as refusal:
        sweep(bench, database, data="clone", scripts="TABLE remote")
    assert told.partition(": ")[2] in refusal.value.hint
    assert refusal.value.place.line == 1
    assert database.run("TABLE ledger") == []
    database.run(sql)
    assert database.run("TABLE ledger") == [(1,), (1,)], "The original does reach it."


@pytest.mark.slow
def test_a_schema_with_more_tables_than_the_server_has_locks(bench, builds):
    settings = {"fsync": "off", "max_connections": "20", "max_locks_per_transaction": "10"}
    tables = [f"CREATE TABLE t{n} (id serial PRIMARY KEY, note text);" for n in range(500)]
    with (
        Sandbox(builds.get("17"), settings=settings, tcp=True) as sandbox,
        owned_database(sandbox) as plain,
    ):
        before = traces(plain, privileged=False)
        run = sweep(bench, plain, setup="\n".join(tables), scripts="TABLE t1")
        assert "cleanup-pending" not in warning_codes(run)
        assert traces(plain, privileged=False) == before
        with plain.connect() as connection:
            for statement in tables:
                connection.execute(statement)
            with pytest.raises(psycopg.errors.OutOfMemory):
                connection.execute("DROP SCHEMA public CASCADE")


def test_a_monitoring_agent_in_a_scratch_database_is_shown_out(bench, database):
    before = traces(database)
    with during_trial(
        bench, plan_of(bench, "setting-sweep", database, **WRITING | {"rounds": 2})
    ) as job:
        agent = database.but(dbname=database.run(SCRATCH_DATABASES)[-1][0]).connect()
    with agent:
        assert job.wait().status is Status.COMPLETED
        assert traces(database) == before


@pytest.mark.slow
def test_a_superusers_agent_delays_a_plain_roles_clean_up_but_not_its_run(bench, postgres):
    with owned_database(postgres, "CREATEDB") as own:
        before = traces(own, privileged=False)
        with during_trial(bench, plan_of(bench, "setting-sweep", own, **WRITING)) as job:
            agent = superuser(postgres).but(dbname=own.run(SCRATCH_DATABASES)[-1][0]).connect()
        with agent:
            run = bench.runs.get(job.wait().run_id)
        assert (run.header.status, "cleanup-pending" in warning_codes(run)) == ("completed", True)
        (server,) = review_of(bench, own, scripts="SELECT 1").servers
        assert any("left clean-up to do" in finding.message for finding in server.findings)
        assert bench.cleanup.run(connection_strings=[own.conninfo]).problems == []
        assert traces(own, privileged=False) == before


@pytest.mark.slow
def test_pg_stat_statements_keeps_the_users_statements_and_gets_none_of_ours(bench, builds):
    settings = {"fsync": "off", "shared_preload_libraries": "pg_stat_statements"}
    theirs = "SELECT count(*) FROM pg_stat_statements WHERE query ~ '^CREATE TABLE t'"
    dropped = (
        "SELECT count(*) FROM pg_stat_statements WHERE dbid NOT IN (SELECT oid FROM pg_database)"
    )
    load = "SELECT query FROM pg_stat_statements WHERE query ~ '^(TABLE|DELETE|COPY|LOCK)'"
    with Sandbox(builds.get("17"), settings=settings, tcp=True) as sandbox:
        server = superuser(sandbox)
        server.run("CREATE EXTENSION pg_stat_statements")
        for n in range(60):
            server.run(f"CREATE TABLE t{n} (id int PRIMARY KEY)")
        sweep(bench, server, data="clone", scripts="DELETE FROM t1")
        sweep(bench, server, data="existing", scripts="TABLE t2")
        assert (server.value(theirs), server.value(dropped), server.run(load)) == (60, 0, [])
        # This role may neither hide its statements nor remove them. Only a COPY takes an entry.
        with owned_database(sandbox, "CREATEDB") as own:
            own.run("".join(f"CREATE TABLE u{n} (id int PRIMARY KEY);" for n in range(60)))
            sweep(bench, own, data="clone", scripts="TABLE u1")
            # Our own questions take some fifty more, whatever the number of tables.
            assert server.value(dropped) < 60 + 59
