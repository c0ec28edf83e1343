"""Real PostgreSQL for the tests: one shared server, and a fresh database for each test."""

import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from pgworkbench.sandboxes.builds import Builds
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.paths import cache_folder

# Read at import, before any fixture moves HOME or the cache.
CACHE = cache_folder()
MARKER_PASSWORD = "Marker-7f3a-s3cr3t"


@dataclass(frozen=True)
class Database:
    options: dict[str, str]
    password: str | None

    @property
    def conninfo(self):
        return make_conninfo(**self.options, password=self.password)

    def connect(self, **options):
        return psycopg.connect(self.conninfo, autocommit=True, **options)

    def run(self, sql):
        """In a session of its own. Return the rows of the last statement, if it has any."""
        with self.connect() as connection:
            cursor = connection.execute(sql.encode())
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description is not None else None

    def value(self, sql):
        return self.run(sql)[0][0]

    def but(self, password=None, **options):
        """Another database or role of the same server."""
        return Database(self.options | options, password or self.password)

    def as_superuser(self, sandbox):
        return superuser(sandbox).but(dbname=self.options["dbname"])


def superuser(sandbox):
    return Database(sandbox.options, sandbox.password)


@pytest.fixture(scope="session")
def builds():
    return Builds(CACHE)


@pytest.fixture(scope="session")
def postgres(builds):
    # With the usual 4,096 iterations, the tests' logins would take minutes.
    settings = {"fsync": "off", "max_connections": "100", "scram_iterations": "1"}
    with Sandbox(builds.get("17"), settings=settings, tcp=True) as sandbox:
        _execute(sandbox, f"ALTER ROLE CURRENT_USER PASSWORD '{sandbox.password}'")
        yield sandbox


@pytest.fixture
def database(postgres):
    """An empty database, as the superuser."""
    with _fresh_database(postgres, postgres.options["user"]) as options:
        yield Database(options, postgres.password)


@pytest.fixture
def plain_database(postgres):
    """An empty database, as a role that owns it and may do nothing else."""
    with owned_database(postgres) as database:
        yield database


@contextmanager
def login_role(sandbox, options=""):
    """The name of a role whose password is MARKER_PASSWORD. It must own nothing at the end."""
    role = f"role_{secrets.token_hex(4)}"
    _execute(sandbox, f"CREATE ROLE {role} LOGIN PASSWORD '{MARKER_PASSWORD}' {options}")
    yield role
    _execute(sandbox, f"DROP OWNED BY {role}")
    _execute(sandbox, f"DROP ROLE {role}")


@contextmanager
def owned_database(sandbox, options=""):
    """An empty database, as a new role with these options that owns it."""
    with login_role(sandbox, options) as role, _fresh_database(sandbox, role) as place:
        yield Database(place, MARKER_PASSWORD)


@contextmanager
def _fresh_database(postgres, owner, options=""):
    name = f"test_{secrets.token_hex(4)}"
    _execute(postgres, f"CREATE DATABASE {name} OWNER {owner} TEMPLATE template0 {options}")
    yield postgres.options | {"dbname": name, "user": owner}
    _execute(postgres, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def _execute(postgres, statement):
    superuser(postgres).run(statement)


def client_tool(builds, tool, database, *arguments, check=True, **options):
    """Run psql, pgbench or pg_dump on a database. Its output is bytes."""
    place = make_conninfo(**database.options)
    argv = [builds.tool(tool, at_least_major=17), *map(str, arguments), place]
    env = {"PGPASSWORD": database.password or "", "PGCLIENTENCODING": "UTF8"}
    return subprocess.run(argv, env=env, check=check, capture_output=True, **options)


@pytest.fixture
def other_database(postgres):
    """A second empty database, as the superuser."""
    with _fresh_database(postgres, postgres.options["user"]) as options:
        yield Database(options, postgres.password)


@contextmanager
def database_with(sandbox, options):
    """An empty database that is created with these options, as the superuser."""
    with _fresh_database(sandbox, sandbox.options["user"], options) as place:
        yield Database(place, sandbox.password)
