"""What the release, commit 0e6b8f7, made opens, cleans up and resumes. Never rewrite its files.

The release's own code made them on a throwaway PostgreSQL 15.6, saved as `service=released`:
unique-bloat and capacity-check ran to their end, and setting-sweep (scope=server) got SIGKILL in
the last trial of its second round. The library was copied before anything opened it again, so that
run is still marked as running, and `leftovers.sql` was written from the server's state. The JSON
(`show --json`), the bundles and the experiment file are the release's exports from that library.

One thing was edited, before the bundles were exported: in the log's pgbench commands, the folder of
the builds became /opt/pgworkbench/builds. A VACUUM followed.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from pgworkbench.domain.records.outcome import RESUMED
from pgworkbench.sandboxes.server import Sandbox
from tests.support.platforms import linux_only
from tests.support.postgres import client_tool, superuser
from tests.support.stored import FIXTURES, lost

RELEASE = FIXTURES / "0e6b8f7"
RUNS = {"unique-bloat": 1, "capacity-check": 2, "setting-sweep": 3}
SWEEP = RUNS["setting-sweep"]
STEPS = [
    "end the run's sessions",
    "put the setting random_page_cost back to 4",
    "put the setting work_mem back to 6MB",
    "drop database pgwb_523f3ca9bf4a",
    "drop database pgwb_f6177c5c156c",
]
AFTER_THE_KILL = {
    "databases": ["pgwb_523f3ca9bf4a", "pgwb_f6177c5c156c"],
    "schemas": [],
    "stored": {"random_page_cost": "1.5", "work_mem": "16MB"},
    "shown": ("1.5", "16MB"),
}
BEFORE_THE_RUN = {
    "databases": [],
    "schemas": [],
    "stored": {"work_mem": "6MB"},
    "shown": ("4", "6MB"),
}


@pytest.fixture
def library(home):
    return shutil.copyfile(RELEASE / "library.sqlite", home / "library.sqlite")


@pytest.fixture
def server(builds, home, monkeypatch):
    """The library's saved server, as the kill left it."""
    with Sandbox(builds.get("15.6"), settings={"fsync": "off"}, tcp=True) as sandbox:
        lines = [f"{key}={value}\n" for key, value in sandbox.options.items()]
        (home / "services").write_text("".join(["[released]\n", *lines]))
        monkeypatch.setenv("PGSERVICEFILE", str(home / "services"))
        (home / "pgpass").touch(mode=0o600)
        (home / "pgpass").write_text(f"*:*:*:*:{sandbox.password}\n")
        server = superuser(sandbox)
        client_tool(
            builds, "psql", server, "-Xv", "ON_ERROR_STOP=1", "-f", RELEASE / "leftovers.sql"
        )
        assert state_of(server) == AFTER_THE_KILL
        yield server


def state_of(server):
    def names(sql):
        return sorted(name for (name,) in server.run(sql) if name.startswith("pgwb_"))

    stored = "SELECT name, setting FROM pg_file_settings WHERE sourcefile LIKE '%.auto.conf'"
    return {
        "databases": names("SELECT datname FROM pg_database"),
        "schemas": names("SELECT nspname FROM pg_namespace"),
        "stored": dict(server.run(stored)),
        "shown": (server.value("SHOW random_page_cost"), server.value("SHOW work_mem")),
    }


def stored_rows(library, sql):
    with closing(sqlite3.connect(library)) as connection:
        return connection.execute(sql).fetchall()


def released(name):
    return json.loads((RELEASE / f"{name}.json").read_text(encoding="utf-8"))


def table_under(title, text, separator):
    """The cells of the lines from a title to the end of its table, without Markdown's rule."""
    lines = re.search(rf"^(?:#+ )?{re.escape(title)}\n+((?:.+\n)+)", text, re.M)[1].splitlines()
    rows = [re.split(separator, line.strip("| ").replace("\\_", "_")) for line in lines]
    return [row for row in rows if set(row) != {"---"}]


@pytest.mark.parametrize("name", ["unique-bloat", "capacity-check"])
def test_a_finished_run_opens_whole(library, cli, name):
    assert lost(cli("show", RUNS[name], "--json").json, released(name)) == []


