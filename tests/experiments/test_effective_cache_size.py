from tests.support.experiments import figures, run_experiment, stored_bytes
from tests.support.my_table import SECRET, my_table

TINY = {"rows": 10_000, "effective_cache_size": "64kB,4MB", "rounds": 1}


def test_the_cost_falls_until_the_data_is_covered_and_no_memory_is_taken(bench, database):
    levels = "256kB,4MB,16MB,64GB"
    run = run_experiment(
        bench, "effective-cache-size", database, effective_cache_size=levels, rounds=1
    )
    costs = list(figures(run, "index_scan_cost").values())
    assert costs[0] > costs[1] > costs[2] == costs[3]
    assert 4 * 2**20 < run.trials[0].values["flip_bytes"] < 16 * 2**20
    assert run.outcome.headline.startswith("The plan flips from a sort to the index at")
    memory = figures(run, "private_bytes").values()
    assert max(memory) - min(memory) < 2**20
    chosen = run.outcome.tables[0].rows
    assert (chosen[0][1:], chosen[-1][2]) == (("Sort (on disk)", "buffered"), "plain")
    assert chosen[-1][1].startswith("Index Scan")


def test_on_my_data(bench, database):
    run = run_experiment(bench, "effective-cache-size", database, **TINY | my_table(database))
    assert "event" in run.trials[0].notes["plans"]["query"]["nodes"][-1]["label"]
    assert SECRET.encode() not in stored_bytes(bench)
