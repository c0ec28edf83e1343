import pytest

from pgworkbench.analysis.report.plan_charts import shown_plans_chart
from pgworkbench.analysis.report.plan_rows import plans_as_text
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.table_text import text_rows
from pgworkbench.measure.statements.generic_plan import generic_plan
from pgworkbench.measure.statements.names import rewritten_by_runs
from pgworkbench.measure.statements.stat_statements import StatementFigures
from pgworkbench.monitor.statements import NO_TEXT, gist, trends, usage_of
from pgworkbench.monitor.tables import waits_table
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.sql.respelling import respelt
from tests.support.monitored import record
from tests.support.postgres import superuser

PARTITIONED = """
CREATE TABLE sale (day int PRIMARY KEY, note text) PARTITION BY RANGE (day);
CREATE TABLE sale_old PARTITION OF sale FOR VALUES FROM (0) TO (10);
CREATE TABLE sale_new PARTITION OF sale FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (day);
CREATE TABLE sale_new_a PARTITION OF sale_new FOR VALUES FROM (10) TO (20);
CREATE TABLE sale_new_b PARTITION OF sale_new FOR VALUES FROM (20) TO (30);
CREATE INDEX ON sale_old (note);
CREATE INDEX ON sale_new_a (note);
INSERT INTO sale SELECT generate_series(0, 29);
"""
DELETE = "DELETE FROM sale WHERE day = $1"


def plan_text(connection, sql):
    chart = shown_plans_chart({"": generic_plan(connection, sql)})
    return plans_as_text(chart) + chart.subtitle


def test_a_plan_changes_nothing_and_a_missing_one_is_explained(database):
    database.run(PARTITIONED)
    with database.connect() as connection, database.connect() as holder:
        assert "(day = $1)" in plan_text(connection, DELETE)
        assert generic_plan(connection, "DELETE FROM sale").plan.top.label == "Delete on sale"
        for text, reason in {
            "SELECT $1 + $2": "types of its placeholders",
            "TRUNCATE sale": "Only a query",
            "SELECT 1; DELETE FROM sale": "not complete SQL",
        }.items():
            with pytest.raises(WorkbenchError, match=reason):
                generic_plan(connection, text)
        with holder.transaction():
            holder.execute("LOCK sale")
            with pytest.raises(WorkbenchError, match="has locked"):
                generic_plan(connection, DELETE)
        assert connection.execute("SELECT count(*) FROM sale").fetchone() == (30,)


@pytest.mark.slow
def test_an_older_server_plans_a_prepared_statement_and_keeps_none(builds):
    with (
        Sandbox(builds.get("15"), settings={"fsync": "off"}) as sandbox,
        superuser(sandbox).connect() as connection,
    ):
        connection.execute(PARTITIONED)
        assert "(day = $1)" in plan_text(connection, "SELECT FROM sale_old WHERE day = $1")
        assert "leaves out the partitions" in plan_text(connection, DELETE)
        with pytest.raises(WorkbenchError, match="division by zero"):
            generic_plan(connection, "SELECT FROM sale WHERE day = $1 AND 1 / 0 = 1")
        assert not connection.execute("TABLE pg_prepared_statements").fetchall()


def test_a_typed_literal_is_listed_in_a_form_that_the_server_takes(shop):
    query = """SELECT extract(year FROM now() AT TIME ZONE 'UTC') FROM tag
        WHERE date '2020-01-01' < timestamp with time zone '2021-01-01' - interval '7 days'"""
    (listed,) = record(shop, lambda: shop.run(query)).statements
    assert listed.text.endswith("$3::date < $4::timestamp with time zone - $5::interval")
    with shop.connect() as connection:
        assert "on tag" in plan_text(connection, listed.text)
    assert respelt("SELECT extract($1 FROM t)", 130_000) == "SELECT date_part($1, t)"


def test_partitions_count_in_their_root(database):
    database.run(PARTITIONED)
    relations = record(database).relations
    assert {each.name: (each.kind, each.table) for each in relations} == {
        "public.sale": ("table, 3 partitions", "public.sale"),
        "public.sale_pkey": ("index, 3 partitions", "public.sale"),
        "public.sale (partition indexes)": ("index", "public.sale"),
    }
    whole = "SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('sale')"
    with database.connect() as connection:
        assert connection.execute(whole).fetchone() == (sum(each.size.bytes for each in relations),)


def test_a_trend_is_the_time_spent_per_second_in_each_stretch():
    def reading(seconds, spent):
        return seconds, usage_of({key: StatementFigures(1, ms) for key, ms in spent.items()})

    readings = [
        reading(10, {1: 100}),
        reading(30, {1: 20, 2: 80}),
        reading(5, {}),
        reading(5, {2: 10}),
    ]
    assert {key: list(each) for key, each in trends(readings, 2).items()} == {1: [3, 0], 2: [2, 1]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "/* app */ SELECT t.a AS t_a, (SELECT b FROM u) AS t_b\nFROM t WHERE t.a = at.a",
            "SELECT … FROM t WHERE a = at.a",
        ),
        ("UPDATE t SET a = $1 WHERE t.id = $2", "UPDATE t SET a = $1 WHERE id = $2"),
        ("SELECT count(*) FROM shop.t", "SELECT count(*) FROM shop.t"),
        ("", NO_TEXT),
    ],
)
def test_a_gist_keeps_the_tables_and_conditions_in_sight(text, expected):
    assert gist(text) == expected


def test_a_mean_of_sessions_has_two_decimals():
    table = waits_table([("Lock", 1.23456), ("IO", 0.00349)])
    assert [row[1] for row in text_rows(table)] == ["1.23", "< 0.01"]


def test_an_applications_own_cast_is_not_taken_for_a_runs_rewrite():
    theirs, rewritten = "SELECT a FROM t WHERE k = $1", "SELECT a FROM t WHERE k = (($1)::integer)"
    assert rewritten_by_runs([theirs, rewritten]) == {rewritten}
    assert rewritten_by_runs(["SELECT b FROM t", rewritten]) == set()
