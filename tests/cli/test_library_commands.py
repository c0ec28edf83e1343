"""`import`, `compare`, `trend` and `library`."""

import io
import sys

import pytest

from tests.support.pgbench_samples import progress, summary, transaction_log
from tests.support.sample_runs import sample_run


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def titles(cli, *options):
    return [run["title"] for run in cli("runs", "--json", *options).json]


def test_import_gives_one_run_for_each_file(cli, saved):
    aborted = summary(50, 8, after="pgbench: error: Run was aborted\n")
    first = saved("a.txt", summary(100, 1, before=progress(90, 110)) + aborted)
    one, other = cli("import", first, saved("b.csv", "tps\n7\n"), "--json").json
    assert [case["metrics"]["tps"]["trials"] for case in one["cases"]] == [[100], [50]]
    assert one["cases"][0]["series"]["tps"] == {
        "unit": "1/s",
        "points": 2,
        "first": 90,
        "last": 110,
    }
    assert ([w["code"] for w in one["warnings"]], one["comparisons"]) == (["aborted"], [])
    assert cli("show", other["id"], "--json").json == other
    assert titles(cli) == ["b.csv", "a.txt"]


@pytest.mark.parametrize("bad", ["notes.txt", "missing.txt", "."])
def test_one_bad_file_and_nothing_is_imported(cli, saved, tmp_path, bad):
    saved("notes.txt", "Buy milk.")
    answer = cli("import", saved("good.txt", summary()), tmp_path / bad)
    assert (answer.status, answer.out, titles(cli)) == (2, "", [])
    assert (tmp_path / bad).name in answer.err


def test_csv_options_pick_the_columns(cli, saved):
    path = saved("odd.csv", "at;who;speed\n1;a;1,500\n2;a;2,500\n")
    options = ("--value", "speed", "--time", "at", "--factor", "none", "--decimal", "comma")
    (case,) = cli("import", path, *options, "--json").json[0]["cases"]
    assert (case["factors"], case["metrics"]["speed"]["trials"]) == ({"server": "imported"}, [2])


@pytest.mark.parametrize("flags", [(), ("--join-threads",)])
def test_the_logs_of_threads_are_joined(cli, saved, flags):
    logs = [saved(name, transaction_log(1000)) for name in ("pgbench_log.77", "pgbench_log.77.1")]
    (run,) = cli("import", *logs, *flags, "--json").json
    assert run["cases"][0]["metrics"]["tps"]["value"] == pytest.approx(200, rel=0.01)


def test_the_flags_that_a_refusal_names_settle_it(cli, saved):
    path = saved("a.csv", "config,knob,score,n\na,3,7,1\n,9,8,2\n")
    answer = cli("import", path, "--value", "score", "--fill-down")
    assert (answer.status, "--factor knob" in answer.err) == (2, True)
    flags = ("--higher-is-better", "score", "--fill-down", "--ignore", "knob", "--repeat", "n")
    (case,) = cli("import", path, *flags, "--json").json[0]["cases"]
    assert (case["factors"]["config"], case["metrics"]["score"]["trials"]) == ("a", [7, 8])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_standard_input_is_decoded_as_a_file_is(cli, monkeypatch, encoding):
    piped = io.BytesIO("what,tps\r\nGröße,5\r\n".encode(encoding))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    assert cli("import", "-", "--json").json[0]["cases"][0]["factors"]["what"] == "Größe"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such file name")
def test_a_latin_1_byte_in_a_name_or_title_is_a_letter(cli, saved):
    assert cli("import", saved("caf\udce9.csv", "tps\n7\n")).status == 0
    assert titles(cli, "--search", "caf\udce9") == ["café.csv"]
    cli("library", "edit", 1, "--title", "d\udce9j\udce0", "--tags", "\udce9", "--notes", "\udce9")
    assert (titles(cli), titles(cli, "--server", "\udce9")) == (["déjà"], [])


def test_a_bundle_imported_twice_is_there_once(cli, bench, tmp_path, monkeypatch):
    bench.runs.store.add(sample_run(title="Shared"))
    assert cli("export", 1, "--output", tmp_path / "run.pgwb").status == 0
    renamed = (tmp_path / "run.pgwb").rename(tmp_path / "attachment.bin")
    monkeypatch.setenv("PGWORKBENCH_HOME", str(tmp_path / "reader"))
    assert [cli("import", renamed, "--json").json[0]["id"] for _ in range(2)] == [1, 1]
    assert titles(cli) == ["Shared"]


def test_compare_and_trend(cli, bench):
    bench.runs.store.add(*(sample_run({"on": [n * 99, n * 100, n * 101]}) for n in (1, 2)))
    found = cli("compare", 1, 2, "--json").json
    first = found["comparisons"][0]
    assert (first["metric"], first["verdict"], first["paired"]) == ("tps", "better", False)
    assert first["low"] < 2 == pytest.approx(first["ratio"])
    assert first["candidate"] == {"server": "17", "synchronous_commit": "on", "run": 2}
    assert "2.000×" in cli("compare", 1, 2).out
    points = cli("trend", "setting-sweep", "--json").json["points"]
    assert [(point["run"], point["value"]) for point in points] == [(1, 100), (2, 200)]
    refused = [cli("compare", 1, 1), cli("compare", 1, 9), cli("compare", 1), cli("trend", "x")]
    assert [answer.status for answer in refused] == [2] * 4


def test_edit_changes_only_what_is_given(cli, bench):
    bench.runs.store.add(sample_run(notes="kept"))
    cli("library", "edit", 1, "--title", "=1+1", "--tags", "a, Größe,,a", "--star")
    header = cli("library", "edit", 1, "--no-star", "--json").json
    edited = [header[name] for name in ("title", "tags", "notes", "starred")]
    assert edited == ["=1+1", ["a", "Größe"], "kept", False]
    assert [titles(cli, "--search", word) for word in ("GRÖßE", "KEPT", "%", "k_pt")] == [
        ["=1+1"],
        ["=1+1"],
        ["=1+1"],  # the conclusion has percentages
        [],
    ]
    assert cli("library", "edit", 1, "--title", " ").status == 2


def test_delete_can_be_undone_until_a_purge(cli, bench):
    bench.runs.store.add(sample_run(title="A"), sample_run(title="B"))
    assert (cli("library", "delete", 1, 9).status, titles(cli)) == (2, ["B", "A"])
    assert "library restore 1 2" in cli("library", "delete", 1, 2).err
    cli("library", "restore", 1)
    assert (cli("library", "purge").status, titles(cli, "--deleted")) == (2, ["B"])
    cli("library", "purge", "--yes")
    assert (titles(cli), titles(cli, "--deleted")) == (["A"], [])


def test_a_backup_brings_the_library_back(cli, bench, saved, tmp_path):
    bench.runs.store.add(sample_run(title="Old"))
    backup, other = tmp_path / "copy.sqlite", saved("letter.txt", "Dear Ann")
    assert cli("library", "backup", backup).status == 0
    assert (cli("library", "backup", other).status, other.read_text()) == (2, "Dear Ann")
    bench.runs.store.add(sample_run(title="New"))
    assert cli("library", "restore-backup", other, "--yes").status == 2
    assert (cli("library", "restore-backup", backup).status, titles(cli)) == (2, ["New", "Old"])
    cli("library", "restore-backup", backup, "--yes")
    assert titles(cli) == ["Old"]
