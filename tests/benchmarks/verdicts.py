"""How often a verdict names a winner between identical cases."""

import math
import random

from pgworkbench.analysis.statistics.comparisons import compare_trials, deciding
from pgworkbench.domain.records.metrics import TPS
from pgworkbench.domain.records.runs import Method, TrialRecord
from pgworkbench.engine.planning.schedule import schedule
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.experiments import BRIEF, run_experiment

WINS = ("better", "worse")


def simulated(seed, rounds=6):
    """Noise of 4%, a trend, a random walk, and one trial in twenty that is far too slow."""
    dice, method = random.Random(seed), Method(rounds=rounds, seed=seed)
    trend, level, sides = dice.gauss(0, 0.01), 0.0, ([], [])
    for index, slot in enumerate(schedule([0, 1], range(rounds), method)):
        level += trend + dice.gauss(0, 0.02)
        outlier = dice.uniform(0.4, 0.8) if dice.random() < 0.05 else 1
        values = {"tps": 1000 * outlier * math.exp(level + dice.gauss(0, 0.04))}
        sides[slot.case].append(
            TrialRecord(index=index, case=slot.case, round=slot.round, values=values)
        )
    return compare_trials(TPS, *enumerate(sides), paired=True, margin=0.03, comparisons=1).verdict


def measure():
    false_wins = sum(simulated(seed) in WINS for seed in range(1, 2001))
    with Workbench() as bench:
        runs = [run_experiment(bench, "noise-check", **BRIEF | {"rounds": 6}) for _ in range(20)]
    real = sum(deciding(run)[0].verdict in WINS for run in runs)
    return [
        Figure(
            "False wins in 2,000 simulated A/A experiments",
            false_wins,
            simulated.__doc__,
            at_most=120,
        ),
        Figure("False wins in 20 real ones", real, "select-only, six rounds of 1 s", at_most=3),
    ]
