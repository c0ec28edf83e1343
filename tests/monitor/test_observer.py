import threading
from collections import Counter
from datetime import UTC, datetime
from functools import partial

import pytest

from pgworkbench.domain.errors import QueryError
from pgworkbench.measure.statements.read_only_session import reading, rows
from pgworkbench.measure.statements.stat_statements import (
    StatementCounters,
    StatementEntry,
    StatementFigures,
)
from pgworkbench.monitor.activity import Transactions, read_sessions, read_transactions
from pgworkbench.monitor.history import History
from pgworkbench.monitor.observer import Poll
from pgworkbench.monitor.sizes import MeasuredSize, Sizes
from pgworkbench.monitor.statements import Order, ranked
from pgworkbench.monitor.storage import read_catalogs
from pgworkbench.sandboxes.server import Sandbox
from tests.support.monitored import (
    LOOKUP,
    PRELOADED,
    SHOP,
    calls,
    eventually,
    look_up,
    observing,
    record,
)
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import MARKER_PASSWORD, Database, superuser


def read(database, reader):
    with database.connect() as connection, reading(connection):
        return reader(connection)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["11", "13", "18"])
def test_every_part_is_read_by_a_superuser_and_by_a_plain_role(builds, version):
    with Sandbox(builds.get(version), settings=PRELOADED, tcp=True) as sandbox:
        admin = superuser(sandbox)
        plain = Database(admin.options | {"user": "plain"}, MARKER_PASSWORD)
        with admin.connect() as theirs:
            theirs.execute(f"{SHOP} CREATE ROLE plain LOGIN PASSWORD '{MARKER_PASSWORD}'")
            theirs.execute('GRANT SELECT ON "<b>Event" TO plain')
            with plain.connect() as own:

                def work():
                    look_up(theirs, 7)
                    look_up(own, 3)

                size = admin.value("""SELECT pg_table_size('"<b>Event"')""")
                for database, seen in ((admin, 10), (plain, 3)):
                    findings = record(database, work)
                    assert findings.problems == {}
                    assert calls(findings) == {LOOKUP: seen}
                    assert findings.relations[0].name == 'public."<b>Event"'
                    assert findings.relations[0].size == MeasuredSize(size)
                    assert "pg_attribute" in [each.name for each in findings.catalogs]
                    series = {each.name: each.y for each in findings.series}
                    assert series["connections"].min() >= 2
                    assert series["database_size"][0] > 2**20
                    assert len(series["tps"])
            with theirs.transaction():
                theirs.execute('LOCK "<b>Event", pg_largeobject')
                by_admin, by_plain = record(admin), record(plain)
            assert by_admin.problems == by_plain.problems == {}
            assert by_admin.relations[0].size == MeasuredSize(size)
            assert [each.name for each in by_plain.relations if not each.size.exact] == [
                'public."<b>Event"'
            ]


def test_a_window_holds_only_its_own_calls_and_the_totals_are_left_alone(shop):
    with shop.connect() as connection:
        look_up(connection, 20)
        findings = record(shop, lambda: look_up(connection, 5))
    assert (calls(findings), findings.seconds) == ({LOOKUP: 5}, 5)
    assert calls(record(shop, window=None))[LOOKUP] == 25


def test_a_reset_by_somebody_else_counts_from_zero(shop):
    with shop.connect() as connection:
        look_up(connection, 2)

        def work():
            connection.execute("SELECT pg_stat_statements_reset()")
            look_up(connection, 6)

        assert calls(record(shop, work))[LOOKUP] == 6


def test_an_evicted_entry_counts_from_zero():
    idle, began = StatementEntry(StatementFigures(4, 1)), datetime.now(UTC)
    before = StatementCounters(
        {(1, 7): StatementEntry(StatementFigures(100, 9)), (1, 8): idle, (1, 9): idle}
    )
    now = StatementCounters(
        {
            (1, 7): StatementEntry(StatementFigures(3, 1)),
            (1, 8): idle,
            (1, 9): StatementEntry(StatementFigures(6, 2), began),
        }
    )
    assert now.since(before) == {7: StatementFigures(3, 1), 9: StatementFigures(6, 2)}


def test_statements_rank_by_each_measure(shop):
    with shop.connect() as connection:

        def work():
            look_up(connection, 9)
            connection.execute("SELECT pg_sleep(1)")
            connection.execute("SET work_mem = '64kB'")
            connection.execute("SELECT count(*) FROM generate_series(1, 20000)")

        statements = record(shop, work).statements
    first = {order: ranked(statements, order, 1)[0].text for order in Order}
    assert first[Order.TOTAL] == first[Order.MEAN] == "SELECT pg_sleep($1)"
    assert first[Order.CALLS] == LOOKUP
    assert "generate_series" in first[Order.IO]


