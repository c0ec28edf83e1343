import pytest

from pgworkbench.experiments.questions.capacity_check import highest_held
from tests.support.experiments import BRIEF, figures, run_experiment

TINY = {"rate": "100,200", "scripts": "SELECT 1", **BRIEF}


@pytest.mark.flaky(reruns=2, reason="verdicts on measured latencies")
def test_the_answer_is_the_highest_rate_that_held(bench, database):
    # Four clients at 10 ms each cannot do more than 400 a second.
    values = BRIEF | {"rounds": 3, "scripts": "SELECT pg_sleep(0.01)", "p50_ms": 60}
    run = run_experiment(bench, "capacity-check", database, rate="50,900", clients=4, **values)
    results = [(each["result"], each["best"]) for each in run.outcome.extras["rates"]]
    assert results == [("met", True), ("missed", False)]
    assert "held 50 transactions per second" in run.outcome.conclusion
    assert run.outcome.headline.startswith("The server held 50 transactions per second with")


def test_too_few_transactions_for_a_p99_decide_nothing(bench, database):
    # There are rounds enough for an interval, and any p99 would meet a target of an hour.
    values = TINY | {"rate": "20", "rounds": 3, "p99_ms": 3_600_000}
    run = run_experiment(bench, "capacity-check", database, **values)
    assert [each["result"] for each in run.outcome.extras["rates"]] == ["inconclusive"]
    assert list(figures(run, "p99_ms").values()) == [None]
    assert "was not shown to hold any rate" in run.outcome.conclusion
    assert run.outcome.headline.startswith("No rate was shown to hold with p99 latency under")


def test_the_target_is_drawn(bench, database):
    run = run_experiment(bench, "capacity-check", database, **TINY | {"rate": "100", "p50_ms": 60})
    assert [guide.y for guide in run.outcome.charts[0].guides] == [60]


def test_a_rate_above_a_missed_one_does_not_count():
    assert highest_held({100: "met", 200: "missed", 300: "met"}) == 100