def test_an_unfinished_run_opens_whole_and_is_judged_anew(library, cli):
    """It has no stored outcome. Today's ratio is that of the figures shown, of all its trials."""
    found = cli("show", RUNS["setting-sweep"], "--json").json
    assert set(lost(found, released("setting-sweep"))) == {"conclusion", "comparisons"}
    baseline, candidate = (case["metrics"]["tps"]["value"] for case in found["cases"])
    first = found["comparisons"][0]
    assert (first["metric"], first["verdict"]) == ("tps", "inconclusive")
    assert first["ratio"] == pytest.approx(candidate / baseline)


@pytest.mark.parametrize(
    ("name", "first_row"),
    [
        ("unique-bloat", ["plain", "account_pkey", "32 kB", "500"]),
        (
            "capacity-check",
            ["rate 100", "108/s (63.2/s to 153/s)", "not available", "inconclusive"],
        ),
    ],
)
def test_a_table_reads_the_same_everywhere(library, cli, tmp_path, name, first_row):
    (table,) = [table for table in released(name)["tables"] if table["rows"]]
    title, cells = table["title"], [table["columns"], *table["rows"]]
    assert cells[1] == first_row
    assert table in cli("show", RUNS[name], "--json").json["tables"]
    assert table_under(title, cli("show", RUNS[name]).out, r" {2,}") == cells
    report = tmp_path / "report.md"
    assert cli("export", RUNS[name], "-o", report).status == 0
    assert table_under(title, report.read_text(encoding="utf-8"), r" \| ") == cells


@pytest.mark.parametrize("name", ["capacity-check", "setting-sweep"])
def test_a_bundle_imports_whole(cli, name):
    expected = released(name) | {"id": 1}
    # An export masks these.
    expected["server_details"][0] |= {"host": "host-1.invalid", "role": "role_1"}
    assert cli("import", RELEASE / f"{name}.pgwb").status == 0
    assert lost(cli("show", 1, "--json").json, expected) == []


def test_the_experiment_file_plans_the_same_run(library, bench):
    plan = bench.experiments.plan(bench.experiments.request(str(RELEASE / "setting-sweep.toml")))
    assert lost(plan.parameters, released("setting-sweep")["parameters"]) == []
    assert list(plan.targets) == ["released"]


def test_the_killed_run_shows_as_interrupted(library, cli):
    assert stored_rows(library, f"SELECT status FROM run WHERE id = {SWEEP}") == [("running",)]
    statuses = {run["id"]: run["status"] for run in cli("runs", "--json").json}
    assert statuses == {1: "completed", 2: "completed", SWEEP: "interrupted"}


@linux_only
def test_cleanup_undoes_the_whole_journal(library, server, cli):
    assert stored_rows(library, "SELECT count(*) FROM undo") == [(len(STEPS),)]
    # A session that outlived the kill, outside the databases that are dropped.
    with server.connect(application_name="pgworkbench 5dd3322b78bb") as orphan:
        pid = orphan.info.backend_pid
        answer = cli("cleanup", "--yes", "--json")
        assert server.run(f"SELECT pid FROM pg_stat_activity WHERE pid = {pid}") == []
    assert (answer.status, answer.json["left"]) == (0, [])
    assert sorted(answer.json["done"]) == sorted(f"released: {step}" for step in STEPS)
    assert state_of(server) == BEFORE_THE_RUN
    assert stored_rows(library, "SELECT * FROM undo") == []


@linux_only
def test_the_killed_run_resumes_after_its_finished_round(library, server, bench, cli):
    before = bench.runs.get(SWEEP).trials
    assert [trial.round for trial in before] == [0, 0, 1]

    answer = cli("resume", SWEEP, "--yes", "--json")

    assert answer.status == 0, answer.err
    stored = released("setting-sweep")
    assert (answer.json["status"], answer.json["uid"]) == ("completed", stored["uid"])
    first, second, cut_short, *new = bench.runs.get(SWEEP).trials
    assert (first, second) == before[:2]
    assert (cut_short.values, cut_short.invalid.code) == (before[2].values, RESUMED)
    assert sorted((t.round, t.case, t.invalid) for t in new) == [(1, 0, None), (1, 1, None)]
    for case, (now, then) in enumerate(zip(answer.json["cases"], stored["cases"], strict=True)):
        (again,) = [trial.values["tps"] for trial in new if trial.case == case]
        assert again > 0
        assert now["factors"] == then["factors"]
        assert now["metrics"]["tps"]["trials"] == [then["metrics"]["tps"]["trials"][0], again]
    assert state_of(server) == BEFORE_THE_RUN
    assert stored_rows(library, "SELECT * FROM undo") == []
