import pytest

from pgworkbench.domain.errors import InputError
from tests.support.experiments import run_experiment, warning_codes

TINY = {"maintenance_io_concurrency": "0,10", "scale": 1, "rounds": 1}


@pytest.mark.parametrize("version", ["13", "18"])
def test_the_cache_is_proven_cold_or_said_to_be_warm(bench, version):
    run = run_experiment(bench, "analyze-prefetch", version, **TINY)
    # Whether files can be put out of the cache depends on the file system, so each trial is
    # held to its own reading. Half of the 300 pages that ANALYZE samples prove it cold.
    warm = [trial.values["read_bytes"] < 150 * 8192 for trial in run.trials]
    warned = ["cache-warm" in [each.code for each in trial.warnings] for trial in run.trials]
    assert (len(warm), warned) == (2, warm)
    assert ("cache-warm" in warning_codes(run)) == any(warm)
    assert "was not shown to speed up ANALYZE" in run.outcome.headline
    assert ("may have been warm" in run.outcome.headline) == any(warm)
    assert "counters-reset" not in warning_codes(run)
    assert {bars.published for bars in run.outcome.charts[1].series} == {True}


def test_a_sandbox_on_a_ram_disk_cannot_pass_for_cold(bench):
    bench.save_preferences(type(bench.preferences)(sandbox_folder="/dev/shm"))
    assert "cache-warm" in warning_codes(run_experiment(bench, "analyze-prefetch", "14", **TINY))


def test_12_lacks_the_setting(bench):
    with pytest.raises(InputError, match="13 or later"):
        run_experiment(bench, "analyze-prefetch", "12", **TINY)
