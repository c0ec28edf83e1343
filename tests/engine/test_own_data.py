"""Workloads on dumps, clones, samples and the user's own tables."""

import gzip
import re
import subprocess

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import ServerLabel
from tests.support.experiments import (
    BRIEF,
    plan_of,
    stored_bytes,
    sweep,
    traces,
    warning_codes,
)
from tests.support.servers import save_server

SECRET = "Zebra-Quartz-91"
SHOP = f"""
    CREATE SCHEMA shop;
    CREATE TYPE shop.state AS ENUM ('new', 'paid');
    CREATE DOMAIN shop.code AS varchar(40);
    CREATE TABLE shop."Odd <b>%" (n int);
    INSERT INTO shop."Odd <b>%" VALUES (1);
    CREATE TABLE shop.orders (
        id serial PRIMARY KEY, state shop.state NOT NULL DEFAULT 'new', code shop.code UNIQUE,
        line bigint GENERATED ALWAYS AS IDENTITY, note text DEFAULT E'two\\nlines');
    INSERT INTO shop.orders (code) SELECT '{SECRET}' || n FROM generate_series(1, 5000) n;
    ANALYZE
"""
# It fails unless every row is there.
WHOLE = "SELECT 1 / (count(*) = 5000)::int FROM shop.orders"
STATE = "SELECT count(*), (SELECT last_value FROM shop.orders_id_seq) FROM shop.orders"


def fill(database):
    with database.connect() as connection:
        connection.execute(SHOP.encode())
    return database


@pytest.fixture
def shop(database):
    return fill(database)


def state(database):
    with database.connect() as connection:
        return connection.execute(STATE).fetchone()


def dump(builds, database, path, *options):
    argv = [
        builds.tool("pg_dump"),
        *options,
        "-f",
        path,
        database.conninfo.replace("password", "application_name"),
    ]
    subprocess.run(argv, env={"PGPASSWORD": database.password}, check=True)
    return str(path)


@pytest.mark.parametrize("options", ["-Fc", "-Fd", "-Ft", "-Fp", "-Z5", "--inserts"])
def test_a_dump_of_any_format_fills_an_older_sandbox(bench, builds, shop, tmp_path, options):
    run = sweep(bench, "13", dump=dump(builds, shop, tmp_path / "shop", options), scripts=WHOLE)
    assert "restore-incomplete" not in warning_codes(run)
    assert SECRET.encode() not in stored_bytes(bench)


def test_a_dump_cannot_leave_its_scratch_database(bench, builds, shop, tmp_path):
    path = dump(builds, shop, tmp_path / "shop.sql", "--create", "--clean")
    with open(path, "a") as file:  # noqa: PTH123
        file.write(f"\\! touch {tmp_path}/touched\nCREATE ROLE intruder;\n")
    before = traces(shop)
    sweep(bench, shop, dump=path, scripts=WHOLE)
    assert (traces(shop), state(shop)) == (before, (5000, 5000))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dump_as_windows_saves_it(bench, builds, shop, tmp_path, encoding):
    dump(builds, shop, path := tmp_path / "shop.sql")
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert "restore-incomplete" not in warning_codes(
        sweep(bench, shop, dump=str(path), scripts=WHOLE)
    )


def test_copying_from_production_needs_its_name_too(bench, shop):
    save_server(bench, shop, "live", label=ServerLabel.PRODUCTION)
    values = BRIEF | {"table": "shop.orders", "table_server": "live", "scripts": WHOLE}
    plan = plan_of(bench, "noise-check", **values)
    assert bench.experiments.review(plan, start_sandboxes=False).production == ("live",)
    assert "its name was not typed" in str(bench.experiments.start(plan).wait().error)
    assert bench.experiments.start(plan, ["live"]).wait().status == "completed"


def test_what_a_dump_lacks_is_named(bench, database, tmp_path):
    text = "CREATE EXTENSION exotic;\nCREATE TABLE a (x exotic);\nCREATE TABLE b (x int);\n"
    (path := tmp_path / "d.sql.gz").write_bytes(gzip.compress(text.encode()))
    run = sweep(bench, database, dump=str(path), scripts="TABLE b")
    assert {"missing-extension", "restore-incomplete"} <= warning_codes(run)


@pytest.mark.parametrize("content", [None, b"", b"PGDMP and no more", b"\x1f\x8b broken", b"hello"])
def test_a_file_that_is_no_dump_is_bad_input(bench, database, tmp_path, content):
    if content is not None:
        (tmp_path / "d").write_bytes(content)
    with pytest.raises(InputError, match="pg_dump made"):
        sweep(bench, database, dump=str(tmp_path / "d"), scripts="SELECT 1")


def test_a_sandbox_takes_over_the_data_and_settings_of_a_server(bench, shop):
    with shop.connect() as connection:
        connection.execute(f"ALTER DATABASE {shop.options['dbname']} SET work_mem = '13MB'")
    save_server(bench, shop, "staging")
    run = sweep(bench, "18", from_server="staging", scripts=WHOLE)
    assert run.spec.servers[0].settings["work_mem"] == "13MB"
    assert "fsync" not in run.spec.servers[0].settings


@pytest.mark.parametrize("data", ["clone", "existing"])
def test_a_servers_tables_are_not_compared_with_an_empty_sandbox(bench, shop, data):
    with pytest.raises(InputError, match="a sandbox starts empty"):
        plan_of(bench, "setting-sweep", shop, "17", data=data, scripts="SELECT")


