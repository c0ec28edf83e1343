import pytest

from pgworkbench.domain.errors import InputError
from tests.support.experiments import (
    figures,
    run_experiment,
)

TINY = {"objects": "50", "rounds": 1, "pg_dump": "17,18"}


def test_17_needs_less_than_16(bench):
    # Enough of them to outweigh the 2 MB by which the mapped libraries can differ.
    run = run_experiment(bench, "large-object-dump", objects="15000", rounds=1)
    files, toc, peak = (figures(run, metric) for metric in ("files", "toc_bytes", "peak_rss"))
    assert 15000 < files["pg_dump 16, directory"] < 15010
    assert toc["pg_dump 16, directory"] > 10 * toc["pg_dump 17, directory"]
    assert peak["pg_dump 16, custom"] > peak["pg_dump 17, custom"]
    # One round gives no verdict.
    assert run.outcome.headline.startswith("No difference in pg_dump's memory was shown for 15,000")
    assert "rss" in {series.name for series in run.series}


def test_a_pg_dump_that_is_too_old_for_the_server_is_named(bench, database):
    with pytest.raises(InputError, match="pg_dump 16 cannot dump PostgreSQL 17"):
        run_experiment(bench, "large-object-dump", database, pg_dump="16,17")
