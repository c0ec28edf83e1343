import json
import shlex
import tomllib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace as changed

from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.runs import LogLine
from pgworkbench.formats.consistency import contradictions
from pgworkbench.formats.experiment_file import write_experiment
from pgworkbench.formats.masking import Mask, masked
from pgworkbench.sql.passwords import has_lost_password
from tests.support.private_runs import HOST, ROLE, private_run
from tests.support.sample_runs import sample_run


def words(run):
    return repr(replace(run, series=()))


def test_nothing_in_a_masked_run_names_the_host_or_the_role():
    run = masked(private_run(notes=f"Asked for by {ROLE.title()} on {HOST.upper()}.", tags=(HOST,)))
    assert "corp" not in words(run).lower()
    assert ROLE not in words(run).lower()
    assert run.spec.cases[0]["server"] == run.spec.servers[0].name == "server-1"
    assert run.outcome.conclusion == "server-1 is faster."
    assert run.spec.command.endswith("'host=host-1.invalid user=role_1 dbname=shop'")


@pytest.mark.parametrize("role", ["postgres", "app", "tps", "off", "server", "sql", "1"])
def test_a_role_that_is_an_ordinary_word_goes_only_where_it_is_a_role(role):
    prose = "The app on postgres: tps 1, off, postgresql.conf, happy server, sql."
    before = private_run(role=role, notes=prose)
    run = masked(before)
    assert run.header.notes == prose
    assert run.spec.servers[0].role == "role_1"
    assert "user=role_1 " in run.spec.command
    assert "//role_1@host-1.invalid/" in run.spec.experiment_file
    assert run.log[-1].text == "pgbench -h host-1.invalid -U role_1 shop"
    assert run.outcome.advice[0].sql == "ALTER ROLE role_1 SET synchronous_commit = off;"
    assert run.trials == before.trials
    assert run.spec.axes[1:] == before.spec.axes[1:]


@pytest.mark.parametrize(("host", "role"), [("server-17", "role_20931"), ("server-01", "role_07")])
def test_a_name_that_only_looks_like_an_alias_goes_too(host, role):
    run = masked(private_run(host=host, role=role))
    assert [name for name in (host, role) if name in words(run)] == []
    assert words(masked(run)) == words(run)


def test_a_table_with_the_roles_name_keeps_it():
    run = private_run(role="orders")
    sql = "SELECT * FROM orders WHERE user=5"
    run = masked(replace(run, spec=changed(run.spec, parameters={"sql": sql})))
    assert (run.spec.parameters["sql"], run.spec.servers[0].role) == (sql, "role_1")


@pytest.mark.parametrize(
    "host", ["db", "localhost", "10.1.2.3", "2001:db8::7", "/srv/sockets/main"]
)
def test_any_kind_of_host_goes(host):
    run = masked(private_run(host=host))
    assert (run.spec.servers[0].name, run.spec.servers[0].host) == ("server-1", "host-1.invalid")
    assert "host=host-1.invalid " in run.spec.command
    assert run.header.title == "Tuning server-1"


def test_two_servers_stay_distinct_and_one_address_is_not_taken_for_the_start_of_another():
    mask = Mask([private_run(host="10.0.0.1"), private_run(host="10.0.0.12", role="bob")])
    assert mask.text("10.0.0.1:5432/shop, 10.0.0.12:5432/shop") == "server-1, server-2"
    assert mask.text("alice 10.0.0.12 bob 10.0.0.123") == "role_1 host-2.invalid role_2 10.0.0.123"


def test_addresses_that_only_a_setting_or_an_error_names_go_too():
    run = private_run()
    settings = {
        "primary_conninfo": "user=copier password=hunter2 host=one.lan,two.lan",
        "listen_addresses": "10.9.9.9",
    }
    error = LogLine(2, "error", f'connection to server at "{HOST}" (10.8.8.8), port 5432 failed')
    spec = changed(run.spec, servers=(changed(run.spec.servers[0], settings=settings),))
    text = words(masked(replace(run, spec=spec, log=(error,))))
    assert [word for word in ("copier", ".lan", "10.9", "10.8", "hunter2") if word in text] == []


def test_a_saved_name_that_tells_nothing_stays():
    server = changed(private_run().spec.servers[0], name="Staging EU")
    assert masked(sample_run(server=server)).header.servers == ("Staging EU",)


def test_a_sandbox_run_is_unchanged():
    run = sample_run()
    assert words(masked(run)) == words(run)


names = st.from_regex(r"[a-z0-9][a-z0-9_.-]{0,8}", fullmatch=True) | st.sampled_from(
    ["host", "role", "invalid", "server", "server-1", "role_1", "host-1", "tps", "on", "bars", "17"]
)


@given(names, names)
def test_masking_twice_changes_nothing_and_leaves_a_sound_run(host, role):
    once = masked(private_run(host, role))
    assert words(masked(once)) == words(once)
    assert list(contradictions(once)) == []


