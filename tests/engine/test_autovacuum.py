"""Data that a run has vacuumed and analyzed leaves autovacuum nothing to do in a trial."""

from contextlib import closing
from dataclasses import replace

import pytest

from pgworkbench.domain.stop import Stop
from pgworkbench.measure.catalog.flushing import wait_until_readable
from pgworkbench.measure.session import PgSession
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import BRIEF, plan_of, tiny
from tests.support.my_table import my_table
from tests.support.postgres import database_with

pytestmark = pytest.mark.slow
# What makes autovacuum take up a table, for each one that has rows.
DUE = "SELECT n_mod_since_analyze + n_ins_since_vacuum FROM pg_stat_user_tables WHERE n_tup_ins > 0"
ITEMS = "CREATE TABLE item AS SELECT generate_series(1, 1000) AS id"


# Up to 14 the counts go through a collector, and from 15 on through shared memory.
@pytest.fixture(scope="module", params=["13", "17"])
def server(builds, request):
    with Sandbox(builds.get(request.param), settings={"fsync": "off", "autovacuum": "off"}) as box:
        yield box


@pytest.fixture
def database(server):
    with database_with(server, "") as database:
        yield database


def due_in(session):
    wait_until_readable(session, Stop())
    return {count for (count,) in session.query(DUE)}


def due_at_first_trial(bench, name, database, values):
    plan, seen = plan_of(bench, name, database, **values), []

    def measure(trial):
        seen.append(due_in(trial.db))
        job.stop()
        return {}

    job = bench.experiments.start(
        replace(plan, experiment=replace(plan.experiment, measure=measure))
    )
    assert job.wait().error is None
    return seen[0]


@pytest.mark.parametrize("name", ["effective-cache-size", "connection-memory"])
def test_tables_of_ours(bench, database, name):
    assert due_at_first_trial(bench, name, database, tiny(name)) == {0}


def test_a_sample_of_the_users_table(bench, database):
    values = tiny("effective-cache-size") | my_table(database)
    assert due_at_first_trial(bench, "effective-cache-size", database, values) == {0}


def test_tables_of_the_users_set_up(bench, database):
    values = BRIEF | {"settings": {}, "setup": ITEMS, "scripts": "TABLE item"}
    assert due_at_first_trial(bench, "setting-sweep", database, values) == {0}


def test_a_table_that_a_trial_fills_and_vacuums(database):
    with closing(PgSession(database.connect(), Stop())) as session:
        session.query("SELECT FROM pg_class")  # A session's first report is never held back.
        session.execute(ITEMS)
        session.vacuum("item", "ANALYZE")
        session.flush_statistics()
        assert due_in(session) == {0}
