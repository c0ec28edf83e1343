import csv
import io
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.formats.run_csv import chart_csv, run_csv
from tests.support import sample_charts as samples
from tests.support.sample_runs import RATES, sample_run


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_every_trial_and_sample_has_a_row():
    run = sample_run()
    found = rows(run_csv(run))
    off = [
        r
        for r in found
        if (r["record"], r["metric"], r["synchronous_commit"]) == ("trial", "tps", "off")
    ]
    assert [int(row["value"]) for row in off] == RATES["off"]
    sampled = [float(row["value"]) for row in found if row["record"] == "sample"]
    assert sampled == [y for series in run.series for y in series.y]


def test_an_invalid_trial_is_marked_and_parts_are_named():
    run = sample_run()
    trial = changed(run.trials[0], invalid=Notice("x", "x"), parts={"tps": {"read": 7.5}})
    found = rows(run_csv(replace(run, trials=(trial,), series=())))
    assert [(r["valid"], r["part"], r["value"]) for r in found][::2] == [
        ("false", "", "980"),
        ("false", "read", "7.5"),
    ]


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\t1", '=a,"b"\nc'])
def test_a_formula_stays_text(text):
    assert {row["synchronous_commit"] for row in rows(run_csv(sample_run({text: [5]})))} == {
        f"'{text}"
    }
    assert (
        rows(chart_csv(samples.BARS, ChartEdits(names={"plain": text})))[0]["series"] == f"'{text}"
    )


def test_a_negative_level_stays_a_number():
    assert rows(run_csv(sample_run({"-1": [5]})))[0]["synchronous_commit"] == "-1"


def test_a_missing_value_is_empty_and_a_published_one_is_marked():
    last = rows(chart_csv(samples.BARS, ChartEdits()))[-1]
    assert (last["category"], last["value"], last["published"]) == ("Other indexes", "", "true")


@pytest.mark.parametrize(
    ("chart", "count", "first"),
    [
        (samples.TRIALS, 3, "tps,pglz,21000,19000,23000,1/s,false"),
        (samples.TREND, 6, "rss,2025-10-09T08:53:20+00:00,125829120,,,bytes,false"),
        (samples.INTERVALS, 4, "select-only,1.14,1.1,1.18,better"),
        (samples.HEAT, 12, "128 MB,4 MB,10k,0"),
        (samples.PLANS, 6, "effective_cache_size 1 MB,1,Limit  (rows=100),false,,"),
    ],
)
def test_every_kind_of_chart_gives_its_data(chart, count, first):
    lines = chart_csv(chart, ChartEdits()).splitlines()[1:]
    assert (len(lines), lines[0]) == (count, first)
