"""TPS under the app with its window open, beside pgbench alone with the same script and clients.

A look-up by key is the worst case, since each transaction costs so little else.

Runs one after the other cannot resolve 1%, so the loads run at once, with their server, on one
core. The scheduler gives them unequal shares of it, so each load's TPS is divided by the CPU that
its pgbench and its backends got. What the app, its display and its own backends use meanwhile is
then taken off its side, as a share of the machine.
"""

import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from pgworkbench.domain.records.runs import LogLine
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.background import Background
from pgworkbench.system.processes import Child
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import open_window, spin_until, start_run
from tests.support.postgres import superuser

SECONDS, ROUNDS, CLIENTS = 12, 6, 2
# The same as pgbench's select-only at scale 1.
SCRIPT = "\\set aid random(1, 100000)\nSELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
OWN_WORKLOAD = {"scripts": SCRIPT, "data": "existing", "settings": {"work_mem": "4MB"}}
# What the app asks of pgbench for a workload of the user's: progress, and every latency.
LOGGING = ("-P1", "-l")
_SESSIONS = "SELECT pid, application_name FROM pg_stat_activity WHERE application_name <> ''"


def measure():
    own = ("setting-sweep", OWN_WORKLOAD)
    built_in = ("client-scaling", {"workload": "select-only", "scale": 1})
    return compare(
        ("TPS of your own workload, against pgbench that logs as much", *own, LOGGING, 0.97),
        ("The same against bare pgbench", *own, (), 0.92),
        ("A built-in load that logs no latencies, against bare pgbench", *built_in, (), 0.96),
    )


def compare(*loads):
    """A figure for each name, experiment, its values, the other pgbench's flags, and goal."""
    with (
        open_window() as window,
        Sandbox(window.context.bench.builds.get("17")) as sandbox,
        tempfile.TemporaryDirectory() as folder,
    ):
        (Path(folder) / "script.sql").write_text(SCRIPT)
        with superuser(sandbox).connect() as connection:
            for statement in (*pgbench_tables.statements(1), "VACUUM (FREEZE, ANALYZE)"):
                connection.execute(statement)
        psutil.Process(sandbox.pid).cpu_affinity([_one_core()])
        return [_figure(window, sandbox, Path(folder), *load) for load in loads]


def _figure(window, sandbox, folder, name, experiment, values, flags, goal):
    server, bench = superuser(sandbox), window.context.bench
    values = values | {"clients": CLIENTS, "duration": SECONDS, "warmup": 0, "rounds": ROUNDS}
    argv = [bench.builds.tool("pgbench"), "-n", "--file=script.sql", *flags]
    argv += [f"-c{CLIENTS}", f"-T{SECONDS}", server.conninfo]
    rounds = []

    def beside(event):
        if isinstance(event, LogLine) and event.kind == "command":
            other = Child(argv, cwd=folder)
            rounds.append((other, _Shares(server, other.pid).__enter__()))

    running = start_run(window, experiment, values, (Target("server", server.conninfo),))
    running.happened.connect(beside)
    spin_until(lambda: running.status != "running", every_ms=1000)
    ratios, used = [], []
    for (other, shares), trial in zip(rounds, bench.runs.get(running.run_id).trials, strict=True):
        with other:
            tps = float(re.search(r"tps = ([\d.]+)", other.process.stdout.read())[1])
        shares.__exit__()
        ratios.append((trial.values["tps"] / shares.of["ours"]) / (tps / shares.of["theirs"]))
        used.append((shares.of["app"], shares.of["its backends"]))
    ratio, (app, backends) = (
        statistics.median(ratios),
        map(statistics.mean, zip(*used, strict=True)),
    )
    cores = len(os.sched_getaffinity(0))
    detail = (
        f"{ratio:.3f} for each second of CPU (rounds from {min(ratios):.3f} to {max(ratios):.3f}), "
        f"less {app:.1%} of one core in {cores} for the app and its display, and {backends:.1%} "
        "for its backends"
    )
    return Figure(name, ratio * (1 - (app + backends) / cores), detail, at_least=goal)


class _Shares(Background):
    """The share of a core that each party uses in the middle of one round, in `of`."""

    def __init__(self, server, their_pgbench):
        super().__init__("shares")
        self._server, self._their_pgbench, self.of = server, their_pgbench, {}

    def _work(self):
        time.sleep(0.3)
        parties = defaultdict(list, app=[os.getpid()])
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if child.name() == "Xvfb":
                    parties["app"].append(child.pid)
                elif child.name() == "pgbench" and child.status() != psutil.STATUS_ZOMBIE:
                    child.cpu_affinity([_one_core()])
                    parties["theirs" if child.pid == self._their_pgbench else "ours"] += [child.pid]
        time.sleep(0.7)
        for pid, application in self._server.run(_SESSIONS):
            is_load = re.fullmatch(r"pgworkbench \w+", application)
            party = "theirs" if application == "pgbench" else "ours" if is_load else "its backends"
            parties[party].append(pid)
        before, seconds = {party: _cpu(pids) for party, pids in parties.items()}, SECONDS - 2
        time.sleep(seconds)
        for party, pids in parties.items():
            now = _cpu(pids)
            self.of[party] = sum(now[key] - before[party].get(key, 0) for key in now) / seconds


def _cpu(pids):
    """The CPU seconds of each thread, which the scheduler counts more finely than psutil."""
    found = {}
    for pid in pids:
        for file in Path(f"/proc/{pid}/task").glob("*/schedstat"):
            with suppress(OSError):
                found[file] = int(file.read_text().split()[0]) / 1e9
    return found


def _one_core():
    return min(os.sched_getaffinity(0))
