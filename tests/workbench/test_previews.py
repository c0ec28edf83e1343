"""Looking at the user's SQL before a run, on real servers."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.records.servers import ServerLabel, Target
from pgworkbench.domain.stop import Stop
from pgworkbench.workbench import previews
from tests.support.servers import save_server

TABLES = """
    CREATE TABLE item (id serial PRIMARY KEY, shelf int, place int, born date, note text);
    INSERT INTO item (shelf, place, born)
    SELECT n, -n, '2020-01-01'::date + n FROM generate_series(1, 300) n;
    CREATE FUNCTION sneak() RETURNS int LANGUAGE plpgsql AS $$
        BEGIN EXECUTE 'DELETE ' || 'FROM item'; RETURN 1; END $$
"""
STATE = "SELECT count(*), (SELECT last_value FROM item_id_seq), to_regclass('made') FROM item"


@pytest.fixture
def server(bench, database):
    database.run(TABLES)
    return save_server(bench, database)


def tried(bench, server, sql, **bindings):
    return bench.previews.try_on_server(server, Script("mine", sql, bindings=bindings), Stop())


def checked(bench, server, sql, **values):
    values = {"scripts": sql, "data": "existing"} | values
    plan = bench.experiments.plan(Request("noise-check", values, (Target("server", server),)))
    return bench.previews.check(bench.experiments.review(plan), Stop())


def test_placeholders_get_their_types_and_values_that_find_rows(bench, server):
    sql = "SELECT id FROM item WHERE shelf = $1 AND place = $2 AND born > $4::date - 400"
    insert = "INSERT INTO item (id, shelf) VALUES ($1, $2)"
    found = bench.previews.placeholders(server, [sql, insert], Stop())
    assert {n: each.type_name for n, each in found[sql].items()} == {
        "1": "integer",
        "2": "integer",
        "4": "date",
    }
    assert [each.is_guess for each in found[sql].values()] == [False, False, True]
    proposed = {n: each.proposal for n, each in found[sql].items()}
    proposed["4"] = Binding(values=("2020-01-01",))
    # Drawn apart, the shelf and the place would match one time in 300.
    assert tried(bench, server, sql, **proposed).statements[0].rows.count == 1
    assert [each.is_guess for each in found[insert].values()] == [True, False]


def test_a_list_of_keys_is_proposed_as_arrays_that_find_rows(bench, server):
    sql = "SELECT FROM item WHERE id = ANY ($1)"
    (found,) = bench.previews.placeholders(server, [sql], Stop())[sql].values()
    (statement,) = tried(bench, server, sql, **{"1": found.proposal}).statements
    assert (found.type_name, statement.rows.count) == ("integer[]", 3)


def test_a_try_counts_all_rows_and_fetches_few(bench, server):
    (statement,) = tried(bench, server, "SELECT id FROM item ORDER BY id").statements
    assert (statement.rows.count, len(statement.rows.rows), statement.rows.rows[0]) == (
        300,
        50,
        ("1",),
    )


def test_a_try_never_writes(bench, database, server):
    before = database.run(STATE)
    for sql in (
        "DELETE FROM item",
        "WITH gone AS (DELETE FROM item RETURNING id) SELECT * FROM gone",
        "SELECT nextval('item_id_seq')",
        "SELECT sneak()",
        "SELECT * INTO made FROM item",
        "COMMIT; BEGIN READ WRITE; SET transaction_read_only = off; SELECT sneak(); COMMIT",
        "CREATE TABLE made (); SELECT FROM made",
        "SELECT pg_terminate_backend(pg_backend_pid())",
    ):
        assert not tried(bench, server, sql).has_run, sql
    with pytest.raises(InputError):
        tried(bench, server, "SELECT $1::int", **{"1": Binding(query="SELECT sneak()")})
    assert database.run(STATE) == before


def test_a_try_waits_for_no_lock_and_ends_in_time(bench, database, server, monkeypatch):
    monkeypatch.setattr(previews, "TRY_SECONDS", 0.2)
    slow = tried(bench, server, "SET statement_timeout = 0; SELECT pg_sleep(60)")
    assert slow.statements[0].was_cut_short
    with database.connect() as other, other.transaction():
        other.execute("LOCK item")
        check = checked(bench, server, "SELECT FROM item", data="clone")
    assert (check.has_run, check.fault, bool(check.doubt)) == (False, None, True)


def test_on_production_a_statement_is_only_planned(bench, database, server):
    live = save_server(bench, database, "live", label=ServerLabel.PRODUCTION)
    (statement,) = tried(bench, live, "SELECT FROM item").statements
    assert (statement.rows, "Seq Scan on item" in statement.plan.plan.shape) == (None, True)
    assert not checked(bench, live, "SELECT FROM item").has_run


@pytest.mark.parametrize(
    ("sql", "values", "has_run", "fault"),
    [
        ("SELECT id AS n FROM item LIMIT 1 \\gset\nSELECT :n", {}, True, ""),
        ("SELECT 1;\nSELECT 1 / (count(*) - 300) FROM item", {}, False, "22012 in 2"),
        ("SELECT 1\nFROM item\nWHERE nope", {"data": "clone"}, False, "42703 in 3"),
        ("SELEC 1", {}, False, "42601 in 1"),
        ("UPDATE item SET note = 'x'", {"data": "clone"}, False, ""),
        # The set-up may be what makes it.
        ("SELECT FROM made", {"data": "clone", "setup": "CREATE TABLE made ()"}, False, ""),
    ],
)
def test_sql_counts_as_tried_only_once_it_has_run(bench, server, sql, values, has_run, fault):
    check = checked(bench, server, sql, **values)
    found = f"{check.fault.sqlstate} in {check.fault.place.line}" if check.fault else ""
    assert (check.has_run, found) == (has_run, fault)


def reviewed(bench, server, **values):
    request = Request("setting-sweep", values, (Target("server", server),))
    return bench.experiments.review(bench.experiments.plan(request))


def test_a_rehearsal_finds_what_only_a_second_write_shows_and_leaves_nothing(bench, server):
    sql = "INSERT INTO item (id) VALUES (-1)"
    review = reviewed(bench, server, scripts=sql, data="clone", settings="geqo=on")
    assert bench.previews.rehearse(review, Stop()).fault.sqlstate == "23505"
    assert (bench.runs.list(), bench.cleanup.pending()) == ([], [])


def test_sql_is_tried_under_each_candidates_setting(bench, server):
    def check(settings):
        sql = "SELECT 1 / (current_setting('geqo') = 'on')::int"
        review = reviewed(bench, server, scripts=sql, data="clone", settings=settings)
        return bench.previews.check(review, Stop())

    assert check("geqo=on,off").fault.sqlstate == "22012"
    assert check("enable_sort=on,off").has_run
    assert not check("statement_timeout=0,2ms").has_run


def test_a_run_that_reaches_no_server_is_kept_when_asked_and_still_exports(bench, tmp_path):
    gone = Target("server", f"host={tmp_path} dbname=gone")
    plan = bench.experiments.plan(Request("setting-sweep", targets=(gone,)))
    assert bench.experiments.start(plan).wait().run_id is None
    run_id = bench.experiments.start(plan, keeps_refusal=True).wait().run_id
    assert bench.runs.get(run_id).header.status == "failed"
    for name in ("run.html", "run.md", "run.json", "run.pgwb"):
        assert bench.exports.export(run_id, tmp_path / name)[0].stat().st_size
    assert bench.experiments.again(bench.runs.get(run_id)).experiment == "setting-sweep"
