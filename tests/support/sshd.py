"""A real OpenSSH server on loopback, with keys, config and known hosts of its own.

With the `sshd` fixture, `sshd.destination` logs in as the user who runs the tests, and no other
destination can be reached.
"""

import getpass
import os
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from pgworkbench.system.folders import private_folder
from pgworkbench.system.ports import free_port
from pgworkbench.system.processes import Child, run
from tests.support.daemons import program, wait_for_line

_SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/user_key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin prohibit-password
PermitUserRC no
SetEnv HOME={folder}
"""
_CLIENT = """
Host stranger
    UserKnownHostsFile /dev/null
Host keyless
    PubkeyAuthentication no
Host behind-bastion
    ProxyJump bastion
Host bastion behind-bastion stranger keyless
    HostName 127.0.0.1
    Port {port}
    ProxyCommand none
Host *
    ProxyCommand false
    User {user}
    IdentityFile {folder}/user_key
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known_hosts
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    UpdateHostKeys no
    KexAlgorithms curve25519-sha256
"""


class Sshd:
    """Its config also has `behind-bastion` (a jump), `stranger` (unknown key) and `keyless`."""

    destination = "bastion"

    def __enter__(self):
        with ExitStack() as stack:
            folder = stack.enter_context(private_folder())
            self.port = free_port()
            self.config = folder / "ssh_config"
            for key in ("host_key", "user_key"):
                made = run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key])
                assert made.status == 0, made.stderr
            values = {"folder": folder, "port": self.port, "user": getpass.getuser()}
            self.config.write_text(_CLIENT.format(**values))
            (folder / "sshd_config").write_text(_SERVER.format(**values))
            host_key = (folder / "host_key.pub").read_text()
            (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {host_key}")
            if os.geteuid() == 0:
                # As root, sshd insists on the empty folder that its service would have made.
                Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
            log = folder / "log"
            argv = [program("sshd"), "-D", "-e", "-f", folder / "sshd_config"]
            with log.open("w") as file:
                self._child = stack.enter_context(Child(argv, stdout=file))
            stack.callback(self.drop)
            wait_for_line(self._child, log, "Server listening")
            self._leave = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._leave.close()

    def drop(self):
        """Cut every session. New ones are still accepted."""
        for process in psutil.Process(self._child.pid).children(recursive=True):
            with suppress(psutil.Error):
                if process.name().startswith("sshd"):
                    process.kill()


@pytest.fixture(scope="session")
def _sshd():
    with Sshd() as server:
        yield server


@pytest.fixture
def sshd(_sshd, monkeypatch):
    monkeypatch.setenv("PGWORKBENCH_SSH_CONFIG", str(_sshd.config))
    return _sshd
