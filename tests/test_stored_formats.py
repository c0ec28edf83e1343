"""What a release stored opens, whole, in every later one. Never rewrite these fixtures."""

import json
import shutil

import pytest

from pgworkbench.analysis.statements.verdicts import with_verdicts
from pgworkbench.domain.records.tables import Column, Quantity
from pgworkbench.domain.units import Unit
from tests.support.impact import simulated_run
from tests.support.stored import FIXTURES, holds, lost


def each_version_with(file):
    folders = sorted(path.parent for path in FIXTURES.glob(f"v*/{file}"))
    assert folders
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: folder.name)


def assert_whole(bench, folder, tmp_path):
    stored = json.loads((folder / "run.json").read_text())
    assert lost(bench.runs.document(1), stored) == []
    (chart,) = bench.exports.export(1, tmp_path / "chart.svg")
    assert "An edited title" in chart.read_text()
    again = bench.experiments.plan(bench.experiments.again(bench.runs.get(1)))
    assert holds(again.parameters, stored["parameters"])


@each_version_with("library.sqlite")
def test_a_library(bench, home, folder, tmp_path):
    shutil.copyfile(folder / "library.sqlite", home / "library.sqlite")
    assert_whole(bench, folder, tmp_path)
    assert bench.servers.get("staging").label == "production"
    assert [str(entry.step) for entry in bench.cleanup.pending()] == [
        "drop schema pgwb_0123456789ab"
    ]


@each_version_with("run.pgwb")
def test_a_bundle(bench, cli, folder, tmp_path):
    assert cli("import", folder / "run.pgwb").status == 0
    assert_whole(bench, folder, tmp_path)


@each_version_with("experiment.toml")
def test_an_experiment_file(bench, folder):
    plan = bench.experiments.plan(bench.experiments.request(str(folder / "experiment.toml")))
    assert holds(plan.parameters, json.loads((folder / "run.json").read_text())["parameters"])


def test_the_tables_of_a_version_2_bundle_hold_numbers_with_units(bench, cli):
    assert cli("import", FIXTURES / "v2" / "run.pgwb").status == 0
    (table,) = bench.runs.get(1).outcome.tables
    assert table.columns == (
        "Case",
        "Index",
        Column("Indexes", Unit.BYTES),
        Column("Index entries", Unit.COUNT),
    )
    assert table.rows[0] == ("plain", "account_pkey", Quantity(32768), Quantity(500))
    assert [size.value / 1024 for _, _, size, _ in table.rows] == [32, 16, 16, 40, *[16] * 8]
    assert [count.value for *_, count in table.rows] == [500, 211, 211, 240, 300, *[100] * 7]
    assert table.keys == tuple(f"{case}/{index}" for case in range(2) for index in range(6))


@pytest.mark.parametrize("file", ["library.sqlite", "run.pgwb"])
def test_version_3_has_the_statements_with_their_plans_and_times(bench, cli, home, file):
    if file == "library.sqlite":
        shutil.copyfile(FIXTURES / "v3" / file, home / file)
    else:
        assert cli("import", FIXTURES / "v3" / file).status == 0
    run = bench.runs.get(1)
    found = run.by_statement
    broken, slower, _ = found.results
    assert (found.statement_of(broken).name, broken.after.error) == ("by name", "42703")
    assert [found.plan_of(side).top.label for side in (slower.before, slower.after)] == [
        "Index Scan using item_pkey on item",
        "Seq Scan on item",
    ]
    assert with_verdicts(run).results == found.results


def test_a_library_from_before_them_gains_the_tables_by_statement(bench, home):
    shutil.copyfile(FIXTURES / "0e6b8f7" / "library.sqlite", home / "library.sqlite")
    run = simulated_run(3)
    assert bench.runs.get(bench.runs.store.add(run)[0]).by_statement == run.by_statement
