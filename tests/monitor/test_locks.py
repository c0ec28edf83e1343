"""Whatever is locked, the Monitor shows all that it can read, and names the rest."""

import threading
from contextlib import contextmanager

import pytest

from pgworkbench.monitor.history import History
from pgworkbench.monitor.sizes import MeasuredSize
from tests.support.monitored import LOOKUP, calls, eventually, look_up, observing, record
from tests.support.postgres import MARKER_PASSWORD

EVENT, KEY = 'public."<b>Event"', 'public."<b>Event_pkey"'


@pytest.fixture
def plain(shop):
    """A role that may not look at the server's files."""
    role = shop.options["dbname"]
    shop.run(f"CREATE ROLE {role} LOGIN PASSWORD '{MARKER_PASSWORD}' IN ROLE pg_monitor")
    return shop.but(MARKER_PASSWORD, user=role)


@contextmanager
def holding(database, command):
    with database.connect() as holder, holder.transaction(force_rollback=True):
        holder.execute(command)
        yield


def sizes(listed):
    return {each.name: each.size for each in listed}


def first_look(database):
    with observing(database) as observer:
        return observer.poll()


def true_size(database, name, function="pg_table_size"):
    return database.value(f"SELECT {function}('{name}')")


@pytest.mark.parametrize("command", [f"REINDEX TABLE {EVENT}", f"CLUSTER {EVENT} USING " + KEY[7:]])
def test_a_superuser_gets_true_sizes_from_the_files(shop, command):
    expected = {name: MeasuredSize(true_size(shop, name)) for name in (EVENT, KEY, "public.tag")}
    with holding(shop, command):
        assert sizes(first_look(shop).relations) == expected


def test_a_reindex_hides_only_the_indexes(shop, plain):
    size = true_size(shop, EVENT)
    with holding(shop, f"REINDEX TABLE {EVENT}"):
        found = sizes(first_look(plain).relations)
    assert found[EVENT] == MeasuredSize(size, estimated=True)
    assert (found[KEY], found["public.tag"]) == (MeasuredSize(partial=True), MeasuredSize(8192))


def test_the_planners_size_serves_only_while_it_is_fresh(shop, plain):
    shop.run("CREATE TABLE t (n int); SELECT pg_stat_force_next_flush()")
    grow = "INSERT INTO t SELECT generate_series(1, 5000)"

    def seen(rows):
        eventually(lambda: shop.value("SELECT pg_stat_get_live_tuples('t'::regclass)") == rows)
        with holding(shop, "LOCK t"):
            return sizes(first_look(plain).relations)["public.t"]

    shop.run(grow)
    assert str(seen(5000)) == "locked"
    shop.run("ANALYZE t")
    assert seen(5000) == MeasuredSize(true_size(shop, "t", "pg_relation_size"), estimated=True)
    shop.run(grow)
    assert str(seen(10000)) == "locked"


def test_a_size_is_remembered_under_a_lock_and_measured_again_soon_after(shop, plain):
    size = true_size(shop, EVENT)
    with observing(plain) as observer:
        for _ in range(30):
            observer.poll()
        with holding(shop, f"LOCK {EVENT}"):
            assert sizes(observer.poll().relations)[EVENT] == MeasuredSize(size, estimated=True)
        *_, poll = (observer.poll() for _ in range(5))
    assert sizes(poll.relations)[EVENT] == MeasuredSize(size)


def test_sessions_that_wait_for_a_row_hide_no_size(shop, plain):
    size, update = true_size(shop, EVENT), f"SELECT FROM {EVENT} WHERE id = 1 FOR UPDATE"
    waiters = [threading.Thread(target=shop.run, args=(update,)) for _ in range(2)]
    with holding(shop, update):
        for each in waiters:
            each.start()
        eventually(lambda: shop.value("SELECT count(*) = 2 FROM pg_locks WHERE NOT granted"))
        poll = first_look(plain)
    for each in waiters:
        each.join()
    assert poll.waits == {"Lock: transactionid": 1, "Lock: tuple": 1}
    assert sizes(poll.relations)[EVENT] == MeasuredSize(size)


@pytest.mark.parametrize("catalog", ["pg_largeobject", "pg_depend", "pg_shdepend", "pg_rewrite"])
def test_a_locked_catalog_hides_no_other(shop, plain, catalog):
    expected = true_size(shop, "pg_attribute", "pg_total_relation_size")
    with holding(shop, f"LOCK {catalog}"):
        poll = first_look(plain)
    found = sizes(poll.catalogs)
    assert not any(poll.problems.values())
    assert (len(found), found["pg_attribute"]) == (10, MeasuredSize(expected))
    assert {name for name, size in found.items() if not size.exact} == {catalog} & found.keys()


def test_a_lock_that_stops_the_planner_is_named_and_the_rest_is_read(shop):
    expected = true_size(shop, "pg_attribute", "pg_total_relation_size")
    with holding(shop, "LOCK pg_statistic"):
        poll = first_look(shop)
    assert poll.values["idle_in_transaction"] == 1
    assert sizes(poll.catalogs)["pg_attribute"] == MeasuredSize(expected)
    assert "locks pg_statistic," in poll.problems["tables"].message


@pytest.mark.parametrize("catalog", ["pg_extension", "pg_authid"])
def test_a_recording_goes_on_under_a_lock_that_stops_new_sessions(shop, catalog):
    history = History()
    with shop.connect() as connection, observing(shop) as observer:
        look_up(connection, 1)
        history.add(0, observer.poll())
        look_up(connection, 3)
        with holding(shop, f"LOCK {catalog}"):
            for at in range(1, 6):
                history.add(at, observer.poll())
    findings = history.findings(60)
    assert (findings.problems, calls(findings)[LOOKUP]) == ({}, 3)


def test_a_serializable_default_does_not_wait_for_a_writer(shop):
    for setting in ("isolation = serializable", "deferrable = on"):
        shop.run(f"ALTER DATABASE {shop.options['dbname']} SET default_transaction_{setting}")
    with holding(shop, "UPDATE tag SET id = 2"):
        assert record(shop).problems == {}
