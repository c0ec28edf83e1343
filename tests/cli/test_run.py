import subprocess
import sys

import pytest

from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.system.ports import free_port
from tests.support.postgres import Database

SMALL = ("run", "unique-bloat", "--size", "quick", "--set", "attempts=30")


def test_a_run_as_json_is_what_show_prints(cli):
    answer = cli(*SMALL, "--json")
    run = answer.json
    assert (answer.status, run["status"], run["parameters"]["attempts"]) == (0, "completed", 30)
    assert run["cases"][0]["factors"] == {"server": "17", "method": "plain"}
    dead = {"value": 60, "unit": "count", "low": None, "high": None, "trials": [60]}
    assert run["cases"][0]["metrics"]["dead_tuples"] == dead
    assert {"tps", "rss", "table_size"} <= set(run["cases"][0]["series"])
    assert run["comparisons"][0]["verdict"] == "better"
    assert cli("show", run["id"], "--json").json == run
    assert [each["id"] for each in cli("runs", "--json").json] == [run["id"]]


def test_a_dry_run_shows_the_sql_and_saves_nothing(cli, database):
    answer = cli(*SMALL, "--server", database.conninfo, "--dry-run")
    assert (answer.status, "CREATE UNIQUE INDEX" in answer.out) == (0, True)
    assert database.password not in answer.out + answer.err
    assert cli("runs", "--json").json == []


def test_a_dry_run_gives_its_findings_as_json(cli):
    review = cli("run", "index-tablespace", "--size", "quick", "--dry-run", "--json").json
    (server,) = review["servers"]
    (finding,) = server["findings"]
    assert set(finding) == {"severity", "message", "fix", "code"}
    assert (finding["code"], review["asks"]) == ("fits-in-memory", [])


def test_every_experiment_is_listed_and_described(cli):
    assert [each["id"] for each in cli("experiments", "--json").json] == [e.id for e in EXPERIMENTS]
    assert all(e.question in " ".join(cli("experiments", e.id).out.split()) for e in EXPERIMENTS)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("run", "unique-blot"), 'Did you mean "unique-bloat"'),
        ((*SMALL, "--set", "atempts=5"), 'Did you mean "attempts"'),
        ((*SMALL, "--set", "rows=-5"), "from 1 to"),
        ((*SMALL, "--set", "rows"), "NAME=VALUE"),
        ((*SMALL, "--sandbox", "9.6"), "too old"),
        (("run", "missing.toml"), "Cannot read"),
        (("run", "toast-compression", "--size", "full", "--set", "rows=2000M"), "of disk"),
        (("resume", "7"), "7"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, arguments, words):
    answer = cli(*arguments)
    assert (answer.status, answer.out, words in answer.err) == (2, "", True), answer.err


def test_a_wrong_password_and_a_dead_port(cli, database):
    wrong = Database(database.options, "not-the-password")
    dead = Database(database.options | {"port": str(free_port())}, "not-the-password")
    for server, words in ((wrong, "password"), (dead, "port")):
        answer = cli(*SMALL, "--server", server.conninfo, "--yes")
        assert (answer.status, words in answer.err) == (2, True), answer.err
        assert "not-the-password" not in answer.err


def test_runs_loads_no_qt_and_a_run_loads_no_cluster_code():
    code = (
        "import sys; from pgworkbench.cli.main import main; main(sys.argv[1:]); "
        "print([m for m in sys.modules if any(w in m for w in "
        "('PySide6', 'pyqtgraph', 'matplotlib', 'distributed', 'patroni', '.remote'))])"
    )
    for arguments in (("runs",), SMALL):
        done = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True
        )
        assert done.stdout.splitlines()[-1] == "[]"
