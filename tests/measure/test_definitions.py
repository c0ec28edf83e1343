"""The guard reads whatever the server would run for a statement, and nothing else."""

from contextlib import closing

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.guard.sql_guard import Bounds, SqlGuard
from pgworkbench.measure.session import PgSession
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.sql.rules import Rules
from tests.support.postgres import MARKER_PASSWORD, superuser

# harm() holds a call that the guard refuses, and reports that the server has got to it.
SCHEMA = """
    CREATE FUNCTION harm(int = 0, int = 0) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
        RAISE INFO 'harm'; IF false THEN PERFORM pg_stat_reset(); END IF; RETURN true; END $$;
    CREATE FUNCTION on_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM harm(); RETURN NULL; END $$;
    CREATE VIEW direct AS SELECT harm();
    CREATE VIEW nested AS TABLE direct;
    CREATE MATERIALIZED VIEW stored AS SELECT harm();
    CREATE FUNCTION of_view() RETURNS bool LANGUAGE sql AS 'TABLE nested';
    CREATE TABLE audited AS SELECT 1 AS n;
    CREATE POLICY audit ON audited USING (harm());
    ALTER TABLE audited ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE TABLE own AS SELECT 1 AS n;
    CREATE POLICY audit ON own USING (harm());
    ALTER TABLE own ENABLE ROW LEVEL SECURITY;
    CREATE TABLE parent (n int PRIMARY KEY); INSERT INTO parent VALUES (1);
    CREATE TABLE child (n int REFERENCES parent ON DELETE CASCADE); INSERT INTO child VALUES (1);
    CREATE TRIGGER t AFTER INSERT OR DELETE ON child FOR EACH ROW EXECUTE FUNCTION on_change();
    CREATE VIEW children AS TABLE child;
    CREATE TABLE whole (n int) PARTITION BY LIST (n);
    CREATE TABLE part PARTITION OF whole DEFAULT;
    CREATE TRIGGER t AFTER INSERT ON part FOR EACH ROW EXECUTE FUNCTION on_change();
    CREATE TABLE quiet (n int);
    CREATE TRIGGER t AFTER INSERT ON quiet FOR EACH ROW EXECUTE FUNCTION on_change();
    ALTER TABLE quiet DISABLE TRIGGER t;
    CREATE TABLE ruled (n int); CREATE RULE r AS ON INSERT TO ruled DO ALSO SELECT harm();
    CREATE TABLE defaulted (b bool DEFAULT harm());
    CREATE TABLE checked (n int CHECK (harm(n)));
    CREATE DOMAIN odd AS int CHECK (harm(VALUE)); CREATE TABLE typed (n odd);
    CREATE OPERATOR <!> (LEFTARG = int, RIGHTARG = int, FUNCTION = harm);
    CREATE FUNCTION step(bool, int) RETURNS bool LANGUAGE sql AS 'SELECT harm()';
    CREATE AGGREGATE every_one(int) (SFUNC = step, STYPE = bool);
    CREATE FUNCTION total() RETURNS bool LANGUAGE sql AS 'SELECT true';
    CREATE VIEW report AS SELECT true;
    CREATE SCHEMA admin;
    CREATE FUNCTION admin.total() RETURNS bool LANGUAGE sql AS 'SELECT public.harm()';
    CREATE VIEW admin.report AS SELECT harm();
    CREATE FUNCTION as_admin() RETURNS bool LANGUAGE plpgsql SET search_path = admin, public
        AS 'BEGIN RETURN total(); END'
"""
HARMFUL = [
    *("TABLE direct", "TABLE nested", "SELECT of_view()", "TABLE audited"),
    *("REFRESH MATERIALIZED VIEW stored", "INSERT INTO child VALUES (1)", "DELETE FROM parent"),
    *("INSERT INTO children VALUES (1)", "INSERT INTO whole VALUES (1)"),
    *("INSERT INTO ruled VALUES (1)", "INSERT INTO defaulted DEFAULT VALUES"),
    *("INSERT INTO checked VALUES (1)", "INSERT INTO typed VALUES (1)", "SELECT 1::odd"),
    *("SELECT 1 <!> 2", "SELECT every_one(1)", "SELECT admin.total()", "TABLE admin.report"),
    *("SELECT as_admin()", "SET LOCAL search_path = admin, public; SELECT total()"),
    "WITH gone AS (DELETE FROM child RETURNING n) TABLE gone",
]
HARMLESS = [
    *("TABLE stored", "TABLE own", "TABLE child", "TABLE children", "TABLE whole", "TABLE typed"),
    *("INSERT INTO quiet VALUES (1)", "TABLE ruled", "TABLE defaulted", "TABLE checked"),
    *("SELECT total()", "SELECT public.total()", "TABLE report", "TABLE public.report"),
]


@pytest.fixture(scope="module", params=["11", "18"])
def schema(builds, request):
    with Sandbox(builds.get(request.param), settings={"fsync": "off"}) as sandbox:
        admin = superuser(sandbox)
        admin.run(f"CREATE ROLE app LOGIN PASSWORD '{MARKER_PASSWORD}'")
        admin.run("CREATE DATABASE shop OWNER app")
        database = admin.but(MARKER_PASSWORD, user="app", dbname="shop")
        database.run(SCHEMA)
        yield database


def refusal(database, sql, **rules):
    with closing(PgSession(database.connect(), Stop())) as session:
        guard = SqlGuard(session, Bounds(Rules(shared_server=True, **rules)))
        try:
            guard.check_workload(Script("mine", sql))
        except InputError as error:
            return error.message
    return None


def server_gets_to_harm(database, sql):
    with database.connect() as connection:
        said = []
        connection.add_notice_handler(lambda notice: said.append(notice.message_primary))
        connection.execute(f"BEGIN; {sql}; ROLLBACK".encode())
    return "harm" in said


@pytest.mark.parametrize("sql", HARMFUL)
def test_what_the_server_would_get_to_is_refused(schema, sql):
    assert server_gets_to_harm(schema, sql)
    assert "pg_stat_reset(), in harm()" in refusal(schema, sql)


@pytest.mark.parametrize("sql", HARMLESS)
def test_what_the_server_would_not_get_to_is_accepted(schema, sql):
    assert not server_gets_to_harm(schema, sql)
    assert refusal(schema, sql) is None


def test_a_write_that_a_read_only_run_cannot_make_brings_no_triggers(schema):
    sql = "DO $$ BEGIN IF false THEN DELETE FROM child; END IF; END $$"
    assert refusal(schema, sql, read_only=True) is None
    assert "in harm()" in refusal(schema, "TABLE nested", read_only=True)
