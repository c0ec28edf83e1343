from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from scipy import stats

from pgworkbench.analysis.cross_run.comparison import compare_runs
from pgworkbench.analysis.cross_run.trend import follow
from pgworkbench.domain.errors import InputError
from pgworkbench.formats.imports.detect import read_run
from pgworkbench.formats.imports.source import ImportSource
from tests.support.pgbench_samples import summary
from tests.support.sample_runs import SANDBOX, sample_run

RATES = st.lists(st.integers(100, 9999), min_size=2, max_size=8, unique=True)


def imported(text, run_id):
    run = read_run([ImportSource.of_text(text)])
    return replace(run, header=structs.replace(run.header, id=run_id))


def compared(*runs):
    """The pairs of cases that were compared in TPS, with their ratios."""
    found = compare_runs(runs)
    levels = [list(runs[place].spec.cases[case].values())[-1] for place, case in found.origins]
    tps = (c for c in found.outcome.comparisons if c.metric == "tps")
    return {(levels[c.baseline], levels[c.candidate]): round(c.ratio, 3) for c in tps}


@given(RATES, RATES)
def test_the_interval_is_welchs_even_when_the_rounds_line_up(before, after):
    found = compare_runs([sample_run({"on": before}, id=1), sample_run({"on": after}, id=2)])
    comparison = found.outcome.comparisons[0]
    welch = stats.ttest_ind(np.log(after), np.log(before), equal_var=False)
    mean = np.log(after).mean() - np.log(before).mean()
    error = np.sqrt(sum(np.log(side).var(ddof=1) / len(side) for side in (before, after)))
    half = min(stats.t.ppf(0.975, int(welch.df + 1e-9)) * error, 50)
    assert comparison.ratio == pytest.approx(np.mean(after) / np.mean(before))
    low, high = sorted([mean, np.log(comparison.ratio)])
    assert (comparison.low, comparison.high) == pytest.approx(np.exp([low - half, high + half]))
    assert not comparison.paired
    assert "unpaired" in found.outcome.conclusion
    assert found.outcome.warnings[0].code == "unpaired"


def test_like_is_compared_with_like_in_any_order_and_on_another_server():
    newer = structs.replace(SANDBOX, name="18", version="18.1")
    first = sample_run({"on": [100], "off": [200], "local": [5]}, id=1)
    second = sample_run({"off": [300], "on": [110]}, server=newer, id=2)
    assert compared(first, second) == {("on", "on"): 1.1, ("off", "off"): 1.5}


def test_a_run_without_a_factor_meets_each_level():
    sweep = sample_run({"on": [100], "off": [200]}, id=2)
    assert compared(imported(summary(100), 1), sweep) == {(4, "on"): 1, (4, "off"): 2}


def test_runs_with_no_case_in_common_get_charts_and_no_ratio():
    runs = [imported(summary(9, 1) + summary(9, 2), 1), imported(summary(9, 8), 2)]
    outcome = compare_runs(runs).outcome
    assert (outcome.comparisons, len(outcome.charts)) == ((), 2)
    assert "no case in common" in outcome.conclusion


def test_runs_with_no_metric_in_common_are_refused():
    with pytest.raises(InputError, match=r"no metric in common.*tps and latency_ms.*size_bytes"):
        compare_runs([sample_run(id=1), imported("size_mb\n4\n", 2)])


def test_an_aborted_invocation_enters_neither_a_comparison_nor_a_trend():
    aborted = summary(1, after="pgbench: error: Run was aborted\n")
    runs = [imported(summary(100), 1), imported(summary(150) + aborted, 2)]
    assert compared(*runs) == {(4, 4): 1.5}
    assert [point.estimate.value for point in follow(runs).points] == [100, 150]


def test_what_else_differed_lists_that_and_nothing_more():
    tuned = structs.replace(SANDBOX, version="17.5", settings={"jit": "off"})
    first, second = sample_run(id=1), sample_run(server=tuned, id=2)
    machine = structs.replace(second.spec.machine, cores=2)
    parameters = second.spec.parameters | {"clients": 8}
    second = replace(
        second, spec=structs.replace(second.spec, machine=machine, parameters=parameters)
    )
    rows = {name: values for _, name, *values in compare_runs([first, second]).differences.rows}
    assert "2 cores" in rows.pop("machine")[1]
    assert rows == {"version": ["17.4", "17.5"], "clients": ["4", "8"], "jit": ["default", "off"]}


def test_live_series_are_overlaid_from_the_start_of_their_trials():
    charts = compare_runs([sample_run(id=1), sample_run(id=2)]).outcome.charts
    overlay = next(chart for chart in charts if chart.name == "rss-over-time")
    assert overlay.series[1].name == "Run 1, synchronous_commit off"
    assert {line.x for line in overlay.series} == {(1, 2, 3, 4, 5)}
    assert len({line.colour for line in overlay.series}) == 4


def test_a_trend_has_a_line_for_each_case_in_the_order_of_time():
    def on(day, rate, server=SANDBOX):
        started = datetime(2026, 3, day, tzinfo=UTC)
        return sample_run({"on": [rate], "off": [2 * rate]}, id=day, started=started, server=server)

    runs = [on(9, 30, structs.replace(SANDBOX, version="17.5")), on(1, 10), on(5, 20)]
    trend = follow(runs)
    assert [line.y for line in trend.chart.series] == [(10, 20, 30), (20, 40, 60)]
    assert trend.changed == ("version",)
    assert follow(runs, "latency_ms").points[0].estimate.value == 400
    with pytest.raises(InputError, match='Did you mean "latency_ms"'):
        follow(runs, "latency")
