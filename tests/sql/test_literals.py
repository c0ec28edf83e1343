import pytest

from pgworkbench.sql.literals import without_comments, without_values


@pytest.mark.parametrize(
    ("sql", "bare"),
    [
        ("CALL pay(4111, 12.50, 'it''s', true, NULL)", "CALL pay(…, …, …, …, NULL)"),
        ("CALL zahl(.5, 1e-7, 0x1F, 1_000, X'1F', U&'a')", "CALL zahl(…, …, …, …, …, …)"),
        ("CALL pay2($1, $$a$$)", "CALL pay2($1, …)"),
        ('ALTER ROLE "é" SET app.tenant = acme', 'ALTER ROLE "é" SET app.tenant = …'),
        ("CREATE TABLE t (a char(8) DEFAULT 'x')", "CREATE TABLE t (a char(8) DEFAULT …)"),
        ("NOTIFY paid, 'Ann'", "NOTIFY paid, …"),
        ("DO $$ BEGIN PERFORM 7; END $$", "DO …"),
        ("SELECT $1, 'a', 7 GROUP BY 1 ORDER BY 2", "SELECT $1, $2, $3 GROUP BY 1 ORDER BY 2"),
        ("CALL pay(id => 41, name => 'cut sho", "CALL pay(id => …"),
        ("CALL pay('it\\'s Ann')", "CALL pay(…"),
    ],
)
def test_values_are_taken_out_and_the_shape_stays(sql, bare):
    assert without_values(sql) == without_values(bare) == bare


def test_comments_are_taken_out_but_not_from_strings():
    assert without_comments("/* ann */ SELECT '--'/* 7 */AS a -- x") == "SELECT '--' AS a"
