import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.experiments.published.osm_import.town import town
from tests.support.experiments import (
    figures,
    run_experiment,
    warning_codes,
)

TINY = {"blocks": 3, "mode": "default,slim", "rounds": 1}


@pytest.mark.slow
def test_each_mode_on_an_extract_of_the_users(bench, tmp_path):
    (extract := tmp_path / "-my town.osm").write_text(town(10))
    run = run_experiment(bench, "osm-import", extract=str(extract), rounds=1)
    assert set(figures(run, "rows", "point").values()) == {20}
    polygons = figures(run, "rows", "polygon")
    assert (polygons["slim"], polygons["multi-geometry"]) == (120, 110)
    assert figures(run, "table_bytes")["slim"] > figures(run, "table_bytes")["default"]
    assert "mechanism" not in warning_codes(run)
    # One round gives no verdict.
    assert run.outcome.headline == "No difference in import time was shown"


def test_what_is_missing_comes_with_the_way_to_install_it(bench, database, monkeypatch):
    with pytest.raises(InputError, match="postgresql-17-postgis-3"):
        run_experiment(bench, "osm-import", database, **TINY)
    monkeypatch.setenv("PATH", "/nonexistent")
    with pytest.raises(InputError, match="apt install osm2pgsql"):
        run_experiment(bench, "osm-import", **TINY)
