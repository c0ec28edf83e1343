"""Sweeps of several settings with made-up figures, whose cases have long names that look alike."""

import math
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from msgspec import structs

from pgworkbench.analysis.report.charting import heat_map, interval_chart, ranking_chart
from pgworkbench.analysis.report.load_report import load_charts
from pgworkbench.analysis.report.outcome import plain_outcome
from pgworkbench.analysis.report.waits import waits_chart
from pgworkbench.domain.records.histogram import GROWTH, Histogram
from pgworkbench.domain.records.metrics import LATENCY, P50, P95, P99, TPS
from pgworkbench.domain.records.runs import Axis, TrialRecord
from pgworkbench.domain.records.series import Series
from tests.support.sample_runs import sample_run

MEMORY, COSTS, JIT = ("4MB", "64MB", "16MB", "256MB", "1GB"), ("4", "1.1", "2"), ("on", "off")
SHAPES = {2: (1, 1, 2), 8: (2, 2, 2), 30: (5, 3, 2)}
BASELINE = "work_mem 4MB, random_page_cost 4, jit on"
WINNER = "work_mem 64MB, random_page_cost 1.1, jit off"
ROUNDS, SECONDS = 4, 5


@cache
def sample_sweep(count, *, decided=True):
    """A sweep of 2, 8 or 30 cases. If it is not `decided`, they differ only by noise."""
    names = ("work_mem", "random_page_cost", "jit")
    levels = [each[:n] for each, n in zip((MEMORY, COSTS, JIT), SHAPES[count], strict=True)]
    run = sample_run()
    spec = structs.replace(
        run.spec,
        axes=(run.spec.axes[0], *map(Axis, names, names, levels)),
        cases=tuple({"server": "17", **dict(zip(names, c, strict=True))} for c in product(*levels)),
        metrics=(LATENCY, TPS, P50, P95, P99),
        method=structs.replace(run.spec.method, rounds=ROUNDS, primary=LATENCY.name, across=names),
    )
    random, trials, series = np.random.default_rng(1), [], []
    for index, (round_, case) in enumerate(product(range(ROUNDS), range(count))):
        noise = (0.02 if decided else 0.2) * (1, -1, 0.5, -0.5)[(round_ + case) % ROUNDS]
        usual = _latency(spec.cases[case]) if decided else 40 + case % 4
        trials.append(_trial(index, case, round_, usual * (1 + noise)))
        x = trials[-1].start + np.arange(1.0, SECONDS + 1)
        y = trials[-1].values["tps"] * random.normal(1, 0.03, SECONDS)
        series.append(Series("tps", case, index, x, y))
    run = replace(run, spec=spec, trials=tuple(trials), series=tuple(series))
    run = replace(run, outcome=plain_outcome(run))
    main = ranking_chart(run, LATENCY), heat_map(run, LATENCY, "jit"), interval_chart(run)
    charts = (*main, *load_charts(run), waits_chart(run))
    return replace(run, outcome=structs.replace(run.outcome, charts=charts))


def _latency(case):
    memory = {"4MB": 1, "16MB": 0.8, "64MB": 0.5, "256MB": 0.65, "1GB": 1.4}[case["work_mem"]]
    cost = {"4": 1, "2": 0.9, "1.1": 0.4}[case["random_page_cost"]]
    return 40 * memory * cost * (0.7 if case["jit"] == "off" else 1)


def _trial(index, case, round_, latency):
    start = index * (SECONDS + 1.0)
    middle = round(math.log(latency * 1000, GROWTH))
    counts = {middle + step: round(100 * math.exp(-((step / 20) ** 2))) for step in range(-45, 46)}
    waits = {"CPU": 80, "IO: DataFileRead": int(latency)}
    return TrialRecord(
        index=index,
        case=case,
        round=round_,
        start=start,
        end=start + SECONDS,
        values={LATENCY.name: latency, TPS.name: 4000 / latency},
        histograms={"": Histogram(counts)},
        evidence={
            "began": start,
            "start": {"bytes": 48 * 2**20, "dead_tuples": 0},
            "load": _LOAD,
            "activity": {"looks": 9, "waits": waits, "foreign": 0, "autovacuum": 0, "held_back": 0},
        },
    )


_LOAD = {
    **dict.fromkeys(("clients", "seconds", "scale", "round_trips", "transactions"), 4),
    **dict.fromkeys(("rate", "failed", "retried", "skipped"), 0),
    **dict.fromkeys(("tps", "latency_ms", "lag_ms", "busiest_thread", "all_threads")),
    "builtins": (),
    "ticks": (),
}
