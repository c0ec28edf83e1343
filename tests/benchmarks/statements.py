"""Finding the one statement in 1,000 that is 30% slower, and naming no other."""

import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from pgworkbench.domain.experiment.request import Request
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.experiments import targets_of

RUNS, STATEMENTS, PLANTED = 10, 1000, "planted"
SETUP = """
    CREATE TABLE item AS
    SELECT g AS id, g % 100 AS grp, md5(g::text) AS label FROM generate_series(1, 100000) g;
    ALTER TABLE item ADD PRIMARY KEY (id);
    CREATE VIEW planted AS SELECT * FROM item WHERE id <= 6000;
"""
SLOWER = "CREATE OR REPLACE VIEW planted AS SELECT * FROM item WHERE id <= 8300"
# Each with the number of rows that take about a millisecond.
SHAPES = {
    "SELECT sum(grp) FROM item WHERE id BETWEEN {} AND {}": 6000,
    "SELECT grp, count(*) FROM item WHERE id BETWEEN {} AND {} GROUP BY grp": 3500,
    "SELECT label FROM item WHERE id BETWEEN {} AND {} ORDER BY label LIMIT 5": 3500,
    "SELECT count(*) FROM item a JOIN item b ON b.id = a.grp WHERE a.id BETWEEN {} AND {}": 1800,
}


def workload_file(folder, count):
    random, lines = Random(1), [f"-- name: {PLANTED}\nSELECT sum(grp) > 0 FROM planted;"]
    for number in range(1, count):
        (sql, rows), first = random.choice(list(SHAPES.items())), random.randrange(90_000)
        lines.append(f"-- name: statement {number}\n{sql.format(first, first + rows)};")
    (path := Path(folder) / f"{count}.sql").write_text("\n".join(lines))
    return path


def saved_workload(bench, count):
    with TemporaryDirectory() as folder:
        return bench.workloads.snapshot(
            bench.workloads.of_file(workload_file(folder, count))[0].name
        )


def compared(bench, *sandboxes, **values):
    """A run at the standard size, its results by name, and its seconds."""
    start = time.monotonic()
    request = Request("statement-impact", {"setup": SETUP, **values}, targets_of(sandboxes))
    run = bench.runs.get(bench.experiments.start(bench.experiments.plan(request)).wait().run_id)
    results = {run.by_statement.statement_of(each).name: each for each in run.by_statement.results}
    return run, results, time.monotonic() - start


def named(results):
    return {
        name
        for name, each in results.items()
        if each.is_regression or each.plan_changed or each.verdict == "better"
    }


def measure():
    variants = [{"name": "as it is"}, {"name": "more rows", "setup": SLOWER}]
    with Workbench() as bench:
        scripts = saved_workload(bench, STATEMENTS)
        planted = [compared(bench, "17", scripts=scripts, variants=variants) for _ in range(RUNS)]
        twins = [compared(bench, "17", "17", scripts=scripts) for _ in range(RUNS)]
    found = [results[PLANTED] for _, results, _ in planted]
    ratios = sorted(each.ratio for each in found)
    times = sorted(each.before.ms for each in planted[0][1].values())
    wrong = [named(results) - {PLANTED} for _, results, _ in planted]
    wrong += [named(results) for _, results, _ in twins]
    return [
        Figure(
            f"Runs in {RUNS} that name the slower one of {STATEMENTS:,} statements",
            sum(each.verdict == "worse" for each in found),
            f"measured ratios {ratios[0]:.2f} to {ratios[-1]:.2f}; "
            f"the median statement takes {times[len(times) // 2]:.2f} ms",
            at_least=9,
        ),
        Figure("Seconds of the longest run", max(x for *_, x in planted + twins), at_most=300),
        Figure(
            f"Runs in {2 * RUNS} that name a statement which has not changed",
            sum(map(bool, wrong)),
            ", ".join(sorted(set().union(*wrong))),
            at_most=1,
        ),
    ]
