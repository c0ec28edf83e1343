import re

import pytest

from tests.support.experiments import (
    figures,
    run_experiment,
)

TINY = {"logins": 4}
TABLES = ("pg_attribute", "pg_class", "pg_attrdef")


@pytest.mark.parametrize("version", ["11", "18"])
@pytest.mark.parametrize(("schema", "rows"), [("pivot", (62, 9, 27)), ("shop", (232, 32, 3))])
def test_the_rows_of_one_login(bench, version, schema, rows):
    run = run_experiment(bench, "catalog-bloat", version, schema=schema, logins=2)
    for table, count in zip(TABLES, rows, strict=True):
        assert set(figures(run, f"{table}_rows").values()) == {count}


def test_an_old_snapshot_keeps_the_bloat_and_a_pool_makes_none(bench, database):
    run = run_experiment(bench, "catalog-bloat", database, logins=40)
    grown = figures(run, "catalog_bytes")
    assert grown["old-snapshot"] > 3 * grown["vacuumed"]
    assert grown["old-snapshot"] > 5 * grown["pooled"]
    claim = "40 logins grew the catalog by .*B behind an old snapshot and .*B with regular VACUUM"
    assert re.fullmatch(claim, run.outcome.headline)
    assert figures(run, "vacuum_reclaimed_bytes")["old-snapshot"] > 0


def test_the_users_own_ddl(bench, database):
    run = run_experiment(
        bench, "catalog-bloat", database, ddl="CREATE TEMP TABLE t (n int)", **TINY
    )
    assert figures(run, "pg_attribute_rows")["vacuumed"] == 7
