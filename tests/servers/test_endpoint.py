import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from psycopg import sql

from pgworkbench.domain.errors import Cancelled, InputError, PasswordNeeded
from pgworkbench.domain.records.servers import PasswordSource, Profile
from pgworkbench.domain.stop import Stop
from pgworkbench.servers import password_command
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system.ports import free_port
from pgworkbench.system.processes import run
from tests.support.postgres import MARKER_PASSWORD, Database, superuser
from tests.support.servers import endpoint_for


def ask(endpoint, query, **how):
    with endpoint.connect(**how) as connection:
        return connection.execute(query).fetchone()[0]


def psql(postgres, endpoint, query, **how):
    text, env = endpoint.client(**how)
    done = run([postgres.build.tool("psql"), "-XAtw", "-c", query, text], env=env)
    assert done.status == 0, done.stderr
    return done.stdout.removesuffix("\n")


def refusal(endpoint, **how):
    with pytest.raises(InputError) as caught, endpoint:
        endpoint.connect(**how).close()
    assert MARKER_PASSWORD not in str(caught.value)
    assert caught.value.hint
    return caught.value


def test_a_connection_is_in_autocommit_and_prepares_nothing(plain_database):
    with endpoint_for(plain_database) as endpoint, endpoint.connect(application_name="a b") as c:
        assert (c.autocommit, c.prepare_threshold, c.info.encoding) == (True, None, "utf-8")
        assert c.execute("SHOW application_name").fetchone() == ("a b",)


def test_settings_add_to_the_profiles_options_for_us_and_for_children(postgres, database):
    value = 'it\'s a \\ "b"\t-c x=%s'
    settings = {"my.value": value}
    with endpoint_for(database, {"options": "-c work_mem=7MB"}) as endpoint:
        query = "SELECT current_setting('work_mem') || current_setting('my.value')"
        assert ask(endpoint, query, settings=settings) == f"7MB{value}"
        assert psql(postgres, endpoint, query, settings=settings) == f"7MB{value}"


@pytest.mark.parametrize("password", [None, f"wrong {MARKER_PASSWORD}"])
def test_a_missing_or_wrong_password_is_asked_for(plain_database, password):
    error = refusal(endpoint_for(Database(plain_database.options, password)))
    assert isinstance(error, PasswordNeeded)
    assert error.server == "db"
    assert ("did not accept" if password else "needs a password") in error.message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dbname": "nowhere"}, 'database "nowhere" does not exist'),
        ({"sslmode": "require"}, "Turn TLS on"),
        ({"options": "-c work_mem=much"}, "Check the setting"),
        ({"target_session_attrs": "standby"}, "target_session_attrs"),
        ({"service": "unheard-of"}, '"unheard-of" not found'),
    ],
)
def test_each_failure_names_its_cause(plain_database, options, words):
    error = refusal(endpoint_for(plain_database, options))
    assert words in str(error)
    assert not isinstance(error, PasswordNeeded)


def test_a_full_server_and_a_closed_port(postgres, plain_database):
    port = str(free_port())
    error = refusal(endpoint_for(plain_database, {"port": port}))
    assert f"does not answer at 127.0.0.1:{port}" in error.message
    with superuser(postgres).connect() as admin:
        admin.execute(f"ALTER ROLE {plain_database.options['user']} CONNECTION LIMIT 0")
    assert "Close some connections" in refusal(endpoint_for(plain_database)).hint


def test_stop_ends_a_connect_that_hangs():
    stop = Stop()
    with socket.create_server(("127.0.0.1", 0)) as mute, ThreadPoolExecutor() as pool:
        port = str(mute.getsockname()[1])
        options = {"host": "127.0.0.1", "port": port, "connect_timeout": "600"}
        attempt = pool.submit(Endpoint(Profile(name="mute", options=options)).connect, stop=stop)
        with mute.accept()[0]:
            stop.request()
            assert isinstance(attempt.exception(timeout=60), Cancelled)


@pytest.mark.slow
def test_a_host_that_never_speaks_times_out():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        options = {"host": "127.0.0.1", "port": str(mute.getsockname()[1]), "connect_timeout": "2"}
        assert "timeout" in refusal(Endpoint(Profile(name="mute", options=options))).message


def test_a_childs_password_is_in_a_private_file_that_goes_with_the_endpoint(plain_database):
    with endpoint_for(plain_database) as endpoint:
        text, env = endpoint.client()
        passfile = Path(env["PGPASSFILE"])
        assert MARKER_PASSWORD not in f"{text} {env}"
        assert MARKER_PASSWORD in passfile.read_text()
        assert stat.S_IMODE(passfile.stat().st_mode) == 0o600
        assert stat.S_IMODE(passfile.parent.stat().st_mode) == 0o700
    assert not passfile.parent.exists()


