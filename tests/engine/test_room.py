"""The review's estimates, held against what a run really takes, and the limits that end it."""

import threading
from contextlib import contextmanager

import pytest

from pgworkbench.domain.records.runs import Status
from tests.support.experiments import BRIEF, plan_of, review_of, sweep

BIG = """
    CREATE TABLE big AS SELECT n AS id, repeat(md5(n::text), 6) AS body
    FROM generate_series(1, 200000) AS n;
    ALTER TABLE big ADD PRIMARY KEY (id);
    ANALYZE big
"""
SORT = "SELECT count(id) FROM (SELECT * FROM big ORDER BY body OFFSET 0) AS sorted"
HELD = """
    SELECT (SELECT coalesce(sum(pg_database_size(oid)), 0) FROM pg_database WHERE datname ~ '^pgwb')
           + (SELECT coalesce(sum(size), 0) FROM pg_ls_tmpdir())
"""
WAL = "SELECT pg_current_wal_lsn() - '0/0'"
HIDDEN_SPILL = """
    CREATE FUNCTION spill() RETURNS int8 LANGUAGE plpgsql AS $$ BEGIN RETURN (
        SELECT count(CASE n WHEN 1 THEN pg_sleep(1.5) END) FROM generate_series(1, 2000000) AS n);
    END $$
"""
HUGE_RESULT = "SELECT repeat('x', 1000) FROM generate_series(1, 1000) a, generate_series(1, 900) b"


@pytest.fixture
def big(database):
    database.run(BIG)
    return database


@contextmanager
def disk_watched(server):
    """Give a list of what scratch databases and temporary files hold, as time goes by."""
    over, seen = threading.Event(), []

    def watch():
        with server.connect() as connection:
            while not over.wait(0.02):
                seen.append(float(connection.execute(HELD).fetchone()[0]))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        over.set()
        thread.join()


def finish(bench, server, **values):
    plan = plan_of(bench, "setting-sweep", server, **BRIEF | {"settings": {}} | values)
    return bench.experiments.start(plan).wait()


@pytest.mark.slow
@pytest.mark.parametrize(
    "values",
    [
        {"data": "clone", "scripts": "SELECT body FROM big WHERE id = 7"},
        {"data": "clone", "scripts": "UPDATE big SET id = 7 WHERE id = 7", "rounds": 3},
        {"scale": 3, "scripts": "tpcb-like", "rounds": 3},
        {"table": "big", "sample_size": "100MB", "scripts": "SELECT body FROM big WHERE id = 7"},
    ],
    ids=["clone", "writes to a clone", "writes to pgbench's tables", "sample"],
)
def test_disk_and_wal_are_estimated_within_a_factor_of_two(bench, big, values):
    estimate, start = review_of(bench, big, **values).estimate, big.value(WAL)
    with disk_watched(big) as held:
        sweep(bench, big, **values)
    assert 0.5 <= estimate.disk / max(held) <= 2
    assert 0.5 <= estimate.wal / float(big.value(WAL) - start) <= 2


def test_temporary_files_are_estimated_and_held_to_max_disk(bench, big):
    values = {"data": "existing", "scripts": SORT, "clients": 1, "duration": 2}
    with disk_watched(big) as held:
        sweep(bench, big, **values)
    assert 0.5 <= review_of(bench, big, **values).estimate.disk / max(held) <= 2
    assert "max_disk allows" in review_of(bench, big, max_disk="10MB", **values).blocker.message
    assert review_of(bench, big, max_disk="10MB", work_mem="200MB", **values).blocker is None


@pytest.mark.parametrize("who", ["database", "plain_database"])
def test_temporary_files_that_no_plan_shows_stop_the_run(bench, request, who):
    server = request.getfixturevalue(who)
    server.run(HIDDEN_SPILL)
    finished = finish(bench, server, data="existing", scripts="SELECT spill()", max_disk="10MB")
    assert (finished.status, "temporary files" in str(finished.error)) == (Status.FAILED, True)


def test_a_result_that_pgbench_cannot_hold_ends_the_run(bench, database):
    finished = finish(bench, database, scripts=HUGE_RESULT, max_memory="100MB")
    assert (finished.status, "pgbench" in finished.error.message) == (Status.FAILED, True)
    assert "max_memory" in finished.error.hint
