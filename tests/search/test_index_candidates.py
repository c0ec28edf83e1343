"""The candidates that real plans give. The server judges that each can be built."""

from contextlib import closing

import pytest

from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession
from pgworkbench.search.indexes.candidates import candidate_indexes
from pgworkbench.search.indexes.existing import spare_indexes
from tests.support.postgres import database_with
from tests.support.surveys import surveyed

SCHEMA = """
    CREATE EXTENSION pg_trgm;
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE shop (id int PRIMARY KEY, town text);
    CREATE TABLE t (id int PRIMARY KEY, shop int REFERENCES shop, day date, state text, mood mood,
                    "Name" varchar(20), code text, paid bool, gone date, doc jsonb, tags text[],
                    span int4range, "order" int);
    INSERT INTO shop SELECT g, 't' || g FROM generate_series(0, 4) g;
    INSERT INTO t (id, shop, day, state, "Name")
    SELECT g, g % 5, date '2025-01-01' + g % 200, 's' || g % 3, 'n' || g
    FROM generate_series(1, 900) g;
    CREATE INDEX ON t (upper(code), day);
    CREATE VIEW v AS SELECT day AS "when", id FROM t;
    CREATE TABLE spare (id int PRIMARY KEY, a int, b text, up int REFERENCES shop);
    CREATE INDEX like_the_key ON spare (id);
    CREATE INDEX wide ON spare (a, b); CREATE INDEX narrow ON spare (a);
    CREATE INDEX twin ON spare (a, b);
    CREATE INDEX other_order ON spare (a, b DESC); CREATE INDEX partial ON spare (a) WHERE b = 'x';
    CREATE INDEX by_b ON spare (b); CREATE INDEX pattern ON spare (b text_pattern_ops);
    CREATE INDEX collated ON spare (b COLLATE "POSIX"); CREATE INDEX of_the_key ON spare (up);
    CREATE UNIQUE INDEX only_once ON spare (a);
    CREATE TABLE cut (k int, in_none int, in_one int, in_all int, descending int, x int, y int)
    PARTITION BY LIST (k);
    CREATE TABLE cut_1 PARTITION OF cut FOR VALUES IN (1);
    CREATE TABLE cut_2 PARTITION OF cut DEFAULT;
    CREATE INDEX ON cut_1 (in_one); CREATE INDEX ON cut_1 (descending DESC NULLS LAST);
    CREATE INDEX ON cut_1 (in_all); CREATE INDEX ON cut_2 (in_all);
    ANALYZE;
"""


@pytest.fixture(scope="module")
def session(postgres):
    with database_with(postgres, "") as database:
        database.run(SCHEMA)
        with closing(PgSession(database.connect(), Stop())) as session:
            yield session


def candidates(session, *calls, **options):
    survey = surveyed(session, *calls, **options)
    found = candidate_indexes(survey, survey.statements, {0: 1})
    session.query("BEGIN")
    for index in {index for each in found for index in each}:
        session.query(f"CREATE INDEX {index.name} ON {index.table} {index.shape}")
    session.query("ROLLBACK")
    return [" + ".join(map(str, each)) for each in found]


