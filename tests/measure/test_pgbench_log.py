from statistics import fmean, pstdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.loadgen.latencies import LatencyLog
from tests.support.pgbench_samples import EPOCH, transaction_log

WORDS = ("skipped", "failed", "serialization", "deadlock")
ROWS = st.lists(
    st.tuples(st.integers(0, 10**8) | st.sampled_from(WORDS), st.integers(0, 2), st.integers(0, 5))
)


def fed(text, size=4096, since=None):
    log, data = LatencyLog(since), text.encode()
    for start in range(0, len(data), size):
        log.feed(data[start : start + size])
    return log


def spelt(rows):
    return "".join(
        f"3 7 {time} {script} {EPOCH + second} 500 12\n" for time, script, second in rows
    )


@given(ROWS, st.integers(1, 300))
def test_sums_are_exact_wherever_the_blocks_end(rows, size):
    log = fed(spelt(rows), size)
    done = [row for row in rows if row[0] not in WORDS]
    assert log.skipped == sum(row[0] == "skipped" for row in rows)
    assert log.failed == len(rows) - len(done) - log.skipped
    assert log.per_second.total() == log.count() == len(done)
    assert set(log.histograms()) == {script for _, script, _ in done}
    for script, histogram in log.histograms().items():
        times = [time / 1000 for time, each, _ in done if each == script]
        assert histogram.total == len(times)
        assert log.mean_ms(script) == pytest.approx(fmean(times))
        assert log.stddev_ms(script) == pytest.approx(pstdev(times), abs=0.01)


@given(ROWS, ROWS)
def test_the_logs_of_two_threads_merge_into_that_of_both(first, second):
    merged = LatencyLog.merged([fed(spelt(first)), fed(spelt(second))])
    whole = fed(spelt(first + second))
    for name in ("per_second", "skipped", "failed", "began", "ended"):
        assert getattr(merged, name) == getattr(whole, name)
    assert (merged.histograms(), merged.mean_ms()) == (whole.histograms(), whole.mean_ms())


def test_percentiles_are_within_half_a_percent():
    log = fed(spelt((time, 0, 0) for time in range(1, 10_001)))
    assert log.histogram().quantile_ms(0.99) == pytest.approx(9.9, rel=0.005)


def test_the_warm_up_is_left_out():
    log = fed(transaction_log(300), since=EPOCH + 1)
    assert log.per_second == {EPOCH + 1: 100, EPOCH + 2: 100}


def test_half_a_line_does_not_count_and_nothing_has_no_mean():
    log = fed(f"0 1 2500 0 {EPOCH} 12")
    assert (log.count(), log.mean_ms(), log.stddev_ms(0)) == (0, None, None)


@pytest.mark.parametrize("text", ["0 1 soon 0 1 2\n", "0 1 2\n", "x" * 5000])
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="did not write"):
        fed(text)
