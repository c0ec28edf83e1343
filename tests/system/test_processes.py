import os
import resource
import signal
import sys
import threading
from pathlib import Path

import pytest

from pgworkbench.domain.errors import Cancelled, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.system.processes import Child, run
from tests.support.machine import all_gone, app, family, wait_for

STUBBORN = ["sh", "-c", "trap '' TERM; sleep 300 & echo ready; wait"]


def test_run_returns_status_and_both_streams():
    done = run(["sh", "-c", "cat; echo é >&2; exit 3"], feed="fed")
    assert (done.status, done.stdout, done.stderr) == (3, "fed", "é\n")


def test_libpq_variables_reach_a_child_only_when_given(monkeypatch):
    monkeypatch.setenv("PGDATABASE", "inherited")
    done = run(["sh", "-c", 'echo "$PGDATABASE,$PGUSER"'], env={"PGUSER": "given"})
    assert done.stdout == ",given\n"


def test_a_frozen_app_gives_children_the_original_library_path(monkeypatch):
    from pgworkbench.system.platforms import PLATFORM

    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", "/bundle")
    monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", "/original")
    assert PLATFORM.child_environment()["LD_LIBRARY_PATH"] == "/original"


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(WorkbenchError, match=r"Could not start .*absent"):
        run([tmp_path / "absent"])


def test_a_time_out_is_an_error():
    with pytest.raises(WorkbenchError, match="did not end within"):
        run(["sleep", "300"], timeout=0.05)


def test_stop_interrupts_a_command(tmp_path):
    stop, sign = Stop(), tmp_path / "started"
    presser = threading.Thread(target=lambda: (wait_for(sign.exists), stop.request()))
    presser.start()
    with pytest.raises(Cancelled):
        run(["sh", "-c", 'touch "$0"; exec sleep 300', sign], stop=stop)
    presser.join()


def test_a_child_that_ignores_its_signal_is_killed_with_its_children():
    with Child(STUBBORN) as child:
        child.process.stdout.readline()
        processes = family(child.pid)
        child.end(grace=0.05)
    assert len(processes) == 2
    wait_for(lambda: all_gone(processes))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_children_and_folders_do_not_outlive_the_app(ending):
    code = """
        from pgworkbench.system.folders import private_folder
        from pgworkbench.system.processes import Child
        with private_folder() as folder, Child(["sleep", "300"]) as child:
            print(folder, child.pid)
            input()
    """
    with app(code) as process:
        folder, pid = process.stdout.readline().split()
        processes = family(process.pid)
        assert int(pid) in [each.pid for each in processes]
        assert Path(folder).is_dir()
        os.kill(process.pid, ending)
        wait_for(lambda: all_gone(processes))
    assert not Path(folder).exists()


def test_the_open_file_limit_rises_for_children_but_not_past_the_hard_one():
    code = """
        import resource
        from pgworkbench.system.platforms import PLATFORM
        from pgworkbench.system.processes import run
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 900))
        for wanted in (500, 200, 5000):
            PLATFORM.allow_open_files(wanted)
            print(run(["sh", "-c", "ulimit -n"]).stdout, end="")
    """
    assert resource.getrlimit(resource.RLIMIT_NOFILE)[1] >= 900
    with app(code) as process:
        assert process.stdout.read().split() == ["500", "500", "900"]
