"""Why a login failed, from a server that says it in German, from a pooler and from libpq."""

import socket
import sys

import psycopg
import pytest

from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.domain.records.servers import PasswordSource
from pgworkbench.servers.failures import ServerUnreachable
from pgworkbench.system.ports import free_port
from pgworkbench.system.processes import run
from tests.support.german import LOCALE, german_sandbox
from tests.support.machine import wait_for
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import MARKER_PASSWORD, Database, superuser
from tests.support.servers import endpoint_for

ROLES = ("ann", "tls_only", "clear_only", "by_ldap", "by_certificate", "by_peer")
HBA = """
local all by_peer peer
local all all trust
host unlisted all 127.0.0.1/32 reject
host all nobody,no_login 127.0.0.1/32 trust
hostssl all tls_only 127.0.0.1/32 scram-sha-256
hostnossl all clear_only 127.0.0.1/32 scram-sha-256
hostssl all by_ldap 127.0.0.1/32 ldap ldapserver=127.0.0.1 ldapport={closed} ldapprefix="cn="
hostssl all by_certificate 127.0.0.1/32 cert
host all postgres,ann,limited 127.0.0.1/32 scram-sha-256
"""


@pytest.fixture(scope="module")
def server(builds, german_locales, certificates):
    """It speaks German and TLS, and has a role or a database for each way to be refused."""
    with german_sandbox(builds, german_locales) as sandbox, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        certificates.install(sandbox)
        (sandbox.data / "pg_hba.conf").write_text(HBA.format(closed=closed.getsockname()[1]))
        sandbox.restart()
        with superuser(sandbox).connect() as admin:
            for role in (*ROLES, "limited"):
                admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{MARKER_PASSWORD}'")
            admin.execute("ALTER ROLE limited CONNECTION LIMIT 0")
            admin.execute("CREATE ROLE no_login")
            admin.execute("CREATE DATABASE private")
            admin.execute("REVOKE CONNECT ON DATABASE private FROM PUBLIC")
        yield sandbox


def as_ann(server, password=MARKER_PASSWORD, **options):
    return Database(server.options | {"user": "ann"} | options, password)


def refusal(database, **fields):
    with pytest.raises(InputError) as caught, endpoint_for(database, **fields) as endpoint:
        endpoint.connect().close()
    assert MARKER_PASSWORD not in str(caught.value)
    assert "LOCATION" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize("user", ["ann", "tls_only", "clear_only"])
def test_a_login_that_succeeds_leaves_later_errors_as_they_were(server, user):
    with endpoint_for(as_ann(server, user=user)).connect() as connection:
        with pytest.raises(psycopg.errors.DivisionByZero) as caught:
            connection.execute("SELECT 1 / 0")
        assert str(caught.value) == "Division durch Null"


@pytest.mark.parametrize(
    ("user", "sqlstate"),
    [("ann", "28P01"), ("tls_only", "28P01"), ("clear_only", "28P01"), ("by_ldap", "28000")],
)
def test_a_wrong_password_is_asked_for_again(server, user, sqlstate):
    error = refusal(as_ann(server, f"wrong {MARKER_PASSWORD}", user=user))
    assert (type(error), error.sqlstate) == (PasswordNeeded, sqlstate)
    assert "did not accept the password" in error.message


def test_a_missing_password_has_no_sqlstate(server):
    error = refusal(as_ann(server, None))
    assert (type(error), error.sqlstate) == (PasswordNeeded, "")


def test_a_password_commands_wrong_password_keeps_its_sqlstate(server):
    command = {"password_source": PasswordSource.COMMAND, "password_command": "echo stale"}
    assert refusal(as_ann(server, None), **command).sqlstate == "28P01"


@pytest.mark.parametrize(
    ("options", "sqlstate", "hint"),
    [
        ({"dbname": "absent"}, "3D000", "the database's name"),
        ({"dbname": "absent", "user": "clear_only"}, "3D000", "the database's name"),
        ({"dbname": "password authentication failed"}, "3D000", "the database's name"),
        ({"dbname": "private"}, "42501", "GRANT CONNECT"),
        ({"dbname": "template0"}, "55000", "allows connections"),
        ({"dbname": "unlisted"}, "28000", "pg_hba.conf"),
        ({"user": "tls_only", "sslmode": "disable"}, "28000", "pg_hba.conf"),
        ({"user": "nobody"}, "28000", "the user's name"),
        ({"user": "no_login"}, "28000", "LOGIN"),
        ({"user": "by_certificate"}, "28000", "client certificate"),
        ({"user": "limited"}, "53300", "Close some connections"),
        ({"options": "-c work_mem=much"}, "22023", "Check the setting"),
        ({"options": "-c no_such=1"}, "42704", "Check the setting"),
        ({"options": "-c shared_buffers=1GB"}, "55P02", "Check the setting"),
        ({"options": "-c work_mem"}, "42601", "Check the setting"),
        ({"options": "-c log_statement=all"}, "42501", "Leave that setting out"),
        ({"target_session_attrs": "standby"}, "", "target_session_attrs"),
    ],
)
def test_each_refusal_has_its_sqlstate_and_its_way_out(server, options, sqlstate, hint):
    error = refusal(as_ann(server, **options))
    assert (type(error), error.sqlstate) == (InputError, sqlstate)
    assert hint in error.hint


