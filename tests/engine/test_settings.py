"""Each scope of a setting, and the servers that refuse it."""

import shlex
import sys

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.events import Paused
from pgworkbench.domain.records.servers import ServerLabel, Target
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import BRIEF, plan_of, run_experiment, traces
from tests.support.postgres import superuser
from tests.support.servers import save_server

READS = BRIEF | {"scripts": "SELECT 1"}


def sweep(bench, *where, **values):
    run = run_experiment(bench, "setting-sweep", *where, **READS | values)
    assert [trial.invalid for trial in run.trials if trial.invalid] == []
    return run


def shown(server, setting):
    with server.connect() as connection:
        return connection.execute(f"SHOW {setting}").fetchone()[0]


def test_the_narrowest_scope_is_chosen(bench):
    values = {
        "work_mem": "5MB",
        "bgwriter_delay": "300ms",
        "shared_buffers": "16MB,32MB",
        "fsync": "off",
    }
    (server,) = bench.experiments.review(plan_of(bench, "setting-sweep", **READS | values)).servers
    scopes = [each.scope.name for each in server.varied_settings.values()]
    assert scopes == ["SESSION", "RELOAD", "RESTART", "RELOAD"]
    assert len(sweep(bench, **values).trials) == 2


def test_undo_restores_the_absence_of_a_value(bench, database):
    before = traces(database)
    sweep(bench, database, bgwriter_delay="300ms,400ms")
    assert (traces(database), shown(database, "bgwriter_delay")) == (before, "200ms")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"fsync": "on,off"}, "only in a sandbox"),
        ({"full_page_writes": "off"}, "only in a sandbox"),
        ({"shared_buffers": "16MB,32MB"}, "restart command"),
        ({"work_mem": "4MB,1kB"}, "must be from 64"),
        ({"work_mme": "4MB"}, 'Did you mean "work_mem"'),
        ({"archive_command": "true"}, "cannot be varied"),
        ({"clients": 5000}, "are free"),
        ({"scale": 20_000, "scripts": "select-only", "max_disk": "1GB"}, "of disk"),
        ({"setup": "ALTER SYSTEM SET work_mem = '1GB'"}, "could not be undone"),
    ],
)
def test_refused_before_anything_changes(bench, database, values, message):
    before = traces(database)
    with pytest.raises(InputError, match=message):
        sweep(bench, database, **values)
    assert (traces(database), bench.runs.list()) == (before, [])


def test_a_plain_role_is_told_the_grant(bench, plain_database):
    with pytest.raises(InputError, match="GRANT SET ON PARAMETER track_io_timing"):
        sweep(bench, plain_database, track_io_timing="on,off")


def test_production_needs_its_name_also_by_a_connection_string(bench, cli, database):
    save_server(bench, database, "live", label=ServerLabel.PRODUCTION)
    run = ("run", "unique-bloat", "--set", "attempts=5", "--server", database.conninfo)
    assert "--yes" in cli(*run).err
    refused = cli(*run, "--yes")
    assert (refused.status, "live is a production server" in refused.err) == (2, True)
    assert cli(*run, "--yes", "--confirm", "live").status == 0
    with pytest.raises(InputError, match="production server"):
        sweep(bench, Target("server", "live"), bgwriter_delay="300ms")


def test_the_users_restart_command_is_run_and_the_first_value_comes_back(bench):
    kept = bench.sandboxes.create("own", "17")
    try:
        options, password = bench.sandboxes.connection(kept.name)
        server = superuser(type("Kept", (), {"options": options, "password": password}))
        app = (
            f"PGWORKBENCH_HOME={shlex.quote(str(bench.home))} {shlex.quote(sys.executable)} -m "
            "pgworkbench sandboxes"
        )
        name = save_server(
            bench, server, "mine", restart_command=f"{app} stop own && {app} start own"
        )
        run = sweep(bench, Target("server", name), shared_buffers="16MB,32MB")
        assert run.spec.method.order == "blocks"
        assert shown(server, "shared_buffers") == "128MB"
    finally:
        bench.sandboxes.remove(kept.name)


def test_by_hand_the_run_waits_for_each_value_and_for_the_first_one_back(bench, builds):
    with Sandbox(builds.get("17"), tcp=True) as sandbox:
        values = READS | {"shared_buffers": "16MB,32MB", "scope": "by-hand"}
        job = bench.experiments.start(plan_of(bench, "setting-sweep", superuser(sandbox), **values))
        asked = []
        for event in job.events():
            if isinstance(event, Paused) and event.text:
                asked.append(event.text.partition(" = ")[2].partition(",")[0])
                sandbox.restart({"shared_buffers": asked[-1]})
        assert (job.wait().status, asked) == ("completed", ["16MB", "32MB", "128MB"])
        assert bench.cleanup.pending() == []
