"""The Monitor reads the same, however a server writes its values and whatever its encodings."""

import secrets
from contextlib import ExitStack

import pytest

from pgworkbench.domain.errors import QueryError
from tests.support.monitored import COUNTED, LOOKUP, SHOP, calls, look_up, record
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import superuser
from tests.support.servers import save_server

UNUSUAL = {
    "datestyle": "German",
    "intervalstyle": "sql_standard",
    "timezone": "'<+0330>-3:30'",
    "extra_float_digits": "-15",
    "quote_all_identifiers": "on",
    "standard_conforming_strings": "off",
}


@pytest.fixture
def encoded(monitored):
    """Make a database in an encoding. Its statements are forgotten afterwards."""
    admin = superuser(monitored)
    with ExitStack() as stack:

        def make(encoding):
            name = f"encoded_{secrets.token_hex(4)}"
            admin.run(f"CREATE DATABASE {name} ENCODING {encoding} TEMPLATE template0")
            stack.callback(admin.run, f"DROP DATABASE {name} WITH (FORCE)")
            database = admin.but(dbname=name, client_encoding="UTF8")
            database.run(SHOP)
            # Another test's statement may have a letter that this encoding lacks.
            database.run("SELECT pg_stat_statements_reset()")
            stack.callback(database.run, "SELECT pg_stat_statements_reset()")
            return database

        yield make


def send(database, raw):
    """Bytes that the server takes as they are."""
    with database.connect(client_encoding="SQL_ASCII") as connection:
        connection.execute(raw)


def test_the_servers_ways_of_writing_values_change_nothing(shop):
    shop.run("VACUUM pg_class")
    vacuumed = shop.value("SELECT pg_stat_get_last_vacuum_time('pg_class'::regclass)")
    for name, value in UNUSUAL.items():
        shop.run(f"ALTER DATABASE {shop.options['dbname']} SET {name} = {value}")
    findings = record(shop, lambda: shop.run(LOOKUP.replace("$1", "1")))
    exact = f"SET extra_float_digits = 3; SELECT total_exec_time FROM {COUNTED}"
    (statement,) = findings.statements
    assert findings.problems == {}
    assert statement.total_ms == shop.value(f"{exact} WHERE queryid = {statement.queryid}")
    assert [c.vacuumed for c in findings.catalogs if c.name == "pg_class"] == [vacuumed]
    assert "public.tag" in [each.name for each in findings.relations]
    assert "tps" in [each.name for each in findings.series]


def test_a_poolers_other_clients_keep_their_date_style(monitored, shop):
    shop.run(f"ALTER DATABASE {shop.options['dbname']} SET datestyle = German")
    with PgBouncer(monitored) as pooler:
        assert record(pooler.pooled(shop)).problems == {}
        assert pooler.pooled(shop).value("SHOW datestyle") == "German, DMY"


@pytest.mark.parametrize(
    ("encoding", "name", "shown"),
    [
        ("LATIN1", b"caf\xe9", "café"),
        ("SQL_ASCII", b"caf\xe9", "caf\ufffd"),
        ("WIN1252", b"caf\xe9\x81", "café\ufffd"),
    ],
)
def test_a_name_without_a_spelling_hides_no_other(encoded, encoding, name, shown):
    database = encoded(encoding)
    send(database, b'CREATE TABLE "%s" AS SELECT 1 AS n' % name)

    def work():
        send(database, b'SELECT n FROM "%s"' % name)
        database.run(LOOKUP.replace("$1", "1"))

    findings = record(database, work)
    assert findings.problems == {}
    assert calls(findings) == {f'SELECT n FROM "{shown}"': 1, LOOKUP: 1}
    assert {f'public."{shown}"', "public.tag"} < {each.name for each in findings.relations}


def test_a_role_named_in_another_encoding_hides_nothing(encoded, shop):
    latin = encoded("LATIN1")
    role = secrets.token_hex(4).encode() + b"\xe9"
    send(latin, b'CREATE ROLE "%s"' % role)
    send(latin, b"""ALTER ROLE "%s" SUPERUSER""" % role)
    oid = shop.value("SELECT max(oid) FROM pg_roles")
    become = f"SELECT set_config('role', pg_get_userbyid({oid}), false) IS NULL; "
    findings = record(shop, lambda: shop.run(become + LOOKUP.replace("$1", "1")))
    send(latin, b'DROP ROLE "%s"' % role)
    assert (findings.problems, calls(findings)) == ({}, {LOOKUP: 1})


@pytest.mark.parametrize(
    ("ours", "theirs", "raw"),
    [
        ("UTF8", "SQL_ASCII", b"caf\xe9"),
        ("LATIN1", "UTF8", "注文".encode()),
        ("LATIN1", "WIN1251", b"plain"),
    ],
)
def test_another_databases_encoding_hides_only_texts(bench, encoded, ours, theirs, raw):
    database = encoded(ours)
    send(encoded(theirs), b'SELECT id AS "%s" FROM tag' % raw)
    with database.connect() as connection:

        def work():
            database.run("SELECT count(*) FROM tag; " * 17)
            look_up(connection, 3)

        findings = record(database, work)
    listed = {(each.text, each.calls) for each in findings.statements}
    # The one that a session ran last still has its text.
    assert {("", 17), (LOOKUP, 3)} <= listed
    assert list(findings.problems) == ["texts"]
    with pytest.raises(QueryError, match="another encoding"):
        bench.monitor.top_statements(save_server(bench, database))
