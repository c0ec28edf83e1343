import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.sql.statements import sql_in
from tests.support.experiments import (
    figures,
    run_experiment,
    stored_bytes,
)
from tests.support.my_table import SECRET, my_table

TINY = {"rows": 1000, "index": "none,gin", "repeats": 2, "rounds": 1}
SERVES = {
    "containment": {"gin", "gin-path-ops"},
    "key existence": {"gin"},
    "range": {"btree", "btree-gin", "btree-gist"},
    "text search": {"gist-trigram"},
}


def test_each_index_serves_its_own_operators_for_a_plain_role(bench, plain_database):
    run = run_experiment(bench, "jsonb-indexes", plain_database, repeats=3, rounds=1)
    for query, indexes in SERVES.items():
        assert {name for name, used in figures(run, "index_used", query).items() if used} == indexes
    sizes = figures(run, "index_bytes")
    assert sizes["none"] == 0 < sizes["gin-path-ops"] < sizes["gin"]
    assert run.outcome.headline == (
        "Indexes served all 5 kinds of query, but no single index served more than 2"
    )
    (advice,) = run.outcome.advice
    plain_database.run("CREATE TABLE my_table (body jsonb); CREATE EXTENSION pg_trgm")
    for statement in sql_in(advice.sql):
        plain_database.run(statement.text)
    assert plain_database.value("SELECT count(*) FROM pg_indexes WHERE tablename = 'my_table'") > 1


def test_on_my_data(bench, database):
    values = TINY | my_table(database) | {"index": "none,btree"}
    run = run_experiment(bench, "jsonb-indexes", database, key="who", **values)
    assert figures(run, "index_used", "equality")["btree"] == 1
    with pytest.raises(InputError, match='has the key "whom"'):
        run_experiment(bench, "jsonb-indexes", database, key="whom", **values)
    assert SECRET.encode() not in stored_bytes(bench)
