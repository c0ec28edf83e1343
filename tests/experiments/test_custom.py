"""The user's own experiment: its cases, its verdicts, and what is refused."""

import csv

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.records.servers import Target
from pgworkbench.engine.planning.estimate import estimate_run
from pgworkbench.formats.run_json import run_document
from pgworkbench.workbench.bench import Workbench
from tests.support.custom import TABLE, chart, custom, file_of, only_trial, samples
from tests.support.experiments import figures, plan_of, run_experiment, traces, warning_codes
from tests.support.gate import during_trial

TINY = {"items": 300, "fillfactor": "100,50", "rounds": 1}


def test_variables_variants_and_settings_are_crossed_and_reach_every_script(bench, database):
    run = custom(
        bench,
        database,
        setup='CREATE TABLE :"name" AS SELECT generate_series(1, :Size) AS id',
        variables={"name": "my t", "size": [3, 5], "words": "it's a, b", "more": 1},
        work="""INSERT INTO :"name" SELECT length(:'words') FROM generate_series(1, :more)""",
        variants=[
            {"name": "plain"},
            {"name": "other", "variables": {"more": 2}, "settings": {"random_page_cost": 2}},
        ],
        settings={"work_mem": ["1MB", "2MB"]},
        probes=[
            {
                "sql": """SELECT count(*) AS n, max(id) AS most,
                    pg_size_bytes(current_setting('work_mem')) / 1048576 AS mb,
                    current_setting('random_page_cost')::int AS cost FROM :"name" """
            }
        ],
    )
    assert len(run.trials) == 8
    for trial in run.trials:
        levels, found = run.spec.cases[trial.case], trial.values
        more, cost = {"plain": (1, 4), "other": (2, 2)}[levels["variant"]]
        wanted = (levels["size"] + more, 9, int(levels["work_mem"][0]), cost)
        assert (found["n"], found["most"], found["mb"], found["cost"]) == wanted


def test_a_server_wide_setting_of_one_variant_is_gone_in_the_next(bench):
    run = custom(
        bench,
        "17",
        rounds=2,
        work="SELECT",
        variants=[{"name": "own", "settings": {"checkpoint_timeout": "77s"}}, {"name": "usual"}],
        probes=[{"sql": "SELECT setting::int FROM pg_settings WHERE name = 'checkpoint_timeout'"}],
    )
    assert figures(run, "setting") == {"own": 77, "usual": 300}


def test_a_value_that_repeats_is_exact_and_any_column_can_decide(bench, database):
    run = custom(
        bench,
        database,
        rounds=3,
        variables={"k": [0, 10, 20]},
        work="UPDATE t SET n = 1 WHERE id <= :k",
        decide="hit",
        probes=[
            {
                "sql": "SELECT sum(n) AS hit, sum(n) * (1 + random() / 100) AS noisy FROM t",
                "columns": {"hit": {"better": "higher"}, "noisy": {"better": "higher"}},
            }
        ],
    )
    last = run_document(run)["cases"][2]["metrics"]
    assert (last["hit"]["value"], last["hit"]["low"], last["hit"]["high"]) == (20, None, None)
    assert last["noisy"]["low"] < last["noisy"]["value"] < last["noisy"]["high"]
    judged = {
        (c.metric, c.verdict, c.basis)
        for c in run.outcome.comparisons
        if c.metric in ("hit", "noisy")
    }
    assert judged == {("hit", "better", "exact"), ("noisy", "better", "difference")}
    assert '"k 20" is better than "k 0"' in run.outcome.conclusion
    assert run.outcome.headline.endswith("is zero with k 0, and not with k 20")
    assert "few-rounds" not in warning_codes(run)
    (line,) = chart(run, "hit-by-k").series
    assert (line.x, line.y, line.low) == ((0, 10, 20), (0, 10, 20), ())


def test_a_stopped_run_leaves_nothing_and_is_resumed_with_its_probes(bench, database):
    before = traces(database)
    values = {"setup": TABLE, "rounds": 2, "work": "DELETE FROM t WHERE id = :step", "steps": 2}
    values["probes"] = [{"sql": "SELECT * FROM (SELECT count(*) AS kept FROM t) AS s"}]
    with during_trial(bench, plan_of(bench, "custom", database, **values), trial=2) as job:
        job.stop()
    run_id = job.wait().run_id
    assert traces(database) == before
    plan, run = bench.experiments.plan_resume(run_id, [Target("server", database.conninfo)])
    assert bench.experiments.resume(plan, run).wait().status is Status.COMPLETED
    assert [trial.values["kept"] for trial in bench.runs.get(run_id).trials] == [998, 998]
    assert bench.runs.get(run_id).outcome.headline.startswith("Time: ")


