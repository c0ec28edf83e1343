"""A clone, a dump and a sample keep what plans and results depend on, or name what they lack."""

import gzip
import re
import secrets

import pytest

from pgworkbench.analysis.statements.noted_plans import trial_plans
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.locales import Locale
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import (
    BRIEF,
    plan_of,
    run_experiment,
    stored_bytes,
    sweep,
    traces,
    warning_codes,
)
from tests.support.postgres import client_tool, database_with, owned_database, superuser
from tests.support.servers import save_server

SECRET = "Heron-Basalt-17"
APP = f"""
    CREATE SCHEMA app;
    CREATE TABLE app.word AS SELECT unnest(ARRAY['b', 'A', 'a', 'B']) AS w;
    DO $$ BEGIN EXECUTE format($f$
        ALTER DATABASE %1$I SET search_path = app, public;
        ALTER DATABASE %1$I SET work_mem = '7MB';
        ALTER DATABASE %1$I SET app.key = '{SECRET}';
        ALTER ROLE CURRENT_USER IN DATABASE %1$I SET work_mem = '9MB'$f$, current_database());
    END $$
"""
EVENTS = """
    CREATE EXTENSION citext;
    CREATE TABLE event (
        id int, day date, who citext, doc text, twice int GENERATED ALWAYS AS (id * 2) STORED,
        PRIMARY KEY (id, day), CONSTRAINT positive CHECK (id > 0)) PARTITION BY RANGE (day);
    CREATE TABLE event_old PARTITION OF event FOR VALUES FROM (MINVALUE) TO ('2026-01-01')
        WITH (fillfactor = 70, toast.autovacuum_enabled = off);
    CREATE TABLE event_new PARTITION OF event DEFAULT PARTITION BY HASH (id);
    CREATE TABLE event_new_0 PARTITION OF event_new FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    ALTER TABLE event ALTER doc SET STORAGE EXTERNAL, ALTER who SET STATISTICS 7;
    CREATE INDEX by_who ON event (who);
    CREATE INDEX only_old ON event_old (doc) WITH (fillfactor = 50) WHERE id > 5;
    CREATE STATISTICS together (ndistinct) ON id, day FROM event;
    INSERT INTO event
    SELECT g, date '2025-12-01' + g % 60, 'Kim' || g FROM generate_series(1, 500) g
"""
# All that is said of those tables, without their schema.
SHAPE = """(
    SELECT md5(string_agg(line, '|' ORDER BY line)) FROM (
        SELECT concat(relname, relkind, reloptions, pg_get_expr(relpartbound, oid),
                      (SELECT reloptions FROM pg_class t WHERE t.oid = c.reltoastrelid),
                      substring(pg_get_indexdef(oid) FROM ' USING .*'),
                      (SELECT array_agg(concat(attname, attstorage, attgenerated, attstattarget)
                                        ORDER BY attnum)
                       FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND relkind = 'r'),
                      (SELECT array_agg(conname) FROM pg_constraint
                       WHERE conrelid = c.oid AND contype = 'c'),
                      (SELECT array_agg(stxname) FROM pg_statistic_ext WHERE stxrelid = c.oid))
        FROM pg_class c WHERE relnamespace = current_schema::regnamespace
          AND relkind IN ('r', 'p', 'i', 'I')) AS lines (line))"""


def holds(condition):
    """A workload that fails unless the condition is true."""
    return f"SELECT 1 / coalesce({condition}, false)::int"


AS_THE_APP = holds(f"""
    (SELECT string_agg(w, '' ORDER BY w) FROM word) = 'aAbB'
    AND current_setting('work_mem') = '9MB' AND length(current_setting('app.key')) = {len(SECRET)}
""")


@pytest.fixture
def app(postgres):
    with database_with(postgres, "LOCALE_PROVIDER icu ICU_LOCALE 'de-DE'") as database:
        database.run(APP)
        yield database


@pytest.mark.parametrize("way", ["clone", "from_server", "-Fc", "--create"])
def test_the_locale_and_the_settings_of_a_database_come_along(bench, builds, app, tmp_path, way):
    save_server(bench, app, "staging")
    where, values = "17", {"from_server": "staging"}
    if way == "clone":
        where, values = app, {"data": "clone"}
    elif way.startswith("-"):
        dumped = client_tool(builds, "pg_dump", app, way).stdout
        (path := tmp_path / "nightly.gz").write_bytes(gzip.compress(dumped))
        values = {"dump": str(path)}
    run = sweep(bench, where, scripts=AS_THE_APP, **values)
    assert warning_codes(run).isdisjoint({"copy-differs", "restore-incomplete"})
    assert SECRET.encode() not in stored_bytes(bench)


