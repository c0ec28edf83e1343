import pytest

from pgworkbench.domain.stop import Stop
from pgworkbench.measure.catalog import activity
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.statements.times import StatementTotals, read_totals, times_between
from pgworkbench.sandboxes.server import Sandbox
from tests.support.monitored import COUNTED, ORM, PRELOADED, SHOP
from tests.support.postgres import MARKER_PASSWORD, superuser


def test_the_loads_queries_are_timed_and_the_samplers_are_not(shop):
    with shop.connect() as connection:
        session = PgSession(connection, Stop())
        connection.execute("CREATE TABLE pgbench_branches ()")
        before = read_totals(session, None)
        for sql in (
            "/* checkout */ UPDATE tag SET id = 2",
            "SELECT pg_advisory_xact_lock(id) FROM tag",
            "ANALYZE tag",
            "select count(*) from pgbench_branches",
        ):
            connection.execute(sql)
        activity.sample(session, "ours")
        activity.oldest_snapshot(session, "ours")
        found = times_between(before, read_totals(session, None))
    assert set(found) == {
        "UPDATE tag SET id = ?",
        "SELECT pg_advisory_xact_lock(id) FROM tag",
    }


def timed(database, *statements):
    with database.connect() as connection:
        session = PgSession(connection, Stop())
        before = read_totals(session, None)
        for sql in statements:
            connection.execute(sql, prepare=False)
        return times_between(before, read_totals(session, None))


def test_long_statements_that_begin_alike_stay_apart(shop):
    quick, slow = f"{ORM}id = 1", f"{ORM}pg_sleep(0.05) IS NOT NULL"
    found = timed(shop, quick, quick, slow)
    counted = dict(shop.run(f"SELECT query, mean_exec_time FROM {COUNTED}"))
    assert {name: times.mean_ms for name, times in found.items()} == {
        f"{ORM}id = ?": pytest.approx(counted[f"{ORM}id = $1"]),
        f"{ORM}pg_sleep(?) IS NOT NULL": pytest.approx(counted[f"{ORM}pg_sleep($1) IS NOT NULL"]),
    }


def test_a_reset_in_between_counts_from_zero_and_a_missed_reading_counts_nothing(shop):
    shop.run("SELECT pg_sleep(0.05); " * 2)
    found = timed(shop, "SELECT pg_stat_statements_reset()", *["SELECT pg_sleep(0)"] * 3)
    ((mean, deviation),) = shop.run(
        f"SELECT mean_exec_time, stddev_exec_time FROM {COUNTED} WHERE query ~ 'pg_sleep'"
    )
    times = found["SELECT pg_sleep(?)"]
    assert (times.mean_ms, times.stddev_ms) == pytest.approx((mean, deviation), abs=1e-6)
    with shop.connect() as connection:
        assert (
            times_between(StatementTotals(), read_totals(PgSession(connection, Stop()), None)) == {}
        )


def test_a_runs_own_role_is_timed_and_an_applications_is_not(shop):
    app = shop.options["dbname"]
    roles = {f"pgwb_{app}": "SELECT md5('a')", app: "SELECT lower('a')"}
    with shop.connect() as connection:
        session = PgSession(connection, Stop())
        before = read_totals(session, None)
        for role, sql in roles.items():
            connection.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{MARKER_PASSWORD}'")
            shop.but(MARKER_PASSWORD, user=role).run(sql)
        assert set(times_between(before, read_totals(session, None))) == {"SELECT md5(?)"}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["11", "17", "18"])
def test_a_statement_has_the_same_name_on_every_version(builds, version):
    names = {
        "/* user 42 */ SELECT id\n  FROM tag WHERE id = -7;": "SELECT id FROM tag WHERE id = ?",
        "SELECT 1 FROM tag WHERE id IN (1, 2)": "SELECT ? FROM tag WHERE id IN (?, …)",
        "SELECT 1 FROM tag WHERE id IN (1,2,3)": "SELECT ? FROM tag WHERE id IN (?, …)",
        "SELECT 1 FROM tag WHERE id IN (1)": "SELECT ? FROM tag WHERE id IN (?)",
        "SELECT 1 FROM tag WHERE 1 IN (id, 2)": "SELECT ? FROM tag WHERE ? IN (id, ?)",
        "SELECT id IN ('1'::int8, '2'::int8), 3 FROM tag": "SELECT id IN (?, …), ? FROM tag",
        "SELECT id = ANY (ARRAY[4, 5]) FROM tag": "SELECT id = ANY (ARRAY[?, …]) FROM tag",
        "SELECT id, id + 1 FROM tag ORDER BY 1": "SELECT id, id + ? FROM tag ORDER BY 1",
        "SELECT id, id + 1 FROM tag ORDER BY 2": "SELECT id, id + ? FROM tag ORDER BY 2",
        "SELECT now() - interval '1 day' FROM tag": "SELECT now() - interval ? FROM tag",
        "SELECT now() - interval '1 day', id FROM tag ORDER BY 2 DESC": (
            "SELECT now() - interval ?, id FROM tag ORDER BY 2 DESC"
        ),
        "SELECT extract(year FROM now()) FROM tag": "SELECT extract(? FROM now()) FROM tag",
        "SELECT now()::date IN (date '2026-01-01', date '2026-01-02') FROM tag": (
            "SELECT now()::date IN (?, …) FROM tag"
        ),
    }
    with Sandbox(builds.get(version), settings=PRELOADED) as sandbox:
        superuser(sandbox).run(SHOP)
        assert set(timed(superuser(sandbox), *names)) == set(names.values())
