"""Our own driver, on scripts with placeholders. Each divides by zero if a value arrives wrong."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.sql_kinds import Scripts
from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.stop import Stop
from pgworkbench.loadgen.draws import Sampled
from pgworkbench.loadgen.driver.binding import bind
from pgworkbench.loadgen.driver.rehearsal import BoundRehearsal, send_once
from pgworkbench.measure.session import PgSession
from tests.support.experiments import figures, run_experiment, sweep, warning_codes

TABLE = """
    CREATE TABLE book AS SELECT g AS id, 'DEU'::char(3) AS code, '007' AS zip, g::smallint AS small,
        '["x", "y"]'::jsonb AS doc, now() - g * interval '1 day' AS at FROM generate_series(1, 9) g
"""
WRITING = {"data": "existing", "allow_writes": "on", "clients": 1}


def script(sql, *bindings):
    given = ({"range": b} if isinstance(b, tuple) else {"values": b} for b in bindings)
    return {"sql": sql, "bindings": {str(n): each for n, each in enumerate(given, 1)}}


# Each is true, and comes with its values.
AS_THE_SERVER_SHOWS_THEM = [
    ("count(*) = 9 FROM book WHERE code = $1 AND zip = $2", ["DEU"], ["007"]),
    ("count(*) = 3 FROM book WHERE id = ANY ($1)", ["{1,2,3}"]),
    ("count(*) = 2 FROM book WHERE at > now() - interval $1", ["3 days"]),
    ("count(*) = 2 FROM book WHERE at > now() - $1", ["3 days"]),
    ("count(*) = 2 FROM book WHERE at > now() - interval $1 day", ["3"]),
    ("count(*) = 9 FROM book WHERE at > date $1", ["2001-01-01"]),
    ("extract($1 FROM date $2) = 2001", ["year"], ["2001-01-01"]),
    ("count(*) = 5 FROM book WHERE id <= $1 + $2", (2, 2), ["3"]),
    ("jsonb_build_object($1, $2) = '{\"n\": 5}'", ["n"], ["5"]),
    ("count($1) = 9 FROM book", ["1"]),
    ("$1 < $2", ["9"], ["10"]),
    ("min(doc ->> $1) = 'y' FROM book", ["1"]),
    ("count(*) = 1 FROM book WHERE $1 IS NULL OR id = $1", ["4"]),
    ("count(*) = 9 FROM book WHERE small < $1 AND id * $2 > 0", (100_000, 100_000), ["0.5"]),
    (
        "count(*) > 0 FROM (SELECT date_trunc($1, at) FROM book GROUP BY date_trunc($2, at)) AS g",
        ["day"],
        ["day"],
    ),
    ("count(*) > 0 FROM (SELECT id / $1 FROM book GROUP BY id / $2) AS g", (1, 99), (1, 99)),
    ("count(*) > 0 FROM (SELECT DISTINCT id / $1 FROM book ORDER BY id / $2) g", (1, 9), (1, 9)),
    ("count(*) > 0 FROM (SELECT doc ->> $1 FROM book GROUP BY doc ->> $2) g", ["a"], ["a"]),
    ("count(*) > 0 FROM book WHERE id BETWEEN $1 AND $2", (1, 9), (1, 9)),
    (
        "count(*) = 1 WHERE date '2001-06-01' BETWEEN $1 AND $2",
        ["2001-9-1"],
        ["2001-01-1", "2000-10-1"],
    ),
    ("position('$1' IN current_query()) > 0 AND $1 = 'it''s \\'", ["it's \\"]),
    (
        "current_query() LIKE '%IN ($1, $2, $3)%' FROM book WHERE id IN ($1 /*, ... */) LIMIT 1",
        (1, 9),
    ),
]


@pytest.mark.parametrize("case", AS_THE_SERVER_SHOWS_THEM, ids=lambda case: case[0][:50])
def test_text_of_pg_stat_statements_runs_as_it_is(database, case):
    database.run(TABLE)
    sql = f"SELECT 1 / ok::int FROM (SELECT {case[0]}) AS t (ok)"
    (given,) = Scripts().parse([script(sql, *case[1:])])
    with database.connect() as connection:
        session = PgSession(connection, Stop())
        bound = bind(given, "simple", session, Sampled())
        assert send_once(bound, bound.commands, session).refused is None
        # What the plans and the rows are read from has literals in place of the parameters.
        for draw in range(0 if "current_query" in sql else 8):
            with (rehearsal := BoundRehearsal(bound, session)).drawn(draw) as statements:
                assert [rehearsal.run(each) for each in statements] == [None]


@pytest.mark.parametrize("protocol", ["simple", "prepared"])
def test_the_server_gets_the_text_as_written_in_whole_tuples_and_by_weight(
    bench, database, protocol
):
    database.run("CREATE TABLE seen (a text, b int, query text, prepared bigint)")
    sql = "/*+ hint */ INSERT INTO seen SELECT $1, $2, current_query(), count(*) "
    sql += "FROM pg_prepared_statements"
    scripts = [
        script(sql, ["one", "two"], [1, 2]) | {"weight": 3},
        script("INSERT INTO seen (b) VALUES ($1)", (10, 2_000_000_000)),
    ]
    run = sweep(bench, database, scripts=scripts, protocol=protocol, **WRITING)
    assert set(database.run("SELECT a, b, query FROM seen WHERE a IS NOT NULL")) == {
        ("one", 1, sql),
        ("two", 2, sql),
    }
    assert (database.value("SELECT max(prepared) FROM seen") > 0) == (protocol == "prepared")
    ((count, share, keys),) = database.run(
        "SELECT count(*), avg((b < 3)::int), count(DISTINCT b) FROM seen"
    )
    load = run.trials[0].evidence["load"]
    assert load["transactions"] == count == run.trials[0].histograms[""].total
    assert float(share) == pytest.approx(0.75, abs=0.1)
    assert keys > count / 8
    assert set(run.trials[0].parts["latency_ms"]) == {"script 1", "script 2"}
    assert any(each.name == "tps" and len(each.x) for each in run.series)


@pytest.mark.flaky
def test_it_measures_what_pgbench_does_in_a_closed_loop_and_at_a_fixed_rate(bench, database):
    for rate in (0, 60):
        own, theirs = (
            sweep(bench, database, scripts=[each], clients=2, rate=rate, seed=1).trials[0].values
            for each in (script("SELECT pg_sleep($1)", ["0.01"]), {"sql": "SELECT pg_sleep(0.01)"})
        )
        assert own["latency_ms"] == pytest.approx(theirs["latency_ms"], rel=0.25)
        assert own["tps"] == pytest.approx(rate or theirs["tps"], rel=0.35 if rate else 0.15)


def test_a_rate_that_is_too_high_shows_as_latency(bench, database):
    run = sweep(
        bench, database, scripts=[script("SELECT pg_sleep($1)", ["0.02"])], clients=1, rate=200
    )
    assert "rate-missed" in warning_codes(run)
    assert run.trials[0].values["latency_ms"] > 200


def test_an_error_aborts_the_trial_at_its_line_and_a_serialization_failure_does_not(
    bench, database
):
    database.run("""
        CREATE SEQUENCE calls;
        CREATE FUNCTION fail(code text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('calls') % 50 = 0 THEN RAISE 'private' USING ERRCODE = code; END IF; END $$
    """)
    failing = "BEGIN;\nSELECT fail($1);\nCOMMIT"
    run = sweep(bench, database, scripts=[script(failing, ["40001"])], **WRITING)
    load = run.trials[0].evidence["load"]
    assert load["failed"] == pytest.approx(load["transactions"] / 49, abs=2)
    database.run("ALTER SEQUENCE calls RESTART")
    run = sweep(
        bench, database, scripts=[script(failing, ["22012"])], expect=Status.FAILED, **WRITING
    )
    assert "line 2: the server refused this: division by zero" in run.trials[0].invalid.message
    assert "private" not in run.outcome.conclusion.lower()


def test_a_script_that_leaves_its_transaction_open_is_refused(bench, database):
    with pytest.raises(InputError, match="ends inside a transaction"):
        sweep(bench, database, scripts=[script("BEGIN; SELECT $1::int", (1, 2))])


def test_one_generator_runs_every_variant(bench, database):
    def commands(*variants):
        run = run_experiment(
            bench,
            "query-comparison",
            database,
            variants=list(variants),
            duration=1,
            warmup=0,
            rounds=1,
        )
        assert len(figures(run, "tps")) == 2
        return {
            line.text.split()[0].rpartition("/")[2] for line in run.log if line.kind == "command"
        }

    bound = script("SELECT $1::int", (1, 1))
    assert commands(bound, {"sql": "SELECT 1"}) == {"pgworkbench-driver"}
    assert commands(bound, {"sql": "\\set n 1\nSELECT :n"}) == {"pgbench"}
