"""Sandboxes on every platform, also for an administrator."""

from pathlib import Path

import psutil
import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes.kept import KeptSandboxes
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.platforms import PLATFORM
from tests.support.machine import all_gone, app, empty_cache, family, wait_for
from tests.support.postgres import CACHE, superuser


def test_it_shuts_down_cleanly_says_why_it_cannot_start_and_leaves_nothing(builds):
    with Sandbox(builds.get("17")) as sandbox:
        superuser(sandbox).run("CREATE UNLOGGED TABLE t AS SELECT 1")
        with pytest.raises(InputError, match='invalid value for parameter "work_mem"'):
            sandbox.restart({"work_mem": "lots"})
        sandbox.start({"work_mem": "9MB"})
        # A recovery would have emptied the table.
        assert superuser(sandbox).run("SELECT current_setting('work_mem') FROM t") == [("9MB",)]
        processes = family(sandbox.pid)
        sandbox.shut_down(immediate=True)
        assert "received immediate shutdown request" in sandbox.log_tail()
    assert all_gone(processes)
    assert not sandbox.data.parent.exists()


def test_a_hard_kill_leaves_no_server_and_no_folder(builds):
    code = f"""
        import os
        from pathlib import Path
        from pgworkbench.sandboxes.builds import Builds
        from pgworkbench.sandboxes.server import Sandbox
        with Sandbox(Builds(Path({str(CACHE)!r})).get("17")) as sandbox:
            print(os.getpid(), sandbox.pid, sandbox.data.parent)
            input()
    """
    with app(code) as process:
        own, postmaster, folder = process.stdout.readline().strip().split(maxsplit=2)
        server = family(int(postmaster))
        assert len(server) > 4
        for each in family(int(own)) if PLATFORM.kills_descendants else [psutil.Process(int(own))]:
            each.kill()
    wait_for(lambda: all_gone(server) and not Path(folder).exists())


def test_a_kept_one_is_stopped_started_and_removed(builds):
    with empty_cache() as home:
        kept, stop = KeptSandboxes(home), Stop()
        kept.create("shop", builds.get("17"), {}, stop)
        cluster = kept.cluster(kept.get("shop"))
        try:
            first = family(cluster.postmaster())
            kept.shut_down("shop", stop)
            wait_for(lambda: all_gone(first))
            kept.start("shop", builds.get("17"), stop)
            second = family(cluster.postmaster())
        finally:
            kept.remove("shop")
        assert all_gone(second)
        assert not cluster.folder.exists()
