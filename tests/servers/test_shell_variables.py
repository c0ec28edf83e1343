"""The shell's `PG*` variables: none for a sandbox, and the same for all clients of a server."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgworkbench.domain.stop import Stop
from pgworkbench.servers.client_tools import portable
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system.processes import run
from tests.support.servers import endpoint_for

SEEN = """
SELECT concat_ws('|', current_setting('TimeZone'), current_setting('DateStyle'),
                 current_setting('geqo'), current_setting('enable_indexscan'))
"""
DEFAULTS, FROM_THE_SHELL = "UTC|ISO, MDY|on|on", "Asia/Tokyo|German, DMY|off|off"
SETTINGS = {
    "PGTZ": "Asia/Tokyo",
    "PGDATESTYLE": "German",
    "PGGEQO": "off",
    "PGOPTIONS": "-c enable_indexscan=off",
}
OBSTACLES = {
    "PGCHANNELBINDING": "require",
    "PGSSLMODE": "verify-full",
    "PGREQUIRESSL": "1",
    "PGSSLROOTCERT": "system",
    "PGSSLNEGOTIATION": "direct",
    "PGGSSENCMODE": "require",
    "PGREQUIREAUTH": "md5",
    "PGSERVICE": "gone",
    "PGCLIENTENCODING": "none-such",
    "PGTARGETSESSIONATTRS": "standby",
    "PGCONNECT_TIMEOUT": "soon",
    "PGPORT": "none",
    "PGPASSWORD": "another",
    "PGTZ": "Nowhere/Land",
}


@pytest.fixture
def shell(monkeypatch):
    def export(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return export


def seen_by_us(endpoint, **how):
    with endpoint.connect(**how) as connection:
        return connection.execute(SEEN).fetchone()[0]


def seen_by_psql(postgres, text, env):
    done = run([postgres.build.tool("psql"), "-XAtwc", SEEN, text], env=env)
    return done.stdout.strip() or done.stderr


@pytest.mark.parametrize("variables", [SETTINGS, OBSTACLES])
def test_no_variable_reaches_a_sandbox(postgres, shell, variables):
    shell(variables)
    with Endpoint(postgres.profile("17"), postgres.password) as endpoint:
        assert seen_by_us(endpoint) == seen_by_psql(postgres, *endpoint.client()) == DEFAULTS
        assert endpoint.protections == {}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, FROM_THE_SHELL), ({"TimeZone": "Europe/Oslo"}, "Europe/Oslo|German, DMY|off|off")],
)
def test_all_clients_of_a_server_get_the_same(postgres, shell, settings, expected):
    shell(SETTINGS)
    with endpoint_for(postgres) as endpoint:
        assert seen_by_us(endpoint, settings=settings) == expected
        assert seen_by_psql(postgres, *endpoint.client(settings=settings)) == expected
        options = endpoint.direct_options(None, "load", settings, Stop())
    text, _, env = portable(options, with_password=False)
    assert seen_by_psql(postgres, text, env | {"PGPASSWORD": postgres.password}) == expected


def test_a_pooler_passes_the_time_zone_on(postgres, pgbouncer, database, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PGTZ", "Asia/Tokyo")
        with endpoint_for(pgbouncer.pooled(database)) as endpoint:
            seen = {seen_by_us(endpoint), seen_by_psql(postgres, *endpoint.client())}
    assert seen == {"Asia/Tokyo|ISO, MDY|on|on"}


def test_logins_at_the_same_time_do_not_mix_and_leave_the_variables(postgres, shell):
    shell(SETTINGS)
    sandbox = Endpoint(postgres.profile("17"), postgres.password)
    endpoints = [each for _ in range(8) for each in (sandbox, endpoint_for(postgres))]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(seen_by_us, endpoints)) == [DEFAULTS, FROM_THE_SHELL] * 8
    assert subprocess.check_output(["printenv", "PGTZ"], text=True) == "Asia/Tokyo\n"
