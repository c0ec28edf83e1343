"""The SQL that runs, and that is tried and explained, is the SQL that was given."""

import re
from contextlib import closing

import pytest

from pgworkbench.analysis.statements.noted_plans import trial_plans
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.stop import Stop
from pgworkbench.loadgen.pgbench.scripts import compile_script
from pgworkbench.loadgen.rehearsal import Rehearsal
from pgworkbench.loadgen.row_digests import row_digest
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.statements.names import statement_name
from tests.support.experiments import BRIEF, figures, plan_of, run_experiment, sweep, warning_codes
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import client_tool

NUMBERS = "CREATE TABLE t AS SELECT generate_series(1, 5000) n; CREATE INDEX ON t (n)"


def results(database, sql, draws=12, **bindings):
    """The first row of the script's last statement, for each draw."""
    script = Script("s", sql, bindings={name[1:]: each for name, each in bindings.items()})
    with closing(PgSession(database.connect(), Stop())) as session:
        rehearsal = Rehearsal(compile_script(script, "simple", session, {}), session, "simple", 1)
        found = []
        for draw in range(draws):
            with rehearsal.drawn(draw) as statements:
                found.append([session.texts(each.text) for each in statements][-1].rows[0])
    return set(found)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("char(3)", ("DEU", "NOR")),
        ("bit(3)", ("101", "010")),
        ("int[]", ("{1,2}", "{3}")),
        ("box", ("(1,1),(0,0)", "(2,2),(0,0)")),
        ("jsonb", ('{"a": true}', '["x:scale"]')),
        ("text", ("NULL", "it's \\ {a,b}")),
    ],
)
def test_a_bound_value_arrives_whole_and_with_its_type(database, kind, values):
    database.run(f"CREATE TABLE t (v {kind})")
    found = results(database, "INSERT INTO t VALUES ($1) RETURNING v", p1=Binding(values=values))
    assert found == {(value,) for value in values}


def test_placeholders_work_in_any_a_call_a_temporary_table_and_a_text_column(database):
    database.run("""
        CREATE PROCEDURE p(INOUT code char(2)) LANGUAGE sql AS 'SELECT code';
        CREATE TABLE t AS SELECT '7' AS code
    """)
    both = Binding(values=("{1,2}",))
    assert results(database, "SELECT 2 = ANY ($1), '{\"a\":true}'::jsonb -> 'a'", p1=both) == {
        ("t", "true")
    }
    assert results(database, "CALL p($1)", p1=Binding(values=("NO",))) == {("NO",)}
    assert results(database, "TABLE t \\; SELECT code = $1 FROM t", p1=Binding((7, 7))) == {("t",)}
    later = "CREATE TEMP TABLE u AS SELECT 7 AS n; SELECT n = $1 FROM u"
    assert results(database, later, p1=Binding(values=(7,))) == {("t",)}


def test_values_that_belong_together_are_drawn_together(database):
    pair, lows, highs = "SELECT $1::int, $2::int", Binding(values=(1, 5)), Binding(values=(2, 6))
    rows, wide = Binding(query="VALUES (1, 2), (5, 6)"), Binding((1, 1000))
    together = {("1", "2"), ("5", "6")}
    assert results(database, pair, p1=lows, p2=highs) == together
    assert results(database, pair, p1=rows, p2=rows) == together
    assert len(results(database, pair, 30, p1=lows, p2=lows)) == 4
    for condition in ("g BETWEEN $1 AND $2", "g >= $1 AND g <= $2"):
        sql = f"SELECT count(*) > 0 FROM generate_series(1, 1000) g WHERE {condition}"
        assert results(database, sql, p1=wide, p2=wide) == {("t",)}


