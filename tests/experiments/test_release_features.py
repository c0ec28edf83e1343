import re

import pytest

from pgworkbench.experiments.published.release_features import FEATURE_TESTS
from tests.support.experiments import (
    figures,
    run_experiment,
)

TINY = {"feature": "jsonpath,merge,pgbench-gset"}
# How many of the features, in their order, each release has.
COUNTS = {"11": 0, "12": 14, "13": 17, "14": 20, "15": 22, "16": 24, "17": 26, "18": 29}
BY_BUILD = {"lz4-toast", "wal-lz4"}


@pytest.mark.slow
@pytest.mark.parametrize("version", COUNTS)
def test_each_probe_finds_its_release(bench, version):
    found = figures(run_experiment(bench, "release-features", version), "supported")
    known = {key: int(n < COUNTS[version]) for n, key in enumerate(FEATURE_TESTS)}
    assert {k: v for k, v in found.items() if k not in BY_BUILD or version >= "17"} == {
        k: v for k, v in known.items() if k not in BY_BUILD or version >= "17"
    }


def test_a_users_server_is_never_stopped(bench, plain_database):
    run = run_experiment(bench, "release-features", plain_database)
    assert "offline-checksums" not in figures(run, "supported")
    assert sum(figures(run, "supported").values()) == COUNTS["17"] - 1
    assert re.fullmatch("Of 28 features tried, .* has 25", run.outcome.headline)
