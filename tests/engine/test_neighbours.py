"""A German server with a subscriber, and an application behind PgBouncer: no run disturbs them."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import review_of, run_experiment, sweep, traces, unreadable
from tests.support.german import german_sandbox
from tests.support.machine import all_gone, family, wait_for
from tests.support.neighbours import Subscription, application, new_database
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import MARKER_PASSWORD, Database, login_role
from tests.support.servers import save_server

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("neighbours")]

ORDERS = "CREATE TABLE orders (id bigserial PRIMARY KEY, note text)"
INSERT = "INSERT INTO orders (note) VALUES ('test')"
TEST_ROWS = "SELECT count(*) FROM orders WHERE note = 'test'"
RUNS = {
    "scratch": {"setup": ORDERS, "scripts": INSERT, "bgwriter_delay": "300ms"},
    "dates": {"scripts": "SELECT now()", "scope": "server", "datestyle": "sql"},
    "clone": {"data": "clone", "scripts": INSERT},
    "pooled": {"data": "existing", "scripts": "TABLE orders", "work_mem": "9MB"},
    "reset": {
        "data": "existing",
        "allow_writes": "on",
        "scripts": INSERT,
        "rate": "100",
        "reset": "DELETE FROM orders WHERE note = 'test'",
    },
}
ENDINGS = {
    "finished": (None, 0),
    "stopped": (signal.SIGINT, 130),
    "hung up": (signal.SIGHUP, 130),
    "killed": (signal.SIGKILL, -signal.SIGKILL),
}


@dataclass
class Shop:
    server: Sandbox
    direct: Database
    pooled: Database
    subscription: Subscription

    def state(self):
        """Behind the pooler, an idle backend goes on bearing its last client's name."""
        settings = "SELECT current_setting('DateStyle'), current_setting('bgwriter_delay')"
        found = traces(self.direct) | {"sessions": []}
        return found, self.direct.run(settings), self.direct.value(TEST_ROWS)


@pytest.fixture(scope="module")
def shop(builds, german_locales):
    with ExitStack() as stack:
        server = stack.enter_context(german_sandbox(builds, german_locales, wal_level="logical"))
        other = stack.enter_context(Sandbox(builds.get("17"), settings={"fsync": "off"}))
        direct, copy = (new_database(each, "shop", ORDERS) for each in (server, other))
        direct.run("INSERT INTO orders (note) SELECT 'real' FROM generate_series(1, 50)")
        subscription = stack.enter_context(Subscription(direct, copy))
        # So few backends that the application gets each one that a run has used.
        pooler = stack.enter_context(PgBouncer(server, settings={"default_pool_size": 3}))
        yield Shop(server, direct, pooler.pooled(direct), subscription)


@pytest.fixture
def unharmed(shop):
    """The test fails unless the shop ends as it began."""
    before = shop.state()
    with application(shop.pooled, "SELECT count(*) FROM orders WHERE id < 9") as troubles:
        yield
    shop.subscription.check()
    assert (troubles, shop.state()) == ([], before)


