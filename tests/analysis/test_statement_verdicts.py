"""Suspects, verdicts and effects, on made-up times."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from pgworkbench.analysis.report.ticket import decision
from pgworkbench.analysis.statements.effects import factor_effects
from pgworkbench.analysis.statements.verdicts import with_verdicts
from pgworkbench.analysis.statistics.intervals import verdict_beyond_margin
from pgworkbench.analysis.statistics.turns import typical_times
from pgworkbench.domain.records.metrics import Better
from tests.support.impact import ROUNDS, simulated_run
from tests.support.sample_sweeps import sample_sweep


def named(run):
    return {
        r.statement: r.verdict for r in run.by_statement.results if r.verdict in ("better", "worse")
    }


@pytest.mark.parametrize("seed", range(3))
def test_among_a_thousand_just_those_that_changed_are_named(seed):
    assert named(simulated_run(1000, {3: 1.3, 500: 0.7}, seed)) == {3: "worse", 500: "better"}


def test_with_no_change_nothing_is_named_and_nothing_speaks_against_it():
    runs = [simulated_run(100, seed=seed) for seed in range(20)]
    assert [named(run) for run in runs] == [{}] * 20
    assert any(result.is_retested for result in runs[0].by_statement.results)
    assert decision(runs[0]).text == "Nothing that was tested speaks against PostgreSQL 18."


def test_too_much_noise_gives_no_decision():
    assert "too uncertain" in decision(simulated_run(20, noise=0.8)).text


def test_the_first_rounds_alone_name_nothing_however_plain_it_looks():
    run = simulated_run(5, {2: 9.0})
    stopped = replace(run, trials=tuple(t for t in run.trials if t.round < ROUNDS))
    result = next(each for each in with_verdicts(stopped).results if each.statement == 2)
    assert (named(run), result.verdict) == ({2: "worse"}, "inconclusive")
    assert result.ratio == pytest.approx(9, rel=0.2)


def test_a_few_microseconds_are_no_change_however_quick_the_statement_is():
    run = simulated_run(3, {0: 1.4}, noise=0.01)
    timings = [
        structs.replace(t, ms=tuple(ms / 30 for ms in t.ms)) for t in run.by_statement.timings
    ]
    quick = replace(run, by_statement=structs.replace(run.by_statement, timings=tuple(timings)))
    assert (named(run), {r.verdict for r in with_verdicts(quick).results}) == (
        {0: "worse"},
        {"equivalent"},
    )


@given(st.floats(0.1, 10), st.floats(1, 3), st.floats(0.001, 0.5))
def test_better_and_worse_need_the_whole_interval_outside_the_margin(low, width, margin):
    found = verdict_beyond_margin(low, low * width, Better.LOWER, margin)
    assert (found == "worse") == (low > 1 + margin)
    assert found != "better" or low * width < 1 / (1 + margin)


@given(st.lists(st.floats(0.01, 100), min_size=8, max_size=40), st.floats(0.2, 5), st.data())
def test_neither_drift_nor_a_few_hiccups_move_the_ratio_of_typical_times(speeds, ratio, data):
    turns = [[speed, speed * ratio] for speed in speeds]
    for turn in turns[: len(turns) // 4]:
        turn[data.draw(st.integers(0, 1))] *= 50
    before, after = typical_times(turns)
    assert after / before == pytest.approx(ratio)


def test_each_setting_gets_its_own_effect():
    run = sample_sweep(30)
    found = {(each.axis.name, each.level): each for each in factor_effects(run)}
    true = {("work_mem", "64MB"): 0.5, ("work_mem", "1GB"): 1.4, ("random_page_cost", "1.1"): 0.4}
    for key, ratio in true.items():
        assert math.isclose(found[key].ratio.value, ratio, rel_tol=0.02)
        assert found[key].verdict == ("better" if ratio < 1 else "worse")
    assert len(found) == sum(len(axis.levels) - 1 for axis in run.spec.axes)
