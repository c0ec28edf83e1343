import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.sql.literals import values_apart
from pgworkbench.sql.ordering import ordering_of, with_limit_raised, with_ties_broken
from pgworkbench.sql.parser import fingerprint, missing_gaps, parse


@given(
    st.sampled_from(["", "WITH w AS (SELECT 1 ORDER BY 1 LIMIT 1) ", "/* order by */ "]),
    st.sampled_from(["a", "rank() OVER (ORDER BY a)", "'order by'", "t.limit", "t.order by"]),
    st.sampled_from(["a", "t.offset DESC NULLS LAST", "(SELECT 1 LIMIT 1)", '"for" -- limit\n']),
    st.sampled_from(
        ["", ";", " LIMIT 1", " OFFSET 2 FETCH FIRST ROW ONLY", " FOR UPDATE", " -- x"]
    ),
)
def test_tie_breakers_end_the_outer_order_by_and_change_nothing_else(lead, column, key, tail):
    column = column.replace("order by", "order AS by") if column.startswith("t.") else column
    query = f"{lead}SELECT {column}, b FROM t ORDER BY {key}{tail}"
    before, after = parse(query), parse(with_ties_broken(query, [1, 2]))
    keys = [each.child("node").constant for each in after.children("sortClause")]
    assert keys[1:] == ["1", "2"]
    assert before.fields.keys() == after.fields.keys()


@given(
    st.sampled_from(["a", "t.limit", "1 AS limit", "(SELECT 1 LIMIT 1)", "'fetch first'"]),
    st.sampled_from(
        ["LIMIT 7", "limit (7) -- x", "FETCH FIRST 7 ROWS ONLY", "FETCH NEXT (7) ROW ONLY"]
    ),
    st.sampled_from(["", ";", "\nFOR UPDATE"]),
)
def test_a_raised_limit_is_the_outer_one_and_keeps_its_count(column, limit, tail):
    query = f"SELECT {column} FROM t {limit}{tail}"
    before, after = parse(query), parse(with_limit_raised(query, 100))
    count = after.child("limitCount")
    assert (count.child("lexpr").constant, count.child("rexpr").constant) == ("100", "7")
    assert before.fields.keys() == after.fields.keys()


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT a, array_agg(b), array_agg(b ORDER BY b) FROM t", {1}),
        ("SELECT a, ARRAY(SELECT b FROM u) FROM t WHERE a = ANY (ARRAY(SELECT 1))", {1}),
        ("WITH s AS (SELECT a FROM t ORDER BY a) SELECT json_agg(s) FROM s", set()),
        ("SELECT a, b FROM (SELECT a, array_agg(b) AS b FROM t GROUP BY a) s", {0, 1, 2}),
        ("SELECT t.*, string_agg(a, '') FROM t GROUP BY id", {0, 1, 2}),
    ],
)
def test_only_the_columns_that_join_rows_may_come_in_any_order(sql, columns):
    assert {at for at in range(3) if at in ordering_of(parse(sql)).joined_columns} == columns


@pytest.mark.parametrize(
    ("old", "bare"),
    [
        ("SELECT 'é' WHERE id=5and n=1.5e3or true", "SELECT $1 WHERE id=$2and n=$3or true"),
        (
            "SELECT a FROM t WHERE id=$1group by 1order by 1",
            "SELECT a FROM t WHERE id=$1group by 1order by 1",
        ),
    ],
)
def test_a_word_that_touches_a_number_is_read_as_up_to_14(old, bare):
    assert values_apart(old)[0] == bare
    assert fingerprint(old)


@pytest.mark.parametrize("sql", ["SELECT 0x1F, 1_000, 1e5, t1x", "SELECT '5and'", "SELECT 1 2"])
def test_what_the_parser_reads_or_refuses_for_another_reason_has_no_gap(sql):
    assert missing_gaps(sql) == []
