import pytest

from tests.support.experiments import (
    BRIEF,
    run_experiment,
)

TINY = {"method": "none,view-with-triggers", **BRIEF}
EXPECTED = {
    "none": ["leaks", "leaks", "works", "works", "works", "leaks"],
    "column-privileges": ["refused", "refused", "works", "works", "works", "refused"],
    "rename": ["leaks", "masked", "leaks", "works", "works", "leaks"],
    "view": ["masked", "masked", "refused", "works", "works", "masked"],
    "view-with-rules": ["masked", "masked", "works", "destroys data", "works", "leaks"],
    "view-with-triggers": ["masked", "masked", "works", "works", "works", "masked"],
}


def test_the_matrix(bench, database):
    run = run_experiment(bench, "column-masking", database, **BRIEF)
    found = {
        m["factors"]["method"]: list(m["results"].values()) for m in run.outcome.extras["matrix"]
    }
    assert found == EXPECTED
    assert run.outcome.headline.startswith("Only view-with-triggers hid the column and let every")


@pytest.mark.parametrize(("kind", "hidden"), [("text", "4111"), ("bigint", 4111)])
def test_the_ddl_for_the_users_table_keeps_the_value(bench, database, kind, hidden):
    with database.connect() as connection:
        connection.execute(
            f'CREATE TABLE "My cards" (id serial PRIMARY KEY, "Who" text, card {kind})'
        )
        values = TINY | {"method": "none", "table": "My cards", "column": "card"}
        (advice,) = run_experiment(bench, "column-masking", database, **values).outcome.advice
        connection.execute(advice.sql.replace('"application"', "PUBLIC").encode())
        connection.execute(f"""INSERT INTO "My cards" ("Who", card) VALUES ('a', '{hidden}')""")
        connection.execute("""UPDATE "My cards" SET "Who" = 'b'""")
        assert connection.execute('TABLE "My cards_data"').fetchall() == [(1, "b", hidden)]
        assert connection.execute('SELECT card FROM "My cards"').fetchone() != (hidden,)
