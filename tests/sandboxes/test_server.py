import os
import signal
import stat
import threading
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from pgworkbench.domain.errors import Cancelled, InputError, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.processes import run
from tests.support.machine import all_gone, app, empty_cache, family, segment_exists, wait_for
from tests.support.postgres import CACHE, Database, superuser


def ask(sandbox, statement):
    with superuser(sandbox).connect() as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


@pytest.fixture(scope="module")
def sandbox(builds):
    with Sandbox(builds.get("17"), settings={"fsync": "off", "work_mem": "5MB"}) as sandbox:
        yield sandbox


@pytest.mark.slow
@pytest.mark.parametrize("version", ["11", "12", "13", "14", "15.5", "16", "18"])
def test_each_version_starts_alike(builds, version):
    with Sandbox(builds.get(version, source="conda-forge"), tcp=True) as sandbox:
        assert f"{ask(sandbox, 'SHOW server_version')}.".startswith(f"{version}.")
        assert ask(sandbox, "SHOW server_encoding") == "UTF8"
        assert ask(sandbox, "SELECT max(datcollate::text) FROM pg_database") == "C"
        assert ask(sandbox, "SELECT ('2020-06-01 12:00Z' AT TIME ZONE 'Asia/Tokyo')::text")
        processes, segments = family(sandbox.pid), PLATFORM.shared_memory_of([sandbox.pid])
        assert any(map(segment_exists, segments))
    assert all_gone(processes)
    assert not sandbox.data.parent.exists()
    assert not any(map(segment_exists, segments))


def test_by_default_it_is_closed_to_other_users(sandbox):
    assert ask(sandbox, "SHOW listen_addresses") == ""
    assert stat.S_IMODE(Path(sandbox.options["host"]).stat().st_mode) == 0o700
    assert family(sandbox.pid)[0].uids().effective != 0


def test_over_tcp_it_wants_its_password(postgres):
    assert ask(postgres, "SHOW listen_addresses") == "127.0.0.1"
    assert ask(postgres, "SELECT rolpassword FROM pg_authid WHERE oid = 10").startswith("SCRAM")
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        Database(postgres.options, "wrong").connect()


def test_two_sandboxes_are_not_mistaken_for_one(sandbox, postgres):
    identity = "SELECT system_identifier FROM pg_control_system()"
    assert ask(sandbox, identity) != ask(postgres, identity)


def test_a_plain_role_owns_its_database_and_nothing_else(plain_database):
    with plain_database.connect() as connection:
        connection.execute("CREATE SCHEMA mine")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("CREATE DATABASE other")


def test_settings_of_a_restart_replace_those_of_the_last(sandbox):
    options, odd = sandbox.options, "it's a \\ #\nport = 1"
    sandbox.restart({"Work_Mem": "9MB", "max_connections": "33", "my.text": odd})
    assert (ask(sandbox, "SHOW work_mem"), ask(sandbox, "SHOW my.text")) == ("9MB", odd)
    sandbox.restart()
    assert ask(sandbox, "SHOW max_connections") == "33"
    sandbox.restart({})
    assert (ask(sandbox, "SHOW work_mem"), ask(sandbox, "SHOW max_connections")) == ("5MB", "100")
    assert sandbox.options == options


def test_alter_system_overrides_its_settings(sandbox):
    for statement, expected in (("SET work_mem = '7MB'", "7MB"), ("RESET work_mem", "5MB")):
        ask(sandbox, f"ALTER SYSTEM {statement}")
        ask(sandbox, "SELECT pg_reload_conf()")
        wait_for(lambda expected=expected: ask(sandbox, "SHOW work_mem") == expected)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"work_men": "1MB"}, 'unrecognized configuration parameter "work_men"'),
        ({"shared_buffers": "lots"}, 'invalid value for parameter "shared_buffers"'),
        ({"listen_addresses": "*"}, "sets .listen_addresses. itself"),
        ({"a = 1\nb": "2"}, "not the name of a setting"),
    ],
)
def test_a_bad_setting_is_named_and_forgotten(sandbox, settings, said):
    with pytest.raises(InputError, match=said):
        sandbox.restart(settings)
    sandbox.start()
    assert ask(sandbox, "SHOW work_mem") == "5MB"


