"""What a DBA has set for a role or a server: the run fits in with it, or pre-flight says no."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import ServerLabel, Target
from pgworkbench.sandboxes.server import Sandbox
from tests.support.experiments import BRIEF, plan_of, review_of, sweep, traces
from tests.support.postgres import owned_database, superuser
from tests.support.servers import save_server


def set_for_role(database, assignment):
    database.run(f"ALTER ROLE CURRENT_USER SET {assignment}")


@pytest.fixture(scope="module")
def managed(builds):
    settings = {"fsync": "off", "allow_alter_system": "off", "max_connections": "40"}
    with Sandbox(builds.get("17"), settings=settings, tcp=True) as sandbox:
        yield sandbox


@pytest.mark.parametrize(
    "timeout", ["statement_timeout", "idle_session_timeout", "transaction_timeout"]
)
def test_a_roles_time_out_cuts_neither_the_setup_nor_the_clean_up_short(
    bench, postgres, plain_database, timeout
):
    owner = plain_database.as_superuser(postgres)
    set_for_role(plain_database, f"{timeout} = '900ms'")
    before = traces(owner)
    run = sweep(bench, plain_database, setup="SELECT pg_sleep(1.2)", scripts="SELECT 1")
    assert (run.trials[0].invalid, traces(owner)) == (None, before)


def test_on_the_users_own_tables_their_statement_timeout_holds(bench, plain_database):
    set_for_role(plain_database, "statement_timeout = '900ms'")
    with pytest.raises(InputError) as refusal:
        sweep(bench, plain_database, data="existing", scripts="SELECT pg_sleep(5)")
    assert refusal.value.sqlstate == "57014"


def test_a_read_only_role_is_told_beforehand_and_can_still_read(bench, plain_database):
    set_for_role(plain_database, "default_transaction_read_only = on")
    for values in ({}, {"data": "existing", "allow_writes": "on"}):
        blocker = review_of(bench, plain_database, scripts="SELECT 1", **values).blocker
        assert "SET default_transaction_read_only = off" in blocker.hint
    sweep(bench, plain_database, data="existing", scripts="SELECT 1")


def test_a_pg_hba_line_for_one_database_leads_to_a_scratch_schema(bench, managed):
    hba = managed.data / "pg_hba.conf"
    with owned_database(managed, "CREATEDB") as own:
        role, name = own.options["user"], own.options["dbname"]
        lines = f"host {name} {role} all scram-sha-256\nhost all {role} all reject\n"
        hba.write_text(lines + hba.read_text())
        managed.restart()
        assert "pg_hba.conf" in review_of(bench, own, data="clone", scripts="SELECT").blocker.hint
        sweep(bench, own, setup="CREATE TABLE t (n int)", scripts="INSERT INTO t VALUES (1)")


def test_with_allow_alter_system_off_only_session_settings_are_swept(bench, managed):
    server = superuser(managed)
    blocker = review_of(bench, server, scripts="SELECT 1", bgwriter_delay="300ms").blocker
    assert "allow_alter_system off" in blocker.message
    sweep(bench, server, scripts="SELECT 1", work_mem="9MB")


def test_production_keeps_a_tenth_of_its_connections_free(bench, managed):
    def review(name, clients):
        plan = plan_of(bench, "client-scaling", Target("server", name), clients=clients, **BRIEF)
        return bench.experiments.review(plan)

    assert review(save_server(bench, superuser(managed), "test"), "1,34").blocker is None
    live = save_server(bench, superuser(managed), "live", label=ServerLabel.PRODUCTION)
    assert "4 of them are left to others" in review(live, "1,34").blocker.message
    assert review(live, "1,28").blocker is None


def test_the_summary_names_the_number_of_clients(cli, database):
    run = ("run", "client-scaling", "--set", "clients=1,17", "--server", database.conninfo)
    assert "Clients: up to 17 at once" in cli(*run, "--dry-run").out


def test_a_server_that_refuses_the_wal_functions_still_gives_its_other_counters(
    bench, postgres, plain_database
):
    revoke = "REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn, pg_current_wal_insert_lsn FROM PUBLIC"
    plain_database.as_superuser(postgres).run(revoke)
    spill = "SELECT count(*) FROM generate_series(1, 300000)"
    (trial,) = sweep(bench, plain_database, data="existing", scripts=spill).trials
    assert (trial.values.get("wal_bytes"), trial.values["temp_bytes"] > 1e6) == (None, True)


def test_a_value_that_the_server_works_out_itself_is_read_back_rightly(bench):
    run = sweep(bench, "17", scripts="SELECT 1", transaction_buffers="0,64", wal_buffers="-1")
    assert [trial.invalid for trial in run.trials] == [None, None]
