import re

import pytest

from tests.support.experiments import figures, run_experiment, traces

TINY = {"attempts": 200}


def test_the_published_size_gives_the_published_sizes(bench, database):
    run = run_experiment(bench, "unique-bloat", database, rows=1000, attempts=10_000)
    assert figures(run, "dead_tuples") == {"plain": 20_000, "on-conflict": 0}
    assert figures(run, "index_tuples", "account_pkey")["plain"] == 21_000
    assert figures(run, "xids_used")["plain"] == pytest.approx(20_000, rel=0.04)
    assert figures(run, "xids_used")["on-conflict"] == pytest.approx(20_000 / 33, rel=0.1)
    assert "20,000 dead tuples" in run.outcome.conclusion
    claim = "After 20,000 duplicate inserts, table and indexes take .* MB, or .*B with ON CONFLICT"
    assert re.fullmatch(claim, run.outcome.headline)


@pytest.mark.parametrize(("rows", "attempts"), [(1, 1), (7, 33), (500, 1234)])
def test_a_plain_role_gets_exact_counts_at_any_size(bench, plain_database, rows, attempts):
    before = traces(plain_database, privileged=False)
    run = run_experiment(bench, "unique-bloat", plain_database, rows=rows, attempts=attempts)
    assert figures(run, "dead_tuples") == {"plain": 2 * attempts, "on-conflict": 0}
    assert traces(plain_database, privileged=False) == before


def test_a_fast_run_still_draws_three_curves(bench, database):
    run = run_experiment(bench, "unique-bloat", database, **TINY)
    plain = {series.name: series.y for series in run.series if series.case == 0}
    assert min(len(plain[name]) for name in ("tps", "rss", "table_size")) >= 20
    assert plain["table_size"][-1] > plain["table_size"][0]
