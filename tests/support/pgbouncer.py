"""A real PgBouncer on loopback, in front of a sandbox that listens on TCP."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from pgworkbench.system.accounts import hand_over, server_account
from pgworkbench.system.folders import private_folder
from pgworkbench.system.platforms.interface import EndRequest
from pgworkbench.system.ports import free_port
from pgworkbench.system.processes import Child
from tests.support.daemons import program, wait_for_line
from tests.support.postgres import Database

_CONFIG = """
[databases]
* = host={host} port={port} auth_user={user}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {listen}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users
admin_users = {user}
pool_mode = {mode}
"""


class PgBouncer:
    """Every role and database of the server is there. `settings` are lines of its ini file."""

    def __init__(self, sandbox, mode="transaction", settings=None):
        self._sandbox = sandbox
        self._mode = mode
        self._settings = settings or {}

    def __enter__(self):
        account, options = server_account(), self._sandbox.options
        with ExitStack() as stack:
            folder = stack.enter_context(private_folder(Path("/tmp"), account))
            self.port = free_port()
            config = _CONFIG.format(**options, listen=self.port, folder=folder, mode=self._mode)
            files = {
                "ini": config + "".join(f"{k} = {v}\n" for k, v in self._settings.items()),
                "users": f'"{options["user"]}" "{self._sandbox.password}"\n',
            }
            for name, text in files.items():
                (folder / name).write_text(text)
                hand_over(folder / name)
            with (folder / "log").open("w") as log:
                child = Child(
                    [program("pgbouncer"), folder / "ini"],
                    cwd=folder,
                    account=account,
                    stdout=log,
                    end_request=EndRequest.KILL,  # On SIGTERM a new one waits for its clients.
                )
            stack.enter_context(child)
            wait_for_line(child, folder / "log", "process up")
            self._leave = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._leave.close()

    def pooled(self, database):
        """The same database and role, through the pooler."""
        return Database(database.options | {"port": str(self.port)}, database.password)

    @property
    def console(self):
        options = self._sandbox.options | {"dbname": "pgbouncer"}
        return self.pooled(Database(options, self._sandbox.password))


@pytest.fixture
def pgbouncer(postgres):
    """In transaction mode, in front of the shared server."""
    with PgBouncer(postgres) as pooler:
        yield pooler
