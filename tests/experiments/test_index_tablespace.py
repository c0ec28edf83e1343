import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.system.folders import disk_temp_folder, private_folder
from tests.support.experiments import (
    BRIEF,
    figures,
    run_experiment,
    warning_codes,
)

TINY = {"placement": "default,fast", **BRIEF}


def test_a_folder_on_the_same_disk_is_warned_of_and_is_left_empty(bench):
    with private_folder(disk_temp_folder()) as folder:
        folder.chmod(0o755)
        run = run_experiment(
            bench, "index-tablespace", folder=str(folder), **TINY | {"placement": "all-fast"}
        )
        assert list(folder.iterdir()) == []
    assert {"same-device", "fits-in-memory"} <= warning_codes(run)


@pytest.mark.flaky(reruns=2, reason="a measured rate")
def test_the_updates_come_at_their_fixed_rate(bench, database):
    values = TINY | {"placement": "all-fast", "tablespace": "pg_default"}
    run = run_experiment(bench, "index-tablespace", database, **values)
    assert figures(run, "tps")["all-fast"] == pytest.approx(600, rel=0.25)


def test_a_users_server_never_gets_a_ram_disk(bench, database, plain_database):
    with pytest.raises(InputError, match="needs a tablespace"):
        run_experiment(bench, "index-tablespace", database, **TINY)
    with pytest.raises(InputError, match='GRANT CREATE ON TABLESPACE "pg_default"'):
        run_experiment(bench, "index-tablespace", plain_database, tablespace="pg_default", **TINY)
    run = run_experiment(bench, "index-tablespace", database, tablespace="pg_default", **TINY)
    assert "same-device" in warning_codes(run)
    assert run.outcome.headline.startswith("Both tablespaces are on one device")