def test_a_bundle_is_repeated_from_what_it_holds(bench, cli, tmp_path):
    variants = [{"name": "a"}, {"name": "b", "events": [{"sql": "DELETE FROM t", "at_step": 2}]}]
    probes = [{"sql": "SELECT count(*) AS kept FROM t", "every": "step"}]
    with Workbench(tmp_path / "author") as author:
        run = custom(author, "17", work="SELECT", steps=2, variants=variants, probes=probes)
        (bundle,) = author.exports.export(run.header.id, tmp_path / "post.pgwb")
    assert cli("import", bundle).status == 0
    plan = bench.experiments.plan(bench.experiments.again(bench.runs.get(1)))
    again = bench.runs.get(bench.experiments.start(plan).wait().run_id)
    assert plan.unconfirmed
    assert [samples(again, "kept", case) for case in (0, 1)] == [[1000] * 3, [1000, 1000, 0]]


@pytest.mark.parametrize(
    ("name", "raw", "wanted"),
    [
        ("size", "7", {"size": (7,)}),
        ("SIZE", "7,8", {"size": (7, 8)}),
        ("size", '["a,b", 2]', {"size": ("a,b", 2)}),
        ("cols", "x, y", {"cols": "x, y"}),
        ("n", "2,3", {"n": (2, 3)}),
        ("n", "greatest(1, 2)", {"n": "greatest(1, 2)"}),
    ],
)
def test_set_overrides_one_variable(bench, name, raw, wanted):
    given = {"size": [1, 2], "cols": "a, b", "n": 1}
    plan = plan_of(bench, "custom", work="SELECT :size, :n", variables=given, **{name: raw})
    assert plan.values.by_name["variables"] == given | {"size": (1, 2)} | wanted


WORK = '[work]\nsql = "SELECT 1"\n'
LOAD = '[workload]\nsql = "SELECT 1"\nduration = "2s"\n'


def probe(sql, more=""):
    return f'[[probes]]\nsql = "{sql}"\n{more}\n'


def event(more):
    return f'[[events]]\nname = "e"\nsql = "SELECT"\n{more}\n'


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[variables]\nsize = 1\n[work]\nsql = """\nSELECT 1;\nSELECT :sise"""', 6, 'mean "size"'),
        (
            "[work]\nsql = '''\nSELECT * FROM pg_am LIMIT 1 \\gset\nSELECT :nope'''",
            4,
            ":nope has no",
        ),
        ("[variables]\nsize = 1\n" + LOAD.replace("1", ":nope"), 4, ":nope has no value"),
        ('\ndecide = "secnds"\n' + WORK, 2, 'mean "seconds"'),
        ('decide = "n"\n' + WORK + probe("SELECT 1 AS n"), 1, "or lower is better"),
        ("[variables]\na = 1\nrounds = 2\n" + WORK, 3, "which is a parameter"),
        ("[variables]\nstep = 2\n" + WORK, 2, "set by pgworkbench"),
        ("[variables]\nid = 2\n[work]\nsql = '\\set id 3'", 4, "also a variable"),
        ("[variables]\nage = [1, 2]\n[work]\nsql = \"SELECT ':age days'\"", 2, "No SQL uses :age"),
        ("[variables]\nn = 1\n[work]\nsql = 'DO $$ BEGIN PERFORM :n; END $$'", 4, "not filled in"),
        ("[work]\nsql = 'load.sql'", 2, "the name of a file"),
        (WORK + probe("SELECT 'a'::text AS n"), 4, "is of type text"),
        (WORK + probe("SELECT generate_series(1, 3) AS n"), 4, "returns 3 rows"),
        (WORK + probe("SELECT 1 + 1"), 4, "has no name"),
        (WORK + probe("SELECT 1 AS n") + probe("SELECT 2 AS n"), 7, "name of another column"),
        (WORK + probe("SELECT * FROM (SELECT 1 AS n) a, (SELECT 2 AS n) b"), 4, "another column"),
        (WORK + probe("SELECT 1 AS seconds"), 4, "a built-in metric"),
        (WORK + probe("SELECT 1 AS n", 'columns.m.unit = "%"'), 4, 'no column "m"'),
        (WORK + probe("SELECT 1 AS n; SELECT 2"), 4, "must be one SELECT"),
        (WORK + probe("SELECT count(*) FROM nowhere"), 4, "42P01"),
        (WORK + probe("SELECT 1 AS n") + probe("SELECT 1 AS m", 'every = "1ms"'), 8, "from 100ms"),
        (WORK + probe("SELECT 1 AS n", 'columns.n.better = "more"'), 5, 'cannot be "more"'),
        (WORK + 17 * probe("SELECT 1 AS n"), 3, "may number 16"),
        (WORK + "steps = 10001", 3, "to 10,000"),
        (WORK + "steps = 3\n" + event("at_step = 4"), 7, "past the end"),
        (WORK + "steps = 3\n" + event("at_step = 2\nuntil_step = 5"), 8, "past the end"),
        (WORK + "steps = 3\n" + event("at_step = 2\nuntil_step = 2"), 8, "ends before it begins"),
        (LOAD + event('at = "2s"'), 7, "past the end"),
        (LOAD + event('until = "3s"'), 7, "past the end"),
        (LOAD + event("at_step = 1"), 7, "a timed workload has none"),
        (LOAD + probe("SELECT 1 AS n", 'every = "step"'), 6, "a timed workload has none"),
        (WORK + LOAD, 4, "both a fixed amount"),
        ('[work]\nsql = """\nSELECT 1;\nSELECT nothing"""', 4, "42703"),
        (
            "[variables]\npw = 'hunter2'\n[work]\nsql = \"CREATE ROLE a PASSWORD :'pw'\"",
            4,
            "password",
        ),
    ],
)
def test_a_fault_is_named_with_its_file_and_line_before_any_trial(
    bench, database, tmp_path, text, line, words
):
    with pytest.raises(InputError) as refused:
        run_experiment(bench, file_of(tmp_path, "#\n" + text), database)
    assert f"post.toml, line {line + 1}: " in str(refused.value)
    assert words in str(refused.value)
    assert bench.runs.list() == []


