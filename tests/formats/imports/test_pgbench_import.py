import gzip
import re
from functools import partial

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.imports.detect import by_invocation, read_run
from pgworkbench.formats.imports.source import ImportSource
from tests.support.imported import codes, read
from tests.support.pgbench_samples import EPOCH, pgbench, progress, summary, transaction_log


def test_each_invocation_is_a_trial_of_the_case_with_its_clients():
    run = read(
        "".join(summary(tps, c, before=progress(1, 2)) for tps, c in [(9, 8), (5, 1), (7, 8)])
    )
    assert [case["clients"] for case in run.spec.cases] == [8, 1]
    assert [(t.case, t.round, t.values["tps"]) for t in run.trials] == [
        (0, 0, 9),
        (1, 0, 5),
        (0, 1, 7),
    ]
    assert [series.x.tolist() for series in run.series] == [[1, 2], [4, 5], [7, 8]]
    assert (run.spec.method.order, run.header.versions, codes(run)) == ("sequential", ("17.2",), [])


def test_timestamps_become_seconds_and_a_date():
    run = read(summary(before=progress(1, 2, start=EPOCH)))
    assert run.series[0].x.tolist() == [1, 2]
    assert run.spec.parameters["measured"].startswith("2026-09-21")


def test_a_warning_does_not_repeat_what_an_error_quotes():
    error = 'client 0 aborted in command 1: FATAL:  role "payroll" is not permitted to log in\n'
    (warning,) = read(summary(before=error)).outcome.warnings
    assert warning.code == "aborted"
    assert "payroll" not in warning.message


def test_what_is_left_out_is_said():
    interrupted = f"pgbench (17.2)\n{progress(4)}"
    run = read(summary() + interrupted + summary())
    assert codes(run) == ["incomplete"]
    at_once = summary().partition("latency")[0] + "pgbench: error: Run was aborted\n"
    assert codes(read(summary() + at_once)) == ["aborted"]


@pytest.mark.parametrize("text", [progress(1, 2), "pgbench: error: no\n", summary()[:200]])
def test_output_without_a_summary_is_refused(text):
    with pytest.raises(InputError, match="no result"):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("text", [summary(), transaction_log(300)], ids=["output", "log"])
def test_files_as_people_save_them(tmp_path, encoding, newline, text):
    saved = f"Größerer Server\n\n{text}\nme@box:~$ ".replace("\n", newline)
    (path := tmp_path / "saved.txt").write_bytes(saved.encode(encoding))
    assert read_run([ImportSource.of_file(path)]).trials == read(text).trials


def test_a_transaction_log_of_many_blocks():
    run = read(transaction_log(30_000, rate=1000) + "0 30000 20")
    (trial,), (series,) = run.trials, run.series
    assert trial.histograms[""].total == 30_000
    assert trial.values["tps"] == pytest.approx(1000, rel=1e-3)
    assert (trial.values["latency_ms"], trial.values["p99_ms"]) == pytest.approx((2, 2), rel=0.005)
    assert series.y.tolist() == [1000] * 29


@pytest.mark.parametrize("packed", ["", ".gz"])
@pytest.mark.parametrize(
    ("given", "rates"),
    [
        (("", ".2", ".1"), [300]),
        (("",), [0]),
        (("", ".1"), [0]),
        (("", ".2"), [0]),
        ((".1",), [0]),
    ],
)
def test_thread_logs_give_the_whole_rate_or_none(tmp_path, packed, given, rates):
    log = transaction_log(300).encode()
    paths = {thread: tmp_path / f"pg.17.6.4242{thread}{packed}" for thread in ("", ".1", ".2")}
    for path in paths.values():
        path.write_bytes(gzip.compress(log) if packed else log)
    groups = by_invocation([ImportSource.of_file(paths[thread]) for thread in given])
    found = [read_run(group).trials[0].values.get("tps", 0) for group in groups]
    assert found == pytest.approx(rates, rel=0.01)


