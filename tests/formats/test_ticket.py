"""The page that opens a report on a workload's statements."""

from dataclasses import replace

import pytest
from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.bundle import bundle_bytes, read_bundle
from tests.support.impact import simulated_run

HOSTILE = "<script>*x*</script>"


def stored(bench, run):
    return bench.runs.store.add(run)[0]


def test_it_opens_with_the_decision_the_exceptions_and_what_was_not_tested(bench, tmp_path):
    run = simulated_run(10, dict.fromkeys(range(6), 4.0))
    first = structs.replace(run.by_statement.statements[0], name=HOSTILE, sql=f"SELECT '{HOSTILE}'")
    found = structs.replace(run.by_statement, statements=(first, *run.by_statement.statements[1:]))
    run_id = stored(bench, replace(run, by_statement=found))
    for kind in ("html", "md"):
        files = bench.exports.export(run_id, tmp_path / f"ticket.{kind}")
        text = files[0].read_text()
        page, _, appendix = text.partition("Appendix")
        parts = (
            "Of 10 statements, 6 get slower",
            "Hold back PostgreSQL 18: 6 statements need attention first.",
            "The exceptions",
            "With PostgreSQL 18, Sort takes",
            "The appendix has 2 more exceptions",
            "What was not tested",
        )
        places = [page.index(part) for part in parts]
        assert places == sorted(places)
        assert ".png" not in page
        assert "<img" not in page
        assert "query 9" in appendix
        assert sum(file.stat().st_size for file in files) < 1_000_000
    assert "<script>" not in (tmp_path / "ticket.html").read_text()


def test_any_statements_plans_export_as_a_figure(bench, tmp_path):
    run_id = stored(bench, simulated_run(9))
    (file,) = bench.exports.export(run_id, tmp_path / "a.svg", chart="plans:query 8")
    assert file.read_text().count("Seq Scan on t8") == 2
    with pytest.raises(InputError, match=r'no plan of "query 80"\. Did you mean "query 8"'):
        bench.exports.export(run_id, tmp_path / "b.svg", chart="plans:query 80")


@pytest.mark.parametrize("part", ["statements", "plans"])
def test_a_bundle_whose_results_point_at_nothing_is_refused(tmp_path, part):
    run, file = simulated_run(3), tmp_path / "run.pgwb"
    file.write_bytes(bundle_bytes(run))
    assert read_bundle(file).by_statement == run.by_statement
    file.write_bytes(
        bundle_bytes(replace(run, by_statement=structs.replace(run.by_statement, **{part: ()})))
    )
    with pytest.raises(InputError, match="contradicts itself"):
        read_bundle(file)