def test_a_range_has_the_type_that_prepare_gives_it(database):
    database.run("CREATE TABLE t AS SELECT 5.0 AS amount, 4000::bigint AS id, current_date AS day")
    sql = "SELECT amount = $1, id = $2, $1 / 2, $2 * 1000000 FROM t"
    prepared = database.run(f"PREPARE p AS {sql}; EXECUTE p (5, 4000)")
    found = results(database, sql, p1=Binding((5, 5)), p2=Binding((4000, 4000)))
    assert {row[2:] for row in found} == {tuple(map(str, row[2:])) for row in prepared}
    assert results(database, "SELECT day - $1 < day FROM t", p1=Binding((1, 9))) == {("t",)}


@pytest.mark.parametrize("bound", ["(($1::bpchar[])[$2])", "(($1)::character varying)"])
def test_a_report_shows_a_bound_value_as_a_placeholder(bound):
    assert statement_name(f"SELECT a FROM t WHERE b = {bound}").endswith("b = ?")


@pytest.mark.parametrize("protocol", ["simple", "extended", "prepared"])
def test_a_statement_reaches_the_server_with_its_value_and_not_with_the_whole_list(
    bench, postgres, database, protocol
):
    marker, names = f"one_value_{protocol}", [f"it's customer:{n}" for n in range(30)]
    database.run("""
        CREATE TABLE t AS SELECT 'it''s customer:' || n % 30 AS who
        FROM generate_series(1, 30000) n; ANALYZE t
    """)
    database.run(f"ALTER DATABASE {database.options['dbname']} SET log_statement = 'all'")
    sql = f"SELECT count(*) AS n FROM t {marker} WHERE who = $1 \\gset\nSELECT 1 / (:n = 1000)::int"
    script = {"name": "s", "sql": sql, "bindings": {"1": {"values": names}}}
    run = sweep(bench, database, data="existing", scripts=[script], protocol=protocol, clients=1)
    sent = [line for line in postgres.log_tail(600).splitlines() if marker in line][-20:]
    assert len(sent) == 20
    assert all(line.count("customer") == (protocol != "prepared") for line in sent)
    assert run.trials[0].evidence["load"]["round_trips"] == (3 if protocol == "prepared" else 2)
    assert list(trial_plans(run.trials[0])) == ["s, statement 1", "s, statement 2"]
    assert "no-rows" not in warning_codes(run)


def test_each_value_of_a_long_list_is_drawn(database):
    codes = tuple(f"{n:040}" for n in range(8))
    found = results(database, "SELECT $1::text, $1::text", 80, p1=Binding(values=codes))
    assert found == {(code, code) for code in codes}


@pytest.mark.parametrize("version", ["12", "17"])
def test_a_statement_that_cannot_be_prepared_gives_its_own_error(bench, version):
    with pytest.raises(InputError, match="42703") as refused:
        sweep(bench, version, setup=NUMBERS, scripts="SELECT nosuch FROM t", protocol="prepared")
    assert '"nosuch" does not exist' in str(refused.value)


@pytest.mark.parametrize("protocol", ["simple", "prepared"])
def test_the_server_logs_the_statements_that_bare_pgbench_sends(
    bench, builds, postgres, database, tmp_path, protocol
):
    marker = f"logged_{protocol}"
    sql = (
        f"\\set n 7\n-- a note\n/*+ SeqScan(t) */ SELECT :n + 1 AS {marker} \\gset\n"
        f"SELECT :{marker} + 0 AS {marker} /* app='shop' */;\n\\sleep 100 ms\n"
    )
    (path := tmp_path / "script.sql").write_text(sql)

    def logged():
        lines = re.findall(r"(?:statement|execute \w+): (.*)", postgres.log_tail(2000))
        return [line.rstrip("; ") for line in lines if marker in line]

    database.run(f"ALTER DATABASE {database.options['dbname']} SET log_statement = 'all'")
    client_tool(builds, "pgbench", database, "-n", "-t1", "-M", protocol, "-f", path)
    bare = logged()
    sweep(bench, database, data="existing", scripts=sql, protocol=protocol, clients=1)
    assert len(bare) == 2
    assert logged()[-4:] == bare * 2


