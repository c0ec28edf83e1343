"""SCRAM, TLS and the probe on every supported version, with that version's own client tools."""

import pytest
from msgspec.structs import replace
from psycopg import sql

from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.servers.conninfo import SSL_MODES
from pgworkbench.servers.probe import missing_rights, probe
from pgworkbench.system.processes import run
from tests.support.postgres import MARKER_PASSWORD, Database, superuser
from tests.support.servers import endpoint_for
from tests.support.tls import CERTIFIED_ROLE, PASSPHRASE

pytestmark = pytest.mark.slow

ROLE = '-it\'s "100%" <b>'
ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.mark.parametrize("major", range(11, 19))
def test_version(major, builds, certificates, sshd, tmp_path):
    """One test to a version, so that parallel workers do not each start all eight servers."""
    with Sandbox(builds.get(str(major)), settings={"fsync": "off"}, tcp=True) as server:
        certificates.install(server)
        with superuser(server).connect() as admin:
            role = sql.Identifier(ROLE)
            admin.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(role, MARKER_PASSWORD))
            admin.execute(f"CREATE ROLE {CERTIFIED_ROLE} LOGIN")
        options = {"host": "localhost", "user": ROLE, "sslrootcert": certificates.root}
        plain = Database(server.options | options, MARKER_PASSWORD)
        check_modes(plain)
        check_refusals(plain, certificates)
        check_tools(server, plain, certificates, sshd, tmp_path)
        check_probe(server, plain, major)


def check_modes(plain):
    for mode in SSL_MODES:
        with endpoint_for(plain, {"sslmode": mode}).connect() as connection:
            assert connection.execute(ENCRYPTED).fetchone() == (mode not in ("disable", "allow"),)


def check_refusals(plain, certificates):
    for options, hint in [
        ({"sslmode": "verify-full", "host": "127.0.0.1"}, "Use the name in the certificate"),
        ({"sslmode": "verify-ca", "sslrootcert": certificates.other_root}, "as sslrootcert"),
        ({"sslmode": "verify-ca", "sslrootcert": f"{certificates.root}.gone"}, "as sslrootcert"),
        ({"sslmode": "require", "user": CERTIFIED_ROLE}, "Check the client certificate"),
        ({"sslmode": "disable", "user": CERTIFIED_ROLE}, "pg_hba.conf"),
    ]:
        with pytest.raises(InputError) as caught:
            endpoint_for(plain, options).connect()
        assert hint in caught.value.hint
    locked = {"user": CERTIFIED_ROLE, "sslcert": certificates.client}
    with pytest.raises(PasswordNeeded, match="passphrase"):
        endpoint_for(plain, locked | {"sslkey": certificates.encrypted_key}).connect()


def check_tools(server, plain, certificates, sshd, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"SELECT 1 / ({ENCRYPTED})::int")
    strict = {"sslmode": "verify-full", "channel_binding": "prefer", "tcp_user_timeout": "60000"}
    by_key = strict | {"user": CERTIFIED_ROLE, "sslcert": certificates.client}
    endpoints = [
        endpoint_for(plain, strict | {"target_session_attrs": "primary"}, ssh_tunnel="bastion"),
        endpoint_for(Database(plain.options, None), by_key | {"sslkey": certificates.client_key}),
    ]
    if server.build.major >= 13:  # Older tools cannot be given a passphrase.
        locked = by_key | {"sslkey": certificates.encrypted_key}
        endpoints.append(endpoint_for(Database(plain.options, PASSPHRASE), locked))
    for endpoint in endpoints:
        with endpoint:
            text, env = endpoint.client()
            assert PASSPHRASE not in f"{text} {env}"
            load = run([server.build.tool("pgbench"), "-nt1", "-f", script, text], env=env)
            assert "processed: 1/1" in load.stdout, load.stderr
            if endpoint.profile.ssh_tunnel:
                dump = run([server.build.tool("pg_dump"), "-s", text], env=env)
                assert "dump complete" in dump.stdout, dump.stderr


def check_probe(server, plain, major):
    found = probe(endpoint_for(plain))
    assert (found.major, found.role, found.local, found.pooler) == (major, ROLE, True, False)
    assert not any((found.superuser, found.create_schema, found.read_files, found.checkpoint))
    assert found.system_id.isdecimal()
    assert major >= 14 or not found.lz4
    with superuser(server).connect() as admin:
        for _, grant in missing_rights(replace(found, local=False)):
            admin.execute(grant)
    granted = probe(endpoint_for(plain))
    assert missing_rights(replace(granted, local=False)) == []
    assert granted.checkpoint == (major >= 15)
    # In the form that reads a backend's memory.
    assert plain.value("SELECT pg_read_file('PG_VERSION', 0, 9, true)") == f"{major}\n"
