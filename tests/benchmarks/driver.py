"""Statements for each CPU second of the client: our driver beside bare pgbench, in turn.

The driver's side has its worker's start, and the app's own CPU during the trial.
"""

import os
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pgworkbench.domain.records.runs import LogLine, TrialRecord
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.experiments import plan_of
from tests.support.postgres import superuser

SECONDS, ROUNDS, CLIENTS = 15, 5, 8
QUERY = "SELECT abalance FROM pgbench_accounts WHERE aid = "
SCRIPT = f"\\set aid random(1, 100000)\n{QUERY}:aid;\n"
VALUES = {
    "scripts": [{"sql": f"{QUERY}$1", "bindings": {"1": {"range": [1, 100_000]}}}],
    "protocol": "extended",
    "data": "existing",
    "settings": {},
    "clients": CLIENTS,
    "duration": SECONDS,
    "warmup": 0,
    "rounds": 1,
}


def measure():
    with (
        Workbench() as bench,
        Sandbox(bench.builds.get("17"), tcp=True) as sandbox,
        tempfile.TemporaryDirectory() as folder,
    ):
        (script := Path(folder, "script")).write_text(SCRIPT)
        server = superuser(sandbox)
        with server.connect() as connection:
            for statement in (*pgbench_tables.statements(1), "VACUUM (FREEZE, ANALYZE)"):
                connection.execute(statement)
        pairs = [(_driver(bench, server), _pgbench(bench, server, script)) for _ in range(ROUNDS)]
    ratios = [ours / theirs for ours, theirs in pairs]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    detail = f"{ours:,.0f} and {theirs:,.0f}; rounds from {min(ratios):.2f} to {max(ratios):.2f}"
    name = "The driver's statements for each CPU second, against pgbench's"
    return [Figure(name, statistics.median(ratios), detail, at_least=0.5)]


def _driver(bench, server):
    job = bench.experiments.start(plan_of(bench, "setting-sweep", server, **VALUES))
    servers = {each.pid for each in psutil.Process().children()}
    workers = {}
    for event in job.events():
        if isinstance(event, LogLine) and event.kind == "command":
            began = time.process_time()
        elif isinstance(event, TrialRecord):
            cpu = time.process_time() - began + sum(workers.values())
            statements = event.histograms[""].total
        for child in (each for each in psutil.Process().children() if each.pid not in servers):
            with suppress(psutil.Error):
                workers[child.pid] = sum(child.cpu_times()[:2])
    job.wait()
    return statements / cpu


def _pgbench(bench, server, script):
    options = ["-n", f"-f{script}", f"-c{CLIENTS}", f"-T{SECONDS}", "-Mextended"]
    argv = [bench.builds.tool("pgbench"), *options, server.conninfo]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as child:
        statements = int(re.search(r"actually processed: (\d+)", child.stdout.read())[1])
        _, _, usage = os.wait4(child.pid, 0)
    return statements / (usage.ru_utime + usage.ru_stime)
