"""How often the index advisor finds the planted indexes, and how often it invents one."""

import re

from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.advised import Problem, as_ddl
from tests.benchmarks.figure import Figure

RUNS, NULL_RUNS, WITHIN = 10, 20, 1.15
TRAP = re.compile(r"\bviews\b")


def measure():
    problem = Problem.planted("indexes")
    truth = problem.file("truth").read_text()
    with Workbench() as bench:
        runs = [problem.advise(bench, "index-advisor") for _ in range(RUNS)]
        idle = [problem.advise(bench, "index-advisor", ddl=truth)[0] for _ in range(NULL_RUNS)]
    advised = [as_ddl(found) for found, _ in runs]
    times = problem.judged({"best": truth, "none": "", **{ddl: ddl for ddl in advised}})
    good = [ddl for ddl in advised if times[ddl] <= WITHIN and not TRAP.search(ddl)]
    claims = [found["ratio"] for found, _ in runs]
    return [
        Figure(
            f"Runs in {RUNS} within 15% of the known best, without the trap",
            len(good),
            f"by pgbench {min(map(times.get, advised)):.2f} to {max(map(times.get, advised)):.2f} "
            f"of the best, which takes {1 / times['none']:.3f} of the time without; the runs said "
            f"{min(claims):.3f} to {max(claims):.3f}",
            at_least=9,
        ),
        Figure("Seconds of the longest run", max(seconds for _, seconds in runs), at_most=300),
        Figure(
            f"Runs in {NULL_RUNS} that advise an index when the best are there",
            sum(bool(each["indexes"]) for each in idle),
            at_most=1,
        ),
    ]