@pytest.mark.parametrize("in_schema", [False, True])
def test_a_script_that_needs_its_commits_passes_on_unspoilt_data(
    bench, database, plain_database, in_schema
):
    sql = """
        BEGIN; CREATE TEMP TABLE batch ON COMMIT DROP AS SELECT 1; COMMIT;
        BEGIN; CREATE TEMP TABLE batch ON COMMIT DROP AS SELECT 2; COMMIT;
        INSERT INTO visit VALUES (pg_backend_pid());
        SELECT 1 / (count(DISTINCT pid) = 1)::int FROM visit
    """
    where = plain_database if in_schema else database
    sweep(bench, where, setup="CREATE TABLE visit (pid int)", scripts=sql, clients=1)


@pytest.mark.parametrize(
    ("sql", "protocol", "fault"),
    [
        ("SELECT 1;\nSAVEPOINT s", "simple", "line 2"),
        ("INSERT INTO t VALUES (1), (1)", "simple", "line 1"),
        ("\\startpipeline\nSELECT 1;\nSELECT 1 / 0;\n\\endpipeline", "prepared", "line 3.*22012"),
        ("SELECT 'x' AS v \\gset\nSELECT :v::int", "prepared", "line 2.*22P02"),
        ("/* a\nnote */ SELECT\nnothing", "simple", "line 3.*42703"),
        ("SET LOCAL jit = off;\nBEGIN; SELECT; COMMIT", "simple", "line 1: a local setting has no"),
    ],
)
def test_what_would_fail_in_the_run_fails_before_it(bench, database, sql, protocol, fault):
    setup = "CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)"
    with pytest.raises(InputError, match=fault):
        sweep(bench, database, setup=setup, scripts=sql, protocol=protocol)


def test_a_local_setting_holds_for_the_run_and_for_its_plans(bench, database):
    sql = """
        SET LOCAL enable_indexscan = off; SET enable_bitmapscan = off;
        SELECT 6 + (current_setting('enable_indexscan') = 'off')::int AS id \\gset
        SELECT 1 / (n - 6) FROM t WHERE n = :id
    """
    run = sweep(bench, database, setup=NUMBERS, scripts=sql)
    assert trial_plans(run.trials[0])["workload, statement 2"].shape == ("Seq Scan on t",)


def test_prepared_means_prepared_behind_a_pooler(bench, postgres, database, pgbouncer):
    database.run(NUMBERS)
    sql = """
        SELECT count(*) AS n FROM pg_prepared_statements \\gset
        SELECT 1 / (:n > 0 AND current_setting('transaction_read_only')::bool)::int
    """
    values = {"data": "existing", "scripts": sql, "protocol": "prepared"}
    with PgBouncer(postgres, "session") as pooler:
        sweep(bench, pooler.pooled(database), **values)
    with PgBouncer(postgres, settings={"server_round_robin": 1}) as pooler:
        pooled = pooler.pooled(database)
        config = {key: value for key, value, *_ in pooler.console.run("SHOW CONFIG")}
        if config.get("max_prepared_statements", "0") == "0":
            with pytest.raises(InputError, match="does not keep track of prepared"):
                sweep(bench, pooled, **values)
            assert pooled.value("SELECT count(*) FROM pg_prepared_statements") == 0
        else:
            sweep(bench, pooled, **values)
    extended = values | {"protocol": "extended", "scripts": sql.replace("> 0", "= 0")}
    sweep(bench, pgbouncer.pooled(database), **extended)