@pytest.mark.parametrize("name", ['it\'s "a" 100% <b>\\', "-x", "host=a b", "postgres://x/ü"])
def test_awkward_names_work_as_role_database_and_password(postgres, name):
    password = f"a:b\\c {name} "
    with superuser(postgres).connect() as admin:
        quoted = sql.Identifier(name)
        admin.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(quoted, password))
        admin.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(quoted))
        try:
            options = postgres.options | {"user": name, "dbname": name}
            with Endpoint(Profile(name=name, options=options), password) as endpoint:
                query = "SELECT current_user || current_database()"
                assert ask(endpoint, query) == psql(postgres, endpoint, query) == name * 2
                text, env = endpoint.client()
                for tool in (["pgbench", "-iq", "-Idt"], ["pg_dump", "-s"]):
                    done = run([postgres.build.tool(tool[0]), *tool[1:], text], env=env)
                    assert done.status == 0, done.stderr
                assert "pgbench_accounts" in done.stdout
        finally:
            admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(quoted))
            admin.execute(sql.SQL("DROP ROLE {}").format(quoted))


def test_children_get_what_came_from_a_service_and_from_variables(
    postgres, plain_database, tmp_path, monkeypatch
):
    lines = "".join(f"{key}={value}\n" for key, value in plain_database.options.items())
    (tmp_path / "services").write_text(f"[mine]\n{lines}")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    monkeypatch.setenv("PGPASSWORD", MARKER_PASSWORD)
    monkeypatch.setenv("PGOPTIONS", "-c work_mem=9MB")
    monkeypatch.setenv("PGDATABASE", "postgres")  # A service goes before it.
    query = "SELECT current_database() || current_setting('work_mem')"
    with Endpoint(Profile(name="mine", options={"service": "mine"})) as endpoint:
        expected = plain_database.options["dbname"] + "9MB"
        assert psql(postgres, endpoint, query) == ask(endpoint, query) == expected


def test_a_stray_variable_does_not_redirect_a_named_host(database, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PGHOSTADDR", "127.0.0.2")
        assert ask(endpoint_for(database), "SELECT 1") == 1


def test_the_password_files_entry_also_serves_other_databases(postgres, plain_database, home):
    entry = "{host}:{port}:{dbname}:{user}".format(**plain_database.options)
    (home / "pgpass").touch(0o600)
    (home / "pgpass").write_text(f"{entry}:{MARKER_PASSWORD}\n")
    with endpoint_for(Database(plain_database.options, None)) as endpoint:
        query = "SELECT current_database()"
        assert ask(endpoint, query, dbname="postgres") == "postgres"
        assert psql(postgres, endpoint, query, dbname="postgres") == "postgres"


def test_another_role_gets_its_own_password_and_never_ours(database, plain_database):
    role = plain_database.options["user"]
    with endpoint_for(database) as endpoint:
        assert ask(endpoint, "SELECT current_user", user=role, password=MARKER_PASSWORD) == role
    assert "needs a password" in refusal(endpoint_for(database), user=role).message


def by_command(database, command):
    return endpoint_for(
        Database(database.options, None),
        password_source=PasswordSource.COMMAND,
        password_command=command,
    )


def test_a_token_is_fetched_again_when_refused_or_old(plain_database, tmp_path, monkeypatch):
    token, calls = tmp_path / "token", tmp_path / "calls"
    token.write_text(f"{MARKER_PASSWORD}\n")
    role = plain_database.options["user"]
    with by_command(plain_database, f'echo "$PGUSER" >> {calls}; cat {token}') as endpoint:
        ask(endpoint, "SELECT 1")
        with endpoint.connect() as connection:
            assert calls.read_text().split() == [role]
            connection.execute("ALTER ROLE CURRENT_USER PASSWORD 'second'")
        token.write_text("second")
        assert ask(endpoint, "SELECT 1") == 1
        assert calls.read_text().split() == [role] * 2
        token.write_text("third")
        monkeypatch.setattr(password_command, "_FRESH_SECONDS", 0)
        assert Path(endpoint.client()[1]["PGPASSFILE"]).read_text() == "*:*:*:*:third\n"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"echo {MARKER_PASSWORD}; echo expired >&2; exit 3", "status 3: expired"),
        ("true", "printed 0 lines"),
        (f"echo hello; echo {MARKER_PASSWORD}", "printed 2 lines"),
        ("echo stale", "what the password command prints"),
    ],
)
def test_a_failing_password_command_is_not_a_reason_to_ask(plain_database, command, words):
    error = refusal(by_command(plain_database, command))
    assert words in str(error)
    assert not isinstance(error, PasswordNeeded)


@pytest.mark.slow
class TestSeveralHosts:
    @staticmethod
    def endpoint(standby, **options):
        ports = f"{free_port()},{standby.primary.options['port']},{standby.options['port']}"
        return endpoint_for(standby, {"host": ",".join(["127.0.0.1"] * 3), "port": ports} | options)

    @pytest.mark.parametrize(
        ("wanted", "recovering"),
        [("any", False), ("read-write", False), ("standby", True), ("prefer-standby", True)],
    )
    def test_the_wanted_kind_is_chosen_for_children_too(self, standby, wanted, recovering):
        with self.endpoint(standby, target_session_attrs=wanted) as endpoint:
            query = "SELECT pg_is_in_recovery()"
            assert psql(standby.primary, endpoint, query) == "ft"[recovering]
            assert ask(endpoint, query) is recovering

    def test_threads_that_start_together_agree_on_one_host(self, standby):
        together = threading.Barrier(8)

        def port(_):
            together.wait()
            return ask(endpoint, "SELECT inet_server_port()")

        with (
            self.endpoint(standby, load_balance_hosts="random") as endpoint,
            ThreadPoolExecutor(8) as pool,
        ):
            assert len(set(pool.map(port, range(16)))) == 1