def test_a_table_that_row_security_hides_is_not_called_empty(bench, plain_database):
    plain_database.run("""
        CREATE TABLE doc AS SELECT 1 AS n;
        ALTER TABLE doc ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY
    """)
    with pytest.raises(InputError, match="Row-level security hides every row of doc"):
        sweep(bench, plain_database, table="doc", scripts="TABLE doc")


def test_a_clone_of_an_empty_database_points_at_the_connection(bench, database):
    with pytest.raises(InputError, match="holds no table") as refused:
        sweep(bench, database, data="clone", scripts="SELECT")
    assert "connection names the database" in refused.value.hint


def test_writes_to_a_clone_are_put_back_and_never_reach_the_original(bench, shop):
    before = traces(shop)
    write = "INSERT INTO shop.orders DEFAULT VALUES"
    with shop.connect():  # A template could not be copied while this is open.
        run = sweep(bench, shop, data="clone", scripts=write, rounds=2)
    first, second = (s.y[0] for s in run.series if s.name == "table_size")
    assert first == second
    assert (traces(shop), state(shop)) == (before, (5000, 5000))


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM shop.orders",
        "SELECT nextval('shop.orders_id_seq')",
        "SET default_transaction_read_only = off; DELETE FROM shop.orders",
        "COMMIT; BEGIN READ WRITE; DELETE FROM shop.orders; COMMIT",
    ],
)
def test_existing_tables_are_read_only(bench, shop, sql):
    with pytest.raises(InputError, match="read-only to a run"):
        sweep(bench, shop, data="existing", scripts=sql)
    assert state(shop) == (5000, 5000)


def test_confirmed_writes_are_reset_after_the_last_trial_too(bench, shop):
    values = {
        "data": "existing",
        "allow_writes": "on",
        "scripts": 'INSERT INTO shop."Odd <b>%" VALUES (2)',
    }
    sweep(bench, shop, reset='DELETE FROM shop."Odd <b>%" WHERE n = 2', **values)
    with shop.connect() as connection:
        assert connection.execute(b'TABLE shop."Odd <b>%"').fetchall() == [(1,)]


def test_sampled_values_and_errors_that_quote_them_stay_out_of_the_library(bench, shop):
    bindings = {"1": {"query": "SELECT code FROM shop.orders"}}
    script = {"sql": "SELECT * FROM shop.orders WHERE code = $1", "bindings": bindings}
    sweep(bench, shop, data="existing", scripts=[script])
    with pytest.raises(InputError, match=SECRET):
        sweep(bench, shop, data="existing", scripts="SELECT code::int FROM shop.orders")
    assert SECRET.encode() not in stored_bytes(bench)


def test_a_sample_keeps_the_name_and_has_sequences_of_its_own(bench, shop):
    save_server(bench, shop, "staging")
    sql = """
        INSERT INTO shop.orders (state) VALUES ('paid')
        ON CONFLICT ON CONSTRAINT orders_pkey DO NOTHING;
        SELECT 1 / (count(*) BETWEEN 100 AND 1500)::int FROM orders WHERE code IS NOT NULL
    """
    values = {"table": "shop.orders", "sample_size": "64kB", "scripts": sql}
    for where in (shop, "12"):
        run = sweep(bench, where, table_server="staging", **values)
        (differs,) = (each for each in run.outcome.warnings if each.code == "copy-differs")
        assert re.search(r": it holds about \d+% of the rows of shop.orders\.$", differs.message)
    assert state(shop) == (5000, 5000)
    assert SECRET.encode() not in stored_bytes(bench)


@pytest.mark.parametrize(
    ("table", "sql"),
    [("shop.orders", "INSERT INTO orders DEFAULT VALUES"), ("shop.Odd <b>%", 'TABLE "Odd <b>%"')],
)
def test_a_plain_role_gets_its_sample_in_a_scratch_schema(bench, plain_database, table, sql):
    before = traces(fill(plain_database), privileged=False)
    sweep(bench, plain_database, table=table, scripts=sql)
    assert (traces(plain_database, privileged=False), state(plain_database)) == (
        before,
        (5000, 5000),
    )


def test_a_misspelt_table_is_found_before_the_start(bench, shop):
    with pytest.raises(InputError, match=r'Did you mean "shop\.orders"'):
        sweep(bench, shop, table="shop.order", scripts="SELECT 1")


@pytest.mark.parametrize(
    "sql", ["DELETE FROM shop.orders", "SET search_path = shop; DELETE FROM orders"]
)
def test_sql_that_reaches_outside_a_scratch_schema_is_refused(bench, plain_database, sql):
    fill(plain_database)
    with pytest.raises(InputError, match="outside the scratch schema"):
        sweep(bench, plain_database, setup=sql, scripts="SELECT 1")
    assert state(plain_database) == (5000, 5000)


def test_the_size_of_existing_tables_counts_their_partitions(bench, database):
    database.run("""
        CREATE SCHEMA billing; CREATE TABLE billing.usage (n int) PARTITION BY RANGE (n);
        CREATE TABLE billing.early PARTITION OF billing.usage DEFAULT;
        INSERT INTO billing.usage SELECT generate_series(1, 5000)
    """)
    run = sweep(bench, database, data="existing", scripts="SELECT FROM billing.usage LIMIT 1")
    size = database.value("SELECT pg_relation_size('billing.early')")
    assert run.trials[0].evidence["start"]["bytes"] == size