def test_only_a_statement_that_never_meets_a_row_is_warned_of(bench, database):
    def script(name, sql, low):
        return {"name": name, "sql": sql, "bindings": {"1": {"range": [low, low + 9]}}}

    scripts = [
        script("select", "SELECT * FROM t WHERE n = $1", 9000),
        script("count", "SELECT count(*) FROM t WHERE n = $1", 9000),
        script("update", "UPDATE t SET n = n WHERE n = $1", 9000),
        script("sometimes", "SELECT * FROM t WHERE n = $1", 4999),
        script("finds", "SELECT count(*) FROM t WHERE n = $1; DELETE FROM t WHERE n = $1", 1),
        script("produces", "INSERT INTO queue VALUES ($1)", 1),
        script("consumes", "SELECT * FROM queue WHERE n = $1", 1),
    ]
    run = sweep(bench, database, setup=f"{NUMBERS}; CREATE TABLE queue (n int)", scripts=scripts)
    warned = [w.message.split('"')[1] for w in run.outcome.warnings if w.code == "no-rows"]
    assert warned == ["select", "count", "update"]
    assert "returned or changed no rows" in run.outcome.conclusion.split(". ")[0]


def test_the_variable_of_one_script_stays_out_of_anothers_string(bench, database):
    scripts = ["\\set id 5\nSELECT :id", "SELECT 1 / (length('/users/:id') = 10)::int"]
    assert sweep(bench, database, scripts=scripts).trials[0].invalid is None


def test_a_file_keeps_its_booleans_its_dates_and_a_return_inside_a_value(bench, database, tmp_path):
    (tmp_path / "s.sql").write_bytes(b"CREATE TABLE t (a text);\nINSERT INTO t VALUES ('a\r\nb');")
    (path := tmp_path / "e.toml").write_text("""
        setup.file = "s.sql"
        workload.sql = "SELECT 1 / ($1 AND date '2024-01-02' = $2 AND length(a) = 4)::int FROM t"
        workload.bindings = {1.values = [true], 2.values = [2024-01-02]}
    """)
    run_experiment(bench, path, database, **BRIEF)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("SELECT 0.1::float8 + 0.2::float8", "SELECT 0.3::float8", True),
        ("SELECT 1.50, 100::bigint, 'NaN'::real", "SELECT 1.5, 100.0, 'NaN'::float8", True),
        ("SELECT 1 AS a, 2 AS a UNION ALL SELECT 3, 4", "VALUES (3, 4), (1, 2)", True),
        ("SELECT", "SELECT", True),
        ("SELECT 1.0000001::float8", "SELECT 1::float8", False),
        ("SELECT 100::numeric", "SELECT 10::numeric", False),
    ],
)
def test_rows_are_the_same_whatever_their_rounding(database, one, other, is_same):
    with closing(PgSession(database.connect(), Stop())) as session:
        digests = {row_digest(session, query, count_only=False) for query in (one, other)}
    assert (len(digests) == 1) is is_same


def test_ddl_that_changes_how_many_rows_come_back_is_told(bench, database):
    views = ("n <= 5", "n < 6 ORDER BY n DESC", "n = 5")
    variants = [{"name": w, "setup": f"CREATE VIEW v AS SELECT * FROM t WHERE {w}"} for w in views]
    values = {"setup": NUMBERS, "variants": variants, "scripts": "TABLE v LIMIT 2"}
    run = run_experiment(bench, "query-comparison", database, **values, **BRIEF)
    assert [(each.code, each.cases) for each in run.outcome.caveats] == [("different-rows", (2,))]


def compared(bench, database, *scripts, rounds=1):
    variants = [{"name": f"v{n}", "sql": sql} for n, sql in enumerate(scripts)]
    values = BRIEF | {"setup": NUMBERS, "variants": variants, "rounds": rounds}
    return run_experiment(bench, "query-comparison", database, **values)


def test_rows_and_buffers_are_compared_over_many_values(bench, database):
    draw = "\\set k random(1, 5000)\nSELECT n FROM t WHERE"
    same = "\\set other random(1, 9)\n\\set j random(1,5000)\nSELECT n FROM t WHERE n IN (:j)"
    run = compared(bench, database, f"{draw} n = :k", same, f"{draw} n <= :k")
    (caveat,) = run.outcome.caveats
    assert (caveat.code, caveat.cases) == ("different-rows", (2,))
    buffers = figures(run, "buffers")
    assert buffers["v2"] > 2 * buffers["v0"]


