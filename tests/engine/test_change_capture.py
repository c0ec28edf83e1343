"""Event triggers, publications and slots: whatever would pass a scratch table on to others."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import review_of, run_experiment, sweep, traces
from tests.support.postgres import superuser

AUDITING = "INSERT INTO public.audit VALUES (tg_tag)"
PUBLISHING = """
    IF tg_tag = 'CREATE TABLE' THEN EXECUTE (
        SELECT 'ALTER PUBLICATION p ADD TABLE ' || min(object_identity)
        FROM pg_event_trigger_ddl_commands() WHERE object_type = 'table'); END IF
"""
TABLE = {"setup": "CREATE TABLE t (n int)", "scripts": "TABLE t"}


def on_ddl(owner, action):
    owner.run(f"""
        CREATE TABLE audit (tag text);
        CREATE FUNCTION note() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql
            AS $$ BEGIN {action}; END $$;
        CREATE EVENT TRIGGER noting ON ddl_command_end EXECUTE FUNCTION note()
    """)


def test_event_triggers_see_nothing_of_a_role_that_may_create_databases(bench, database):
    on_ddl(database, AUDITING)
    run_experiment(bench, "unique-bloat", database, attempts=5)
    assert database.run("TABLE audit") == []


def test_an_audit_table_does_not_keep_a_plain_role_from_running(bench, postgres, plain_database):
    on_ddl(owner := plain_database.as_superuser(postgres), AUDITING)
    (server,) = review_of(bench, plain_database, **TABLE).servers
    assert server.location is DataLocation.SCHEMA
    assert "Event triggers will see the run's DDL: noting." in [f.message for f in server.findings]
    assert owner.run("TABLE audit") == []
    sweep(bench, plain_database, **TABLE)


@pytest.mark.parametrize(
    ("publication", "action", "words"),
    [
        ("", PUBLISHING, "add the run's tables to a publication"),
        ("FOR TABLE audit", AUDITING, "send the run's DDL to subscribers"),
        ("", "IF tg_tag ~ 'SCHEMA' THEN RAISE 'frozen'; END IF", "refuses the DDL.*Frozen"),
    ],
    ids=["publishes new tables", "logs to a published table", "forbids DDL"],
)
def test_an_event_trigger_that_would_do_harm_is_found_beforehand(
    bench, postgres, plain_database, publication, action, words
):
    on_ddl(owner := plain_database.as_superuser(postgres), action)
    owner.run(f"CREATE PUBLICATION p {publication}")
    before = traces(owner), owner.run("TABLE audit")
    with pytest.raises(InputError, match=f"{words}.*Use a sandbox"):
        sweep(bench, plain_database, **TABLE)
    assert (traces(owner), owner.run("TABLE audit")) == before


def test_a_publication_of_the_users_schema_leaves_a_scratch_schema_out(
    bench, postgres, plain_database
):
    plain_database.as_superuser(postgres).run("CREATE PUBLICATION p FOR TABLES IN SCHEMA public")
    sweep(bench, plain_database, **TABLE)
    with pytest.raises(InputError, match="publication p"):
        sweep(bench, plain_database, data="existing", allow_writes="on", scripts=TABLE["setup"])


def test_a_slot_that_decodes_every_table_gets_no_row_of_a_run(bench, builds):
    with Sandbox(builds.get("17"), settings={"fsync": "off", "wal_level": "logical"}) as sandbox:
        server = superuser(sandbox)
        server.run("SELECT pg_create_logical_replication_slot('cdc', 'test_decoding')")
        run_experiment(bench, "unique-bloat", server, attempts=5)
        server.run("CREATE TABLE own AS SELECT 1 AS n")
        changes = "SELECT data FROM pg_logical_slot_get_changes('cdc', NULL, NULL)"
        assert server.run(f"{changes} WHERE data ~ '^table'") == [
            ("table public.own: INSERT: n[integer]:1",)
        ]
