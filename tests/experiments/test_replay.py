from tests.support.experiments import figures, run_experiment

TINY = {"speed": 0, "scale": 1, "rounds": 1}


def test_the_example_runs_without_an_error(bench, database):
    run = run_experiment(bench, "replay", database, **TINY)
    assert list(figures(run, "errors").values()) == [0]