@pytest.mark.parametrize(
    ("rest", "first"),
    [
        ("WHERE shop = 1 AND day > '2025-03-01'", "t (shop, day)"),
        ("""WHERE shop = 1 AND "Name" = 'n7'""", 't ("Name", shop)'),
        ('WHERE shop IN (1, 2) ORDER BY day DESC, "order" LIMIT 3', 't (shop, day, "order" DESC)'),
        ("WHERE shop = 1 ORDER BY id DESC LIMIT 3", "t (shop, id)"),
        ("ORDER BY day DESC NULLS LAST LIMIT 3", "t (day NULLS FIRST)"),
        ("""WHERE 'n7' = lower("Name")""", 't (lower("Name"::text))'),
        ("WHERE doc ->> 'k' = 'v'", "t ((doc ->> 'k'))"),
        ("WHERE state = 's1' ORDER BY day LIMIT 1", "t (day) WHERE state = 's1'"),
        (
            "WHERE NOT paid AND gone IS NULL AND shop = 2",
            "t (shop) WHERE NOT paid AND gone IS NULL",
        ),
        ("WHERE doc @> '{}'", "t USING gin (doc jsonb_path_ops)"),
        ("WHERE doc ? 'k'", "t USING gin (doc)"),
        ("WHERE tags && '{a}'", "t USING gin (tags)"),
        (
            "WHERE to_tsvector('english', code) @@ 'a'",
            "t USING gin (to_tsvector('english'::regconfig, code))",
        ),
        ("WHERE span @> 3", "t USING gist (span)"),
        ("""WHERE "Name" LIKE 'n1%'""", 't ("Name" text_pattern_ops)'),
        ("WHERE code ILIKE '%a%'", "t USING gin (code gin_trgm_ops)"),
        ("WHERE code = 'a' OR day = '2025-01-01'", "t (code) + t (day)"),
        ("WHERE day = (SELECT max(day) FROM t) AND id NOT IN (SELECT id FROM shop)", "t (day)"),
    ],
)
def test_the_first_candidate(session, rest, first):
    assert candidates(session, f"SELECT * FROM t AS x {rest}")[0] == first


def test_views_joins_and_the_columns_that_are_read(session):
    found = candidates(session, """SELECT id FROM v WHERE "when" = '2025-01-09'""")
    assert found == ["t (day)", "t (day) INCLUDE (id)"]
    joined = "SELECT t.* FROM shop JOIN t ON t.shop = shop.id WHERE town = 'x'"
    assert {"t (shop)", "shop (town)"} <= set(candidates(session, joined, is_captured=True))


@pytest.mark.parametrize("rest", ["id = 3", "upper(code) = 'A' AND day > '2025-01-01'"])
def test_what_an_index_serves_already_is_not_tried(session, rest):
    assert set(candidates(session, f"SELECT * FROM t WHERE {rest}")) <= {"t (day)"}


def test_an_index_of_all_rows_does_not_stand_in_for_a_partial_one(session):
    found = candidates(session, "SELECT * FROM t WHERE gone IS NULL ORDER BY id LIMIT 1")
    assert found[0] == "t (id) WHERE gone IS NULL"


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT shop FROM t GROUP BY 1 HAVING sum("order") > 3 ORDER BY round(avg("order"))',
        "SELECT id FROM t ORDER BY lag(day) OVER ()",
    ],
)
def test_what_is_computed_from_many_rows_is_no_key(session, sql):
    assert set(candidates(session, sql)) <= {"t (shop)", 't (shop) INCLUDE ("order")'}


def test_a_predicate_pins_no_parameter_and_no_captured_word(session):
    def predicates(*rests, **options):
        found = candidates(session, *(f"SELECT * FROM t WHERE {r}" for r in rests), **options)
        return {each.partition(" WHERE ")[2] for each in found} - {""}

    assert predicates("state IN ('s1', 's2')")
    assert predicates("mood = 'sad'", is_captured=True) == {"mood = 'sad'::mood"}
    assert not predicates("state = 's1'", is_captured=True)
    assert not predicates("mood = 'sad'", "mood = 'glad'")
    assert not predicates("shop = 1")
    assert not predicates(""" "Name" = 'n7' """)


def test_which_indexes_could_be_spared(session):
    survey = surveyed(session, "SELECT", reads=["public.spare"])
    spare = {each.name: each.covered_by for each in spare_indexes(survey)}
    assert {
        name.removeprefix("public."): by.removeprefix("public.") for name, by in spare.items()
    } == {
        "like_the_key": "spare_pkey",
        "narrow": "wide",
        "twin": "wide",
        **dict.fromkeys(["other_order", "partial", "by_b", "pattern", "collated"], ""),
    }


def test_partitions_that_have_a_like_index_keep_it_to_themselves(session):
    def found(column):
        return candidates(session, f"SELECT * FROM cut WHERE {column} = 1")[:1]

    assert found("in_none") == ["cut (in_none)"]
    assert found("in_one") == ["cut_2 (in_one)"]
    assert found("descending") == ["cut_1 (descending) + cut_2 (descending)"]
    assert found("in_all") == []
