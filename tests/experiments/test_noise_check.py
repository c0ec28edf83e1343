import math
from statistics import stdev

import pytest

from pgworkbench.analysis.statistics.intervals import rounds_to_detect
from pgworkbench.domain.units import significant
from tests.support.experiments import BRIEF, run_experiment

TINY = {"scripts": "SELECT 1", **BRIEF}


def test_the_spread_is_that_of_paired_rounds(bench, database):
    run = run_experiment(bench, "noise-check", database, **TINY | {"rounds": 3})
    tps = {(trial.round, trial.case): trial.values["tps"] for trial in run.trials}
    (noise,) = run.outcome.extras["noise"]
    assert noise["spread"] == pytest.approx(
        stdev(math.log(tps[n, 1] / tps[n, 0]) for n in range(3))
    )
    assert noise["rounds_needed"] == {
        str(percent): rounds_to_detect(math.log1p(percent / 100), noise["spread"])
        for percent in (1, 5, 10)
    }
    percent = significant(100 * noise["spread"], 2)
    assert run.outcome.headline.startswith(f"Identical trials differ by about {percent}%; ")
    assert [case["arm"] for case in run.spec.cases] == ["a", "b"]