def test_what_a_copy_cannot_keep_is_in_the_answer(bench, app):
    app.run("""
        CREATE TABLE app.late (n int GENERATED ALWAYS AS (1) STORED);
        CREATE INDEX by_word ON app.word (w text_pattern_ops);
        CREATE TABLE app.hollow WITH (autovacuum_enabled = false)
            AS SELECT repeat('x', 1000) FROM generate_series(1, 9000);
        DELETE FROM app.hollow; ANALYZE app.hollow
    """)
    save_server(bench, app, "staging")
    # 11 has neither ICU nor generated columns. Its stand-in must still not pass for C.
    not_c = holds("(SELECT datcollate FROM pg_database WHERE datname = current_database()) <> 'C'")
    answer = sweep(bench, "11", from_server="staging", scripts=not_c).outcome.conclusion
    assert "since the server lacks de-DE (icu)" in answer
    assert "it lacks table app.late;" in answer
    assert "no bloat, which shrinks app.hollow from" in answer


def test_a_locale_that_is_lacking_is_never_replaced_by_c_first():
    first, *nearest = Locale("UTF8", "en_US.UTF-8", "en_US.UTF-8").nearest(with_icu=True)
    assert (str(first), str(nearest[0]), str(nearest[-1])) == ("en_US.UTF-8", "en-US (icu)", "C")
    assert {str(each) for each in Locale().nearest(with_icu=True)} == {"C"}


@pytest.mark.parametrize("way", [{"data": "clone"}, {"table": "mixed"}])
def test_a_database_of_bare_bytes_is_copied_byte_for_byte(bench, postgres, way):
    with database_with(postgres, "ENCODING SQL_ASCII") as database:
        database.run(r"CREATE TABLE mixed AS SELECT E'caf\351' a UNION ALL SELECT E'caf\303\251'")
        whole = holds("(SELECT sum(octet_length(a)) FROM mixed) = 9")
        sweep(bench, database, scripts=f"TABLE mixed; {whole}", **way)


def test_one_database_of_several_is_chosen_by_name(bench, database, tmp_path):
    (path := tmp_path / "all.sql").write_text(
        "\\connect template1\nCREATE EXTENSION citext;\n"
        + "".join(
            f"CREATE DATABASE {name};\n\\connect -reuse-previous=on \"dbname='{name}'\"\n"
            f"CREATE TABLE t AS SELECT '{name}' AS name;\n"
            for name in ("shop", "shop_test")
        )
    )
    with pytest.raises(InputError, match="several databases: shop, shop_test"):
        sweep(bench, database, dump=str(path), scripts="TABLE t")
    only = holds("(TABLE t) = 'shop_test' AND to_regtype('citext') IS NULL")
    sweep(bench, database, dump=str(path), dump_database="shop_test", scripts=only)


def test_a_kit_that_makes_its_own_database_and_reads_its_own_files(bench, database, tmp_path):
    name = f"kit_{secrets.token_hex(4)}"
    (tmp_path / "rows.csv").write_text("1\n2\n")
    (tmp_path / "install.sql").write_text(
        f"DROP DATABASE IF EXISTS {name};\nCREATE DATABASE {name};\n"
        f"ALTER DATABASE {name} SET search_path = kit;\n\\c {name}\n"
        "CREATE SCHEMA kit;\nCREATE TABLE t (n int);\n\\copy t FROM rows.csv\n"
    )
    (path := tmp_path / "kit.toml").write_text(
        f'[setup]\nfile = "install.sql"\n[workload]\nsql = "{holds("(SELECT sum(n) FROM t) = 3")}"'
    )
    before = traces(database)
    run = run_experiment(bench, path, database, **BRIEF)
    assert traces(database) == before
    # A stored run may be a stranger's, and so must ask before it reads the folder again.
    assert f"use {tmp_path}" in bench.experiments.plan(bench.experiments.repeat(run)).asks


