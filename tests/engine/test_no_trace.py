"""Whatever happens to the app, a server ends as it began, and no password is left anywhere."""

import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
from psycopg import sql

from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.records.servers import Target
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import (
    BRIEF,
    plan_of,
    run_experiment,
    stored_bytes,
    traces,
    wait_for_step,
    warning_codes,
)
from tests.support.machine import all_gone, family, wait_for
from tests.support.postgres import MARKER_PASSWORD, Database, superuser
from tests.support.servers import save_server

# Between them: schemas, databases, a role, an extension, and ALTER SYSTEM over a stored value.
RUNS = [
    "setting-sweep --set scope=server --set work_mem=5MB,6MB --set bgwriter_delay=300ms "
    "--set duration=1",
    "column-masking --set method=none,view",
    "unique-bloat",
    "catalog-bloat",
]


@pytest.mark.slow
@pytest.mark.parametrize("half", [0, 1])
def test_kill_9_at_twenty_moments_and_then_cleanup(bench, builds, cli, half):
    with Sandbox(builds.get("17"), settings={"fsync": "off"}, tcp=True) as sandbox:
        server, cleaned = superuser(sandbox), 0
        with server.connect() as connection:
            connection.execute("ALTER SYSTEM SET work_mem = '7MB'")
            connection.execute("SELECT pg_reload_conf()")
        before = traces(server)
        for seed in range(10 * half, 10 * half + 10):
            argv = [
                sys.executable,
                "-m",
                "pgworkbench",
                "run",
                *RUNS[seed % 4].split(),
                "--size=quick",
            ]
            argv += ["--yes", "--server", Database(server.options, None).conninfo]
            env = os.environ | {"PGPASSWORD": server.password}
            with subprocess.Popen(
                argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as app:
                next(line for line in app.stderr if line.startswith("Preparing"))
                time.sleep(random.Random(seed).random() ** 2 * (2.5 if seed % 4 < 2 else 0.7))
                children = family(app.pid)[1:]
                app.kill()
                begun = sum(line.startswith("Trial") for line in app.stderr)
            wait_for(lambda: all_gone(children))  # noqa: B023
            answer = cli("cleanup", "--yes", "--json", "--server", server.conninfo)
            assert (answer.status, traces(server)) == (0, before), seed
            cleaned += len(answer.json["done"])
            run = bench.runs.get(bench.runs.list()[0].id)
            assert run.header.status in (Status.INTERRUPTED, Status.COMPLETED)
            assert len(run.trials) >= begun - 1
        with server.connect() as connection:
            assert connection.execute("SHOW work_mem").fetchone() == ("7MB",)
    assert cleaned >= 20
    with closing(sqlite3.connect(bench.library.path)) as library:
        assert library.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_cleanup_leaves_a_live_run_alone(bench, cli, database):
    job = bench.experiments.start(
        plan_of(bench, "noise-check", database, scripts="SELECT 1", **BRIEF)
    )
    wait_for_step(job, "Trial 1")
    assert cli("cleanup", "--yes", "--json").json == {"done": [], "left": []}
    assert job.wait().status is Status.COMPLETED


def test_an_object_that_lost_our_mark_is_not_dropped(bench, plain_database):
    job = bench.experiments.start(
        plan_of(bench, "noise-check", plain_database, scripts="SELECT 1", **BRIEF)
    )
    wait_for_step(job, "Trial 1")
    ours = "SELECT nspname FROM pg_namespace WHERE nspname ~ '^pgwb_'"
    with plain_database.connect() as connection:
        (schema,) = connection.execute(ours).fetchone()
        connection.execute(f"COMMENT ON SCHEMA {schema} IS 'mine now'")
        job.wait()
        assert connection.execute(ours).fetchall() == [(schema,)]


def test_the_marker_password_is_in_no_process_log_library_or_export(
    bench, plain_database, tmp_path
):
    job = bench.experiments.start(
        plan_of(bench, "client-scaling", plain_database, clients="1", **BRIEF)
    )
    seen = set()
    for _ in job.events():
        seen |= {" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])}
    for kind in ("json", "csv", "html", "md", "svg"):
        bench.exports.export(job.wait().run_id, tmp_path / f"run.{kind}", masked=False)
    exported = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file())
    assert any("pgbench -n" in command for command in seen)
    assert MARKER_PASSWORD.encode() not in " ".join(seen).encode() + stored_bytes(bench) + exported


@pytest.mark.parametrize("odd", ['it\'s "so"', "100%s <b>", "-x --y", "a=b c\\d"])
def test_odd_names_work_for_server_role_and_database(bench, postgres, odd):
    name = sql.Identifier(odd)
    with superuser(postgres).connect() as admin:
        admin.execute(sql.SQL("CREATE ROLE {} LOGIN CREATEDB PASSWORD 'x'").format(name))
        admin.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(name))
        database = Database(postgres.options | {"user": odd, "dbname": odd}, "x")
        with database.connect() as connection:
            connection.execute(sql.SQL("CREATE TABLE {} AS SELECT 1 AS n").format(name))
        target, read = (
            Target("server", save_server(bench, database, odd)),
            f"TABLE {name.as_string()}",
        )
        for data in ({"table": odd}, {"data": "clone"}):
            run = run_experiment(
                bench, "setting-sweep", target, scripts=read, settings={}, **BRIEF | data
            )
            assert run.spec.cases == ({"server": odd},)
        admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(name))
        admin.execute(sql.SQL("DROP ROLE {}").format(name))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("unique-bloat", {"attempts": 50}),
        ("setting-sweep", BRIEF | {"work_mem": "5MB,6MB"}),
        ("jsonb-indexes", {"rows": 1000, "index": "none,gin", "rounds": 1}),
    ],
)
def test_behind_a_pooler_nothing_leaks_into_other_sessions(
    bench, database, pgbouncer, name, values
):
    pooled, before = pgbouncer.pooled(database), traces(database)
    run = run_experiment(bench, name, pooled, **values)
    assert "pooler" in warning_codes(run)
    assert [trial.invalid for trial in run.trials] == [None, None]
    assert "pooler" in run.unavailable["rss"]
    with pooled.connect() as connection:
        shown = connection.execute("SELECT current_setting('work_mem'), current_schema()")
        assert shown.fetchone() == ("4MB", "public")
    assert traces(database) | {"sessions": []} == before
