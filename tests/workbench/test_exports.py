import csv
import json
import re
import zipfile
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.formats.bundle import read_bundle
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.chart_sets import ExportOptions
from tests.support import sample_charts as samples
from tests.support.private_runs import HOST, ROLE, private_run


@pytest.fixture
def run_id(bench):
    return bench.runs.store.add(private_run())[0]


def content(path):
    if path.suffix != ".pgwb":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("kind", ["svg", "csv", "json", "md", "html", "pgwb"])
def test_names_are_masked_unless_the_user_opts_in(bench, run_id, tmp_path, kind):
    path, chart = tmp_path / f"out.{kind}", None if kind in ("json", "pgwb") else "tps"
    bench.exports.export(run_id, path, chart, scale=0.2)
    assert b"server-1" in content(path)
    assert HOST.encode() not in content(path)
    assert ROLE.encode() not in content(path)
    bench.exports.export(run_id, path, chart, scale=0.2, masked=False)
    assert HOST.encode() in content(path)


def test_export_import_and_export_again_give_the_same_data(bench, tmp_path):
    bench.runs.store.add(private_run())
    (run_id,) = bench.runs.store.add(private_run())
    bench.exports.save_edits(run_id, {"rss": ChartEdits(title="Mine", footer=True)})
    bench.exports.export(run_id, tmp_path / "run.pgwb")
    with Workbench(tmp_path / "other") as other:
        (copy,) = other.runs.store.add(read_bundle(tmp_path / "run.pgwb"))
        for kind, chart in (("pgwb", None), ("csv", None), ("svg", "rss"), ("json", None)):
            (here,) = bench.exports.export(run_id, tmp_path / f"here.{kind}", chart)
            (there,) = other.exports.export(copy, tmp_path / f"there.{kind}", chart)
            assert here.read_bytes().replace(b'"id": 2,', b'"id": 1,') == there.read_bytes()


def test_json_has_the_run_and_all_of_its_samples(bench, run_id, tmp_path):
    (path,) = bench.exports.export(run_id, tmp_path / "run.JSON")
    document = json.loads(path.read_text())
    assert document["cases"][1]["metrics"]["tps"]["trials"][0] == 1480
    assert [sample["y"] for sample in document["samples"]] == [
        s.y.tolist() for s in private_run().series
    ]


def test_a_live_charts_csv_has_every_sample_and_not_only_those_drawn(bench, tmp_path):
    (run_id,) = bench.runs.store.add(private_run(seconds=1000))
    (path,) = bench.exports.export(run_id, tmp_path / "tps.csv", "tps")
    assert len(path.read_text().splitlines()) == 1 + 12 * 1000


def test_another_metric_has_a_chart_with_its_data_that_a_report_leaves_out(bench, run_id, tmp_path):
    name = "latency_ms-by-synchronous_commit"
    (path,) = bench.exports.export(run_id, tmp_path / "chart.csv", name)
    cases = bench.runs.document(run_id)["cases"]
    assert [float(row["value"]) for row in csv.DictReader(path.read_text().splitlines())] == [
        pytest.approx(case["metrics"]["latency_ms"]["value"]) for case in cases
    ]
    files = bench.exports.export(run_id, tmp_path / "post.md", scale=0.2)
    assert [file.name for file in files if "latency_ms" in file.name] == []


def test_markdown_has_its_images_beside_it(bench, run_id, tmp_path):
    report, *images = bench.exports.export(run_id, tmp_path / "my post.md", scale=0.2)
    links = re.findall(r"^!\[.+\]\((.+)\)$", report.read_text(), re.MULTILINE)
    assert [link.replace("%20", " ") for link in links] == [image.name for image in images]
    charts = [chart.name for chart in bench.runs.get(run_id).outcome.charts]
    names = [image.stem.removeprefix("my post-") for image in images]
    assert names == [*charts, "tps", "rss", "table_size"]
    assert all(image.read_bytes().startswith(b"\x89PNG") for image in images)


def test_saved_edits_reach_the_export_and_options_override_them(bench, run_id, tmp_path):
    edits = ChartEdits(title="Mine", preset="square", footer=True)
    bench.exports.save_edits(run_id, {"rss": edits})
    assert bench.exports.chart_set(run_id).edits_of("rss") == edits
    assert bench.exports.chart_set(run_id).edits_of("tps").title.startswith("Load on")
    svg = bench.exports.export(run_id, tmp_path / "a.svg", "rss")[0].read_text()
    assert ">Mine<" in svg
    assert "PostgreSQL 17.4 · client: Example CPU, 8 cores, 16 GB · 6 rounds" in svg
    assert 'viewBox="0 0 540 540"' in svg
    assert (
        'viewBox="0 0 960 540"'
        in bench.exports.export(run_id, tmp_path / "a.svg", "rss", "slide")[0].read_text()
    )


