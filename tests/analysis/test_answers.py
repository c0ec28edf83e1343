"""From made-up trials to the answer, as the engine sums a run up."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from pgworkbench.analysis.cross_run.comparison import compare_runs
from pgworkbench.analysis.gate import objection
from pgworkbench.analysis.report.caveats import why_no_answer
from pgworkbench.analysis.report.tables import comparisons_table
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import value
from pgworkbench.domain.records.metrics import LATENCY, TPS
from pgworkbench.domain.records.outcome import Notice, Verdict
from pgworkbench.domain.records.runs import Run, Status, TrialRecord
from pgworkbench.domain.units import format_change, format_change_interval
from pgworkbench.engine.run.specs import first_spec
from pgworkbench.engine.run.summary import sum_up
from pgworkbench.formats.comparison_json import comparison_document
from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.formats.run_json import run_document
from tests.support.experiments import plan_of, warning_codes
from tests.support.pgbench_samples import summary
from tests.support.sample_runs import SANDBOX, sample_run

JITTER = (1, 1.004, 0.996, 1.002, 0.998, 1.001)
ABORTED = Notice("aborted", "pgbench aborted.")
ORIGIN = {"shown": "4MB", "source": "default", "context": "user", "may_alter_system": True}


def trials(ms, *, failed=0, scripts=None, rows=None, invalid=0, warnings=(), **values):
    """The fields of six trials of one case. `ms` is their latency, or a list of it by round."""
    found = []
    for round_, jitter in enumerate(JITTER):
        took = ms[round_] if isinstance(ms, list) else ms * jitter
        load = {
            "clients": 1, "seconds": None, "rate": 0, "builtins": [], "scale": 1, "round_trips": 1,
            "tps": 1000 / took, "latency_ms": took, "lag_ms": None, "failed": failed,
            "transactions": 1000 - failed, "retried": 0, "skipped": 0, "ticks": [],
            "busiest_thread": None, "all_threads": None,
        }  # fmt: skip
        by_round = {k: v[round_] if isinstance(v, list) else v for k, v in values.items()}
        digest = rows[round_] if isinstance(rows, list) else rows
        found.append(
            {
                "values": {"latency_ms": took, "tps": 1000 / took, **by_round},
                "parts": {"latency_ms": {k: v * jitter for k, v in (scripts or {}).items()}},
                "notes": {"rows": digest, "origins": {"work_mem": ORIGIN, "jit": ORIGIN}},
                "evidence": {"load": load},
                "warnings": warnings,
                "invalid": ABORTED if round_ < invalid else None,
            }
        )
    return found


def summed_up(plan, cases):
    spec = first_spec(plan)
    levels = [{"server": SANDBOX.name}]
    for axis in spec.axes[1:]:
        levels = [each | {axis.name: level} for each in levels for level in axis.levels]
    servers = structs.replace(spec.axes[0], levels=(SANDBOX.name,))
    spec = structs.replace(
        spec, axes=(servers, *spec.axes[1:]), cases=tuple(levels), servers=(SANDBOX,)
    )
    records = tuple(
        TrialRecord(index=6 * case + round_, case=case, round=round_, **fields)
        for case, each in enumerate(cases)
        for round_, fields in enumerate(each)
    )
    run = Run(header=sample_run().header, spec=spec, trials=records)
    return sum_up(run, plan, Status.COMPLETED, None, ())


@pytest.fixture
def race(bench):
    """A comparison of the variants a, b and so on, with these trials."""

    def run(*cases):
        variants = [{"name": name, "sql": f"SELECT '{name}'"} for name in "abc"[: len(cases)]]
        return summed_up(plan_of(bench, "query-comparison", variants=variants, rounds=6), cases)

    return run


def first_sentence(run):
    return run.outcome.conclusion.split(". ")[0]


def gate(run, fail_on="worse"):
    return objection(run, Verdict(fail_on))


def advised(run):
    return [advice.sql for advice in run.outcome.advice]


def test_a_clean_win_has_no_caveat_and_is_advised(race):
    same = {"rows": "1 rows", "rows_written": 2}
    run = race(trials(10, scripts={"x": 5}, **same), trials(3, scripts={"x": 2}, **same))
    assert run.outcome.conclusion.startswith("b is better than a (mean latency 3.33× lower")
    assert (run.outcome.caveats, advised(run), gate(run, "inconclusive")) == (
        (),
        ["SELECT 'b'"],
        "",
    )


@pytest.mark.parametrize(
    ("flaw", "words", "better", "regression"),
    [
        ({"failed": 730}, "73% of the transactions of b failed", False, True),
        ({"failed": 1}, "0.1% of the transactions of b failed", False, True),
        ({"invalid": 2}, "2 of 6 trials of b were invalid", False, True),
        ({"warnings": (Notice("no-rows", "None."),)}, "of b returned or changed no", True, False),
        ({"rows": "9 rows"}, "The statements of a and b return different rows", True, True),
        ({"rows_written": 1}, "The work is unequal", False, False),
        ({"scripts": {"login": 20}}, 'The script "login" got worse with b', True, True),
    ],
)
def test_each_flaw_leads_the_answer_and_stops_the_advice(race, flaw, words, better, regression):
    usual = {"rows": "1 rows", "rows_written": 50, "scripts": {"login": 1}}
    run = race(trials(10, **usual), trials(3, **usual | flaw))
    assert words in first_sentence(run)
    assert (advised(run), bool(gate(run))) == ([], regression)
    document = run_document(run)
    verdicts = {c["verdict"] for c in document["comparisons"] + document["part_comparisons"]}
    assert ("better" in verdicts) == better == ("better" in run.outcome.conclusion.split("Row")[0])


def test_several_flaws_share_the_first_sentence(race):
    run = race(
        trials(10, rows="1"), trials(3, failed=100, rows="1"), trials(5, rows="2", invalid=1)
    )
    assert first_sentence(run) == (
        "1 of 6 trials of c was invalid; 10% of the transactions of b failed; "
        "the statements of a and c return different rows"
    )


def test_a_clean_winner_is_advised_although_a_faster_rival_fails(race):
    run = race(trials(10), trials(1, failed=700), trials(5))
    assert run.outcome.conclusion.startswith("70% of the transactions of b failed. c is better")
    assert advised(run) == ["SELECT 'c'"]


def test_a_baseline_that_fails_does_not_make_its_rival_worse(race):
    run = race(trials(3, failed=730), trials(10))
    assert (deciding(run)[0].verdict, gate(run)) == ("inconclusive", "")


@pytest.mark.parametrize(("ms", "verdict"), [(30, "worse"), (10, "equivalent")])
def test_a_few_failures_on_both_sides_are_not_new_and_hide_no_loss(race, ms, verdict):
    run = race(trials(10, failed=2), trials(ms, failed=3))
    assert (deciding(run)[0].verdict, bool(gate(run))) == (verdict, verdict == "worse")


def test_a_variant_with_no_valid_trial_is_a_new_error(race):
    run = race(trials(10), trials(3, invalid=6))
    assert first_sentence(run) == "6 of 6 trials of b were invalid" == gate(run)
    assert not why_no_answer(run)


@pytest.mark.parametrize(("invalid", "answers"), [(3, True), (4, False), (6, False)])
def test_too_few_valid_trials_give_no_answer(race, invalid, answers):
    run = race(trials(10, invalid=invalid), trials(3, invalid=invalid))
    assert bool(why_no_answer(run)) != answers


def test_a_trial_that_a_resume_replaced_is_no_failure(race):
    again = trials(3)
    run = race(trials(10), [*again[:5], again[5] | {"invalid": Notice("resumed", "Again.")}])
    assert (run.outcome.caveats, advised(run)) == ((), ["SELECT 'b'"])


def test_rows_that_differ_from_themselves_are_not_called_different(race):
    run = race(trials(10, rows=list("abcdef")), trials(3, rows=list("ghijkl")))
    assert run.outcome.caveats == ()


def test_one_slow_script_is_not_hidden_by_an_equivalent_total(race):
    run = race(*(trials(10, scripts={"shop": 10, "login": ms}) for ms in (0.01, 0.2)))
    assert deciding(run)[0].verdict == "equivalent"
    assert '"login" got worse with b than with a (time 20× higher' in gate(run)
    assert comparisons_table(run).rows[-1][2::3] == ("Mean latency: login", "worse")


def test_a_batch_is_judged_by_the_row(race):
    run = race(trials(0.17, rows_written=1), trials(2, rows_written=1000))
    assert first_sentence(run).endswith("the time per row is 0.17 ms with a and 0.002 ms with b")
    assert (
        "Row for row: b is better than a (time per row written 85× lower" in run.outcome.conclusion
    )
    assert "worse" not in {c.verdict for c in run.outcome.comparisons}
    assert "unequal-work" in warning_codes(run)
    assert run.outcome.charts[0].series[0].values == pytest.approx((0.17, 0.002), rel=0.01)


@pytest.mark.parametrize(
    ("before", "after", "unequal"),
    [
        (1, 1.02, False),
        (0, 0, False),
        ([480, 530, 450, 560, 500, 470], [540, 600, 470, 520, 580, 510], False),
        (10, 12, True),
        (0, 1, True),
    ],
)
def test_only_more_than_noise_is_unequal_work(race, before, after, unequal):
    run = race(trials(10, rows_written=before), trials(3, rows_written=after))
    assert ("unequal-work" in warning_codes(run)) == unequal


def test_an_experiment_with_its_own_conclusion_gets_the_same_first_sentence(bench):
    plan = plan_of(bench, "capacity-check", rate="100", p99_ms=20, rounds=6)
    held, failing = (summed_up(plan, [trials(10, failed=n, p99_ms=12)]) for n in (0, 20))
    assert held.outcome.conclusion.startswith("17 held 100 transactions per second")
    assert held.outcome.headline == (
        "The server held 100 transactions per second with p99 latency under 20 ms"
    )
    assert failing.outcome.conclusion.startswith("2% of the transactions failed. 17 was not shown")


def test_a_peak_that_fewer_clients_match_is_called_a_tie(bench):
    plan = plan_of(bench, "client-scaling", "17", clients="1,4,16", rounds=6)
    run = summed_up(plan, [trials(ms) for ms in (4, 1.01, 1)])
    assert "with 16 clients (tied with 4)" in run.outcome.conclusion
    assert run.outcome.headline.endswith("16 clients (tied with 4), the most that were tried")


def test_runs_are_compared_with_the_same_care(race):
    def with_id(run, number):
        return replace(run, header=structs.replace(run.header, id=number))

    first = race(trials(10, scripts={"login": 1}), trials(10))
    second = race(trials(10, scripts={"login": 20}), trials(3, failed=500))
    document = comparison_document(compare_runs([with_id(first, 1), with_id(second, 2)]))
    assert [each["code"] for each in document["caveats"]] == ["failed-transactions", "script-worse"]
    assert document["conclusion"].startswith('50% of the transactions of "Run 2, b" failed; the')
    assert "better" not in {c["verdict"] for c in document["comparisons"]}


def test_an_import_leads_with_its_failures_and_shows_the_figures_that_it_compares(bench):
    def failing(tps):
        return summary(tps, 8).replace("0 (0.000%)", "900 (25.000%)")

    aborted = summary(1, 1, after="pgbench: error: Run was aborted\n")
    text = "".join(summary(tps, 1) + failing(9 * tps) for tps in (99, 100, 101))
    run = bench.imports.read([ImportSource.of_text(text + aborted)])
    assert "was invalid; some of the transactions of" in first_sentence(run)
    assert (deciding(run)[0].verdict, deciding(run)[0].ratio) == ("inconclusive", pytest.approx(9))
    assert value(run, 0, TPS) == 100


TIMES = st.lists(st.floats(0.5, 9), min_size=6, max_size=6)


@given(TIMES, TIMES)
def test_the_headline_is_the_quotient_of_the_tables_figures(before, after):
    run = sample_run({"on": before, "off": after})
    for comparison in run.outcome.comparisons:
        old, new = (value(run, case, run.spec.metric(comparison.metric)) for case in (0, 1))
        assert comparison.ratio == pytest.approx(new / old)
        assert comparison.low <= comparison.ratio * (1 + 1e-9)
        assert comparison.high >= comparison.ratio * (1 - 1e-9)
    assert format_change(deciding(run)[0].ratio) in run.outcome.conclusion


def test_one_outlier_cannot_turn_the_headline_against_the_table(race):
    run = race(trials([2, 2, 2, 2, 2, 6.32]), trials(2.54))
    assert value(run, 0, LATENCY) == pytest.approx(2.72)
    assert "mean latency −6.6%" in run.outcome.conclusion


@pytest.mark.parametrize(
    ("ratio", "text"),
    [(1.034, "+3.4%"), (0.6, "−40%"), (9.2, "9.2× higher"), (0.008, "125× lower"), (0, "−100%")],
)
def test_a_large_change_reads_as_a_factor(ratio, text):
    assert format_change(ratio) == text


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (1 / 140, 1 / 110, "110× to 140× lower"),
        (8, 9.5, "8× to 9.5× higher"),
        (0.8, 2.5, "−20% to 2.5× higher"),
        (0.25, 3, "4× lower to 3× higher"),
        (1e-20, 1e18, "too wide to say anything"),
    ],
)
def test_an_interval_of_factors_names_its_direction_once(low, high, text):
    assert format_change_interval(low, high) == text


def test_a_tie_goes_to_the_smaller_index_but_a_real_lead_does_not(race):
    def indexes(large_ms):
        small = trials([1.1, 0.9, 1.1, 0.9, 1.1, 1], index_bytes=2**20)
        return race(trials(10, index_bytes=0), trials(large_ms, index_bytes=5 * 2**20), small)

    tie, lead = indexes(1), indexes(0.5)
    assert first_sentence(tie) == (
        "It is a tie between c and b, which this run cannot tell apart; it goes to c, which "
        "costs less (index size before the load: 1 MB against 5 MB)"
    )
    assert (advised(tie), advised(lead)) == (["SELECT 'c'"], ["SELECT 'b'"])
    assert "tie" not in lead.outcome.conclusion


def test_between_indexes_of_one_size_the_cost_to_inserts_decides(race):
    cases = [(10, 0, 1), (1, 8192, 9), (1.01, 8192, 2)]
    run = race(*(trials(ms, index_bytes=size, insert_ms=cost) for ms, size, cost in cases))
    assert advised(run) == ["SELECT 'c'"]


def test_a_tie_with_the_baseline_names_the_cheaper_side(race):
    run = race(trials(1, index_bytes=5 * 2**20), trials(1, index_bytes=2**20))
    assert "The tie goes to b: it costs less" in run.outcome.conclusion


def test_a_tie_between_settings_goes_to_the_one_nearest_the_baseline(bench):
    plan = plan_of(bench, "setting-sweep", work_mem="4MB,1GB,64MB,8MB", rounds=6)
    run = summed_up(plan, [trials(ms) for ms in (10, 5, 5.02, 8)])
    assert '"work_mem 64MB", which is nearest to the baseline' in first_sentence(run)
    assert "SET work_mem = '64MB'" in advised(run)[0]


def test_a_setting_that_adds_nothing_stays_as_it_was(bench):
    plan = plan_of(bench, "setting-sweep", work_mem="4MB,64MB", jit="on,off", rounds=6)
    run = summed_up(plan, [trials(ms) for ms in (10, 10, 5.02, 5)])
    assert "SET work_mem = '64MB';\nALTER SYSTEM SET jit = 'on'" in advised(run)[0]


def test_the_rounds_in_the_answer_are_those_in_the_table(race):
    def noisy(spread, ms=10):
        return trials([ms * math.exp(spread * z) for z in (1, -1, 0.5, -0.5, 1.3, -1.3)])

    both = race(trials(10), noisy(0.04), noisy(0.5))
    some = deciding(both)[0].rounds_needed
    assert f"about {some} rounds should settle 1 of them. The rest" in both.outcome.conclusion
    assert comparisons_table(both).rows[1][-1].endswith("over 1,000 rounds)")
    wide = race(trials(10), noisy(0.5, ms=14))
    few = deciding(wide)[0].rounds_if_real
    assert f"About {few} rounds should show it" in wide.outcome.conclusion
    assert f"about {few} to over 1,000 rounds" in comparisons_table(wide).rows[0][-1]
