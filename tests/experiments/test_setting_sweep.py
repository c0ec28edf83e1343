from dataclasses import replace

import pytest
from msgspec import structs

from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.charts import LineChart
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import BRIEF, figures, plan_of, run_experiment
from tests.support.postgres import superuser
from tests.support.sample_runs import sample_run

TINY = {"scripts": "SELECT 1", "settings": "geqo=on,off", **BRIEF}
# It takes as many milliseconds as the setting says, so the right answer is known.
SLEEPER = "SELECT pg_sleep(current_setting('geqo_threshold')::int / 1000.0)"
SORT = "SELECT count(*) FROM (SELECT md5(n::text) FROM generate_series(1, 20000) n ORDER BY 1) s"
MIX = [
    {"name": "fast", "sql": "SELECT $1::int", "weight": 9, "bindings": {"1": {"range": [1, 9]}}},
    {"name": "slow", "sql": "SELECT pg_sleep(0.01)"},
]
BASELINE = [1000, 1010, 990, 1005, 995, 1000]


def judged(bench, candidate):
    """The verdict and the advice, had the candidate had this TPS in each of six rounds."""
    run = sample_run({"on": BASELINE, "off": candidate})
    origin = {"shown": "on", "source": "default", "context": "user", "may_alter_system": True}
    notes = {"origins": {"synchronous_commit": origin}}
    run = replace(run, trials=tuple(structs.replace(trial, notes=notes) for trial in run.trials))
    plan = plan_of(bench, "setting-sweep", synchronous_commit="on,off")
    (comparison,) = deciding(run)
    return comparison.verdict, plan.experiment.report(run, plan.values).advice


@pytest.mark.flaky(reruns=2, reason="a verdict and a ratio of measured rates")
def test_a_real_gain_is_found(bench, database):
    values = BRIEF | {"rounds": 3, "scripts": SLEEPER, "geqo_threshold": "60,15"}
    (comparison,) = deciding(run_experiment(bench, "setting-sweep", database, **values))
    assert comparison.verdict == "better"
    assert comparison.ratio == pytest.approx(3.8, rel=0.2)


def test_a_winner_comes_with_the_sql_to_apply_and_revert_it(bench):
    verdict, (apply, revert) = judged(bench, [1480, 1530, 1500, 1490, 1520, 1510])
    assert verdict == "better"
    assert "ALTER SYSTEM SET synchronous_commit = 'off';" in apply.sql
    assert "a crash can lose" in apply.sql
    assert "ALTER SYSTEM RESET synchronous_commit;" in revert.sql


@pytest.mark.parametrize(
    ("verdict", "candidate"),
    [
        ("equivalent", BASELINE),
        ("equivalent", [1010, 1021, 999, 1016, 1004, 1010]),  # Ahead in each round, by only 1%.
        ("inconclusive", [1600, 700, 1500, 800, 1400, 1100]),  # Ahead on average.
        ("worse", [700, 720, 690, 710, 680, 700]),
    ],
)
def test_no_winner_gives_no_advice(bench, verdict, candidate):
    assert judged(bench, candidate) == (verdict, ())


def test_a_really_slower_value_gives_no_advice(bench, database):
    """Noise may leave the verdict open, but cannot make a winner of twenty times the sleep."""
    values = BRIEF | {"rounds": 2, "scripts": SLEEPER, "geqo_threshold": "10,200"}
    run = run_experiment(bench, "setting-sweep", database, **values)
    (comparison,) = deciding(run)
    assert comparison.low is not None, "With no interval, nothing could have won."
    assert run.outcome.advice == ()


def test_sizes_make_a_curve(bench, database):
    values = BRIEF | {"scripts": SORT, "work_mem": "64kB,1MB,64MB"}
    run = run_experiment(bench, "setting-sweep", database, **values)
    temp = figures(run, "temp_bytes")
    assert temp["work_mem 64kB"] > 500_000
    assert temp["work_mem 64MB"] == 0
    assert isinstance(curve := run.outcome.charts[0], LineChart)
    assert curve.series[0].x == (2**16, 2**20, 2**26)


def test_two_settings_are_ranked_and_mapped_and_plans_show_what_they_changed(bench, database):
    values = {"enable_indexscan": "on,off", "enable_bitmapscan": "on,off", "scripts": "select-only"}
    run = run_experiment(bench, "setting-sweep", database, **BRIEF, **values)
    assert [chart.name for chart in run.outcome.charts[:2]] == ["tps-ranking", "tps-map"]
    plans = [chart for chart in run.outcome.charts if chart.name.startswith("plans")]
    assert [[bool(column.marked) for column in chart.columns] for chart in plans] == [
        [True, True]
    ] * 2


def test_each_script_has_its_share(bench, database):
    run = run_experiment(bench, "setting-sweep", database, scripts=MIX, settings={}, **BRIEF)
    (trial,) = run.trials
    assert 4 < trial.histograms["fast"].total / trial.histograms["slow"].total < 20


@pytest.mark.flaky(reruns=2, reason="a bound on a measured latency")
def test_each_script_has_its_own_latency(bench, database):
    run = run_experiment(bench, "setting-sweep", database, scripts=MIX, settings={}, **BRIEF)
    medians = run.trials[0].parts["p50_ms"]
    assert medians["slow"] > 10 > medians["fast"]


def test_wal_is_counted_for_each_transaction(bench, builds):
    values = BRIEF | {"setup": "CREATE TABLE t (body text)", "settings": {}}
    insert = "INSERT INTO t VALUES (repeat('x', 1000))"
    # WAL is counted for the whole server, so nothing else may write any.
    with Sandbox(builds.get("17"), settings={"fsync": "off", "autovacuum": "off"}) as quiet:
        run = run_experiment(bench, "setting-sweep", superuser(quiet), scripts=insert, **values)
    assert 1050 < run.trials[0].values["wal_bytes"] < 1250


def test_a_grid_past_the_limit_is_refused_with_its_size(bench):
    many = ",".join(map(str, range(1, 21)))
    with pytest.raises(InputError, match="400 cases"):
        plan_of(bench, "setting-sweep", seq_page_cost=many, random_page_cost=many)


def test_values_are_offered_with_the_current_one_first(bench, database):
    (server,) = bench.experiments.review(plan_of(bench, "setting-sweep", database)).servers
    assert server.suggested_values["work_mem"].values == ("4MB", "16MB", "64MB", "256MB")
    assert server.suggested_values["enable_sort"].values == ("on", "off")
    assert len(server.suggested_values["shared_buffers"].values) == 3