def start(database, values):
    # As from a terminal, even if the tests run under nohup.
    argv = ["env", "--default-signal=HUP", sys.executable, "-m", "pgworkbench"]
    argv += ["run", "setting-sweep", "--size=quick", "--yes"]
    argv += [f"--set={name}={value}" for name, value in values.items()]
    argv += ["--server", Database(database.options, None).conninfo]
    env = os.environ | {"PGPASSWORD": database.password}
    return subprocess.Popen(
        argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_for_load(app):
    next(line for line in app.stderr if line.startswith("Trial 1"))
    wait_for(lambda: any(process.name() == "pgbench" for process in family(app.pid)))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("kind", RUNS)
def test_however_a_run_ends(shop, unharmed, cli, kind, ending):
    number, status = ENDINGS[ending]
    database = shop.pooled if kind == "pooled" else shop.direct
    timing = {"rounds": 1, "warmup": 0, "duration": 100 if number else 1, "settings": "{}"}
    with start(database, timing | RUNS[kind]) as app:
        if number:
            wait_for_load(app)
            wait_for(lambda: kind != "reset" or shop.direct.value(TEST_ROWS))
            children = family(app.pid)[1:]
            app.send_signal(number)
        said = app.communicate()[1]
    assert app.returncode == status, said
    if ending == "killed":
        wait_for(lambda: all_gone(children))
    cleaned = cli("cleanup", "--yes", "--json", "--server", database.conninfo).json
    assert (bool(cleaned["done"]), cleaned["left"]) == (ending == "killed", [])


def test_a_closed_terminal_is_a_stop_though_nothing_can_be_printed(shop, unharmed, bench):
    with start(shop.direct, RUNS["scratch"] | {"duration": 100}) as app:
        wait_for_load(app)
        app.stderr.close()
        app.send_signal(signal.SIGHUP)
    assert [run.status for run in bench.runs.list()] == ["cancelled"]
    assert bench.cleanup.pending() == []


@pytest.mark.parametrize(("kind", "named"), [("scratch", "bgwriter_delay"), ("reset", "reset")])
def test_no_run_takes_what_a_killed_one_left_for_its_baseline(
    shop, unharmed, bench, cli, kind, named
):
    with start(shop.direct, RUNS[kind] | {"duration": 100}) as app:
        wait_for_load(app)
        children = family(app.pid)[1:]
        app.kill()
    wait_for(lambda: all_gone(children))
    # By another route than the killed run's.
    with pytest.raises(InputError, match=f"left clean-up to do.*{named}.*pgworkbench cleanup"):
        sweep(bench, shop.pooled, data="existing", scripts="SELECT 1")
    assert cli("cleanup", "--yes", "--server", shop.direct.conninfo).status == 0
    sweep(bench, shop.pooled, data="existing", scripts="SELECT 1")


def test_an_experiment_of_ours_moves_to_a_database_that_nothing_publishes(shop, unharmed, bench):
    assert (
        review_of(bench, shop.direct, scripts="SELECT 1").servers[0].location
        is DataLocation.DATABASE
    )
    run_experiment(bench, "unique-bloat", shop.direct, attempts=20)


def test_a_role_that_cannot_leave_the_published_database_is_told_the_way_out(shop, unharmed, bench):
    with login_role(shop.server, "IN ROLE pg_read_all_data") as role:
        shop.direct.run(f"GRANT CREATE ON DATABASE shop TO {role}")
        plain = shop.direct.but(MARKER_PASSWORD, user=role)
        with pytest.raises(InputError, match=r"publication everything.*CREATEDB"):
            run_experiment(bench, "unique-bloat", plain, attempts=20)
        sweep(bench, plain, data="existing", scripts="TABLE orders")
    shop.direct.run("UPDATE pg_database SET datacl = NULL WHERE datname = 'shop'")


@pytest.mark.parametrize(
    "sql", ["CREATE TABLE report AS TABLE orders; DROP TABLE report", "SELECT 1 AS n INTO report"]
)
def test_allowed_writes_may_not_make_a_table_that_the_subscriber_lacks(shop, unharmed, bench, sql):
    with pytest.raises(InputError, match="publication everything"):
        sweep(bench, shop.direct, data="existing", allow_writes="on", scripts=sql)


def test_allowed_writes_may_make_a_temporary_table(shop, unharmed, bench):
    sql = "BEGIN; CREATE TEMP TABLE report ON COMMIT DROP AS TABLE orders; COMMIT"
    sweep(bench, shop.direct, data="existing", allow_writes="on", scripts=sql)


def test_pg_dump_never_goes_through_the_pooler(shop, unharmed, bench):
    with pytest.raises(InputError, match=r"pooler.*own port"):
        sweep(bench, shop.pooled, data="clone", scripts="TABLE orders")
    with pytest.raises(InputError, match="pooler, such as PgBouncer"):
        sweep(bench, "17", from_server=save_server(bench, shop.pooled), scripts="TABLE orders")


def test_one_table_can_be_sampled_through_the_pooler(shop, unharmed, bench):
    whole = "SELECT 1 / (count(*) = 50)::int FROM orders"
    sweep(bench, "17", table="orders", table_server=save_server(bench, shop.pooled), scripts=whole)


@pytest.mark.parametrize(
    "sql",
    [
        "SET work_mem = '1GB'",
        "SELECT set_config('work_mem', '1GB', false)",
        "PREPARE p AS SELECT 1",
        "LISTEN news",
        "SELECT pg_advisory_lock(1)",
        "DO $$ BEGIN SET search_path = ''; END $$",
        # Only the server can tell what this does, or a function in C such as set_limit.
        unreadable("SET work_mem = '1GB'"),
    ],
)
def test_session_state_is_refused_behind_the_pooler(shop, unharmed, bench, sql):
    with pytest.raises(InputError, match="other clients would inherit"):
        sweep(bench, shop.pooled, data="existing", allow_writes=True, scripts=sql)


def test_what_ends_with_the_transaction_is_allowed_behind_the_pooler(shop, unharmed, bench):
    sql = """BEGIN; SET LOCAL work_mem = '1GB'; SELECT set_config('jit', 'off', true);
             SELECT pg_advisory_xact_lock_shared(1), 'SET x = 1'; COMMIT"""
    sweep(bench, shop.pooled, data="existing", allow_writes=True, scripts=sql)


def test_a_pooler_cannot_be_talked_away(shop, unharmed, bench):
    with pytest.raises(InputError, match="pooler after all"):
        sweep(bench, shop.pooled, data="existing", scripts="SELECT 1", pooler="none")


def test_errors_in_german_keep_their_sqlstate_and_place(shop, unharmed, bench):
    with pytest.raises(InputError, match="existiert nicht") as refusal:
        sweep(bench, shop.direct, data="existing", scripts="SELECT 1;\nSELECT colour FROM orders")
    assert (refusal.value.sqlstate, refusal.value.place.line) == ("42703", 2)
    shop.direct.run("CREATE FUNCTION bump() RETURNS int8 RETURN nextval('orders_id_seq')")
    with pytest.raises(InputError, match="read-only to a run") as refusal:
        sweep(bench, shop.direct, data="existing", scripts="SELECT bump()")
    assert refusal.value.sqlstate == "25006"
