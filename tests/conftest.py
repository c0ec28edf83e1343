"""What every test gets. Fixtures for one topic are in tests/support."""

import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from pgworkbench.cli.main import main
from pgworkbench.workbench.bench import Workbench

# The list of fixture plugins.
pytest_plugins = [
    "pytester",
    "tests.support.postgres",
    "tests.support.german",
    "tests.support.initdb",
    "tests.support.qt",
    "tests.support.pgbouncer",
    "tests.support.platforms",
    "tests.support.scheduling",
    "tests.support.servers",
    "tests.support.monitored",
    "tests.support.sshd",
    "tests.support.standby",
    "tests.support.threads",
    "tests.support.tls",
]

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home folder, and nothing of the developer's own connections or keyring."""
    folder = tmp_path_factory.mktemp("home")
    for name in [
        name for name in os.environ if name.startswith("PG") and name != "PGWORKBENCH_CACHE"
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGWORKBENCH_HOME", str(folder))
    monkeypatch.setenv("PGPASSFILE", str(folder / "pgpass"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return folder


@pytest.fixture
def bench(home):
    with Workbench(home) as bench:
        yield bench


@dataclass
class Answer:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `cli("runs", "--json").json`."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Answer(status, *capsys.readouterr())

    return run
