import pytest

from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.sql.parser import parse
from pgworkbench.sql.subjects import is_about_the_server
from tests.support.platforms import linux_only
from tests.support.postgres import superuser

CATALOGS = """SELECT relname FROM pg_class
    WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind IN ('r', 'v')"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("WITH c AS (TABLE pg_class) SELECT FROM c, information_schema.tables", True),
        ("PREPARE p(oid) AS SELECT FROM pg_catalog.pg_proc WHERE oid = $1", True),
        ("SELECT * FROM public.pg_stat_statements", True),
        ("SELECT split_part(current_setting($1), $2, $3), pg_is_in_recovery()", True),
        ("SELECT pg_size_pretty(size) FROM upload -- join pg_class", False),
        ("SELECT FROM orders JOIN pg_timezone_names ON name = zone", False),
        ("SELECT FROM pg_search_documents", False),
        ("SELECT pay(current_setting($1))", False),
        ("SELECT pg_advisory_xact_lock($1)", False),
    ],
)
def test_a_query_is_about_the_server_if_it_reads_nothing_else(sql, expected):
    assert is_about_the_server(parse(sql)) is expected


@pytest.mark.slow
@pytest.mark.parametrize("version", ["11", "18"])
@linux_only
def test_every_catalog_is_known(builds, version):
    with Sandbox(builds.get(version)) as sandbox, superuser(sandbox).connect() as connection:
        names = [name for (name,) in connection.execute(CATALOGS)]
    assert len(names) > 100
    assert [name for name in names if not is_about_the_server(parse(f"TABLE {name}"))] == []
