import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.loadgen.pgbench.failures import first_failure
from pgworkbench.loadgen.pgbench.output import parse_progress, parse_summaries
from pgworkbench.loadgen.summary import ProgressLine
from tests.support.pgbench_samples import old_summary, pgbench, progress, summary

ABORT = "pgbench: error: client 1 script 0 aborted in command 2 query 0: ERROR:  division by zero\n"
INCOMPLETE = "pgbench: error: Run was aborted; the above results are incomplete.\n"


def parse(text):
    return list(parse_summaries(text.splitlines()))


@pytest.mark.parametrize(
    ("line", "tick"),
    [
        ("progress: 2.0 s, 81.5 tps, lat 3.100 ms stddev 0.4", ProgressLine(2, 81.5, 3.1)),
        ("progress: 1.0 s, 0.0 tps, lat -nan ms stddev -nan", ProgressLine(1, 0)),
        ("progress: 1.0 s, 0.0 tps, lat 0.000 ms stddev 0.000, 0 failed", ProgressLine(1, 0)),
        (
            "progress: 1790000000.250 s, 9.0 tps, lat 8.0 ms stddev NaN, 2 failed, "
            "lag 1.500 ms, 7 skipped, 3 retried, 4 retries",
            ProgressLine(1790000000.25, 9, 8, 1.5, skipped=7, failed=2),
        ),
        ("100000 of 200000 tuples (50%) done", None),
    ],
)
def test_progress_lines(line, tick):
    assert parse_progress(line) == tick


def test_a_summary_has_its_figures_and_ticks():
    (found,) = parse(summary(250.5, 8, version="18.1, server 15.6", before=progress(240, 260)))
    assert (found.version, found.server_version) == ("18.1", "15.6")
    assert (found.clients, found.threads, found.scale, found.duration) == (8, 2, 10, 3)
    assert (found.tps, found.latency_ms, found.aborted) == (250.5, 3.998, False)
    assert [tick.tps for tick in found.ticks] == [240, 260]


@pytest.mark.parametrize(("rates", "tps"), [((700, 769), 769), ((700, 771), 700)])
def test_of_two_rates_the_lower_counts_only_when_they_are_far_apart(rates, tps):
    assert parse(old_summary(*rates))[0].tps == tps


def test_the_figures_of_single_scripts_are_not_the_whole():
    scripts = " - 30 transactions (10% of total, tps = 10.0)\n - latency average = 99.0 ms\n"
    (found,) = parse(summary(300, after=scripts))
    assert (found.tps, found.latency_ms) == (300, 3.998)


@pytest.mark.parametrize(
    "aborted",
    [
        summary(before=ABORT, after=INCOMPLETE),
        summary(after=INCOMPLETE),
        old_summary(before="client 0 aborted in state 1: ERROR:  deadlock detected\n"),
        old_summary(processed="1500/2000"),
    ],
)
@pytest.mark.parametrize("whole", [summary(), old_summary(processed="2000/2000")])
def test_an_abort_marks_only_its_own_invocation(aborted, whole):
    assert [found.aborted for found in parse(whole + aborted + whole)] == [False, True, False]


def test_standard_error_may_come_before_or_after_the_summary():
    noise = progress(5, 6) + ABORT
    for text in (noise + summary().replace("starting vacuum...end.\n", ""), summary() + noise):
        (found,) = parse(text)
        assert (len(found.ticks), found.aborted, found.version) == (2, True, "17.2")


def test_an_interrupted_invocation_leaves_nothing_to_its_neighbours():
    interrupted = f"me@box:~$ pgbench -P 1 shop\n{progress(1, 2, 3)}^C\n"
    found = parse(old_summary() + interrupted + old_summary(before=progress(9)) + interrupted)
    assert [[tick.tps for tick in each.ticks] for each in found] == [[], [9]]


@given(st.lists(st.tuples(st.integers(1, 10**9), st.integers(1, 999)), max_size=5))
def test_pasted_invocations_come_back_in_order(figures):
    text = "".join(f"$ pgbench -c {c}\n{summary(tps / 1000, c)}" for tps, c in figures)
    assert [(each.tps, each.clients) for each in parse(text)] == [(t / 1000, c) for t, c in figures]


@given(st.integers(0, 600), st.text(max_size=20))
def test_output_that_is_cut_anywhere_gives_the_true_rate_or_none(length, noise):
    text = summary(1234.5, before=progress(7))[:length] + "\n" + noise
    assert {found.tps for found in parse(text)} <= {1234.5, None}


def test_real_pgbench_with_an_error_in_its_first_transaction(postgres, database, tmp_path):
    (script := tmp_path / "broken.sql").write_text("SELECT 1 / 0;")
    (found,) = parse(pgbench(postgres, database, "-n", "-t", 5, "-f", script))
    assert (found.aborted, found.transactions, found.tps) == (True, 0, None)
    assert "division by zero" in found.errors[0]


def test_a_pgbench_that_was_killed_is_not_explained_by_its_last_line():
    failure = first_failure(["pgbench: setting random seed to 1"], -9)
    assert failure.said == "The pgbench process ended with status -9."
