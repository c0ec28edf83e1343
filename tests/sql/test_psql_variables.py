"""Filling in psql's variables beforehand, against our reader of psql, which psql itself judges."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import Place
from pgworkbench.measure.psql.reader import Psql
from pgworkbench.sql.columns import column_names
from pgworkbench.sql.psql_variables import first_unknown, with_values
from pgworkbench.sql.statements import tree_of

PIECES = [":a", ":'a'", ':"a"', ":b", ":'b'", "::a", "':a'", '":a"', "$$:a$$", "/* :a */", "x", "1"]
TEXT = st.text("ab'\"\\:; é", max_size=6)


def sent(script, variables):
    steps = Psql(None, variables=variables).steps(io.StringIO(script), Place("", 1), None)
    return [step.text for step in steps]


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["7", "f(1, 2)", "'q'"]))
def test_filling_in_gives_what_psql_would_send(pieces, value):
    script = " ".join(["SELECT", *pieces])
    assert sent(with_values(script, {"a": value}), {}) == sent(script, {"a": value})


@given(TEXT)
def test_a_quoted_value_stays_text(value):
    (column,) = tree_of(with_values("SELECT :'a'", {"a": value})).children("targetList")
    assert column.child("val").constant == value


@pytest.mark.parametrize(
    ("script", "unknown"),
    [
        ("SELECT :a;\nSELECT 1,\n:b", ("b", 3)),
        ("SELECT :'b'", ("b", 1)),
        ("SELECT x[1:b], x[:a:b], json_object('k':b)", None),
        ("\\set b 1\nSELECT :b, :ROW_COUNT", None),
        ("SELECT max(x), 1 AS c FROM t \\gset p_\nSELECT :p_max, :p_c, :c", ("c", 2)),
        ("SELECT * FROM t \\gset\nSELECT :anything", None),
        ("COPY t FROM stdin;\n:b\n\\.\nSELECT :a", None),
    ],
)
def test_an_unknown_variable_is_found_and_nothing_else_is_taken_for_one(script, unknown):
    assert first_unknown(script, ["a"]) == unknown


@pytest.mark.parametrize(
    "query",
    [
        'SELECT 1 AS a, count(*), max(relpages)::int, 2 AS "B" FROM pg_class',
        "SELECT c.relpages FROM pg_class c UNION SELECT 1",
    ],
)
def test_column_names_are_the_servers(database, query):
    with database.connect() as connection:
        described = [column.name for column in connection.execute(query).description]
    assert column_names(tree_of(query)) == described
