"""A server with pg_stat_statements loaded, for the Monitor."""

import secrets
import time
from contextlib import closing, contextmanager

import pytest

from pgworkbench.domain.stop import Stop
from pgworkbench.monitor.history import History
from pgworkbench.monitor.observer import Observer
from pgworkbench.sandboxes.server import Sandbox
from tests.support.postgres import Database, superuser
from tests.support.servers import endpoint_for

PRELOADED = {"shared_preload_libraries": "pg_stat_statements", "fsync": "off", "autovacuum": "off"}
SHOP = """
CREATE EXTENSION pg_stat_statements;
CREATE TABLE "<b>Event" (id int PRIMARY KEY, body jsonb);
INSERT INTO "<b>Event" SELECT n, jsonb_build_object('n', n) FROM generate_series(1, 5000) n;
CREATE TABLE tag AS SELECT 1 AS id;
"""
# The tests share a server, which keeps the entries of the databases that earlier ones dropped.
COUNTED = "pg_stat_statements JOIN pg_database d ON d.oid = dbid AND datname = current_database()"
LOOKUP = 'SELECT body FROM "<b>Event" WHERE id = $1'
# What an ORM sends: more than 160 characters before anything that tells two statements apart.
ORM = "SELECT " + ", ".join(f"tag.id AS tag_column_{n}" for n in range(12)) + " FROM tag WHERE "


def look_up(connection, times):
    for n in range(times):
        connection.execute(LOOKUP.replace("$1", str(n)), prepare=False)


@contextmanager
def observing(database):
    with endpoint_for(database) as endpoint, closing(Observer(endpoint, Stop())) as observer:
        yield observer


def record(database, work=lambda: None, window=60):
    """Two readings of the statements, with `work` between them."""
    history = History()
    with observing(database) as observer:
        history.add(0, observer.poll())
        work()
        for at in range(1, 6):
            history.add(at, observer.poll())
    return history.findings(window)


def calls(findings):
    return {each.text: each.calls for each in findings.statements}


def eventually(read, seconds=60):
    """The first true value of `read()`."""
    deadline = time.monotonic() + seconds
    while not (value := read()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)
    return value


@pytest.fixture(scope="session")
def monitored(builds):
    with Sandbox(builds.get("17"), settings=PRELOADED, tcp=True) as sandbox:
        yield sandbox


@pytest.fixture
def shop(monitored):
    """A database with the extension and two tables, as the superuser."""
    name = f"shop_{secrets.token_hex(4)}"
    with superuser(monitored).connect() as connection:
        connection.execute(f"CREATE DATABASE {name}")
    database = Database(monitored.options | {"dbname": name}, monitored.password)
    with database.connect() as connection:
        connection.execute(SHOP)
    yield database
    with superuser(monitored).connect() as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