def test_the_preview_is_the_export(bench, run_id, tmp_path):
    (path,) = bench.exports.export(run_id, tmp_path / "a.png", "tps", scale=0.3)
    assert (
        bench.exports.chart_set(run_id).image("tps", "png", ExportOptions(scale=0.3))
        == path.read_bytes()
    )


def test_a_chart_of_several_runs_is_masked_too(bench, run_id, tmp_path):
    chart = changed(samples.HEAT, title=f"{HOST}:5432/shop against the rest")
    (path,) = bench.exports.export_chart(
        bench.exports.loose_chart_set([chart]), None, tmp_path / "a.svg"
    )
    assert "server-1 against the rest" in path.read_text()


def test_chart_names_from_a_bundle_cannot_leave_the_folder(bench, tmp_path):
    run = private_run()
    charts = tuple(changed(samples.HEAT, name=name) for name in ("../up", "/up", ".."))
    (run_id,) = bench.runs.store.add(
        replace(run, trials=(), series=(), outcome=changed(run.outcome, charts=charts))
    )
    bench.exports.export_all(bench.exports.chart_set(run_id), tmp_path, "svg")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["chart.svg", "up-2.svg", "up.svg"]


def test_a_failed_export_leaves_everything_as_it_was(bench, run_id, tmp_path):
    (tmp_path / "post.md").write_text("mine")
    (tmp_path / "post-rss.png").mkdir()
    with pytest.raises(InputError, match="not a file"):
        bench.exports.export(run_id, tmp_path / "post.md", scale=0.1)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["post-rss.png", "post.md"]
    assert (tmp_path / "post.md").read_text() == "mine"


@pytest.mark.parametrize("name", ["library.sqlite", "preferences.json"])
def test_the_apps_own_files_are_not_overwritten(bench, run_id, name):
    with pytest.raises(InputError):
        bench.exports.export(run_id, bench.home / name)


@pytest.mark.slow
def test_a_real_run_leaves_without_its_host_role_or_password(cli, plain_database, tmp_path):
    server = plain_database.conninfo
    assert cli("run", "unique-bloat", "--size", "quick", "--server", server, "--yes").status == 0
    private = [
        plain_database.options["user"],
        plain_database.options["host"],
        plain_database.password,
    ]
    for kind in ("csv", "json", "md", "pgwb"):
        path = tmp_path / f"run.{kind}"
        assert cli("export", 1, "--output", path, "--scale", 0.1).status == 0
        assert [word for word in private if word.encode() in content(path)] == []
    assert read_bundle(path).spec.servers[0].name == "server-1"
    cli("export", 1, "--output", path, "--unmasked")
    assert [word for word in private if word.encode() in content(path)] == private[:2]


def test_a_table_goes_alone_as_csv_with_its_numbers_and_intervals(bench, run_id, tmp_path):
    (path,) = bench.exports.export_table(run_id, tmp_path / "a.csv", "measure")
    _, off = csv.DictReader(path.read_text().splitlines())
    tps = bench.runs.document(run_id)["cases"][1]["metrics"]["tps"]
    heading = bench.runs.get(run_id).spec.metric("tps").label
    found = [float(off[heading + end]) for end in ("", ", low", ", high")]
    assert (found, off[f"{heading}, unit"]) == ([tps["value"], tps["low"], tps["high"]], "1/s")
    (path,) = bench.exports.export_table(run_id, path, "Comparisons")
    (row,) = csv.DictReader(path.read_text().splitlines())
    assert float(row["Change, ratio"]) == pytest.approx(1.5, abs=0.01)


def test_every_table_of_a_report_can_go_alone_and_is_masked(bench, run_id):
    titles = bench.exports.table_titles(run_id)
    assert titles == ["Measurements", "Comparisons", "Method", "Validity checks"]
    assert "| Server server-1 |" in bench.exports.markdown_table(run_id, "Method")


def test_the_headline_is_in_the_json_and_first_in_the_terminal(cli, run_id):
    headline = cli("show", run_id, "--json").json["headline"]
    assert "50% faster" in headline
    assert cli("show", run_id).out.splitlines()[0] == headline