def test_a_failed_restore_is_named_when_the_workload_misses_its_table(bench, database, tmp_path):
    (path := tmp_path / "d.sql").write_text("CREATE TABLE a ();\nCREATE TABLE b (id newtype);\n")
    with pytest.raises(InputError, match=r"line 2, CREATE TABLE b.*newtype"):
        sweep(bench, database, dump=str(path), scripts="TABLE b")


@pytest.mark.parametrize("in_schema", [False, True])
def test_a_sample_has_the_shape_and_the_operators_of_its_table(
    bench, postgres, plain_database, in_schema
):
    plain_database.run(EVENTS)
    shape = plain_database.value(f"SELECT {SHAPE}")
    where = plain_database if in_schema else plain_database.as_superuser(postgres)
    sql = holds(f"""{SHAPE} = '{shape}'
        AND (SELECT twice FROM event WHERE who = 'KIM7') = 14 AND 'a'::public.citext = 'A'
        AND (SELECT bool_or(inherited) FROM pg_stats
             WHERE tablename = 'event' AND schemaname = current_schema)
    """)
    assert "copy-differs" not in warning_codes(sweep(bench, where, table="event", scripts=sql))


@pytest.fixture(scope="module", params=["11", "18"])
def oldest_or_newest(request, builds):
    with Sandbox(builds.get(request.param), settings={"fsync": "off"}, tcp=True) as sandbox:
        superuser(sandbox).run("""
            CREATE EXTENSION citext;
            CREATE TABLE visit (id int CHECK (id > 0), who citext) PARTITION BY RANGE (id);
            CREATE TABLE visit_all PARTITION OF visit DEFAULT WITH (fillfactor = 70);
            CREATE INDEX ON visit (who);
            INSERT INTO visit VALUES (1, 'Kim')
        """)
        yield superuser(sandbox)


@pytest.mark.parametrize(
    ("into_sandbox", "values"),
    [
        (False, {"data": "clone"}),
        (False, {"table": "visit"}),
        (True, {"from_server": "staging"}),
        (True, {"table": "visit", "table_server": "staging"}),
    ],
    ids=["clone", "sample", "into a sandbox", "sample into a sandbox"],
)
def test_the_oldest_and_the_newest_version_are_copied(
    bench, oldest_or_newest, into_sandbox, values
):
    save_server(bench, oldest_or_newest, "staging")
    sql = holds("(SELECT tableoid FROM visit WHERE who = $1) = 'visit_all'::regclass")
    script = {"name": "look-up", "sql": sql, "bindings": {"1": {"values": ["KIM"]}}}
    run = sweep(bench, "17" if into_sandbox else oldest_or_newest, scripts=[script], **values)
    assert warning_codes(run).isdisjoint({"copy-differs", "restore-incomplete"})


def test_a_sample_brings_the_collations_and_functions_of_its_table(bench, database):
    database.run("""
        CREATE SCHEMA app;
        CREATE COLLATION app.loose (
            provider = icu, locale = 'und-u-ks-level1', deterministic = off);
        CREATE FUNCTION app.norm(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT btrim($1)';
        CREATE TABLE app.person (name text COLLATE app.loose, mail text);
        CREATE INDEX ON app.person (app.norm(mail));
        INSERT INTO app.person VALUES ('zoe', ' z ')
    """)
    sql = holds("EXISTS (SELECT FROM person WHERE name = 'ZOË' AND norm(mail) = 'z')")
    run = sweep(bench, database, table="app.person", scripts=sql)
    assert "copy-differs" not in warning_codes(run)
    with pytest.raises(InputError, match="A sample holds only one table"):
        sweep(bench, database, table="app.person", scripts="TABLE other")


def test_a_sample_says_how_much_of_its_table_it_is(bench, database):
    database.run("""
        CREATE TABLE big (id int GENERATED ALWAYS AS IDENTITY (CACHE 20), note text);
        INSERT INTO big (note) SELECT repeat('x', 100) FROM generate_series(1, 40000);
        CREATE INDEX by_note ON big (lower(note)); ALTER INDEX by_note ALTER 1 SET STATISTICS 500;
        ANALYZE big
    """)
    run = sweep(bench, database, table="big", sample_size="1MB", scripts="TABLE big LIMIT 1")
    answer = run.outcome.conclusion
    assert 15 <= int(re.search(r"about (\d+)% of the rows of big", answer)[1]) <= 25
    assert "the CACHE and INCREMENT of its sequences" in answer
    assert "the statistics targets of its indexes" in answer


