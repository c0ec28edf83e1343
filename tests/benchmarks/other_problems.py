"""Each advisor on two problems that are unlike the planted ones, judged by pgbench."""

from pathlib import Path

from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.advised import Problem, as_ddl, as_sets, settings_in
from tests.benchmarks.figure import Figure

FOLDER = Path(__file__).with_name("problems")


def figure(problem, found, changes):
    times = problem.judged(changes)
    detail = (
        f"of the time without, the run said {found['ratio'] or 1:.3f}; pgbench "
        f"{times['advised'] / times['none']:.3f}, and {1 / times['none']:.3f} for the known best"
    )
    return Figure(f"{problem.name}: against the known best", times["advised"], detail, at_most=1.15)


def of_indexes(bench, problem):
    found, _ = problem.advise(bench, "index-advisor")
    best = problem.file("truth").read_text()
    return figure(problem, found, {"best": best, "none": "", "advised": as_ddl(found)})


def of_settings(bench, problem):
    start, best = (settings_in(problem.file(part)) for part in ("start", "truth"))
    found, _ = problem.advise(bench, "auto-tune", settings=start)
    sides = {"best": start | best, "none": start, "advised": start | found["settings"]}
    return figure(problem, found, {name: as_sets(each) for name, each in sides.items()})


def measure():
    with Workbench() as bench:
        return [
            *(of_indexes(bench, Problem(FOLDER, name)) for name in ("helpdesk", "meters")),
            *(of_settings(bench, Problem(FOLDER, name)) for name in ("inherited", "ledger")),
        ]
