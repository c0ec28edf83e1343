"""Which rows are merged, which are left out, and what is asked."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from tests.support.imported import by_case, codes, read


def table(heading, one, other):
    return f"{heading},tps\n{one},101\n{one},103\n{other},207\n{other},209\n"


@pytest.mark.parametrize("heading", ["index", "run", "description", "id", "round", "date", "time"])
def test_a_column_of_names_tells_cases_apart_whatever_its_heading(heading):
    assert by_case(read(table(heading, "btree", "gin"))) == {"btree": [101, 103], "gin": [207, 209]}


@pytest.mark.parametrize(
    ("heading", "one", "other"),
    [
        ("max_connections", 100, 1000),
        ("random_page_cost", 1.1, 4),
        ("shared_buffers (MB)", 128, 4096),
        ("shared_buffers", "128 MB", "4 GB"),
        ("checkpoint_timeout", "5min", "30min"),
        ("statement_timeout_ms", 0, 500),
        ("target_tps", 100, 200),
        ("pg", "15.1", "15.10"),
        ("options", "-s", "-S"),
    ],
)
def test_a_setting_is_never_averaged(heading, one, other):
    factors = (heading,) if heading == "pg" else None
    found = by_case(read(table(heading, one, other), factors=factors))
    assert found == {one: [101, 103], other: [207, 209]}


@pytest.mark.parametrize(
    ("heading", "one", "other"),
    [
        ("effective_io", 1, 200),
        ("cache_mb", 130, 470),
        ("cache", "4MB", "64MB"),
        ("network_latency_ms", 0, 5),
        ("latency_ms", 10, 50),
        ("duration_s", 60, 600),
        ("run", 1, 2),
        ("index", 1, 2),
        ("date", "2026-01-01", "2026-02-01"),
        ("note", "cold", "warm"),
    ],
)
def test_a_column_in_doubt_is_named_with_the_flags_that_settle_it(heading, one, other):
    text = table(heading, one, other)
    with pytest.raises(InputError, match=f'"{heading}".*--factor {heading} .*--ignore {heading}'):
        read(text)
    assert list(by_case(read(text, factors=(heading,))).values()) == [[101, 103], [207, 209]]
    for choice in ({"ignored": (heading,)}, {"repeats": (heading,)}, {"factors": ()}):
        assert by_case(read(text, **choice)) == {(): [101, 103, 207, 209]}


@pytest.mark.parametrize("cells", [(4, 64, 256), (0.5, 1, 1.5), ("4MB", "96MB", "1GB")])
def test_round_sizes_are_in_doubt_even_with_one_row_each(cells):
    with pytest.raises(InputError, match="--value tps --value ram_mb"):
        read("ram_mb,tps\n" + "".join(f"{cell},{n}7\n" for n, cell in enumerate(cells, 1)))


def test_a_latency_is_in_doubt_only_where_it_reads_like_an_added_delay():
    with pytest.raises(InputError, match="--factor latency_ms"):
        read("latency_ms,tps\n0,9100\n10,710\n50,153\n")
    for text in ("latency_ms,tps\n4,910\n5,710\n", "latency_ms,tps\n1.2,910\n41,71\n"):
        assert len(read(text).trials) == 2
    assert len(read("latency_ms\n1\n1\n50\n50\n").trials) == 4


def test_naming_one_column_merges_no_rows_that_differ_in_another():
    text = "clients,knob,tps\n1,7,10\n8,7,20\n1,9,30\n"
    assert by_case(read(text, factors=("knob",))) == {(7, 1): [10], (7, 8): [20], (9, 1): [30]}
    with pytest.raises(InputError, match='"knob"'):
        read(text, values=("tps",))


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("run", (1, 2, 1, 2)),
        ("Trial no.", ("Run 1", "Run 2", "Run 3", "Run 4")),
        ("", (0, 1, 2, 3)),
        ("#", (1, 2, 1, 2)),
        ("date", ("2026-01-01", "2026-01-02", "2026-01-01", "2026-01-02")),
    ],
)
def test_a_column_that_numbers_the_repeats_keeps_no_rows_apart(heading, cells):
    rows = zip(cells, "aabb", (11, 13, 27, 29), strict=True)
    run = read(f"{heading},config,tps\n" + "".join(f"{n},{c},{tps}\n" for n, c, tps in rows))
    assert (by_case(run), codes(run)) == ({"a": [11, 13], "b": [27, 29]}, [])


@given(
    st.sampled_from(["knob", "x", "index", "run", "work_mem", "description", "id", "wait_s"]),
    st.lists(
        st.sampled_from([1, 4, 17, 250, "a", "b", "8 MB"]), min_size=2, max_size=4, unique=True
    ),
)
def test_levels_that_repeat_are_kept_apart_or_asked_about(heading, levels):
    rows = (f"{level},{100 * place + n}\n" for place, level in enumerate(levels) for n in (1, 2))
    try:
        found = list(by_case(read(f"{heading},tps\n{''.join(rows)}")).values())
    except InputError as error:
        found = f"--factor {heading}" in error.hint
    assert found in (True, [[100 * place + 1, 100 * place + 2] for place in range(len(levels))])


def test_a_description_of_each_case_does_not_stop_the_comparison():
    run = read("config,description,tps\na,as it is,10\nb,with the patch,20\n")
    assert run.spec.method.across == ("config", "description")


def test_merged_cells_are_filled_only_on_request():
    text = "config,run,tps\nbefore,1,10\n,2,11\nafter,1,20\n,2,21\n"
    with pytest.raises(InputError, match=r'"config" is empty in line 3 .*--fill-down'):
        read(text)
    assert by_case(read(text, fill_down=True)) == {"before": [10, 11], "after": [20, 21]}


@pytest.mark.parametrize("title", ["after", "after,", "# after, 2 days later"])
def test_a_title_between_the_rows_of_one_case_is_asked_about(title):
    with pytest.raises(InputError, match=r'line 3 .*after.*" stands between'):
        read(f"clients,tps\n1,10\n{title}\n1,20\n")
    assert codes(read(f"clients,tps\n1,10\n{title}\n2,20\n")) == ["left-out"]


@pytest.mark.parametrize(
    ("text", "cases", "lines"),
    [
        ("run,tps\n1,10\n2,12\nAverage,11\nStdev,1.4\n", {(): [10, 12]}, "lines 4 and 5"),
        ("run,tps\nrun 1,10\nrun 2,12\nMax,12\n", {(): [10, 12]}, "line 4"),
        ("clients,tps\n1,10\n2,12\nMedian,11\n", {1: [10], 2: [12]}, "line 4"),
        ("what,tps\na,10\nb,13\nMin,10\nMean,11.5\n", {"a": [10], "b": [13]}, "lines 4 and 5"),
        (
            "what,tps\na,1\na,3\nTotal,4\nb,5\nb,7\nTotal,12\n",
            {"a": [1, 3], "b": [5, 7]},
            "lines 4 and 7",
        ),
        ("what,tps\na,NA\nb,5\n", {"b": [5]}, "line 2"),
        ("what,tps\na,\nb,5\n", {"b": [5]}, "line 2"),
        ("time,tps\n10:00:00,1\n,9\n10:00:02,3\n", {(): [2]}, "line 3"),
        ("Night run\nwhat,tps\nb,5\nBy Ann\n", {"b": [5]}, "lines 1 and 4"),
    ],
)
def test_rows_that_are_no_trials_are_left_out_and_named(text, cases, lines):
    run = read(text)
    (warning,) = run.outcome.warnings
    assert by_case(run) == cases
    assert warning.message.endswith(f": {lines}.")


@pytest.mark.parametrize("names", [("count", "sum", "avg"), ("scan", "sort", "total")])
def test_cases_may_be_named_like_summaries(names):
    rows = (f"{name},{ms}\n" for name, ms in zip(names, (11, 13, 17), strict=True))
    run = read(f"function,latency_ms\n{''.join(rows)}")
    assert (list(by_case(run)), codes(run)) == (list(names), [])


@pytest.mark.parametrize("label", ["Standardabweichung", ""])
def test_a_row_that_has_no_number_among_the_repeats_is_named(label):
    with pytest.raises(InputError, match=f'line 4 .*"{label}".*Remove the row'):
        read(f"run,tps\n1,10\n2,12\n{label},1.4\n")


def test_durations_that_rise_from_case_to_case_are_no_clock():
    rows = (f"{'ab'[n // 3]},{10 + n / 10},{90 - n}\n" for n in range(6))
    assert by_case(read(f"what,seconds,tps\n{''.join(rows)}")) == {
        "a": [90, 89, 88],
        "b": [87, 86, 85],
    }


def test_max_may_be_a_level_among_numbers():
    assert list(by_case(read("workers,tps\n1,10\n2,20\nmax,20\n"))) == ["1", "2", "max"]


@pytest.mark.parametrize("heading", ["seconds", "time", "elapsed", "time_s"])
@pytest.mark.parametrize("counter", [False, True])
def test_durations_are_no_clock(heading, counter):
    rows = [f"{heading},tps", "10.2,98", "11.5,87", "12.1,83"]
    run = read("\n".join(f"{n or 'run'},{row}" if counter else row for n, row in enumerate(rows)))
    assert [list(trial.values.values()) for trial in run.trials] == [
        [10.2, 98],
        [11.5, 87],
        [12.1, 83],
    ]


@pytest.mark.parametrize("times", [(10, 12, 14), (3.1, 4.7, 9.2, 9.9, 14.3, 21.7)])
def test_seconds_that_may_be_a_clock_or_durations_are_asked_about(times):
    text = "seconds,tps\n" + "".join(f"{time},5\n" for time in times)
    with pytest.raises(InputError, match="--time seconds"):
        read(text)
    assert len(read(text, time="seconds").trials) == 1
    assert len(read(text, values=("tps", "seconds")).trials) == len(times)


def test_samples_of_each_round_are_a_trial():
    rows = (f"{n},{10 * n + s},{n}{s}\n" for n in (1, 2) for s in (1, 3))
    assert by_case(read(f"round,ts,tps\n{''.join(rows)}")) == {(): [12, 22]}


def test_a_setting_that_changes_late_in_a_long_table_is_noticed(monkeypatch):
    monkeypatch.setattr("pgworkbench.formats.imports.detect.FIRST_ROWS", 10)
    rows = (f"{n},{1 + n // 7000},5\n" for n in range(7100))
    with pytest.raises(InputError, match='"knob"'):
        read(f"time,knob,tps\n{''.join(rows)}")
