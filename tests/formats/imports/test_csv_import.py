import csv
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.units import Unit
from pgworkbench.formats.imports.detect import read_run
from pgworkbench.formats.imports.source import TEXT_LIMIT, ImportSource
from tests.support.imported import by_case, read

CLEAN = "clients,tps,latency_ms\n1,1200.5,0.833\n8,5400,1.481\n1,1190.25,0.84\n"


def rows(run):
    return [(run.spec.cases[trial.case], trial.values) for trial in run.trials]


def test_each_row_is_a_trial_of_its_case():
    assert rows(read(CLEAN)) == [
        ({"server": "imported", "clients": 1}, {"tps": 1200.5, "latency_ms": 0.833}),
        ({"server": "imported", "clients": 8}, {"tps": 5400, "latency_ms": 1.481}),
        ({"server": "imported", "clients": 1}, {"tps": 1190.25, "latency_ms": 0.84}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("54", "5.4"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1\u202f200"),
        CLEAN.replace("1200.5", '"1,200.5"').replace("5400", "5.4e3"),
        CLEAN.replace(",", ", ").replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace("clients,tps,latency_ms", '"Clients","TPS","Latency (ms)"'),
        f"\ufeffsep=,\nNight run, March\nScale,100\n\n{CLEAN}Total,7790.75,\nBy the DBA team\n",
        f"Night run,,\n# a comment, with, commas\n{CLEAN}",
        CLEAN.replace(",", " | ").replace("ms\n", "ms\n----+----+----\n") + "(3 rows)\n",
        CLEAN.replace("latency_ms\n", "latency\n,1/s,[ms]\n"),
        CLEAN.replace("\n", " ms\n").replace("_ms ms", ""),
        CLEAN.replace("\n", ",fine\n").replace("ms,fine", "ms,Remarks"),
        CLEAN.replace("1200.5", "\x1b[32m1200.5\x1b[0m"),
        CLEAN.replace(",", " | ").replace("ms\n", "ms\n-- | -- | --\n"),
        "|" + CLEAN.replace(",", "|").replace("ms\n", "ms\n:-|-:|:-:\n").replace("\n", "|\n|"),
        CLEAN.replace(",", " | ").replace("5400", "**5400**"),
        CLEAN.replace(",", " │ ").replace("ms\n", "ms\n────┼────┼────\n") + "(3 Zeilen)\n",
        "╔══╤══╗\n" + "".join(f"║ {r.replace(',', ' │ ')} ║\n" for r in CLEAN.split()) + "╚══╧══╝",
        "".join(f"bench-1  | {line}\n" for line in CLEAN.split()),
        CLEAN.replace("\n", "ms\n").replace("_msms", ""),
        CLEAN.replace("\n", ',"two\nlines, 3"\n').replace('ms,"two\nlines, 3"', "ms,note"),
        CLEAN.replace("8,", "clients,tps,latency_ms\n8,"),
    ],
)
def test_tables_as_people_save_them(text):
    assert rows(read(text)) == rows(read(CLEAN))


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(1, 10**9)), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([".", ",", ",.", ".,", " ,"]),
)
def test_any_separator_and_marks_give_the_same_numbers(figures, separator, marks):
    def spell(cents):
        text = f"{cents / 100:,.2f}".translate({ord(","): marks[:-1], ord("."): marks[-1]})
        return f'"{text}"' if separator in text else text

    lines = [f"clients{separator}tps", *(f"{c}{separator}{spell(n)}" for c, n in figures)]
    found = [trial.values["tps"] for trial in read("\n".join(lines)).trials]
    assert found == [cents / 100 for _, cents in figures]


HEADINGS = [
    "time",
    "timestamp",
    "seconds",
    "run",
    "date",
    "tps",
    "size_mb",
    "latency",
    "%",
    "what",
    "clients",
    "note",
    "id",
]
CELLS = ["", "0", "1", "2", "-3", "1.250", "1,5", "NA", "a", "Total", "Stdev", "4MB", "5 ms", '"']
CELLS += ["1e999", "00:00:01", "25:61", "1790000000", "2026-01-01", "31/02/26", "1 Mar 2026", "# x"]


@given(
    st.lists(st.sampled_from(HEADINGS), min_size=1, max_size=4),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4), max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(
        [{}, {"time": "1"}, {"values": ("1",)}, {"factors": ("2",), "fill_down": True}]
    ),
)
def test_any_table_is_read_or_refused_in_words(headings, cells, separator, choice):
    text = "\n".join(separator.join(row[: len(headings)]) for row in [headings, *cells])
    try:
        outcome = all(
            math.isfinite(n) for t in read(text, **choice).trials for n in t.values.values()
        )
    except InputError as error:
        outcome = error.hint
    assert outcome


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,250", 1250, 1.25), ("1.250", 1.25, 1250)])
def test_a_mark_that_could_be_either_is_asked_for(cell, point, comma):
    text = f"clients;tps\n4;{cell}\n"
    with pytest.raises(InputError, match=f'"{cell}" in line 2 .*--decimal'):
        read(text)
    assert [read(text, decimal=mark).trials[0].values["tps"] for mark in ".,"] == [point, comma]


