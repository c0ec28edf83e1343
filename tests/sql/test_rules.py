"""What the parser refuses in each place, and what it must accept there."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.sql.effects import Definition
from pgworkbench.sql.mentions import mentions_in
from pgworkbench.sql.rules import Rules, check_workload

SERVER = Rules(shared_server=True)
READ_ONLY = Rules(shared_server=True, read_only=True)
POOLED = Rules(shared_server=True, pooled=True)
CONFINED = Rules(shared_server=True, other_schemas=frozenset({"public", "shop"}))
CAPTURED = Rules(shared_server=True, change_capture="the publication everything")
REFUSED = {
    (SERVER, "changes the whole server"): [
        "GRANT admins TO app",
        "REVOKE CONNECT ON DATABASE shop FROM PUBLIC",
        "COMMENT ON ROLE app IS 'x'",
        "ALTER ROLE app RENAME TO other",
        "ALTER DATABASE shop OWNER TO app",
        "alter /* really */ system set work_mem = '1GB'",
        "UPDATE pg_catalog.pg_database SET datistemplate = false",
        "DO $$ BEGIN IF true THEN CREATE ROLE app; END IF; END $$",
        "DO $$ BEGIN EXECUTE format('CREATE ROLE %I', name); END $$",
        "DO $$ BEGIN FOR i IN 1..3 LOOP EXECUTE 'DROP ROLE r' || i; END LOOP; END $$",
        "DO $$ DECLARE n bool; BEGIN n := pg_reload_conf(); END $$",
        "SELECT pg_create_logical_replication_slot('s', 'pgoutput')",
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity",
        "SELECT 1 \\; SELECT pg_catalog.pg_stat_reset()",
        "PREPARE TRANSACTION 'mine'",
    ],
    (SERVER, "cannot be read beforehand"): ["DO $$ BEGIN EXECUTE text; COMMIT; END $$"],
    (READ_ONLY, "read-only to a run"): [
        "VACUUM FULL t",
        "ANALYZE",
        "CLUSTER t",
        "REINDEX TABLE t",
        "CHECKPOINT",
        "LOCK t",
        "NOTIFY jobs",
        "TRUNCATE t",
        "SELECT lo_from_bytea(0, 'x')",
        "SELECT * INTO u FROM t",
        "EXPLAIN ANALYZE CREATE TABLE u AS TABLE t",
        "WITH gone AS (DELETE FROM t WHERE id = :id RETURNING *) TABLE gone",
        "BEGIN ISOLATION LEVEL SERIALIZABLE, READ WRITE",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
        "SET default_transaction_read_only TO 0",
        "SELECT set_config('default_transaction_read_only', 'off', false)",
        "SELECT dblink_exec('x', 'DELETE FROM t')",
        "COPY t TO PROGRAM 'cat'",
        "DO $$ BEGIN COMMIT; END $$",
        "DO $$ BEGIN PERFORM 1; LOCK t IN SHARE MODE; END $$",
    ],
    (POOLED, "other clients would inherit"): [
        "SET work_mem = '1GB'",
        "RESET ALL",
        "SET ROLE app",
        "SELECT set_config('work_mem', '1GB', false)",
        "DO $$ BEGIN SET work_mem = '1GB'; END $$",
        "PREPARE p AS SELECT 1",
        "LISTEN jobs",
        "DISCARD ALL",
        "DECLARE c CURSOR WITH HOLD FOR SELECT 1",
        "CREATE TEMP TABLE t (n int)",
        "SELECT 1 INTO TEMP t",
        "CREATE TEMP VIEW v AS SELECT 1",
        "SELECT pg_advisory_lock(1)",
    ],
    (CONFINED, "outside the scratch schema"): [
        "DELETE FROM shop.orders",
        'TABLE "public".t',
        "SELECT shop.f(1)",
        "SELECT 'a'::shop.state",
        "SELECT nextval('shop.s')",
        "SELECT 'Shop.orders'::regclass",
        "DROP TABLE t, shop.orders",
        "DROP FUNCTION public.f(int)",
        "COMMENT ON COLUMN shop.orders.id IS ''",
        "GRANT SELECT ON ALL TABLES IN SCHEMA shop TO PUBLIC",
        "SET search_path = shop",
        "SET SCHEMA 'public'",
        "SELECT set_config('search_path', 'a, shop', true)",
        "SELECT set_config('search_path', current_user, true)",
        "CREATE SCHEMA more",
        "DROP SCHEMA shop",
        "ALTER TABLE t SET SCHEMA shop",
        "CREATE EXTENSION citext SCHEMA public",
        "CREATE PUBLICATION p FOR ALL TABLES",
        "REINDEX DATABASE",
        "SELECT lo_create(0)",
        "SELECT pg_advisory_xact_lock(1)",
        "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'DELETE FROM shop.orders'",
        "DO $$ DECLARE n int; BEGIN INSERT INTO shop.t VALUES (1) RETURNING id INTO n; END $$",
        "DO $$ BEGIN IF EXISTS (SELECT FROM shop.orders) THEN NULL; END IF; END $$",
    ],
    (CAPTURED, "publication everything"): ["CREATE TABLE t ()", "SELECT 1 INTO t"],
}
ACCEPTED = {
    Rules(): ["CREATE ROLE app", "ALTER SYSTEM SET work_mem = '1GB'"],
    SERVER: [
        "SELECT owned FROM cars",
        "CREATE TABLE role (system int, database int)",
        "GRANT SELECT ON t TO app",
        "CREATE USER MAPPING FOR app SERVER s",
        "INSERT INTO log VALUES ('CREATE ROLE app')",
        "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'CREATE ROLE never_called'",
        "DO $$ BEGIN RAISE NOTICE 'DROP ROLE x'; EXECUTE text; END $$",
        "DO $$ BEGIN FOR i IN 1..9 LOOP INSERT INTO t VALUES (i); COMMIT; END LOOP; END $$",
        """DO $$ BEGIN FOR i IN 1..9 LOOP
               EXECUTE format('CREATE TABLE %s PARTITION OF t FOR VALUES IN (%s, %L)', n, i, j);
               EXECUTE 'CREATE INDEX ON t' || i || ' (id)'; COMMIT;
           END LOOP; END $$""",
        "CREATE TABLE old (n int) WITH OIDS",
    ],
    READ_ONLY: [
        "SELECT 'read write', 'transaction_read_only' FROM t WHERE id = :id",
        "SELECT update, vacuum FROM lock",
        "BEGIN READ ONLY; SET LOCAL work_mem = '1GB'; TABLE t; COMMIT",
        "SET default_transaction_read_only = on",
        "EXPLAIN DELETE FROM t",
        "LOCK t IN ACCESS SHARE MODE",
        "DECLARE c CURSOR FOR TABLE t; FETCH 5 FROM c; CLOSE c",
        "DO $$ DECLARE a int; b int; BEGIN SELECT 1, 2 INTO a, b; END $$",
        "SELECT txid_current(), lo_get(7), pg_read_file('x')",
    ],
    POOLED: [
        "SET LOCAL work_mem = '1GB'",
        "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
        "SELECT set_config('app.tenant', '7', true)",
        "UPDATE t SET n = 1",
        "CREATE TEMP TABLE t (n int) ON COMMIT DROP",
        "SELECT pg_advisory_xact_lock(1)",
        "CREATE FUNCTION f() RETURNS int SET work_mem = '1GB' RETURN 1",
    ],
    CONFINED: [
        "INSERT INTO person VALUES ('bob@public.example', 'shop.orders')",
        "SELECT shop.id, public.* FROM shop, t AS public",
        "COMMENT ON COLUMN shop.id IS 'search_path'",
        "CREATE TABLE shop (schema text, search_path text)",
        "SELECT pg_catalog.now() FROM information_schema.tables",
        "CREATE FUNCTION f() RETURNS int SET search_path FROM CURRENT RETURN 1",
        "VACUUM ANALYZE t",
    ],
    CAPTURED: ["CREATE UNLOGGED TABLE t ()", "CREATE TEMP TABLE t ()", "INSERT INTO t VALUES (1)"],
}


@pytest.mark.parametrize(
    ("rules", "words", "sql"), [(*key, sql) for key, each in REFUSED.items() for sql in each]
)
def test_refused_at_its_line(rules, words, sql):
    with pytest.raises(InputError, match=words) as refusal:
        rules.check(Script("mine", f"SELECT 1;\n\n{sql}"))
    assert (refusal.value.place.script, refusal.value.place.line) == ("mine", 3)
    assert refusal.value.hint


@pytest.mark.parametrize(
    ("rules", "sql"), [(rules, sql) for rules, each in ACCEPTED.items() for sql in each]
)
def test_accepted(rules, sql):
    assert rules.check(Script("mine", sql)) is None


@pytest.mark.parametrize("sql", ["COPY (SELECT 1) TO STDOUT", "COPY t FROM STDIN"])
def test_a_copy_that_pgbench_would_abort_at_is_refused_as_such(sql):
    with pytest.raises(InputError, match="line 2: pgbench cannot send or receive"):
        check_workload(Script("mine", f"SELECT 1;\n{sql}"))
    check_workload(Script("mine", "COPY t TO '/dev/null'"))


def test_calls_are_followed_into_routines_and_a_cycle_ends():
    routines = {
        "a": "CREATE FUNCTION a() RETURNS int LANGUAGE sql AS 'SELECT b()'",
        "b": "CREATE FUNCTION b() RETURNS int LANGUAGE plpgsql AS 'BEGIN LOCK t; RETURN a(); END'",
    }

    def definitions(trees):
        names = {each.name for tree in trees for each in mentions_in(tree)}
        return [Definition(f"{name}()", routines[name]) for name in names & routines.keys()]

    SERVER.check(Script("mine", "SELECT a()"), definitions)
    with pytest.raises(InputError, match=r"LOCK, in b\(\)"):
        READ_ONLY.check(Script("mine", "SELECT a()"), definitions)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1;\n\\shell touch x",
        "SELECT 1;\n\\SetShell v touch x",
        "SELECT 1;\n\\ shell touch x",
        # To pgbench the second string goes on as an escape string, and so ends later.
        "SELECT E'a'\n'\\'' ;\\shell touch x\n--'",
    ],
)
def test_no_spelling_of_a_shell_command_reaches_pgbench(sql):
    with pytest.raises(InputError, match=r"line 2: .*shell cannot be used"):
        check_workload(Script("mine", sql))