def test_other_factors_are_compared_at_each_level_of_a_numeric_variable(bench, database):
    run = custom(
        bench,
        database,
        variables={"kind": ["int", "bigint"], "k": [1, 1000]},
        work="CREATE TABLE u AS SELECT CAST(id AS :kind) FROM t LIMIT :k",
    )
    compared = {(c.baseline, c.candidate) for c in run.outcome.comparisons}
    assert compared == {(0, 2), (1, 3)}
    assert {"seconds-by-k", "wal_bytes-by-k", "rows-by-k"} <= set(run_document(run)["charts"])


def test_sizes_take_in_partitions_and_are_absent_where_no_table_is_named(bench, database):
    database.run("""CREATE TABLE p (id int) PARTITION BY LIST (id);
        CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1);
        CREATE VIEW v AS TABLE p""")
    sizes = [
        only_trial(custom(bench, database, setup="", data="existing", work=work)).get("table_bytes")
        for work in ("TABLE p", "TABLE v")
    ]
    assert sizes == [8192, None]


def test_a_course_over_time_has_its_points_where_readings_were_taken(bench, database, tmp_path):
    probe = {"sql": "SELECT random() AS chance", "every": "200ms"}
    run = custom(bench, database, work="SELECT pg_sleep(0.7)", probes=[probe])
    (line,) = chart(run, "chance-against-time").series
    assert line.y == pytest.approx(samples(run, "chance"))
    (path,) = bench.exports.export(run.header.id, tmp_path / "chart.csv", "chance-against-time")
    rows = csv.DictReader(path.read_text().splitlines())
    assert [float(row["value"]) for row in rows] == pytest.approx(line.y)


def test_rows_are_absent_where_their_counts_are_lost(bench, database):
    body = "CREATE TABLE s AS TABLE t; UPDATE s SET n = 1"
    variants = [
        {"name": name, "work": f"DO $$ BEGIN {body}; {end} END $$"}
        for name, end in {"kept": "", "dropped": "DROP TABLE s;", "emptied": "TRUNCATE s;"}.items()
    ]
    run = custom(bench, database, variants=variants)
    assert {trial.case: trial.values.get("rows") for trial in run.trials} == {
        0: 2000,
        1: None,
        2: None,
    }


def test_the_guard_leaves_no_setting_in_a_transaction_of_the_work(bench, database):
    work = """BEGIN; SET LOCAL jit = on; UPDATE t SET n = 1;
        UPDATE t SET n = 2 WHERE current_setting('jit')::bool; COMMIT"""
    assert only_trial(custom(bench, database, work=work))["rows"] == 2000


def test_a_colon_that_is_sql_is_no_variable(bench, database):
    work = """SELECT (ARRAY[1, 2, 3])[1:n], ':text', 1::int FROM (SELECT 2 AS n) AS s; -- :remark
        SELECT 5 AS own \\gset my_
        \\set twice 2
        INSERT INTO t VALUES (-:step, :my_own * :twice)"""
    run = custom(bench, database, work=work, probes=[{"sql": "SELECT sum(n) FROM t"}])
    assert run.trials[0].values["sum"] == 10