def test_logs_whose_prefix_ends_in_a_number_are_not_threads(tmp_path):
    for name in ("pg.17.41", "pg.17.42"):
        (tmp_path / name).write_text(transaction_log(300))
    groups = by_invocation([ImportSource.of_file(path) for path in tmp_path.iterdir()])
    assert [codes(read_run(group)) for group in groups] == [[], []]


def test_a_sampled_log_gives_latency_and_no_rate():
    run = read(transaction_log(3000, every=10))
    assert (codes(run), run.series, run.trials[0].values["latency_ms"]) == (["sampled"], (), 2)
    assert "tps" not in run.trials[0].values


@pytest.mark.parametrize(
    ("count", "rest", "warnings"),
    [
        (500, "", []),
        (520, " 1 1 1 1 20", ["rate-missed"]),
        (500, " 1 1 1 1 20 0 0 3 1", ["failed-transactions", "rate-missed"]),
    ],
)
def test_aggregate_logs_of_every_version(count, rest, warnings):
    run = read("".join(f"{EPOCH + 5 * n} {count} 1500000 9 1 9{rest}\n" for n in range(5)))
    assert (run.trials[0].values, codes(run)) == ({"tps": 100, "latency_ms": 3}, warnings)
    assert run.series[0].y.tolist() == [100] * 3


@pytest.mark.parametrize("log", [transaction_log(9), f"{EPOCH} 1 2 3 4 5\n" * 9])
def test_a_log_that_is_damaged_in_the_middle_is_refused(log):
    with pytest.raises(InputError, match="Pasted text"):
        read(f"{log}0 1 oops\n{log}")


def test_a_log_that_spans_years_is_refused_at_once():
    with pytest.raises(InputError, match="31 days"):
        read(f"0 1 5 0 {EPOCH} 0\n0 2 5 0 {2 * EPOCH} 0\n")


@pytest.fixture
def napping(postgres, database, tmp_path):
    """Run the real pgbench with two threads and a log, and with these further options."""
    (script := tmp_path / "nap.sql").write_text("SELECT pg_sleep(0.002);")
    return partial(pgbench, postgres, database, "-n", "-c", 2, "-j", 2, "-f", script, "-l")


def test_real_logs_agree_with_what_pgbench_printed(napping, tmp_path):
    printed = napping("-t", 200, "-r", f"--log-prefix={tmp_path}/all")
    sources = [ImportSource.of_file(path) for path in sorted(tmp_path.glob("all.*"), reverse=True)]
    (threads,) = by_invocation(sources)
    whole = read_run(threads)
    assert (whole.trials[0].histograms[""].total, codes(whole)) == (400, [])
    assert [codes(read_run([source])) for source in sources] == [["partial-log"]] * 2
    assert read(printed).trials[0].values["tps"] == float(re.search(r"tps = (\S+)", printed)[1])


def test_real_progress_lines_become_a_series(napping, tmp_path):
    printed = napping("-T", 3, "-P", 1, f"--log-prefix={tmp_path}/all")
    rates = re.findall(r"^progress: \S+ s, (\S+) tps", printed, re.MULTILINE)
    assert read(printed).series[0].y.tolist() == list(map(float, rates)) != []


@pytest.mark.slow
@pytest.mark.flaky(reruns=2, reason="a ratio of rates that were measured over different seconds")
def test_a_real_aggregated_log_agrees_with_what_pgbench_printed(napping, tmp_path):
    printed = napping("-T", 4, "--aggregate-interval=1", f"--log-prefix={tmp_path}/sum")
    log = read_run([ImportSource.of_file(path) for path in sorted(tmp_path.glob("sum.*"))])
    logged, summed = log.trials[0].values, read(printed).trials[0].values
    # pgbench leaves its last interval out of the log, so the two agree only roughly.
    for name in ("tps", "latency_ms"):
        assert 1 / 5 < logged[name] / summed[name] < 5
