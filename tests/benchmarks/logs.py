"""Importing a log of 50 MB beside pgreplay and pgBadger, and what ten times the log costs.

The log is a real server's, in the one form that pgreplay reads. A time is that of the whole
command, from its start to its exit.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.postgres import client_tool, superuser
from tests.support.traffic import logging_server

MEGABYTES, REPEATS = 50, 7
PREFIX = "%m|%u|%d|%c|"
PGBADGER = ("pgbadger", "-q", "-f", "stderr", "-p", PREFIX)
SETTINGS = {"log_statement": "all", "log_line_prefix": PREFIX, "log_destination": "stderr"}


def measure():
    if not (shutil.which("pgreplay") and shutil.which("pgbadger")):
        sys.exit("This needs Debian's pgreplay and pgbadger: apt install pgreplay pgbadger")
    with tempfile.TemporaryDirectory() as name, Workbench() as bench:
        folder, figures = Path(name), []
        for protocol in ("simple", "extended"):
            log = _real_log(bench, protocol, MEGABYTES, folder / f"{protocol}.log")
            figures += _beside_the_others(log, protocol)
        return figures + _tenfold(log, _real_log(bench, protocol, 10 * MEGABYTES, folder / "10"))


def _real_log(bench, protocol, megabytes, path):
    # From 17 on, the server spells "Parameters:" in a way that pgreplay does not read.
    with logging_server(bench.builds.get("16"), **SETTINGS) as sandbox:
        database, written = superuser(sandbox), sandbox.data / "log" / "traffic.log"
        with database.connect() as connection:
            for statement in pgbench_tables.statements(4):
                connection.execute(statement)
        start = written.stat().st_size
        while written.stat().st_size < start + megabytes * 10**6:
            client_tool(bench.builds, "pgbench", database, "-n", "-c4", "-t1000", "-M", protocol)
        with written.open("rb") as source, path.open("wb") as copy:
            source.seek(start)
            for line in source:
                if copy.tell() >= megabytes * 10**6 and b"LOG:  " in line:
                    break
                copy.write(line)
    return path


def _beside_the_others(log, protocol):
    commands = {
        # A run as short as ours feels each hiccup of the machine, which pgBadger's averages out.
        "ours": lambda: statistics.fmean(_ours(log)[0] for _ in range(3)),
        "pgreplay": lambda: _cost(["pgreplay", "-f", "-o", f"{log}.replay", log])[0],
        "pgBadger": lambda: _cost([*PGBADGER, "-o", f"{log}.html", log])[0],
    }
    rounds = [{name: cost() for name, cost in commands.items()} for _ in range(REPEATS)]
    seconds = {name: statistics.median(each[name] for each in rounds) for name in commands}
    ratios = {name: [each["ours"] / each[name] for each in rounds] for name in commands}
    return [
        Figure(
            f"Reading {MEGABYTES} MB of the {protocol} protocol, against {name}",
            statistics.median(ratios[name]),
            f"{seconds['ours']:.2f} s and {seconds[name]:.2f} s; rounds from "
            f"{min(ratios[name]):.3f} to {max(ratios[name]):.3f}",
            at_most=goal,
        )
        for name, goal in (("pgreplay", 1), ("pgBadger", 0.1))
    ]


def _tenfold(small, large):
    seconds, memory = map(statistics.median, zip(*(_ours(small) for _ in range(3)), strict=True))
    more_seconds, more_memory = _ours(large)
    times = f"{seconds:.1f} s and {more_seconds:.1f} s"
    sizes = f"{memory:.0f} MB and {more_memory:.0f} MB"
    return [
        Figure("Time for ten times the log", more_seconds / seconds, times, at_most=12),
        Figure("Memory for ten times the log", more_memory / memory, sizes, at_most=2),
    ]


def _ours(log):
    with tempfile.TemporaryDirectory() as home:
        workloads = [sys.executable, "-m", "pgworkbench", "workloads"]
        # The library is made once in a user's life, and not for each log.
        _cost([*workloads, "list"], PGWORKBENCH_HOME=home)
        return _cost([*workloads, "import", log, "--name", "log"], PGWORKBENCH_HOME=home)


def _cost(argv, **environment):
    """The seconds and peak megabytes of a command."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began = time.perf_counter()
    child = subprocess.Popen(argv, env=os.environ | environment, **quiet)
    _, ending, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(ending)
    assert child.returncode == 0, argv
    return time.perf_counter() - began, usage.ru_maxrss / 1024
