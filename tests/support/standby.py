"""A real streaming standby of a sandbox that listens on TCP."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.folders import disk_temp_folder, private_folder
from pgworkbench.system.platforms.interface import EndRequest
from pgworkbench.system.ports import free_port
from pgworkbench.system.processes import Child, run
from tests.support.daemons import wait_for_line
from tests.support.machine import wait_for
from tests.support.postgres import superuser


class Standby:
    """Like a sandbox it has `options` and `password`, so `superuser(standby)` works."""

    def __init__(self, primary):
        self.primary = primary
        self.password = primary.password

    def __enter__(self):
        build = self.primary.build
        how = {"account": self.primary.account, "cwd": Path("/")}
        with ExitStack() as stack:
            folder = stack.enter_context(private_folder(disk_temp_folder(), how["account"]))
            self.data = folder / "data"
            argv = [build.tool("pg_basebackup"), "-D", self.data, "-R", "-c", "fast", "--no-sync"]
            argv += ["-d", make_conninfo(**self.primary.options)]
            copied = run(argv, env={"PGPASSWORD": self.password}, **how)
            assert copied.status == 0, copied.stderr
            self.options = self.primary.options | {"port": str(free_port())}
            argv = [build.tool("postgres"), "-D", self.data, "-p", self.options["port"], "-k", ""]
            with (folder / "log").open("w") as log:
                child = Child(
                    argv,
                    env={"LC_ALL": "C"},
                    stdout=log,
                    end_request=EndRequest.IMMEDIATE_SHUTDOWN,
                    **how,
                )
            stack.enter_context(child)
            wait_for_line(child, folder / "log", "started streaming WAL")
            wait_for_line(child, folder / "log", "ready to accept read")
            self._leave = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._leave.close()

    def catch_up(self):
        with superuser(self.primary).connect() as primary, superuser(self).connect() as standby:
            (written,) = primary.execute("SELECT pg_current_wal_lsn()").fetchone()
            query = "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn"
            wait_for(lambda: standby.execute(query, [written]).fetchone()[0])


@pytest.fixture(scope="module")
def standby(builds):
    """With a `primary` of its own, so that the shared server has no replica."""
    with (
        Sandbox(builds.get("17"), settings={"fsync": "off"}, tcp=True) as primary,
        Standby(primary) as replica,
    ):
        yield replica