def test_a_refreshed_view_and_row_security_that_does_not_hold_are_named(bench, database):
    database.run("""
        CREATE TABLE doc AS SELECT generate_series(1, 1000) n;
        CREATE MATERIALIZED VIEW stale AS TABLE doc; DELETE FROM doc WHERE n > 10;
        CREATE MATERIALIZED VIEW fresh AS TABLE doc; ANALYZE;
        ALTER TABLE doc ENABLE ROW LEVEL SECURITY
    """)
    answer = sweep(bench, database, data="clone", scripts="TABLE doc").outcome.conclusion
    assert "which changes public.stale from about 1,000 rows to 10" in answer
    assert "public.fresh" not in answer
    assert "row security of public.doc" in answer


def test_a_transaction_that_a_script_leaves_open_is_named(bench, database, tmp_path):
    sql = "CREATE TABLE r AS SELECT 1 n; BEGIN; DELETE FROM r;"
    (path := tmp_path / "cut.sql").write_text(sql)
    run = sweep(bench, database, dump=str(path), scripts=holds("EXISTS (TABLE r)"))
    assert "restore-incomplete" in warning_codes(run)
    run = sweep(bench, database, setup=sql, scripts=holds("NOT EXISTS (TABLE r)"))
    assert "left open was committed" in run.outcome.conclusion
    run = sweep(bench, database, setup=f"{sql} COMMIT; BEGIN; TABLE r", scripts="SELECT 1")
    assert "copy-differs" not in warning_codes(run)


def test_a_sandbox_keeps_a_policy_whose_role_it_lacks(bench, tmp_path):
    (path := tmp_path / "d.sql").write_text(
        "CREATE TABLE t ();\nCREATE POLICY own ON t TO app_reader USING (true);\n"
    )
    run = sweep(bench, "17", dump=str(path), scripts=holds("EXISTS (TABLE pg_policy)"))
    assert "restore-incomplete" not in warning_codes(run)


def test_an_extension_that_the_role_may_not_create_is_named(bench, postgres):
    with owned_database(postgres, "CREATEDB") as own:
        own.as_superuser(postgres).run(f"""
            CREATE EXTENSION earthdistance CASCADE; CREATE TABLE t (at earth);
            ALTER TABLE t OWNER TO {own.options["user"]}
        """)
        with pytest.raises(InputError, match=r"CREATE EXTENSION earthdistance.*a role that may"):
            sweep(bench, own, data="clone", scripts="TABLE t")


def test_what_a_sample_leaves_out_is_named(bench, database):
    database.run("""
        CREATE FUNCTION mine() RETURNS int LANGUAGE sql AS 'SELECT 1';
        CREATE TABLE t (id int PRIMARY KEY DEFAULT mine(), up int REFERENCES t);
        INSERT INTO t VALUES (1)
    """)
    answer = sweep(bench, database, table="t", scripts="TABLE t").outcome.conclusion
    assert "t lacks its foreign keys; the default of id." in answer


@pytest.fixture
def beside_extension(plain_database):
    plain_database.run("""
        CREATE EXTENSION citext; CREATE TABLE orders (id serial); INSERT INTO orders VALUES (1)
    """)
    return plain_database


@pytest.mark.parametrize(
    "values",
    [
        {"scripts": "TABLE orders"},
        {"scripts": "\\if false\nDELETE FROM orders;\n\\endif\nSELECT 1"},
        {"scripts": "SELECT nextval('orders_id_seq')"},
        {"scripts": "DROP TABLE IF EXISTS orders"},
        {"scripts": "SELECT 1", "setup": "TRUNCATE orders"},
    ],
)
def test_tables_beside_an_extension_stay_out_of_a_scratch_schema(bench, beside_extension, values):
    with pytest.raises(InputError, match=r"outside the scratch schema \(public\.orders"):
        sweep(bench, beside_extension, **values)
    assert beside_extension.run("SELECT id, is_called FROM orders, orders_id_seq") == [(1, False)]


def test_a_set_up_may_use_the_name_of_a_table_beside_an_extension(bench, beside_extension):
    setup = "DROP TABLE IF EXISTS orders; CREATE TABLE orders AS SELECT 'A'::citext AS code"
    sweep(bench, beside_extension, setup=setup, scripts=holds("(TABLE orders) = 'a'"))
    assert beside_extension.run("TABLE orders") == [(1,)]


