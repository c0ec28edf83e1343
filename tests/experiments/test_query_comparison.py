import pytest

from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.domain.errors import InputError
from tests.support.experiments import BRIEF, figures, plan_of, run_experiment, warning_codes

TINY = {"variants": ["SELECT count(*) FROM pg_am", "SELECT count(oid) FROM pg_am"], **BRIEF}
SETUP = "CREATE TABLE t AS SELECT n FROM generate_series(1, 50000) n"
INDEX = {"name": "indexed", "setup": "CREATE INDEX by_n ON t (n)"}
UNDOS = [{}, {"undo": "DROP INDEX by_n"}]


def with_and_without_index(bench, database, undo, rounds):
    values = BRIEF | {"rounds": rounds, "setup": SETUP, "scripts": "SELECT * FROM t WHERE n = 7"}
    variants = [{"name": "plain"}, INDEX | undo]
    return run_experiment(bench, "query-comparison", database, variants=variants, **values)


@pytest.mark.flaky(reruns=2, reason="a ratio of measured latencies")
@pytest.mark.parametrize("undo", UNDOS)
def test_an_index_is_faster(bench, plain_database, undo):
    run = with_and_without_index(bench, plain_database, undo, rounds=1)
    assert deciding(run)[0].ratio < 0.3


@pytest.mark.parametrize("undo", UNDOS)
def test_an_index_shows_the_buffers_that_it_saves_and_its_price(bench, plain_database, undo):
    run = with_and_without_index(bench, plain_database, undo, rounds=2)
    sizes, buffers = figures(run, "index_bytes"), figures(run, "buffers")
    assert sizes["plain"] == 0 < sizes["indexed"]
    assert buffers["indexed"] < 10 < 200 < buffers["plain"]
    assert min(figures(run, "insert_ms").values()) > 0
    assert "different-rows" not in warning_codes(run)
    assert figures(run, "index_bytes_per_row") == {"plain": None, "indexed": None}


def test_an_index_that_grows_under_the_load_is_shown_by_the_row(bench, database):
    values = {
        "setup": "CREATE TABLE t (n bigserial)",
        "scripts": "INSERT INTO t SELECT FROM generate_series(1, 1000)",
        "variants": [{"name": "plain"}, INDEX],
    }
    run = run_experiment(bench, "query-comparison", database, **values, **BRIEF)
    assert figures(run, "index_bytes")["indexed"] < 50_000
    assert "before the load" in run.spec.metric("index_bytes").label
    # An entry of 20 bytes, in pages that are filled to 90%.
    assert figures(run, "index_bytes_per_row") == {"plain": 0, "indexed": pytest.approx(23, abs=3)}


def test_a_variant_that_fails_is_named_first_and_fails_the_gate(cli, database, tmp_path):
    work = "UPDATE t SET n = n + 1; SELECT pg_sleep(0.005); COMMIT;"
    (file := tmp_path / "isolation.toml").write_text(f"""
        setup.sql = "CREATE TABLE t AS SELECT 1 AS n"
        workload = {{clients = 4, duration = 1, warmup = 0}}
        trials.rounds = 1
        variants = [
            {{name = "waits", sql = "BEGIN; {work}"}},
            {{name = "fails", sql = "BEGIN ISOLATION LEVEL REPEATABLE READ; {work}"}},
        ]
    """)
    answer = cli(
        "run", file, "--server", database.conninfo, "--yes", "--fail-on", "worse", "--json"
    )
    run = answer.json
    assert (answer.status, run["status"], run["advice"]) == (1, "completed", [])
    assert "% of the transactions of fails failed." in run["conclusion"][:50]
    assert run["caveats"][0]["cases"] == [run["cases"][1]["factors"]]
    assert run["comparisons"][0]["withheld"] == "failed-transactions"


@pytest.mark.parametrize(("second", "warned"), [("n <= 9 ORDER BY n DESC", False), ("n < 9", True)])
def test_statements_that_return_other_rows_are_named(bench, database, second, warned):
    variants = [f"SELECT n FROM t WHERE {condition}" for condition in ("n < 10", second)]
    run = run_experiment(
        bench, "query-comparison", database, variants=variants, setup=SETUP, **BRIEF
    )
    assert ("different-rows" in warning_codes(run)) == warned


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"variants": ["SELECT 1"]}, "two variants"),
        ({"variants": [{"name": "a"}, INDEX], "data": "existing"}, "never runs on your own"),
        ({"variants": [{"name": "a"}, {"name": "b", "setup": "SET jit = off"}]}, "would end"),
    ],
)
def test_what_could_not_give_a_true_answer_is_refused(bench, database, values, message):
    with pytest.raises(InputError, match=message):
        plan_of(bench, "query-comparison", database, **values)
