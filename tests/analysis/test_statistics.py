import math
import random
from statistics import stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pgworkbench.analysis.statistics.intervals import (
    paired_ratio,
    rounds_to_detect,
    rounds_to_settle,
    unpaired_ratio,
    verdict,
)
from pgworkbench.analysis.statistics.student import t_quantile
from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.records.runs import Method
from pgworkbench.engine.planning.schedule import schedule

POSITIVE = st.floats(0.5, 2)
PAIRS = st.lists(st.tuples(POSITIVE, POSITIVE), min_size=3, max_size=30)


@given(st.floats(0.5, 0.9999), st.integers(1, 999))
def test_the_t_quantile_is_scipys(level, degrees):
    assert t_quantile(level, degrees) == pytest.approx(stats.t.ppf((1 + level) / 2, degrees), 1e-5)


@given(PAIRS, st.integers(1, 20))
def test_the_interval_is_a_corrected_t_interval_on_log_ratios(pairs, comparisons):
    logs = [math.log(b / a) for a, b in pairs]
    half = stats.t.ppf(1 - 0.025 / comparisons, len(logs) - 1) * stdev(logs) / len(logs) ** 0.5
    ratio = paired_ratio(pairs, comparisons)
    assert math.log(ratio.high / ratio.value) == pytest.approx(half, rel=1e-5, abs=1e-9)
    assert math.log(ratio.value) == pytest.approx(sum(logs) / len(logs), abs=1e-9)


@given(PAIRS, st.floats(0.01, 1000))
def test_swapping_the_sides_inverts_and_a_unit_changes_nothing(pairs, unit):
    ratio = paired_ratio(pairs)
    swapped = paired_ratio([(unit * b, unit * a) for a, b in pairs])
    assert swapped.high == pytest.approx(1 / ratio.low, rel=1e-6)


@given(PAIRS, st.sampled_from(list(Better)))
def test_verdict_and_interval_never_disagree(pairs, better):
    for ratio in (paired_ratio(pairs), unpaired_ratio(*zip(*pairs, strict=True))):
        found = verdict(ratio.low, ratio.high, better, 0.03)
        inside = ratio.low >= 0.97 and ratio.high <= 1.03
        assert (found == "equivalent") == inside
        assert (found in ("better", "worse")) == (not inside and not ratio.low <= 1 <= ratio.high)


def test_one_round_gives_no_interval():
    ratio = paired_ratio([(1, 2)])
    assert (ratio.value, verdict(ratio.low, ratio.high, Better.HIGHER, 0.03)) == (2, "inconclusive")


def test_the_rounds_that_are_promised_find_the_change_four_times_in_five():
    dice, rounds = random.Random(1), rounds_to_detect(0.05, 0.08)
    found = [
        paired_ratio([(1, math.exp(dice.gauss(0.05, 0.08))) for _ in range(rounds)]).low > 1
        for _ in range(500)
    ]
    assert 0.75 < sum(found) / 500 < 0.88


@pytest.mark.parametrize("spread", [0.04, 0.08])
def test_the_rounds_that_are_advised_settle_four_equal_pairs_in_five(spread):
    dice = random.Random(1)

    def run(rounds):
        ratio = paired_ratio([(1, math.exp(dice.gauss(0, spread))) for _ in range(rounds)])
        return ratio, verdict(ratio.low, ratio.high, Better.HIGHER, 0.03) != "inconclusive"

    open_ones = [ratio for ratio, settled in (run(6) for _ in range(300)) if not settled]
    again = [run(rounds_to_settle(ratio, 0.03))[1] for ratio in open_ones]
    assert 0.76 < sum(again) / len(again) < 0.89


@given(st.integers(1, 10**9), st.integers(2, 6), st.integers(2, 8))
def test_each_round_has_every_case_once_in_an_order_that_the_seed_repeats(seed, cases, rounds):
    method = Method(rounds=rounds, seed=seed)
    slots = schedule(range(cases), range(rounds), method)
    assert slots == schedule(range(cases), range(rounds), method)
    assert [slot.round for slot in slots] == sorted(list(range(rounds)) * cases)
    assert len(set(slots)) == cases * rounds


def test_the_order_differs_between_rounds_and_blocks_go_a_b_b_a():
    firsts = {slot.case for slot in schedule([0, 1], range(20), Method(rounds=20, seed=1))[::2]}
    blocks = schedule([0, 1], range(2), Method(rounds=2, order="blocks"))
    assert (firsts, [slot.case for slot in blocks]) == ({0, 1}, [0, 1, 1, 0])
