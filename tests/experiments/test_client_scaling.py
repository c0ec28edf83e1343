import pytest

from tests.support.experiments import BRIEF, figures, plan_of, run_experiment, warning_codes

TINY = {"clients": "1,2", **BRIEF}


def test_transaction_ids_are_burnt_only_in_sandboxes(bench, database):
    assert plan_of(bench, "client-scaling").parameters["workload"] == "txid"
    assert plan_of(bench, "client-scaling", database).parameters["workload"] == "select-only"


@pytest.mark.flaky(reruns=2, reason="the product of a measured rate and a measured latency")
def test_tps_and_latency_tell_the_same_story(bench, database):
    run = run_experiment(bench, "client-scaling", database, **TINY)
    tps, latency = figures(run, "tps")["clients 2"], figures(run, "latency_ms")["clients 2"]
    assert 1.7 < tps * latency / 1000 < 2.1


def test_clients_double_along_the_curve_and_waits_come_second(bench, database):
    run = run_experiment(bench, "client-scaling", database, **TINY)
    assert run.outcome.charts[0].x.log == 2
    assert run.outcome.charts[1].name == "waits"


def test_a_sandbox_gets_the_connections_that_it_needs(bench):
    # The time to connect counts towards pgbench's duration.
    run = run_experiment(bench, "client-scaling", "17", clients="150", **BRIEF | {"duration": 4})
    assert figures(run, "tps")["clients 150"] > 0
    assert run.outcome.headline.endswith("TPS with 150 clients, the most that were tried")
    assert ("few-cores" in warning_codes(run)) == (run.spec.machine.cores < 8)