def run_of(sql):
    """It has the SQL as a set-up and as a workload, in each form in which a run keeps those."""
    given = {"setup": sql, "scripts": [{"name": "mine", "sql": sql}]}
    sets = ["--set", f"setup={sql}", "--set", f"scripts={json.dumps(given['scripts'])}"]
    run = sample_run(parameters=given)
    spec = changed(
        run.spec,
        parameters=given,
        command=shlex.join(["pgworkbench", "run", "setting-sweep", *sets]),
        experiment_file=write_experiment(Request("setting-sweep", given)),
    )
    return replace(run, spec=spec, log=(LogLine(0, "sql", sql),))


def copies_of_sql(run):
    *_, setup, _, scripts = shlex.split(run.spec.command)
    file = tomllib.loads(run.spec.experiment_file)
    return {
        run.header.parameters["setup"],
        run.spec.parameters["scripts"][0]["sql"],
        setup.removeprefix("setup="),
        json.loads(scripts.removeprefix("scripts="))[0]["sql"],
        file["setup"]["sql"],
        file["workload"]["scripts"][0]["sql"],
        run.log[0].text,
    }


NAMING = [
    "CREATE SERVER far FOREIGN DATA WRAPPER w OPTIONS (host '{host}', dbname 'shop')",
    "ALTER SERVER far OPTIONS (SET hostaddr '{host}')",
    "CREATE USER MAPPING FOR {role} SERVER far",
    "CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (\"user\" '{role}')",
    "SELECT dblink_connect('host={host}')",
    "SELECT dblink_connect('host = ''{host}'' user = {role}')",
    "SELECT dblink_connect('postgresql:///shop?host={host}&user={role}')",
    "SELECT dblink_exec('far', 'DROP ROLE {role}')",
    "CREATE SUBSCRIPTION s CONNECTION 'host = {host}' PUBLICATION p",
    "CREATE ROLE {role};\nCREATE TABLE t (app int, db int)",
    "grant select on app, db to public, {role} with grant option",
    'GRANT pg_monitor, "{role}" TO CURRENT_USER',
    "REVOKE ALL ON t FROM {role}",
    "CREATE ROLE {role} CONNECTION LIMIT … PASSWORD …",
    "ALTER TABLE app OWNER TO {role}",
    "ALTER ROLE {role} RENAME TO {role}",
    "COMMENT ON ROLE {role} IS 'Ours'",
    "CREATE POLICY p ON t TO {role} USING (current_user <> '{role}')",
    "CREATE SCHEMA app AUTHORIZATION {role}",
    "\\set n 1\nSELECT :n AS app \\; SET LOCAL ROLE {role};",
    "SELECT set_config('role', '{role}', true), '{role}'::regrole",
    "SELECT has_table_privilege('{role}', 'app', 'SELECT'), pg_has_role('{role}', 'USAGE')",
    """DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '{role}') THEN
    CREATE ROLE {role}; EXECUTE 'GRANT ALL ON app TO {role}'; END IF; END $$""",
    "DO $$ BEGIN EXECUTE format('GRANT ALL ON %I TO %I', 'app', '{role}'); END $$",
    "CREATE ROLE {role}; -- GRANT ALL ON app TO {role}",
]


@pytest.mark.parametrize("template", NAMING)
@pytest.mark.parametrize(("host", "role"), [("pay.corp.example", "clerk"), ("db", "app")])
def test_what_sql_names_as_a_host_or_a_role_goes_and_nothing_else(template, host, role):
    run = masked(run_of(template.format(host=host, role=role)))
    assert copies_of_sql(run) == {template.format(host="host-1.invalid", role="role_1")}
    assert words(masked(run)) == words(run)


@pytest.mark.parametrize("role", ["login", "scripts", "workload"])
def test_a_role_may_be_named_like_a_word_of_sql_or_of_the_run(role):
    run = masked(run_of(f"CREATE ROLE {role} LOGIN"))
    assert copies_of_sql(run) == {"CREATE ROLE role_1 LOGIN"}


def test_a_role_goes_from_the_sql_in_a_hint():
    hint = 'It\'s limited. Ask for: GRANT SELECT ON app TO {0}; or ALTER ROLE "{0}" CREATEDB.'
    run = masked(private_run(role="app", notes=hint.format("app")))
    assert run.header.notes == hint.format("role_1")


def test_a_masked_run_still_knows_that_it_lost_a_password():
    run = masked(run_of("SELECT dblink_connect('host=pay.corp.example password=********')"))
    assert has_lost_password(run.spec.parameters["setup"])


def test_masked_sql_still_runs(database):
    sql = """CREATE EXTENSION postgres_fdw; CREATE ROLE billing; CREATE TABLE billing (id int);
        CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host 'pay.invalid');
        CREATE USER MAPPING FOR billing SERVER far OPTIONS (user 'app');
        ALTER TABLE billing OWNER TO billing"""
    read = """SELECT usename, umoptions, srvoptions, tableowner
        FROM pg_user_mappings, pg_foreign_server, pg_tables WHERE tablename = 'billing'"""
    with database.connect() as connection, connection.transaction(force_rollback=True):
        connection.execute(masked(run_of(sql)).spec.parameters["setup"])
        found = connection.execute(read).fetchall()
    assert found == [("role_1", ["user=role_2"], ["host=host-1.invalid"], "role_1")]
