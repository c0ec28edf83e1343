import pytest

from tests.support.experiments import (
    plan_of,
    run_experiment,
)

TINY = {"scale": "1,2"}


@pytest.mark.parametrize("role", ["database", "plain_database"])
def test_the_published_formulas_hold_within_one_percent(bench, request, role):
    run = run_experiment(
        bench, "pgbench-sizing", request.getfixturevalue(role), scale="1,4", target="10GB"
    )
    published = {"database_bytes": 684.6, "table_bytes": 799.7, "index_bytes": 4780}
    assert run.outcome.extras["scale_for_target"] == pytest.approx(published, rel=0.01)
    scale = run.outcome.extras["scale_for_target"]["database_bytes"]
    assert run.outcome.headline == f"A database of 10 GB needs scale {scale}"


def test_a_scale_may_be_given_as_a_size(bench):
    assert plan_of(bench, "pgbench-sizing", scale="1,10GB").parameters["scale"] == [1, 685]
