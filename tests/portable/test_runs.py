"""Each kind of process that a run starts, on every platform."""

from tests.support.traffic import said, stderr_log


def test_a_log_is_read_and_the_drivers_workers_send_it(cli, tmp_path):
    (log := tmp_path / "né.log").write_text(stderr_log(*said(1, "SELECT n + $1 FROM t", 1)))
    settings = ["--set=setup=CREATE TABLE t AS SELECT 1 AS n", "--set=rounds=1", "--set=duration=1"]
    done = cli("run", "noise-check", "--workload", log, *settings, "--set=warmup=0")
    assert done.status == 0, done.err
    assert "Transactions per second" in done.out


def test_work_is_timed_in_its_own_process_and_a_chart_is_exported(cli, bench, database, tmp_path):
    work = ["--set=work=SELECT pg_sleep(0.1)", "--set=rounds=2"]
    done = cli("run", "custom", "--server", database.conninfo, *work, "--yes", "--json")
    assert done.status == 0, done.err
    assert all(0.1 <= trial.values["seconds"] < 5 for trial in bench.runs.get(1).trials)
    assert cli("export", 1, "--output", tmp_path / "chart.png").status == 0
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
