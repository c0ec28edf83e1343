from pgworkbench.measure import activity
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.statement_times import read_totals, times_between
from pgworkbench.system.stop import Stop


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
        activity.look(session, "ours")
        activity.oldest_snapshot(session, "ours")
        found = times_between(before, read_totals(session, None))
    assert set(found) == {
        "/* checkout */ UPDATE tag SET id = ?",
        "SELECT pg_advisory_xact_lock(id) FROM tag",
    }