def test_a_password_in_a_statement_is_not_kept(shop):
    role = shop.options["dbname"]
    with shop.connect() as connection:
        create = f"CREATE ROLE {role} PASSWORD '{MARKER_PASSWORD}'"
        (statement,) = record(shop, lambda: connection.execute(create)).statements
    assert (statement.text, statement.runnable) == (f"CREATE ROLE {role} PASSWORD …", False)


def test_a_missing_extension_is_explained_and_the_rest_is_still_read(database):
    findings = record(database)
    assert "CREATE EXTENSION" in findings.problems["statements"].hint
    assert findings.catalogs
    with database.connect() as connection:
        connection.execute("CREATE EXTENSION pg_stat_statements")
    assert "not loaded" in record(database).problems["statements"].message


def test_the_session_cannot_write_and_keeps_no_setting(shop):
    with shop.connect() as connection:
        with reading(connection):
            with pytest.raises(QueryError, match="read-only"):
                rows(connection, "DELETE FROM public.tag RETURNING id")
            assert rows(connection, "SHOW lock_timeout") == [{"lock_timeout": "250ms"}]
        assert connection.execute("SHOW statement_timeout").fetchone() == ("0",)


def test_a_locked_tables_waiter_is_seen(shop):
    with shop.connect() as holder, shop.connect() as waiter:
        with holder.transaction():
            holder.execute('LOCK "<b>Event"')
            thread = threading.Thread(target=look_up, args=(waiter, 1))
            thread.start()
            eventually(lambda: read(shop, read_sessions)[1]["Lock: relation"])
            values, _ = read(shop, read_sessions)
        thread.join()
    assert (values["wait_lock"], values["idle_in_transaction"]) == (1, 1)


def test_temporary_tables_show_as_dead_catalog_rows(shop):
    with shop.connect() as connection:
        for _ in range(20):
            connection.execute("CREATE TEMP TABLE t (a int, b int) ON COMMIT DROP")
    catalogs = partial(read, shop, lambda connection: read_catalogs(connection, Sizes()))
    assert eventually(lambda: [c for c in catalogs() if c.name == "pg_attribute" and c.dead])


def test_the_rate_adds_up_to_the_transactions_that_were_made(shop):
    before = read(shop, read_transactions)
    with shop.connect() as connection:
        look_up(connection, 2000)

    def counted():
        now = read(shop, read_transactions)
        total = now.rate_since(before, ours=0) * (now.at - before.at)
        return total if total >= 2000 else None

    # Logging in and looking are transactions too.
    assert eventually(counted) < 2200


def test_the_rate_leaves_out_our_own_transactions_and_skips_a_restart():
    before = Transactions(10, {1: (100, "a"), 2: (900, "a")})
    assert Transactions(12, {1: (141, "a")}).rate_since(before, ours=1) == 20
    assert Transactions(12, {1: (141, "b")}).rate_since(before, ours=1) is None
    assert Transactions(12, {1: (5, "a")}).rate_since(before, ours=1) is None


def test_history_is_bounded():
    history = History(kept_seconds=10)
    for at in range(100):
        history.add(at, Poll(values={"tps": at}, waits=Counter({"IO": at % 2})))
    findings = history.findings(4)
    assert findings.series[0].x.tolist() == list(range(89, 100))
    assert findings.waits == [("IO", 0.5)]


def test_pgbouncer_shows_its_pools_and_traffic(monitored, shop):
    with PgBouncer(monitored) as pooler, pooler.pooled(shop).connect() as client:
        with observing(pooler.pooled(shop)) as observer:
            observer.poll()
            look_up(client, 50)
            poll = observer.poll()
        with observing(pooler.console) as observer:
            alone = observer.poll()
        assert client.execute("SHOW lock_timeout").fetchone() == ("0",)
    (pool,), (traffic,) = poll.pools, poll.traffic
    assert (pool.database, pool.mode, pool.clients) == (shop.options["dbname"], "transaction", 2)
    assert traffic.queries_per_second > traffic.transactions_per_second > 0
    assert alone.pools
    assert "console" in alone.problems["tables"].message


def test_a_console_that_is_closed_to_the_role_says_how_to_open_it(pgbouncer, plain_database):
    findings = record(pgbouncer.pooled(plain_database))
    assert "stats_users" in findings.problems["pooler"].hint
    assert (findings.pools, bool(findings.catalogs)) == (None, True)
