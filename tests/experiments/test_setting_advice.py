"""The advised SQL, run on a real server: it applies the winner, and then takes it back."""

from contextlib import closing

import pytest

from pgworkbench.domain.records.servers import ServerInfo
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.stop import Stop
from pgworkbench.experiments.questions.setting_advice import apply_and_revert
from pgworkbench.measure.catalog.settings import read_settings, setting_origin
from pgworkbench.measure.session import PgSession
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.sql.statements import sql_in
from tests.support.experiments import sweep, traces
from tests.support.postgres import MARKER_PASSWORD, login_role, owned_database, superuser
from tests.support.servers import save_server

OF_ROLE, OF_DATABASE = "ALTER ROLE {user}", "ALTER DATABASE {dbname}"
OF_BOTH, OF_SYSTEM = "ALTER ROLE {user} IN DATABASE {dbname}", "ALTER SYSTEM"
OWNER = "ALTER DATABASE {dbname} OWNER TO {user};"
SUPERUSER = "ALTER ROLE {user} SUPERUSER;"
MAY_SET = "GRANT SET ON PARAMETER {setting} TO {user};"
MAY_ALTER = "GRANT ALTER SYSTEM ON PARAMETER {setting} TO {user};"
MAY_RELOAD = "GRANT EXECUTE ON FUNCTION pg_reload_conf() TO {user};"
SET_TODAY = " SET {setting} = '7s';"
# One that anybody may set, one for superusers, and one for the server alone.
ANYBODYS, SUPERUSERS, SERVERS = "lock_timeout", "deadlock_timeout", "bgwriter_delay"


@pytest.fixture(scope="module")
def server(builds):
    """Its own, since advice for the whole server would reach other tests."""
    with Sandbox(builds.get("17"), settings={"fsync": "off"}, tcp=True) as sandbox:
        yield sandbox


@pytest.fixture
def visitor(server):
    """A database, as a plain role that does not own it."""
    with login_role(server) as role, owned_database(server) as database:
        yield database.but(user=role, password=MARKER_PASSWORD)


def advice(database, setting, value):
    """As if the value had won there."""
    with closing(PgSession(database.connect(), Stop())) as session:
        origin = setting_origin(session, read_settings(session, setting)[setting], True)
    options = database.options
    info = ServerInfo(
        name="db", sandbox=False, version="17", role=options["user"], database=options["dbname"]
    )
    return apply_and_revert({setting: value}, {setting: origin}, info)


def follow(database, advised):
    with database.connect() as connection:
        for statement in sql_in(advised.sql):
            connection.execute(statement.text)


def comes_to_show(database, setting, value):
    """A reload takes a moment."""
    return any(database.value(f"SHOW {setting}") == value for _ in range(200))


@pytest.mark.parametrize(
    ("setting", "given", "command"),
    [
        (ANYBODYS, "", OF_BOTH),
        (ANYBODYS, OF_ROLE + SET_TODAY, OF_ROLE),
        (ANYBODYS, OF_BOTH + SET_TODAY, OF_BOTH),
        (ANYBODYS, OF_DATABASE + SET_TODAY, OF_BOTH),
        (ANYBODYS, MAY_ALTER, OF_BOTH),
        (ANYBODYS, OWNER, OF_DATABASE),
        (ANYBODYS, OWNER + OF_DATABASE + SET_TODAY, OF_DATABASE),
        (ANYBODYS, SUPERUSER, OF_SYSTEM),
        (ANYBODYS, SUPERUSER + OF_ROLE + SET_TODAY, OF_ROLE),
        (SUPERUSERS, MAY_SET, OF_BOTH),
        (SUPERUSERS, OWNER + MAY_SET, OF_DATABASE),
        (SERVERS, MAY_ALTER + MAY_RELOAD, OF_SYSTEM),
        # From postgresql.conf, so the revert must leave nothing in postgresql.auto.conf.
        ("log_timezone", SUPERUSER, OF_SYSTEM),
    ],
)
def test_a_role_can_follow_it_with_the_rights_that_it_has(server, visitor, setting, given, command):
    admin, names = visitor.as_superuser(server), visitor.options | {"setting": setting}
    admin.run(given.format(**names))
    value = "Asia/Tokyo" if setting == "log_timezone" else "9s"
    before, shown = traces(admin), visitor.value(f"SHOW {setting}")
    apply, revert = advice(visitor, setting, value)
    assert apply.sql.replace('"', "").startswith(f"{command.format(**names)} SET")
    follow(visitor, apply)
    assert comes_to_show(visitor, setting, value)
    follow(visitor, revert)
    assert comes_to_show(visitor, setting, shown)
    assert traces(admin) == before


