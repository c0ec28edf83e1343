"""A headline says no more than the verdicts do."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.analysis.report.charting import subtitle
from pgworkbench.analysis.report.costs import costs
from pgworkbench.analysis.report.headline import headline
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.domain.records.metrics import TPS
from tests.support.sample_runs import sample_run

NOISY = [700, 1400, 900, 1200, 800, 1100]


def steady(tps):
    return [tps * share for share in (0.999, 1.001, 1, 1.002, 0.998, 1)]


@pytest.mark.parametrize(
    ("others", "text"),
    [
        ({"lz4": steady(22_000)}, "lz4 is 22× faster than pglz"),
        ({"lz4": steady(1120)}, "lz4 is 12% faster than pglz"),
        ({"lz4": steady(8)}, "lz4 is 125× slower than pglz"),
        ({"lz4": steady(1001)}, "lz4 and pglz differ in TPS by no more than 3%"),
        ({"lz4": NOISY}, "This run cannot tell lz4 from pglz"),
        ({"a": steady(3000), "b": steady(3000)}, "a is 3× faster than pglz, and ties with 1 other"),
        ({"a": NOISY, "b": steady(1000)}, "None of the 2 candidates was shown to change TPS"),
        (
            {"a": NOISY, "b": steady(800)},
            "b is 20% slower than pglz, and no case was shown to be better",
        ),
    ],
)
def test_each_verdict_in_a_line(others, text):
    assert headline(sample_run({"pglz": steady(1000), **others})) == text


@given(st.lists(st.lists(st.integers(1, 5000), min_size=3, max_size=3), min_size=2, max_size=3))
def test_it_says_faster_or_slower_only_with_that_verdict(rates):
    run = sample_run(dict(zip("abc", rates, strict=False)))
    verdicts, text = {each.verdict for each in deciding(run)}, headline(run)
    assert ("faster" in text) == ("better" in verdicts) == bool(costs(run))
    assert "slower" not in text or "worse" in verdicts


def test_against_no_change_the_candidate_makes_it_faster():
    run = sample_run({"no change": steady(100), "an index": steady(2200)})
    assert headline(run) == "an index makes it 22× faster"


def test_an_unfinished_run_says_so():
    assert headline(sample_run(status="cancelled")).startswith("Unfinished run: ")


def test_a_stopped_runs_chart_counts_the_rounds_that_it_has():
    run = sample_run()
    assert "6 rounds" in subtitle(run, TPS)
    assert "round" not in subtitle(replace(run, trials=run.trials[:3]), TPS)