def test_a_batch_is_not_called_worse_than_one_row(bench, database):
    batch = "INSERT INTO t SELECT generate_series(1, 500)"
    anew = "DELETE FROM t WHERE n = 1; INSERT INTO t VALUES (1)"
    run = compared(bench, database, anew, batch, f"DO $$BEGIN {batch}; END$$")
    assert figures(run, "rows_written") == {"v0": 1, "v1": 500, "v2": 500}
    assert "unequal-work" in warning_codes(run)


@pytest.mark.parametrize(
    ("one", "other", "differs"),
    [
        ("SELECT n FROM t WHERE n < 9; SELECT 1", "SELECT n FROM t WHERE n = 9; SELECT 1", True),
        ("SELECT n, now() FROM t WHERE n < 9", "SELECT n, now() FROM t WHERE n = 9", True),
        ("SELECT n, now() FROM t WHERE n < 9", "SELECT n, now() FROM t WHERE n <= 8", False),
        ("SELECT 1; SELECT 2", "SELECT 2; SELECT 1", False),
        ("SELECT 3 AS k \\gset\nSELECT :k + 1", "SELECT 2 AS k \\gset\nSELECT :k + 2", False),
    ],
)
def test_all_that_a_script_returns_is_compared(bench, database, one, other, differs):
    run = compared(bench, database, one, other, rounds=2 if "now()" in one else 1)
    assert ("different-rows" in warning_codes(run)) is differs


def test_a_setting_that_changes_the_result_is_told(bench, database):
    values = {"setup": NUMBERS, "scripts": "SELECT FROM t WHERE n < current_setting('app.n')::int"}
    run = sweep(bench, database, settings={"app.n": "900,9"}, **values)
    assert [each.code for each in run.outcome.caveats] == ["different-rows"]


def test_a_factor_that_the_workload_overrides_is_refused(bench, database):
    settings, own = {"enable_sort": "on,off"}, "SET enable_sort = on"
    with pytest.raises(InputError, match="the workload sets it itself"):
        sweep(bench, database, settings=settings, scripts=f"{own}; SELECT 1")
    plan_of(bench, "setting-sweep", database, settings=settings, scripts=f"SELECT 1; {own}")


@pytest.mark.parametrize("version", ["13", "17"])
def test_rows_written_are_those_of_the_load_and_not_of_its_first_tries(bench, version):
    draw = "\\set k random(1, 20)\n"
    scripts = ("UPDATE t SET n = n WHERE n = :k", "DELETE FROM t WHERE n = :k")
    passing = "BEGIN; CREATE TEMP TABLE u (n int) ON COMMIT DROP; INSERT INTO u TABLE t; COMMIT"
    run = compared(bench, version, *(draw + sql for sql in scripts), passing)
    written = figures(run, "rows_written")
    assert (written["v0"], written["v2"]) == (1, 5000)
    assert 0 < written["v1"] < 0.05
    assert {each.code: each.cases for each in run.outcome.caveats}["no-rows"] == (1,)


def test_parallel_workers_are_not_taken_for_other_users(bench):
    eager = {"parallel_setup_cost": "0", "min_parallel_table_scan_size": "0"}
    sql = "SELECT count(*) FROM t WHERE n % 2 = 0"
    run = sweep(bench, "17", setup=NUMBERS, scripts=sql, settings=eager, clients=1, duration=2)
    assert "Gather" in trial_plans(run.trials[0])["workload"].shape[1]
    assert "foreign-load" not in warning_codes(run)


def test_each_trial_has_random_numbers_of_its_own_and_the_seed_repeats_them(bench, database):
    def seeds():
        run = sweep(bench, database, scripts="SELECT", settings={"work_mem": "4MB,8MB"}, seed=5)
        return re.findall(r"--random-seed=(\d+)", " ".join(line.text for line in run.log))

    assert len(set(first := seeds())) == 2
    assert seeds() == first
