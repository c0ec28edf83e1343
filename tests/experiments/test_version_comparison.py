import pytest

from pgworkbench.domain.errors import InputError
from tests.support.experiments import BRIEF, plan_of, run_experiment

TINY = {"workload": "select-only", **BRIEF}
ON_18 = "(current_setting('server_version_num')::int / 180000)"


def table(run, title):
    return next(table for table in run.outcome.tables if table.title.startswith(title))


@pytest.mark.slow
@pytest.mark.flaky(reruns=2, reason="a verdict on measured times")
def test_one_bad_statement_is_ranked_first(bench):
    scripts = [
        {"name": "steady", "sql": "SELECT pg_sleep(0.002), now()"},
        {"name": "regressed", "sql": f"SELECT pg_sleep(0.002 + 0.03 * {ON_18})"},
    ]
    values = BRIEF | {"rounds": 3, "scripts": scripts}
    run = run_experiment(bench, "version-comparison", "12", "18", **values)
    worst, *others = table(run, "Statements").rows
    assert ("current_setting" in worst[0], worst[-1], len(others)) == (True, "worse", 1)
    assert run.outcome.conclusion.startswith('The script "regressed" got worse with 18')


@pytest.mark.slow
def test_long_statements_are_matched_whole_across_versions(bench):
    start = "SELECT " + ", ".join(f"n AS a_long_column_{n}" for n in range(12))
    start += " FROM generate_series(1, 2) n WHERE"
    scripts = f"{start} n IN (1, 2, 3);\n{start} n > 1;"
    values = BRIEF | {"rounds": 2, "scripts": scripts}
    run = run_experiment(bench, "version-comparison", "12", "18", **values)
    labels = ["SELECT n … n > ?", "SELECT n … n IN (?, …)"]
    assert sorted(row[0] for row in table(run, "Statements").rows) == labels
    whole = dict(table(run, "The long statements").rows)
    assert [whole[label].rpartition(" WHERE ")[2] for label in labels] == ["n > ?", "n IN (?, …)"]


@pytest.mark.slow
def test_a_default_that_changed_between_the_versions_is_named(bench):
    run = run_experiment(bench, "version-comparison", "12", "18", scripts="SELECT 1", **BRIEF)
    differing = {name: values for name, *values in table(run, "Settings that differ").rows}
    assert differing["effective_io_concurrency"] == ["1", "16"]
    # pg_upgrade needs the same checksums on both sides, although 18 turns them on.
    assert "data_checksums" not in differing
    assert {server.build for server in run.spec.servers} == {"conda-forge"}


def test_a_difference_beside_the_version_is_warned_of(bench, database):
    run = run_experiment(bench, "version-comparison", database, "18", scripts="SELECT 1", **BRIEF)
    (warning,) = (each for each in run.outcome.warnings if each.code == "hidden-difference")
    assert "fsync" in warning.message


@pytest.mark.slow
def test_the_whole_standard_suite(bench):
    suite = "default,more-indexes,select-only,analytical"
    run = run_experiment(bench, "version-comparison", "11", "17", workload=suite, **BRIEF)
    assert [trial.invalid for trial in run.trials] == [None] * 8
    assert any("UPDATE pgbench_accounts" in row[0] for row in table(run, "Statements").rows)


def test_one_server_is_no_comparison(bench):
    with pytest.raises(InputError, match="2 or more servers"):
        plan_of(bench, "version-comparison", "17")