def test_one_column_is_not_split_at_its_decimal_commas():
    assert [trial.values for trial in read("tps\n10,5\n11,25\n").trials] == [
        {"tps": 10.5},
        {"tps": 11.25},
    ]


def test_units_in_headings_are_converted_and_missing_values_are_absent():
    run = read("version,Index size (MB),build_s\n15.1,2,NA\n15.10,0.5,3\n")
    assert [(m.name, m.label, m.unit) for m in run.spec.metrics] == [
        ("index_size_bytes", "Index size", Unit.BYTES),
        ("build_s", "build", Unit.SECONDS),
    ]
    assert [case["version"] for case in run.spec.cases] == ["15.1", "15.10"]
    assert run.trials[0].values == {"index_size_bytes": 2 * 1024**2}


@pytest.mark.parametrize(
    "times",
    [
        ("0", "2", "4"),
        ("1790000000", "1790000002", "1790000004"),
        ("1790000000000", "1790000002000", "1790000004000"),
        ("1790000000000000", "1790000002000000", "1790000004000000"),
        ("0ms", "2000ms", "4000ms"),
        ("00:00:00", "00:00:02", "00:00:04"),
        tuple(f"Sun Mar  1 10:00:0{n} UTC 2026" for n in (0, 2, 4)),
        tuple(f"2026/03/01 10:00:0{n} CET" for n in (0, 2, 4)),
        ("46082.5", "46082.50002314815", "46082.50004629630"),
        ("31.03.2026 23:59:58", "01.04.2026 00:00:00", "01.04.2026 00:00:02"),
        ("3/31/2026 11:59:58 PM", "4/1/2026 12:00:00 AM", "4/1/2026 12:00:02 AM"),
        ("01/02/26 10:00:00", "01/02/26 10:00:02", "01/02/26 10:00:04"),
        ("1 Mar 2026 10:00:00", "1 Mar 2026 10:00:02", "1 Mar 2026 10:00:04"),
        ("23:59:58", "00:00:00", "00:00:02"),
        ("2026-03-01 10:00:58+00", "2026-03-01 10:01:00+00", "2026-03-01T10:01:02Z"),
    ],
)
def test_with_a_time_column_rows_are_samples_of_one_trial(times):
    run = read("time,tps,rss_kb\n" + "".join(f"{t},{n},8\n" for n, t in enumerate(times, 1)))
    assert [trial.values for trial in run.trials] == [{"tps": 2, "rss_bytes": 8192}]
    assert [(s.name, s.x.tolist()) for s in run.series] == [("tps", [0, 2, 4]), ("rss", [0, 2, 4])]


def test_levels_keep_their_units_and_ignore_letter_case():
    run = read("work_mem,tps\n4MB,1\n64MB,2\n4mb,3\n")
    assert [case["work_mem"] for case, _ in rows(run)] == ["4MB", "64MB", "4MB"]


