"""How often a real slowdown of 20% is called worse, in 36 rounds of a fifth of a second."""

from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.experiments import BRIEF, run_experiment

VARIANTS = {
    "a 20% longer pg_sleep": [f"SELECT pg_sleep({seconds})" for seconds in (0.010, 0.012)],
    "20% more work": [f"SELECT count(*) FROM generate_series(1, {n})" for n in (10_000, 12_000)],
}


def measure():
    with Workbench() as bench:
        return [_figure(bench, name, variants) for name, variants in VARIANTS.items()]


def _figure(bench, name, variants):
    values = BRIEF | {"duration": "200ms", "rounds": 36, "variants": variants}
    found = [deciding(run_experiment(bench, "query-comparison", **values))[0] for _ in range(10)]
    ratios = sorted(comparison.ratio for comparison in found)
    worse = sum(comparison.verdict == "worse" for comparison in found)
    detail = f"measured ratios {ratios[0]:.2f} to {ratios[-1]:.2f}"
    return Figure(f"Runs in 10 that call {name} worse", worse, detail, at_least=9)
