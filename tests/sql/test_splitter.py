import pytest

from pgworkbench.sql.splitter import statements, terminated


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT 1", "SELECT 1;"),
        ("SELECT 1;", "SELECT 1;"),
        ("SELECT 1 -- one", "SELECT 1; -- one"),
        ("SELECT ';'", "SELECT ';';"),
        ("SELECT 1 AS n \\gset", "SELECT 1 AS n \\gset"),
        ("-- nothing", "-- nothing"),
    ],
)
def test_another_statement_can_follow_a_terminated_text(text, expected):
    assert terminated(text) == expected
    assert statements(f"{expected}\nSELECT 2")[-1].text == "SELECT 2"