@pytest.mark.parametrize(
    ("heading", "cells", "metric", "values"),
    [
        ("latency", ("12ms", "13ms"), "latency_ms", [12, 13]),
        ("latency", ("870 µs", "1.5 s"), "latency_ms", [0.87, 1500]),
        ("latency (ms)", ("7", "1.5 s"), "latency_ms", [7, 1500]),
        ("size", ("8192 bytes", "16 kB", "21 MB"), "size_bytes", [8192, 16384, 21 * 1024**2]),
        ("pg_size_pretty", ("0 bytes", "1 GB"), "pg_size_pretty_bytes", [0, 1024**3]),
        ("duration", ("00:00:01.25", "00:01:30"), "duration_s", [1.25, 90]),
        ("time", ("00:00:01.25", "00:01:30"), "time_s", [1.25, 90]),
    ],
)
def test_units_in_cells(heading, cells, metric, values):
    run = read(f"what,{heading}\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert by_case(run, metric) == {"a": pytest.approx(values)}


@pytest.mark.parametrize(
    "other", ["Gro\u0308ße 1", "Größe\xa01", "Größe  1", "Grö\u200bße 1", "GRÖSSE\u202f1"]
)
def test_one_label_in_two_spellings_is_one_case(other):
    assert by_case(read(f"what,tps\nGröße 1,5\n{other},7\n")) == {"Größe 1": [5, 7]}


def test_headings_that_differ_only_in_signs_stay_two_factors():
    assert list(by_case(read("a b,a-b,tps\nx,y,1\nz,y,2\n"))) == [("x", "y"), ("z", "y")]


def test_epoch_milliseconds_give_the_date():
    run = read("timestamp,tps\n1790000000000,5\n1790000000500,7\n")
    assert run.series[0].x.tolist() == [0, 0.5]
    assert run.spec.parameters["measured"].startswith("2026-09-21")


@given(
    st.lists(st.sampled_from(["a", '"b"', '"c,d"', ' "e"', 'f "g"', '"h""i"', "j "]), min_size=1)
)
def test_quotes_are_read_as_the_csv_module_reads_them(cells):
    lines = [f"{cell},{n}" for n, cell in enumerate(cells, 1)]
    run = read("\n".join(["what,tps", *lines]))
    expected = [row[0].strip() for row in csv.reader(lines, skipinitialspace=True)]
    assert [case["what"] for case, _ in rows(run)] == expected


def test_lines_are_counted_across_the_pieces_of_a_long_table(monkeypatch):
    monkeypatch.setattr("pgworkbench.formats.imports.csv_rows._PIECE_CHARACTERS", 20)
    text = '"what\nit is",tps\n' + 'a,1\n"long\nlabel",2\n\n' * 9 + "a,3\n" * 30
    assert by_case(read(text)) == {"a": [1] * 9 + [3] * 30, "long label": [2] * 9}
    with pytest.raises(InputError, match="line 69 "):
        read(f"{text}a,fast\n")


def test_too_many_trials_are_refused_before_the_rest_is_read():
    with pytest.raises(InputError, match="20,000 trials"):
        read("what,tps\n" + "a,1\n" * 90_000 + "a,line,that,is,too,wide\n")


def test_a_clock_that_starts_again_begins_a_new_trial():
    run = read("elapsed,tps\n1,10\n2,20\n1,30\n2,40\n")
    assert [trial.values["tps"] for trial in run.trials] == [15, 35]


def test_columns_are_picked_by_heading_or_number():
    run = read("a,b,c\nx,1,5\ny,2,6\n", values=("3",), factors=("B",))
    assert rows(run) == [({"server": "imported", "b": n}, {"c": n + 4}) for n in (1, 2)]


@pytest.mark.parametrize(
    ("text", "choice", "message"),
    [
        ("", {}, "is empty.*pidstat"),
        ("Dear Ann,\nsee you at 5.\n", {}, "pgworkbench reads"),
        ("name,age\nAnn,41\n", {}, "name, age.*--value"),
        (CLEAN, {"values": ("tsp",)}, 'Did you mean "tps"'),
        (CLEAN, {"values": ("tps",), "time": "tps"}, "chosen twice"),
        (CLEAN + "8,fast,1\n", {}, 'line 5 .*"fast"'),
        (CLEAN + "8,1e999,1\n", {}, "line 5"),
        (CLEAN + "8,5400,5,1\n", {}, "line 5 .* 4 cells"),
        (CLEAN + ",5400,5\n", {}, '"clients" is empty in line 5'),
        ("time,tps\n01/02/2026 10:00,1\n02/02/2026 10:00,2\n", {}, "day or the month"),
        ("what,tps\na,failed\nb,5\n", {}, 'line 2 .*"failed"'),
        ("what,latency\na,5 ms\nb,2 s\nc,7\n", {}, 'line 4 .*"7"'),
        ("what,latency_ms\na,5 ms\nb,2 MB\n", {}, 'line 3 .*"2 MB"'),
        ('what,tps,note\na,1,"ok\na,2,x\n', {}, "line 2 .*quote is not closed"),
        ('what,tps,note\na,1,x\na,2,"ok\nb\n', {}, "line 3 .*quote is not closed"),
        ('what,tps\n"a,1\nb,2\n"c",3\nd,4\n', {}, "line 2 .*quote is not closed"),
        ("what\ttps\na\t1.250\nb\t1.262\n", {}, "--decimal"),
        ("what,tps\na,1.250\nb,980\n", {}, "--decimal"),
        ("rows;tps\n1.000;5\n10.000;7\n", {}, "--decimal"),
        ("clients;tps\n1;1.5\n2;1,5\n", {}, "mixes decimal marks"),
        ("clients,tps\n" + "".join(f"{n},1\n" for n in range(101)), {}, "100 cases"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_tables_say_why(text, choice, message):
    with pytest.raises(InputError, match=message):
        read(text, **choice)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (path := tmp_path / "big.csv").open("w") as file:
        file.write(CLEAN * 100)
        file.truncate(TEXT_LIMIT + 1)
    with pytest.raises(InputError, match="limit"):
        read_run([ImportSource.of_file(path)])
