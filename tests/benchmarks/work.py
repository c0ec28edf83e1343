"""The time that the app reports for work, beside psql's for the same script.

The work runs with the window open, and psql runs the same script between the app's runs. psql's
time is that of its process, less that of a process with an empty script.

"""

import statistics
import tempfile
import time
from pathlib import Path

from pgworkbench.domain.records.servers import Target
from pgworkbench.sandboxes.server import Sandbox
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import open_window, spin_until, start_run
from tests.support.postgres import client_tool, superuser

PAIRS = 12
SETUP = "CREATE TABLE t (id int PRIMARY KEY, n int)"
SCRIPTS = {
    "one long statement": "INSERT INTO t SELECT i, i FROM generate_series(1, 1000000) AS i;",
    "20,000 short statements": "".join(f"INSERT INTO t VALUES ({i}, 0);\n" for i in range(20_000)),
}


def measure():
    with (
        open_window() as window,
        Sandbox(window.context.bench.builds.get("17")) as sandbox,
        tempfile.TemporaryDirectory() as folder,
    ):
        server, path = superuser(sandbox), Path(folder) / "work.sql"
        return [_against_psql(window, server, path, *each) for each in SCRIPTS.items()]


def _against_psql(window, server, path, name, script):
    ours, theirs = [], []
    for _ in range(PAIRS):
        theirs.append(_psql_seconds(window, server, path, script))
        values = {"setup": SETUP, "work": script, "rounds": 1}
        running = start_run(window, "custom", values, (Target("server", server.conninfo),))
        spin_until(lambda running=running: running.status != "running")
        ours.append(window.context.bench.runs.get(running.run_id).trials[0].values["seconds"])
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    detail = (
        f"medians of {statistics.median(ours):.3f} against {statistics.median(theirs):.3f} s; "
        f"pairs from {min(ratios):.3f} to {max(ratios):.3f}"
    )
    return Figure(f"Time of {name}, against psql", statistics.median(ratios), detail, 0.97, 1.03)


def _psql_seconds(window, server, path, script):
    def run(text):
        path.write_text(text)
        start = time.perf_counter()
        client_tool(window.context.bench.builds, "psql", copy, "-Xq", "-f", path)
        return time.perf_counter() - start

    server.run("CREATE DATABASE by_psql")
    (copy := server.but(dbname="by_psql")).run(SETUP)
    seconds = run(script) - run("")
    server.run("DROP DATABASE by_psql")
    return seconds
