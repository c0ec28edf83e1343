"""What a statement does with its placeholders, the name that it gets, and completion."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.sql.completion import completions
from pgworkbench.sql.parser import parse
from pgworkbench.sql.placeholder_uses import placeholder_uses
from pgworkbench.sql.script_names import script_name, variant_name

COLUMNS = {"film": ("film_id", "title"), "shop.orders": ("id", "total"), '"User"': ('"Name"',)}


@pytest.mark.parametrize(
    ("sql", "uses"),
    [
        ("SELECT FROM a x, b WHERE x.k = $1 AND $2 < v", ["EQUALS a.k", "COMPARES a|b.v"]),
        ("SELECT FROM s.a WHERE k IN ($1, $2::int)", ["COMPARES s.a.k"] * 2),
        ("SELECT FROM a WHERE lower(k) = lower($1) AND upper(k) = $2", ["EQUALS a.k"] * 2),
        ("SELECT FROM a WHERE k > now() - $1 OR k LIKE $2", ["MATCHES a.k"]),
        ("SELECT FROM a LIMIT $1 OFFSET $2", ["LIMIT .", "OFFSET ."]),
        ("UPDATE a SET v = $1 WHERE k = $2", ["STORES a.v", "EQUALS a.k"]),
        ("INSERT INTO a (k, v) VALUES (1, $1)", ["STORES a.v"]),
    ],
)
def test_a_placeholder_is_traced_to_its_column(sql, uses):
    found = sorted(placeholder_uses(parse(sql)).items())
    tables = ["|".join(sorted(map(".".join, use.tables))) for _, use in found]
    assert [
        f"{u.purpose.name} {t}.{u.column}" for (_, u), t in zip(found, tables, strict=True)
    ] == uses


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("SELECT * FROM b JOIN a USING (k) WHERE a.k = $1 LIMIT $2", "SELECT b, a by k"),
        ("UPDATE a SET v = $1 WHERE k = $2", "UPDATE a by k"),
        ("no SQL at all", "statement"),
    ],
)
def test_a_statement_is_named_by_its_tables_and_keys(sql, name):
    assert script_name(sql) == name


@pytest.mark.parametrize(
    ("ddl", "statement", "name"),
    [
        ("CREATE INDEX ON a (k, lower(v));", "", "an index on k, an expression"),
        ("CREATE INDEX ON a (k) WHERE v", "", "a partial index on k"),
        ("", "SELECT 1", "the rewrite"),
        ("CREATE INDEX ON a (k); CLUSTER a", "", "the change"),
    ],
)
def test_a_variant_is_named_by_what_it_changes(ddl, statement, name):
    assert variant_name(ddl, statement) == name


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("SELECT 1 FROM fi|", ["film"]),
        ("SELECT fi| FROM film", ["film_id", "film"]),
        ("SELECT o.| FROM shop.orders AS o", ["id", "total"]),
        ("SELECT 1 FROM shop.|", ["orders"]),
        ('SELECT na| FROM "User"', ['"Name"']),
        ("SELECT 'fi|' FROM film", []),
    ],
)
def test_the_names_that_fit_are_offered(typed, names):
    assert completions(typed.replace("|", ""), typed.index("|"), COLUMNS)[1] == names


@given(st.text(alphabet="film .\"'o_,()\n", max_size=30), st.data())
def test_a_completion_replaces_only_what_stands_before_the_cursor(text, data):
    position = data.draw(st.integers(0, len(text)))
    word, names = completions(text, position, COLUMNS)
    assert text[:position].endswith(word)
    assert all(name.replace('"', "").lower().startswith(word.replace('"', "")) for name in names)
