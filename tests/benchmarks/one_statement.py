"""How often a single statement with 10% more work for the CPU is called worse."""

from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.benchmarks.statements import compared

RUNS = 10
VIEW = "CREATE OR REPLACE VIEW numbers AS SELECT generate_series(1, {}) AS n"


def measure():
    values = {
        "scripts": "SELECT sum(n) > 0 FROM numbers",
        "setup": VIEW.format(50_000),
        "variants": [{"name": "as it is"}, {"name": "more", "setup": VIEW.format(55_000)}],
    }
    with Workbench() as bench:
        runs = [compared(bench, "17", **values) for _ in range(RUNS)]
    found = [results["workload"] for _, results, _ in runs]
    ratios = sorted(each.ratio for each in found)
    return [
        Figure(
            f"Runs in {RUNS} that call 10% more work worse",
            sum(each.verdict == "worse" for each in found),
            f"measured ratios {ratios[0]:.3f} to {ratios[-1]:.3f}",
            at_least=9,
        ),
        Figure("Seconds of the longest run", max(seconds for *_, seconds in runs), at_most=30),
    ]
