"""TPS under the app with its window open, beside bare pgbench with the same script and clients.

The first figure is what a workload of the user's gets: the app has pgbench log every latency, which
the bare one does not. A look-up by key is the worst case for that.

Runs one after the other cannot resolve 3%, so both run at once, with their server, on one core. The
app's own CPU would slow both alike there, so it runs on another, and its share of the machine is
then taken off its side.
"""

import os
import re
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pgworkbench.domain.records.runs import LogLine
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.processes import Child
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import open_window, spin_until, start_run
from tests.support.postgres import superuser

SECONDS, ROUNDS, CLIENTS = 12, 6, 2
# The same as pgbench's select-only at scale 1.
SCRIPT = "\\set aid random(1, 100000)\nSELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
BESIDE_THE_LOAD = "SELECT pid FROM pg_stat_activity WHERE application_name ~ ' (probe|event)$'"
LOADS = {
    "TPS of your own workload under the app, against bare pgbench": (
        "setting-sweep",
        {"scripts": SCRIPT, "data": "existing", "settings": {}},
        0.95,
    ),
    "The same for a built-in load that logs no latencies": (
        "client-scaling",
        {"workload": "select-only", "scale": 1},
        0.97,
    ),
}


def measure(loads=LOADS):
    with (
        open_window() as window,
        Sandbox(window.context.bench.builds.get("17")) as sandbox,
        tempfile.TemporaryDirectory() as folder,
    ):
        script = Path(folder) / "script.sql"
        script.write_text(SCRIPT)
        server = superuser(sandbox)
        with server.connect() as connection:
            for statement in (*pgbench_tables.statements(1), "VACUUM (FREEZE, ANALYZE)"):
                connection.execute(statement)
        return [_figure(window, sandbox, script, name, *load) for name, load in loads.items()]


def _figure(window, sandbox, script, name, experiment, values, goal):
    server, bench = superuser(sandbox), window.context.bench
    values = values | {"clients": CLIENTS, "duration": SECONDS, "warmup": 0, "rounds": ROUNDS}
    argv = [
        bench.builds.tool("pgbench"),
        "-n",
        f"--file={script}",
        f"-c{CLIENTS}",
        f"-T{SECONDS}",
        server.conninfo,
    ]
    bare, used, pinned, beside_it = [], {}, set(), set()

    def beside(event):
        if isinstance(event, LogLine) and event.kind == "command":
            bare.append(Child(argv))

    def pin_and_count():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                title = " ".join(process.cmdline())
                if process.pid not in pinned and re.search("postgres|pgbench", process.name()):
                    pinned.add(process.pid)
                    process.cpu_affinity([min(os.sched_getaffinity(0))])
                    beside_it.update(pid for (pid,) in server.run(BESIDE_THE_LOAD))
                if "Xvfb" in title or process.pid in beside_it:
                    used.setdefault(process.pid, [sum(process.cpu_times()[:2]), 0])[1] = sum(
                        process.cpu_times()[:2]
                    )

    running = start_run(window, experiment, values, (Target("server", server.conninfo),))
    running.happened.connect(beside)
    spin_until(lambda: bare)
    start, own, ours = time.monotonic(), time.process_time(), 0.0

    def ended():
        nonlocal ours
        began = time.thread_time()
        pin_and_count()
        ours += time.thread_time() - began
        return running.status != "running"

    spin_until(ended, every_ms=100)
    cpu = time.process_time() - own - ours + sum(last - first for first, last in used.values())
    share = cpu / (time.monotonic() - start)
    theirs = []
    for child in bare:
        with child:
            theirs.append(float(re.search(r"tps = ([\d.]+)", child.process.stdout.read())[1]))
    mine = [trial.values["tps"] for trial in bench.runs.get(running.run_id).trials]
    ratios = [a / b for a, b in zip(mine, theirs, strict=True)]
    ratio = statistics.geometric_mean(ratios)
    cores = len(os.sched_getaffinity(0))
    detail = (
        f"{statistics.mean(mine):,.0f} against {statistics.mean(theirs):,.0f} TPS side by side "
        f"({ratio:.3f}; rounds from {min(ratios):.3f} to {max(ratios):.3f}), less the {share:.1%} "
        f"of one core in {cores} that the app and its display used"
    )
    return Figure(name, ratio * (1 - share / cores), detail, at_least=goal)