@pytest.mark.parametrize(
    ("setting", "given", "words"),
    [
        (SUPERUSERS, OWNER, "provider's console"),
        (SUPERUSERS, OF_ROLE + SET_TODAY, "Ask a superuser for ALTER ROLE"),
        (SERVERS, OWNER + MAY_SET, "provider's console"),
    ],
)
def test_a_role_without_the_right_gets_no_sql_that_would_fail(
    server, visitor, setting, given, words
):
    visitor.as_superuser(server).run(given.format(**visitor.options, setting=setting))
    for advised in advice(visitor, setting, "9s"):
        assert (list(sql_in(advised.sql)), words in advised.sql) == ([], True)


def test_a_run_notes_the_rights_in_the_users_own_database(bench, plain_database):
    run = sweep(bench, plain_database, scripts="SELECT 1", work_mem="9MB")
    origin = SettingOrigin(**run.trials[0].notes["origins"]["work_mem"])
    apply, _ = apply_and_revert({"work_mem": "9MB"}, {"work_mem": origin}, run.spec.servers[0])
    follow(plain_database, apply)
    assert "ALTER DATABASE" in apply.sql
    assert plain_database.value("SHOW work_mem") == "9MB"


@pytest.mark.parametrize("libraries", ["auto_explain,pg_stat_statements", ""])
def test_the_server_starts_again_with_an_advised_list(bench, builds, libraries):
    name = "shared_preload_libraries"
    origin = SettingOrigin(shown="", source="default", context="postmaster", may_alter_system=True)
    server = sweep(bench, "17", scripts="SELECT 1").spec.servers[0]
    apply, revert = apply_and_revert({name: libraries}, {name: origin}, server)
    with Sandbox(builds.get("17"), settings={"fsync": "off"}) as sandbox:
        for advised, expected in ((apply, libraries), (revert, "")):
            follow(superuser(sandbox), advised)
            sandbox.restart()
            assert superuser(sandbox).value(f"SHOW {name}").replace(" ", "") == expected


def test_advice_on_an_extensions_setting_works_before_17(builds):
    setting, origin = "pg_trgm.similarity_threshold", SettingOrigin("0.3", "default", "user", True)
    info = ServerInfo(name="15", sandbox=True, version="15")
    apply, revert = apply_and_revert({setting: "0.9"}, {setting: origin}, info, {"jit": "off"})
    stored = f"SELECT array_agg(setting) FROM pg_file_settings WHERE name = '{setting}'"
    with Sandbox(builds.get("15"), settings={"fsync": "off"}, tcp=True) as sandbox:
        follow(superuser(sandbox), apply)
        assert superuser(sandbox).value(stored) == ["0.9"]
        follow(superuser(sandbox), revert)
        assert superuser(sandbox).value(stored) is None
    assert "Measured with jit = off" in apply.sql


def test_a_sandbox_does_not_advise_what_the_sources_role_would_override(bench, database):
    database.run("CREATE TABLE t ()")
    database.run(f"ALTER DATABASE {database.options['dbname']} SET work_mem = '44MB'")
    values = {"from_server": save_server(bench, database), "settings": {"work_mem": "1MB,8MB"}}
    run = sweep(bench, "17", scripts="TABLE t", **values)
    origin = SettingOrigin(**run.trials[0].notes["origins"]["work_mem"])
    apply, revert = apply_and_revert({"work_mem": "8MB"}, {"work_mem": origin}, run.spec.servers[0])
    assert "ALTER SYSTEM" not in apply.sql + revert.sql
    assert ("work_mem = '8MB'" in apply.sql, "work_mem = '44MB'" in revert.sql) == (True, True)
