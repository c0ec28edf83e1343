import pytest

from pgworkbench.domain.units import Unit, format_value
from tests.support.experiments import (
    figures,
    plan_of,
    run_experiment,
)

TINY = {"rows": 5000}


def test_12_packs_better_and_13_deduplicates(bench):
    run = run_experiment(bench, "btree-duplicates")
    sizes = figures(run, "index_bytes")
    assert sizes["12"] / sizes["11"] == pytest.approx(408 / 545, rel=0.03)
    assert sizes["13"] < sizes["12"] / 3
    old, mid, new = (format_value(size, Unit.BYTES) for size in sizes.values())
    assert run.outcome.headline.endswith(f"takes {old} on 11, {mid} on 12 and {new} on 13")
    assert figures(run, "inner_item_bytes")["11"] > figures(run, "inner_item_bytes")["12"]
    assert figures(run, "lookup_buffers") == {v: n + 1 for v, n in figures(run, "depth").items()}


def test_a_plain_role_is_told_what_it_will_lack(bench, plain_database):
    (server,) = bench.experiments.review(plan_of(bench, "btree-duplicates", plain_database)).servers
    assert "superuser" in server.findings[0].message
    run = run_experiment(bench, "btree-duplicates", plain_database, **TINY)
    assert set(figures(run, "depth").values()) == {None}