@pytest.mark.parametrize("version", ["13", "17"])
def test_dead_rows_of_a_set_up_stay_and_other_tables_are_vacuumed(bench, version):
    setup = """
        CREATE TABLE fresh AS SELECT generate_series(1, 2000) n; CREATE TABLE worn AS TABLE fresh;
        DELETE FROM worn
    """
    state = holds("""
        pg_relation_size('worn') > 0
        AND (SELECT reloptions FROM pg_class WHERE relname = 'worn') = '{autovacuum_enabled=off}'
        AND (SELECT relallvisible > 0 FROM pg_class WHERE relname = 'fresh')
    """)
    sweep(bench, version, setup=setup, scripts=state)


def test_compared_sandboxes_have_the_same_statistics_and_checksums(bench):
    setup = "CREATE TABLE t AS SELECT (g % 977) * (g % 89) AS n FROM generate_series(1, 100000) g"
    scripts = [f"SELECT FROM t WHERE n < {limit}" for limit in (500, 9000, 30000)]
    run = sweep(bench, "11", "18", setup=setup, scripts=scripts)
    old, new = ([plan.top.rows for plan in trial_plans(t).values()] for t in run.trials)
    assert old == pytest.approx(new, abs=1)
    assert {server.settings["data_checksums"] for server in run.spec.servers} == {"off"}


def test_a_write_that_no_dry_run_meets_is_put_back_all_the_same(bench, database):
    setup = """
        CREATE TABLE visit (pid int);
        CREATE FUNCTION note(dice int) RETURNS void LANGUAGE plpgsql AS $$
        BEGIN IF dice = 1 THEN INSERT INTO visit VALUES (pg_backend_pid()); END IF; END $$
    """
    others = holds("NOT EXISTS (SELECT FROM visit WHERE pid <> pg_backend_pid())")
    sql = f"\\set dice random(1, 200)\nSELECT note(:dice);\n{others}"
    run = sweep(bench, database, setup=setup, scripts=sql, rounds=3, clients=1)
    assert [trial.invalid for trial in run.trials] == [None] * 3


def test_a_command_that_no_shell_would_take_names_a_file(bench, tmp_path):
    (tmp_path / "big.sql").write_text("SELECT 1;\n" * 16_000)
    (path := tmp_path / "e.toml").write_text(
        '[setup]\nfile = "big.sql"\n[workload]\nsql = "SELECT"'
    )
    command = plan_of(bench, path, "17", rounds=2).command
    assert command == f"pgworkbench run {path} --sandbox 17 --size quick --set rounds=2"


def test_data_that_is_made_again_leaves_a_trial_its_own_settings(bench):
    setup = "CREATE TABLE visit (n int)"
    sql = "\\set dice random(1, 50)\nSELECT note(:dice)"
    note = """CREATE FUNCTION note(dice int) RETURNS void LANGUAGE plpgsql AS $$
              BEGIN IF dice = 1 THEN INSERT INTO visit VALUES (1); END IF; END $$"""
    # With this seed, the data is made again for a case other than the one it was first made for.
    settings = {"checkpoint_timeout": "5min, 6min, 7min"}
    run = sweep(bench, "17", setup=f"{setup}; {note}", scripts=sql, settings=settings, seed=3)
    assert [trial.invalid for trial in run.trials] == [None] * 3
    assert run.trials[1].case != 0
    assert any("sometimes writes" in line.text for line in run.log)


def test_a_reset_cannot_connect_elsewhere(bench, database):
    values = {"data": "existing", "allow_writes": "on", "scripts": "SELECT"}
    with pytest.raises(InputError, match=r"line 2: .connect cannot be followed"):
        sweep(bench, database, reset="ANALYZE;\n\\c other\nDROP TABLE t;", **values)


def test_a_setting_that_the_sandbox_refuses_is_named_and_the_others_come_along(bench, builds):
    settings = {"hash_mem_multiplier": "3", "work_mem": "7MB"}
    with Sandbox(builds.get("17"), settings=settings, tcp=True) as source:
        superuser(source).run("CREATE TABLE t (n int)")
        save_server(bench, superuser(source), "staging")
        scripts = holds("current_setting('work_mem') = '7MB'")
        run = sweep(bench, "12", from_server="staging", scripts=scripts)
    (said,) = [each.message for each in run.outcome.warnings if "cannot have" in each.message]
    assert said.endswith("settings of its source: hash_mem_multiplier = 3.")
