"""How late a replay's statements start at 1,000 a second, by the server's clock and by its own.

Each statement of the traffic stores a random key, with the time at which the server got it. So the
replay leaves a second row for each key.
"""

import tempfile
from pathlib import Path

from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.experiments import run_experiment
from tests.support.postgres import client_tool, superuser
from tests.support.traffic import logging_server, logs_since

SECONDS, RATE, CLIENTS = 60, 1000, 16
SETTINGS = {"log_statement": "all", "log_line_prefix": "%m [%p] ", "log_destination": "stderr"}
TABLE = "CREATE TABLE beat (key bigint, at timestamptz DEFAULT statement_timestamp())"
SCRIPT = f"\\set key random(1, {2**60})\nINSERT INTO beat (key) VALUES (:key)"
# The call that came earliest, for its time in the log, counts as on time.
LATENESS = """
    SELECT count(*),
           1000 * (percentile_cont(0.99) WITHIN GROUP (ORDER BY later) - min(later)::float8)
    FROM (SELECT extract(epoch FROM max(at) - min(at)) AS later
          FROM beat GROUP BY key HAVING count(*) = 2) AS pairs
"""


def measure():
    with (
        Workbench() as bench,
        logging_server(bench.builds.get("17"), **SETTINGS) as sandbox,
        tempfile.TemporaryDirectory() as folder,
    ):
        (script := Path(folder, "script")).write_text(SCRIPT)
        (server := superuser(sandbox)).run(TABLE)
        options = ["-n", f"-f{script}", f"-c{CLIENTS}", f"-T{SECONDS}", f"-R{RATE}", "-Mextended"]
        with logs_since(sandbox, Path(folder)) as logs:
            client_tool(bench.builds, "pgbench", server, *options)
        bench.workloads.import_files([logs["stderr"]], "beats")
        values = {"data": "existing", "allow_writes": "on", "rounds": 1}
        run = run_experiment(bench, "replay", server, scripts={"saved": "beats"}, **values)
        ((calls, late),) = server.run(LATENESS)
        assert 2 * calls == server.value("SELECT count(*) FROM beat")
    detail = f"{calls:,} calls; the replay itself says {run.trials[0].values['lag_p99_ms']:.1f} ms"
    return [Figure("Milliseconds within which 99% of the calls start", late, detail, at_most=10)]
