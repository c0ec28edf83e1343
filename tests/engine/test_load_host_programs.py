"""Which pgbench a load host runs, and whether it may be trusted with the connection."""

import os

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.loadgen.generator import Route
from pgworkbench.loadgen.hosts import ProcessShell
from pgworkbench.loadgen.pgbench.host_script import host_script
from pgworkbench.loadgen.pgbench.remote import RemotePgbench
from pgworkbench.system.processes import PIPE, Child
from tests.support.postgres import MARKER_PASSWORD
from tests.support.servers import endpoint_for


class ThisMachine:
    """A load host with an environment of its own, that keeps what it is sent."""

    name, encrypted = "here", True

    def __init__(self, **env):
        self._env, self.received = env, []

    def shell(self):
        shell = ProcessShell(Child(["/bin/sh"], stdin=PIPE, env=self._env))
        send = shell.send

        def keep_and_send(text):
            self.received.append(text)
            send(text)

        shell.send = keep_and_send
        return shell


def host_with(builds, version):
    pgbench = builds.get(version, source="conda-forge").tool("pgbench")
    return ThisMachine(PGWORKBENCH_PGBENCH=str(pgbench))


def try_host(host, endpoint):
    RemotePgbench([host], Route(endpoint, None, "ping", {}), Stop())


@pytest.mark.parametrize(
    ("versions", "newest"),
    [
        (["99.2", "9.6.24", "100.1"], "100.1"),
        (["99.9 (Debian 99.9-1.pgdg120+1)", "99.10", "9.6.24"], "99.10"),
        (["99beta1", "98.4"], "99beta1"),
    ],
)
def test_the_newest_pgbench_is_taken(tmp_path, versions, newest):
    folders = [tmp_path / version for version in versions]
    for folder in folders:
        folder.mkdir()
        (folder / "pgbench").write_text(f"#!/bin/sh\necho 'pgbench (PostgreSQL) {folder.name}'\n")
        (folder / "pgbench").chmod(0o755)
    shell = ThisMachine(PATH=os.pathsep.join([*map(str, folders), os.defpath])).shell()
    shell.send(host_script(["--version"], {}, {}, clients=1))
    said = []
    for line in shell.lines():
        said.append(line)
        if line.startswith("@ready"):
            shell.send("go")
    assert f"pgbench (PostgreSQL) {newest}\n" in said


def test_a_host_that_is_too_old_is_refused_before_it_gets_a_password(
    builds, plain_database, monkeypatch
):
    monkeypatch.setenv("PGREQUIREAUTH", "scram-sha-256")
    new, old = host_with(builds, "16"), host_with(builds, "15")
    with endpoint_for(plain_database) as endpoint:
        with pytest.raises(InputError, match=r"load host here.*require_auth.*16 or later there"):
            try_host(old, endpoint)
        try_host(new, endpoint)
    assert MARKER_PASSWORD not in "".join(old.received)
    assert MARKER_PASSWORD in "".join(new.received)


def test_an_old_host_serves_a_connection_that_asks_nothing_of_it(builds, plain_database, tmp_path):
    host = host_with(builds, "11")
    options = {"channel_binding": "prefer", "sslcrldir": str(tmp_path)}
    with endpoint_for(plain_database, options) as endpoint:
        try_host(host, endpoint)
    assert MARKER_PASSWORD in "".join(host.received)
