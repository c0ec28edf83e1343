import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pgworkbench.sql.formatting import formatted
from pgworkbench.sql.parser import scan

WORDS = "SELECT FROM where JOIN LEFT ON AND OR BETWEEN GROUP BY UNION SET , , . ; - >= :: $1"
FRAGMENTS = [
    *WORDS.split(),
    *("rental.customer_id", "é", '"a  FROM b"', "'x,  WHERE\n y'", "$a$ FROM  $a$", "1.5e3"),
    *("-- a FROM b\n", "/* a,\n /* b */ */", "interval $2", "count(*)", "a_long_name" * 5),
]
GAPS = st.sampled_from([" ", " ", " ", "", "\n", "\t  "])
TEXTS = st.recursive(
    st.sampled_from(FRAGMENTS),
    lambda inner: (
        st.lists(st.tuples(inner, GAPS).map("".join), min_size=2, max_size=12).map("".join)
        | inner.map("({})".format)
        | inner.map("(SELECT {})".format)
    ),
    max_leaves=60,
)


def _texts(sql):
    return [token.text for token in scan(sql) or ()]


@seed(1)
@settings(max_examples=150)
@given(TEXTS)
def test_only_white_space_between_tokens_changes(sql):
    laid_out = formatted(sql)
    assert _texts(laid_out) == _texts(sql)
    assert "".join(laid_out.split()) == "".join(sql.split())


@pytest.mark.parametrize(
    "expected",
    [
        """\
SELECT rental.rental_id AS rental_rental_id,
    rental.rental_date AS rental_rental_date, rental.staff_id AS staff, 'é' AS e
FROM rental
LEFT OUTER JOIN staff ON staff.staff_id = rental.staff_id
WHERE rental.return_date IS DISTINCT FROM $1
    AND rental.rental_date BETWEEN now() - interval $2 AND now()
    AND rental.customer_id IN (
        SELECT customer_id
        FROM customer
        WHERE extract($3 FROM create_date) = $4
    )
ORDER BY rental.rental_date DESC
LIMIT $5
FOR UPDATE""",
        """\
INSERT INTO t (a, b)
VALUES ($1, $2)
ON CONFLICT (a)
DO UPDATE
SET b = $3
RETURNING t.from /* app='shop' */""",
        "DELETE FROM t\nWHERE id IN ($1 /*, ... */)",
    ],
)
def test_clauses_have_their_own_lines_and_lists_are_wrapped(expected):
    one_line = " ".join(expected.split()).replace("( ", "(").replace(" )", ")")
    assert formatted(one_line) == expected


def test_what_follows_a_line_comment_stays_out_of_it():
    sql = f"SELECT f(a, -- why\n b), {'c' * 100} FROM t"
    assert formatted(sql).splitlines()[:2] == ["SELECT f(a, -- why", "    b),"]


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "SELECT a FROM t WHERE b = 'cut off",
        "SELECT a FROM t WHERE b IN (1, 2",
        "SELECT a FROM t) WHERE (b",
        "SELECT a FROM t \\gset",
        "SELECT a FROM t\0 WHERE b",
        "SELECT a, b FROM t\n  WHERE laid_out_by_hand",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000 + " FROM t",
    ],
    ids=lambda sql: repr(sql[:40]),
)
def test_text_that_is_in_doubt_or_laid_out_already_is_unchanged(sql):
    assert formatted(sql) == sql
