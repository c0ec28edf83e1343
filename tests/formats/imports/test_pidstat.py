import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.imports.detect import read_run
from pgworkbench.formats.imports.source import ImportSource

BANNER = "Linux 6.8.0 (box) \t03/01/2026 \t_x86_64_\t(2 CPU)\n\n"
COLUMNS = "PID  minflt/s  majflt/s     VSZ     RSS   %MEM  Command"


def report(times, owner=("UID", "70"), sizes=("1000", "2000", "3000"), header=None):
    rows = (
        f"{time}  {owner[1]}  4242  1,50  0,00  9000  {size}  0,10  postgres: ann shop 10.1.1.1\n"
        for time, size in zip(times, sizes, strict=True)
    )
    average = f"Moyenne :  {owner[1]}  4242  1,50  0,00  9000  7  0,10  postgres\n"
    return f"{BANNER}{header or times[0]}  {owner[0]}  {COLUMNS}\n{''.join(rows)}{average}"


def read(text):
    return read_run([ImportSource.of_text(text)])


@pytest.mark.parametrize(
    "times",
    [
        ("23:59:58", "00:00:00", "00:00:02"),
        ("11:59:58 PM", "12:00:00 AM", "12:00:02 AM"),
        ("12:59:58 PM IST", "01:00:00 PM IST", "01:00:02 PM IST"),
        ("23.59.58", "00.00.00", "00.00.02"),
        ("23時59分58秒", "00時00分00秒", "00時00分02秒"),
        ("오후 11시 59분 58초", "오전 12시 00분 00초", "오전 12시 00분 02초"),
        ("1790000000", "1790000002", "1790000004"),
    ],
)
@pytest.mark.parametrize("owner", [("UID", "70"), ("USER", "postgres"), ("", "")])
@pytest.mark.parametrize("header", [None, "# Time"])
def test_every_locale_and_layout(times, owner, header):
    run = read(report(times, owner, header=header))
    (series,) = run.series
    assert (series.name, series.x.tolist()) == ("rss", [0, 2, 4])
    assert series.y.tolist() == [1024_000, 2048_000, 3072_000]
    assert run.spec.cases[0]["process"] == "postgres 4242"


def test_human_sizes():
    run = read(report(("10:00:00", "10:00:01", "10:00:02"), sizes=("900,0k", "1.5M", "2,0G")))
    assert run.series[0].y.tolist() == [900 * 1024, 1.5 * 1024**2, 2 * 1024**3]


def test_processes_stay_apart_and_other_reports_and_threads_are_skipped():
    block = (
        "{0} UID TGID TID %usr %system %CPU CPU Command\n{0} 70 11 - 1.0 1.0 2.0 1 postgres\n\n"
        "{0} UID TGID TID minflt/s majflt/s VSZ RSS %MEM Command\n"
        "{0} 70 11 - 0.0 0.0 90 10 0.1 postgres\n{0} 70 - 11 0.0 0.0 90 10 0.1 |__postgres\n"
        "{0} 70 12 - 0.0 0.0 90 30 0.1 pgbouncer\n\n"
    )
    run = read(BANNER + block.format("10:00:00") + block.format("10:00:05"))
    assert [case["process"] for case in run.spec.cases] == ["pgbouncer 12", "postgres 11"]
    assert [(s.x.tolist(), s.y[0]) for s in run.series] == [([0, 5], 30720), ([0, 5], 10240)]


def test_a_report_without_memory_says_how_to_get_one():
    with pytest.raises(InputError, match="pidstat -r"):
        read(f"{BANNER}10:00:00 UID PID %usr %CPU CPU Command\n10:00:01 70 11 1.0 2.0 1 postgres\n")


@given(st.integers(0, 86_399), st.lists(st.integers(1, 40_000), min_size=1, max_size=9))
def test_time_goes_forward_over_any_midnight(start, steps):
    elapsed = [sum(steps[:count]) for count in range(len(steps) + 1)]
    times = [
        f"{t // 3600 % 24:02}:{t // 60 % 60:02}:{t % 60:02}" for t in (start + e for e in elapsed)
    ]
    assert read(report(times, sizes=["8"] * len(times))).series[0].x.tolist() == elapsed