def test_the_servers_own_words_are_shown(server):
    message = refusal(as_ann(server, dbname="absent")).message
    assert message.startswith('Could not connect to "db": Datenbank ')
    assert message.endswith(" existiert nicht.")


def test_a_method_without_a_password_does_not_ask_for_one(server, certificates):
    peer = refusal(as_ann(server, user="by_peer", host=str(server.data.parent)))
    assert (type(peer), peer.sqlstate) == (InputError, "28000")
    assert "your own login" in peer.hint
    key = {"sslcert": certificates.client, "sslkey": certificates.client_key}
    stranger = refusal(as_ann(server, user="by_certificate", **key))
    assert (type(stranger), stranger.sqlstate) == (InputError, "28000")
    assert "client certificate" in stranger.hint


def test_a_wrong_passphrase_is_asked_again_also_when_it_decrypts_to_rubbish(server, certificates):
    def has_good_padding(phrase):
        argv = ["openssl", "pkey", "-in", certificates.encrypted_key, "-passin", f"pass:{phrase}"]
        return "bad decrypt" not in run(argv).stderr

    phrase = next(filter(has_good_padding, (f"wrong-{n}" for n in range(5000))))
    key = {"sslcert": certificates.client, "sslkey": certificates.encrypted_key}
    error = refusal(as_ann(server, phrase, user="by_certificate", **key))
    assert (type(error), error.hint) == (PasswordNeeded, "Give the passphrase as the password.")


def test_tls_that_fails_at_our_end_is_not_blamed_on_pg_hba(server, certificates):
    error = refusal(as_ann(server, user="tls_only", sslrootcert=certificates.other_root))
    assert "as sslrootcert" in error.hint


def test_of_several_hosts_the_one_that_answers_gives_the_sqlstate(server):
    hosts = {"host": "127.0.0.1,127.0.0.1", "port": f"{free_port()},{server.options['port']}"}
    assert refusal(as_ann(server, dbname="absent", **hosts)).sqlstate == "3D000"


def test_a_server_that_is_shutting_down(builds, german_locales):
    with german_sandbox(builds, german_locales) as sandbox, superuser(sandbox).connect():
        # A smart shutdown waits for our session, and lets no new one in.
        argv = [sandbox.build.tool("pg_ctl"), "kill", "TERM", str(sandbox.pid)]
        assert run(argv, cwd="/", account=sandbox.account).status == 0
        wait_for(lambda: "stopping" in (sandbox.data / "postmaster.pid").read_text())
        error = refusal(superuser(sandbox))
    assert (error.sqlstate, error.hint) == ("57P03", "Try again when it accepts connections.")


def test_a_pooler_is_judged_by_its_words(postgres, plain_database):
    with PgBouncer(postgres) as pooler:
        pooled = pooler.pooled(plain_database)
        wrong = refusal(Database(pooled.options, "wrong"))
        setting = refusal(pooled, options={"options": "-c work_mem=1MB"})
    assert (type(wrong), wrong.sqlstate) == (PasswordNeeded, "08P01")
    assert "takes no session settings" in setting.hint


def test_a_closed_port_has_no_sqlstate(server):
    error = refusal(as_ann(server, port=str(free_port())))
    assert (type(error), error.sqlstate) == (ServerUnreachable, "")


def test_a_closed_port_is_recognised_on_a_german_desktop(german_locales):
    code = f"""
import locale
from pgworkbench.domain.records.servers import Profile
from pgworkbench.servers.endpoint import Endpoint
locale.setlocale(locale.LC_ALL, "")  # As Qt does.
Endpoint(Profile(name="db", options=dict(host="127.0.0.1", port="{free_port()}"))).connect()
"""
    env = {"LOCPATH": str(german_locales), "LC_ALL": LOCALE, "LANGUAGE": ""}
    last_line = run([sys.executable, "-c", code], env=env).stderr.splitlines()[-1]
    assert 'Unreachable: "db" does not answer' in last_line
    assert "Verbindungsaufbau abgelehnt" in last_line