def test_a_server_that_cannot_start_says_why(sandbox):
    with pytest.raises(WorkbenchError, match="absent_library"):
        sandbox.restart({"shared_preload_libraries": "absent_library"})
    assert not sandbox.running
    assert "absent_library" in sandbox.log_tail()
    sandbox.start()


def test_closed_and_long_folders_and_a_strict_umask_do_no_harm(builds, tmp_path, monkeypatch):
    deep = tmp_path / ("long, " * 20)
    deep.mkdir(mode=0o700)
    monkeypatch.setenv("TMPDIR", str(deep))
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    umask = os.umask(0o077)
    try:
        with Sandbox(builds.get("17"), parent=deep) as sandbox:
            assert ask(sandbox, "SELECT 1") == 1
    finally:
        os.umask(umask)
    assert list(deep.iterdir()) == []
    assert stat.S_IMODE(deep.stat().st_mode) == 0o700


def test_data_goes_under_a_long_parent_and_the_socket_elsewhere(builds):
    with empty_cache() as place, Sandbox(builds.get("17"), parent=place / ("x" * 110)) as sandbox:
        assert Path(ask(sandbox, "SHOW data_directory")).is_relative_to(place)
    assert not Path(sandbox.options["host"]).exists()


def test_stop_during_initdb_leaves_nothing(builds):
    stop = Stop()
    with empty_cache() as place:
        begun = lambda: list(place.glob("*/data/global/pg_control"))  # noqa: E731
        presser = threading.Thread(target=lambda: (wait_for(begun), stop.request()))
        presser.start()
        with pytest.raises(Cancelled), Sandbox(builds.get("17"), parent=place, stop=stop):
            stop.sleep(60)
        presser.join()
        assert list(place.iterdir()) == []


def test_a_killed_postmaster_leaves_no_busy_backend_or_shared_memory(builds):
    with Sandbox(builds.get("17")) as sandbox:

        def spin():
            with suppress(psycopg.Error):
                ask(sandbox, "DO $$ BEGIN LOOP END LOOP; END $$")

        client = threading.Thread(target=spin)
        client.start()
        busy = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO%'"
        wait_for(lambda: ask(sandbox, busy))
        processes, segments = family(sandbox.pid), PLATFORM.shared_memory_of([sandbox.pid])
        os.kill(sandbox.pid, signal.SIGKILL)
        wait_for(lambda: not sandbox.running)
        assert any(map(segment_exists, segments))
    client.join()
    wait_for(lambda: all_gone(processes) and not any(map(segment_exists, segments)))


def test_it_does_not_outlive_an_app_that_is_killed(builds):
    code = f"""
        from pathlib import Path
        from pgworkbench.sandboxes.builds import Builds
        from pgworkbench.sandboxes.server import Sandbox
        with Sandbox(Builds(Path({str(CACHE)!r})).get("17")) as sandbox:
            print(sandbox.pid, sandbox.data)
            input()
    """
    with app(code) as process:
        pid, data = process.stdout.readline().split()
        processes, segments = family(process.pid), PLATFORM.shared_memory_of([int(pid)])
        assert len(processes) > 4
        assert any(map(segment_exists, segments))
    wait_for(lambda: all_gone(processes))
    assert not Path(data).parent.exists()
    assert not any(map(segment_exists, segments))


def test_the_newest_pgbench_drives_it(builds, sandbox):
    argv = [builds.tool("pgbench"), "-t1", "-nf-", superuser(sandbox).conninfo]
    done = run(argv, feed="SELECT 1")
    assert "processed: 1/1" in done.stdout, done.stderr
