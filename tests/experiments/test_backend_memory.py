import pytest

from pgworkbench.domain.errors import InputError
from tests.support.experiments import figures, run_experiment

TINY = {"iterations": 100}


def test_statements_that_are_kept_grow_and_others_do_not(bench, database):
    run = run_experiment(bench, "backend-memory", database)
    growth = figures(run, "growth_per_iteration")
    assert 30_000 < growth["keep"] < 80_000
    assert abs(growth["deallocate"]) < 1000
    assert "grows by" in run.outcome.conclusion
    assert run.outcome.headline.endswith('with "keep", and stays flat with "deallocate"')
    assert 'stays flat with "deallocate"' in run.outcome.conclusion


def test_a_server_without_jit_is_refused_and_never_called_flat(bench, database):
    with pytest.raises(InputError, match="pg_jit_available"):
        run_experiment(bench, "backend-memory", database, scenario="jit-inlining")


@pytest.mark.slow
def test_inlining_is_proven_on_a_build_with_jit(bench):
    run = run_experiment(bench, "backend-memory", "15", scenario="jit-inlining", iterations=20)
    assert [trial.invalid for trial in run.trials] == [None, None]
    assert "JIT needs 200 iterations" in run.outcome.warnings[0].message
    assert run.outcome.headline.startswith("20 iterations are too few")


def test_the_users_own_sql(bench, database):
    leak = "SELECT set_config('leak.n' || (random() * 1e9)::int, repeat('x', 20000), false)"
    run = run_experiment(bench, "backend-memory", database, scenario="custom", sql=leak, **TINY)
    assert figures(run, "growth_per_iteration")["custom"] > 15_000
