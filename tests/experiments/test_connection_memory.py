from tests.support.experiments import figures, run_experiment

TINY = {"connections": "2,3"}


def test_the_sum_of_rss_overstates(bench, database):
    run = run_experiment(bench, "connection-memory", database, connections="10", memory="1GB")
    rss, pss, private = (figures(run, metric) for metric in ("rss", "pss", "private_bytes"))
    assert private["idle"] < private["after-work"] < pss["after-work"] < rss["after-work"] / 2
    assert 100 < run.outcome.extras["connections_that_fit"] < 400
    assert " MB after running queries, while its RSS shows " in run.outcome.headline
