"""Usage: ./check --benchmarks [NAME...]

Each figure is measured beside its baseline, in the same run. Those that take long run only
when they are named. docs/benchmarks.md lists them.
"""

import os
import subprocess
import sys
import tempfile
from importlib import import_module

from pgworkbench.system.machine import this_machine

NAMES = (
    *("overhead", "redraw", "stalls", "start_time", "verdicts", "slowdown", "flat_memory"),
    *("library_size", "long_run", "importers", "bundle", "wizard", "tables", "work", "beside"),
    *("logs", "driver", "replay_lag", "one_statement", "large_result"),
)


LONG = ("hour", "statements", "index_advisor", "auto_tune", "other_problems")


def report(name):
    figures = import_module(f"tests.benchmarks.{name}").measure()
    for figure in figures:
        bounds = (("at least", figure.at_least), ("at most", figure.at_most))
        goal = ", ".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)
        state = "met" if figure.met else "MISSED"
        print(f"{figure.name}: {figure.value:.3g}" + f" ({goal}: {state})" * bool(goal))
        print(f"    {figure.detail}", flush=True)
    return all(figure.met for figure in figures)


def main(names):
    if not set(names) <= {*NAMES, *LONG}:
        sys.exit(f"{__doc__}\nNames: {', '.join((*NAMES, *LONG))}.")
    if len(names) == 1:
        with tempfile.TemporaryDirectory() as home:
            os.environ["PGWORKBENCH_HOME"] = home
            return 0 if report(names[0]) else 1
    machine = this_machine()
    print(f"{machine.cpu}, {machine.cores} cores, {machine.system}", flush=True)
    # A process for each, so that none inherits another's memory, window or choice of cores.
    argv = [sys.executable, "-m", "tests.benchmarks"]
    return max(subprocess.call([*argv, name]) for name in names or NAMES)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
