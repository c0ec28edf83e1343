import pytest

from pgworkbench.domain.errors import InputError
from tests.support.experiments import (
    figures,
    run_experiment,
    stored_bytes,
)
from tests.support.my_table import SECRET, my_table

TINY = {"rows": 2000, "rounds": 1}


def test_the_guess_and_the_remedies(bench, database):
    run = run_experiment(bench, "expression-estimates", database, rows=400_000, rounds=1)
    expected, sizes = figures(run, "estimated_rows"), figures(run, "index_bytes")
    assert set(figures(run, "actual_rows").values()) == {40_000}
    assert expected.pop("none") == 2000
    assert list(expected.values()) == pytest.approx([40_000] * 3, rel=0.1)
    assert sizes["statistics"] == 0 < sizes["brin"] < sizes["btree"] / 50
    assert "CREATE STATISTICS" in run.outcome.advice[0].sql
    assert run.outcome.headline.startswith("With CREATE STATISTICS the estimate goes from 2,000 to")


def test_on_my_data(bench, plain_database):
    values = my_table(plain_database) | {"expression": "right(kind, 1)", "equals": "2", "rounds": 1}
    run = run_experiment(
        bench, "expression-estimates", plain_database, **values | {"sample_size": "64MB"}
    )
    assert figures(run, "estimated_rows") == {
        "none": 15,
        "btree": 750,
        "brin": 750,
        "statistics": 750,
    }
    with pytest.raises(InputError, match=rf"expression, line 1: .*\(22P02\).*{SECRET}"):
        run_experiment(
            bench, "expression-estimates", plain_database, **values | {"expression": "kind::int"}
        )
    assert SECRET.encode() not in stored_bytes(bench)
