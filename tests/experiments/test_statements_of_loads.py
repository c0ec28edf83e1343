"""`statements` in the experiments that mix or replay a workload, and the way on from one."""

import pytest

from pgworkbench.analysis.gate import objection
from pgworkbench.analysis.report.statement_tables import effect_lines
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.workbench import follow_ups
from tests.support.experiments import BRIEF, plan_of, run_experiment, sweep
from tests.support.impact import by_name, impact, scripts, with_ddl
from tests.support.traffic import import_calls, import_text, said

ITEMS = "CREATE TABLE item AS SELECT generate_series(1, 3000) id, 1 v; CREATE INDEX ON item (id)"
MOVED = (
    "-- name: moved\nSELECT v FROM item, pg_stat_bgwriter WHERE id = 1 AND checkpoints_req >= 0;\n"
)
PLAIN = "-- name: plain\nSELECT v FROM item WHERE id = 7;\n"


def test_a_sweep_has_each_statement_in_each_candidate_and_the_effect_of_each_setting(
    bench, database
):
    workload = scripts(lookup="SELECT v FROM item WHERE id = 7", total="SELECT sum(v) FROM item")
    settings = {
        "enable_indexscan": ["on", "off"],
        "geqo": ["off", "on"],
        "enable_bitmapscan": ["off"],
    }
    run = sweep(bench, database, setup=ITEMS, scripts=workload, settings=settings, duration=0.1)
    changed = [
        {n for n, e in by_name(bench, run, c).items() if e["plan_changed"]} for c in (1, 2, 3)
    ]
    assert changed == [set(), {"lookup"}, {"lookup"}]
    found = by_name(bench, run, 2)["lookup"]
    assert found["ratio"] == pytest.approx(found["ms"]["candidate"] / found["ms"]["baseline"])
    whole, each = (
        t for t in run.outcome.tables if t.title.startswith("The effect of each setting")
    )
    assert [row[0] for row in whole.rows] == ["enable_indexscan on → off", "geqo off → on"]
    assert len(each.rows) == 4
    assert effect_lines(run, "total")[1].startswith("geqo off → on: inconclusive, time ")
    assert run.by_statement.plans[0].top.ms is not None


def test_a_trial_shorter_than_a_second_is_refused_only_where_pgbench_must_run(bench):
    with pytest.raises(InputError, match="pgbench runs for whole seconds"):
        plan_of(bench, "setting-sweep", duration="200ms")
    assert plan_of(bench, "setting-sweep", duration="200ms", scripts="SELECT 1").uses_driver
    assert not plan_of(bench, "setting-sweep", duration="1s", scripts="SELECT 1").uses_driver


def test_a_replay_has_new_errors_and_other_row_counts(bench, database, tmp_path):
    calls = (
        said(1, "SELECT v FROM item WHERE id = 1"),
        said(1, "SELECT id FROM item WHERE id < 9"),
    )
    saved = bench.workloads.snapshot(import_calls(bench, tmp_path, *calls).name)
    variants = with_ddl("ALTER TABLE item DROP v; DELETE FROM item WHERE id = 2")
    values = {"setup": ITEMS, "scripts": saved, "variants": variants, "rounds": 1, "speed": 0}
    found = by_name(bench, run_experiment(bench, "replay", database, **values)).values()
    assert {e["sql"][:9]: (e["error"]["candidate"], e["rows"]) for e in found} == {
        "SELECT v ": ("42703", None),
        "SELECT id": (None, "different"),
    }


@pytest.mark.slow
def test_a_comparison_of_versions_names_what_breaks_and_fails_the_gate(bench, tmp_path):
    saved = bench.workloads.snapshot(import_text(bench, tmp_path, MOVED + PLAIN, file="w.sql").name)
    run = run_experiment(
        bench, "version-comparison", "16", "17", setup=ITEMS, scripts=saved, **BRIEF
    )
    found = by_name(bench, run)
    assert found["moved"]["error"] == {"baseline": None, "candidate": "42703"}
    assert (found["plain"]["plan_changed"], found["plain"]["ratio"] > 0) == (False, True)
    assert objection(run, Verdict.WORSE).startswith('the statement "moved" breaks with 17')


@pytest.mark.slow
def test_from_a_statement_a_search_finds_its_release_and_a_sweep_runs_it_alone(bench, tmp_path):
    saved = bench.workloads.snapshot(import_text(bench, tmp_path, MOVED + PLAIN, file="w.sql").name)
    run = impact(bench, "16", "17", setup=ITEMS, scripts=saved, settings={"jit": ["off"]})
    (moved, plain), again = run.by_statement.results, bench.experiments.again(run)

    search = follow_ups.bisection_request(run, again, moved)
    composed = bench.experiments.plan(search)
    assert [each.name for each in composed.workload_scripts] == ["moved"]
    assert (composed.method.primary, composed.values.by_name["settings"]) == (
        "error",
        {"jit": ("off",)},
    )
    assert composed.values.by_name["setup"].sql == ITEMS
    assert list(composed.targets) == [server.version for server in run.spec.servers]

    alone = bench.experiments.plan(follow_ups.sweep_request(run, again, plain))
    assert ([each.name for each in alone.workload_scripts], list(alone.targets)) == (
        ["plain"],
        ["17"],
    )
    assert "--only=plain" in alone.command
    assert 'only = "plain"' in alone.experiment_file
    assert follow_ups.why_no_sweep(run, moved) == "The statement does not run there."