def test_a_file_is_custom_by_its_keys_and_is_saved_as_it_was_read(bench, tmp_path):
    old = '[[variants]]\nsql = "SELECT 1"\n[[variants]]\nsql = "SELECT 2"\n'
    assert plan_of(bench, file_of(tmp_path, old)).experiment.id == "query-comparison"
    new = old + "settings = { work_mem = '1MB' }"
    assert plan_of(bench, file_of(tmp_path, new)).experiment.id == "custom"
    for example in bench.saved_experiments.examples():
        plan = bench.experiments.plan(example.request)
        assert estimate_run(plan).seconds > 0
        bench.experiments.save(plan, copy := tmp_path / "copy.toml")
        read = bench.experiments.plan(bench.experiments.request(str(copy)))
        assert (read.parameters, read.title) == (plan.parameters, plan.title)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "smaller", "metric"),
    [
        ("uuid-keys", {"batch": 2000, "steps": 3}, "key_size"),
        ("fillfactor", {"products": 2000, "fillfactor": "70,100"}, "total_size"),
        ("vacuum-memory", {"orders": 9000, "maintenance_work_mem": "1MB,2MB"}, "index_blocks"),
        ("long-transaction", {"tasks": 1000}, "queue_size"),
        ("index-under-load", {"bookings": 1000, "duration": 3, "warmup": 0}, "longest_stall"),
        ("copy-or-insert", {"steps": 1}, "rows"),
    ],
)
def test_each_example_runs(bench, database, name, smaller, metric):
    (path,) = (each.path for each in bench.saved_experiments.examples() if each.path.stem == name)
    run = run_experiment(bench, path, database, rounds=1, **smaller)
    assert {trial.invalid for trial in run.trials} == {None}
    assert min(figures(run, metric).values()) > 0


UNIQUE_BLOAT = """
[variables]
attempts = 200

[setup]
sql = '''
CREATE EXTENSION pgstattuple;
CREATE TABLE account (id serial PRIMARY KEY, login text, number int, balance bigint, remark text)
    WITH (autovacuum_enabled = off);
CREATE INDEX ON account (balance);
CREATE INDEX ON account (remark);
CREATE INDEX ON account (balance, remark);
CREATE UNIQUE INDEX ON account (login);
CREATE UNIQUE INDEX ON account (number);
INSERT INTO account (login, number, balance, remark)
SELECT 'user' || n, n, n, 'note' || n FROM generate_series(1, 1000) AS n;
'''

[work]
steps = 2
sql = '''
\\set ON_ERROR_STOP off
SELECT format('INSERT INTO account (login, number, balance, remark) VALUES (%L, %s, %s, %L) %s',
              CASE :step WHEN 1 THEN 'user' || n % 1000 + 1 ELSE 'new' || n END,
              CASE :step WHEN 1 THEN -n ELSE n % 1000 + 1 END, n, 'note' || n, :'ending')
FROM generate_series(1, :attempts) AS n \\gexec
'''

[[variants]]
name = "plain"
variables.ending = ""

[[variants]]
name = "on-conflict"
variables.ending = "ON CONFLICT DO NOTHING"

[[probes]]
sql = "SELECT dead_tuple_count AS dead_tuples, table_len AS heap FROM pgstattuple('account')"
"""

BTREE_DUPLICATES = """
[setup]
sql = '''
CREATE UNLOGGED TABLE link (item bigint NOT NULL, batch bigint NOT NULL, PRIMARY KEY (item, batch));
CREATE INDEX by_batch ON link (batch);
'''

[work]
sql = "INSERT INTO link SELECT i, i / 10000 FROM generate_series(1, 30000) AS i"

[[variants]]
name = "as loaded"

[[variants]]
name = "reindexed"
work = '''
INSERT INTO link SELECT i, i / 10000 FROM generate_series(1, 30000) AS i;
REINDEX TABLE link;
'''

[[probes]]
sql = "SELECT pg_relation_size('by_batch') AS by_batch, pg_relation_size('link_pkey') AS key_bytes"
"""


def test_unique_bloat_as_a_file_gives_the_catalogs_values(bench, database, tmp_path):
    ours = run_experiment(bench, file_of(tmp_path, UNIQUE_BLOAT), database, rounds=1)
    theirs = run_experiment(bench, "unique-bloat", database, attempts=200)
    names = {"dead_tuples": "dead_tuples", "heap": "table_bytes", "index_bytes": "index_bytes"}
    assert [figures(ours, name) for name in names] == [figures(theirs, n) for n in names.values()]
    assert figures(ours, "dead_tuples") == {"plain": 400, "on-conflict": 0}


def test_btree_duplicates_as_a_file_gives_the_catalogs_values(bench, tmp_path):
    ours = run_experiment(bench, file_of(tmp_path, BTREE_DUPLICATES), "12", "13", rounds=1)
    theirs = run_experiment(bench, "btree-duplicates", "12", "13", rows=30_000)
    names = ("index_bytes", "key_bytes", "reindexed_index_bytes", "reindexed_key_bytes")
    found = [trial.values[name] for trial in ours.trials for name in ("by_batch", "key_bytes")]
    assert found == [trial.values[name] for trial in theirs.trials for name in names]
    assert len(set(found)) > 4
