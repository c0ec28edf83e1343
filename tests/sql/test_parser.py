import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import literal, name
from pgworkbench.sql import statements
from pgworkbench.sql.dumps import Fate, judged
from pgworkbench.sql.effects import effects_defined_by
from pgworkbench.sql.parser import parse
from pgworkbench.sql.settings import value_sql
from pgworkbench.sql.superuser import is_harmless, powers_asked

TEXT = st.text(st.characters(exclude_categories=("Cs",), exclude_characters="\0"))
FRAGMENTS = """BEGIN END IF THEN LOOP FOR x IN EXECUTE INTO STRICT USING SELECT PERFORM format
    ( ) ; ,
    || '%s' 'DROP' f . := COMMIT $1 RETURN QUERY"""


@given(TEXT, TEXT.filter(lambda text: 0 < len(text.encode()) < 64))
def test_any_text_comes_back_as_a_value_or_a_name_and_never_as_an_effect(value, table):
    sql = f"SELECT {literal(value)} FROM {name(table).text}"
    assert parse(sql).children("targetList")[0].child("val").constant == value
    assert statements.tables_named(sql) == {table}
    assert list(effects_defined_by(sql)) == []


@given(st.lists(st.sampled_from(FRAGMENTS.split()), max_size=25))
def test_what_follows_any_broken_plpgsql_is_still_seen(words):
    closed = " ".join(words) + ")" * words.count("(")
    found = effects_defined_by(f"DO $body$ {closed}; DROP ROLE app; $body$")
    assert "DROP ROLE, in DO" in {effect.what for effect in found}


def test_deep_and_long_statements_are_read_and_an_endless_chain_is_not():
    assert parse("SELECT " + " || ".join(["'a'"] * 150)).kind == "SelectStmt"
    assert parse("INSERT INTO t VALUES " + ",".join(["(-1, 'a'::text)"] * 20_000))
    assert parse("SELECT " + "+".join(["1"] * 500_000)) is None


@pytest.mark.parametrize("text", ["", "SELECT 1; SELECT 2", "SELEC 1", "SELECT 1\0; DROP TABLE t"])
def test_only_exactly_one_statement_has_a_tree(text):
    assert parse(text) is None


@pytest.mark.parametrize(
    ("sql", "writes"),
    [
        ("SELECT update, \"into\" FROM t WHERE note = 'delete' AND id = :id", False),
        ("BEGIN; SET LOCAL jit = off; (SELECT 1); END", False),
        ("/* first */ WITH a AS (DELETE FROM t RETURNING *) TABLE a", True),
        ("SELECT nextval('s')", True),
        ("SELECT 1 \\; CALL p()", True),
    ],
)
def test_whether_a_script_may_write(sql, writes):
    assert statements.may_write(Script("mine", sql)) is writes


@pytest.mark.parametrize(
    ("text", "alone"),
    [("lower(a) || ';'", True), ("", False), ("1) OR (2", False), ("1); DROP TABLE t; --", False)],
)
def test_one_expression(text, alone):
    assert statements.is_one_expression(text) is alone


@pytest.mark.parametrize(
    ("sql", "fate"),
    [
        ("ALTER TABLE car RENAME owner TO keeper", Fate.RUN),
        ("CREATE TABLE role (grant_id int)", Fate.RUN),
        ("ALTER TABLE car OWNER TO app", Fate.LEFT_OUT),
        ("ALTER FUNCTION f() OWNER TO app", Fate.LEFT_OUT),
        ("UPDATE pg_catalog.pg_database SET datistemplate = false", Fate.LEFT_OUT),
        ("SET SESSION AUTHORIZATION app", Fate.LEFT_OUT),
        ("SET transaction_timeout = 0", Fate.MAY_FAIL),
        ("CREATE EXTENSION plpgsql", Fate.MAY_FAIL),
        ("CREATE EXTENSION citext", Fate.RUN),
        ("CREATE EXTENSION dblink", Fate.CUT_OFF),
        ("CREATE SERVER s FOREIGN DATA WRAPPER file_fdw", Fate.CUT_OFF),
        ("CREATE FUNCTION f() RETURNS int LANGUAGE plpython3u AS 'pass'", Fate.CUT_OFF),
        ("CREATE FUNCTION f() RETURNS void LANGUAGE sql AS $$COPY t TO '/x'$$", Fate.CUT_OFF),
    ],
)
def test_the_fate_of_a_statement_of_a_dump(sql, fate):
    assert judged(sql, statements.tree_of(sql))[0] is fate


@pytest.mark.parametrize(
    ("sql", "harmless"),
    [
        ("CREATE EXTENSION IF NOT EXISTS pg_trgm", True),
        ("CREATE ROLE app LOGIN NOSUPERUSER PASSWORD 'x'", True),
        ("CREATE EXTENSION file_fdw", False),
        ("CREATE ROLE app SUPERUSER", False),
        ("CREATE ROLE app CREATEROLE", False),
        ("CREATE ROLE app IN ROLE pg_execute_server_program", False),
        ("GRANT postgres TO app", False),
    ],
)
def test_what_a_superuser_may_do_for_unconfirmed_sql(sql, harmless):
    assert is_harmless(parse(sql)) is harmless


def test_a_list_of_names_is_spelt_item_by_item():
    assert value_sql("shared_preload_libraries", 'a, "b,c"') == "'a', 'b,c'"
    assert value_sql("shared_preload_libraries", "") is None
    assert value_sql("DateStyle", "ISO, MDY") == "'ISO, MDY'"


@pytest.mark.parametrize(
    ("sql", "asks"),
    [
        ("INSERT INTO app.t (a, \"b c\") VALUES (-1.5, 'pg_read_file(1)'), (NULL, true);", False),
        ("INSERT INTO t VALUES (lower('X'))", False),
        ("INSERT INTO t VALUES (pg_read_file('x'))", True),
        ("INSERT INTO t VALUES (pg_read_file('x'), (VALUES (1)))", True),
        ("INSERT INTO t (a[length(pg_read_file('x'))]) VALUES (1)", True),
        ("INSERT INTO t WITH x AS (VALUES (pg_read_file('x'))) VALUES (1)", True),
    ],
)
def test_an_insert_asks_for_trust_wherever_it_opens_a_file(sql, asks):
    assert bool(list(powers_asked(Script("setup", sql)))) is asks
