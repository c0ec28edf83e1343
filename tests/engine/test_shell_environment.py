"""A run under the shell's `PG*` variables. Its workload divides by zero if they came wrong."""

import pytest

from pgworkbench.domain.records.servers import Target
from tests.support.experiments import BRIEF, run_experiment

SHELL = {"PGTZ": "Asia/Tokyo", "PGOPTIONS": "-c enable_indexscan=off"}


def run_expecting(bench, where, utc_time, index_scans):
    setup = "CREATE TABLE visit AS SELECT timestamptz '2026-03-01 09:00' AS at"
    script = f"""SELECT 1 / count(*) FROM visit
        WHERE at = '2026-03-01 09:00' AND at = '2026-03-01 {utc_time} +00'
          AND current_setting('enable_indexscan') = '{index_scans}'"""
    values = BRIEF | {"settings": {}, "setup": setup, "scripts": script}
    run = run_experiment(bench, "setting-sweep", where, **values)
    assert [trial.invalid for trial in run.trials] == [None]
    return run.spec.servers[0].settings


def test_a_server_gets_them_in_the_set_up_and_the_load_and_the_run_says_so(
    bench, database, monkeypatch
):
    with monkeypatch.context() as patch:
        for name, value in SHELL.items():
            patch.setenv(name, value)
        settings = run_expecting(bench, database, "00:00", "off")
    assert (settings["TimeZone"], settings["enable_indexscan"]) == ("Asia/Tokyo", "off")


@pytest.mark.slow
@pytest.mark.parametrize("kept", [False, True])
def test_a_sandbox_gets_none(bench, monkeypatch, kept):
    for name, value in (SHELL | {"PGCHANNELBINDING": "require", "PGSERVICE": "gone"}).items():
        monkeypatch.setenv(name, value)
    where = Target("server", bench.sandboxes.create("mine", "17").name) if kept else "17"
    try:
        assert "enable_indexscan" not in run_expecting(bench, where, "09:00", "on")
    finally:
        if kept:
            bench.sandboxes.remove("mine")
