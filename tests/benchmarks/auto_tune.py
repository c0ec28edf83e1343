"""How often the tuner finds the three planted settings, and how often it invents one."""

from pgworkbench.system.machine import this_machine
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.advised import Problem, as_sets
from tests.benchmarks.figure import Figure

RUNS, NULL_RUNS = 10, 20
START = {"work_mem": "256kB"}
BEST = {"work_mem": "4MB", "random_page_cost": "1.5", "constraint_exclusion": "on"}


def rules_of_thumb():
    """PGTune's for a server with SSDs and 100 connections."""
    megabytes = this_machine().memory // 1024**2
    return {
        "effective_cache_size": f"{megabytes * 3 // 4}MB",
        "work_mem": f"{megabytes // 400}MB",
        "random_page_cost": "1.1",
        "effective_io_concurrency": "200",
    }


def measure():
    problem = Problem.planted("settings")
    with Workbench() as bench:
        runs = [problem.advise(bench, "auto-tune", settings=START) for _ in range(RUNS)]
        idle = [problem.advise(bench, "auto-tune", settings=BEST)[0] for _ in range(NULL_RUNS)]
    advised = [as_sets(START | found["settings"]) for found, _ in runs]
    changes = {"start": as_sets(START), "thumb": as_sets(rules_of_thumb())}
    times = problem.judged(changes | {each: each for each in advised})
    worst, claims = max(map(times.get, advised)), [found["ratio"] for found, _ in runs]
    return [
        Figure(
            f"Runs in {RUNS} that advise the three that matter and no other",
            sum(found["settings"].keys() == BEST.keys() for found, _ in runs),
            f"they said {min(claims):.3f} to {max(claims):.3f} of the time at the start",
            at_least=9,
        ),
        Figure(
            "The slowest advice against the rules of thumb, by pgbench",
            worst / times["thumb"],
            f"{worst:.3f} and {times['thumb']:.3f} of the time at the start",
            at_most=0.95,
        ),
        Figure("Seconds of the longest run", max(seconds for _, seconds in runs), at_most=300),
        Figure(
            f"Runs in {NULL_RUNS} that advise a setting when the best are there",
            sum(bool(each["settings"]) for each in idle),
            at_most=1,
        ),
    ]
