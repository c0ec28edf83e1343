"""What protects our connection protects that of a client program, here or on another machine."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from pgworkbench.domain.errors import InputError
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.servers import protections
from pgworkbench.servers.client_tools import hand_over, portable
from pgworkbench.servers.conninfo import keywords
from pgworkbench.system.processes import run


@pytest.fixture(scope="module")
def tls(builds, certificates):
    with Sandbox(builds.get("17"), tcp=True) as sandbox:
        certificates.install(sandbox)
        yield sandbox


@pytest.fixture(params=["here", "elsewhere"])
def psql(request, builds, tmp_path):
    """Connect with psql, and return its complaint; an empty string if it got in."""
    folder = tmp_path / "work"
    folder.mkdir()

    def connect(server, options, version="17"):
        options = server.options | {"password": server.password} | options
        if request.param == "here":
            text, env = hand_over(options, folder)
        else:
            text, files, env = portable(options, with_password=True)
            env["HOME"] = str(folder)
            for name, content in files.items():
                (folder / name).touch(mode=0o600)
                (folder / name).write_text(content)
        program = builds.get(version, source="conda-forge").tool("psql")
        done = run([program, "-Xwc", "SELECT", text], env=env | {"LC_ALL": "C"}, cwd=folder)
        assert bool(done.status) == bool(done.stderr)
        return done.stderr

    return connect


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"channel_binding": "require"}, "channel binding required"),
        ({"require_auth": "md5"}, 'requirement "md5" failed'),
        ({"gssencmode": "require"}, "GSSAPI"),
        ({"sslcertmode": "require"}, "did not request an SSL certificate"),
        ({"sslnegotiation": "direct"}, "may not be used with sslnegotiation=direct"),
    ],
)
def test_a_server_that_lacks_a_protection_is_refused(psql, postgres, options, complaint):
    assert complaint in psql(postgres, options)


def test_the_owner_of_a_socket_is_checked(psql, postgres):
    options = {"host": str(postgres.data.parent), "requirepeer": "somebody-else"}
    assert "requirepeer specifies" in psql(postgres, options)
    assert not psql(postgres, options | {"requirepeer": postgres.data.owner()})


def test_a_server_that_has_every_protection_is_accepted(psql, tls, certificates):
    options = {
        "host": "localhost",
        "hostaddr": "127.0.0.1",
        "sslmode": "verify-full",
        "sslrootcert": certificates.root,
        "channel_binding": "require",
        "require_auth": "scram-sha-256",
        "sslnegotiation": "direct",
        "ssl_min_protocol_version": "TLSv1.3",
    }
    assert not psql(tls, options)


@pytest.mark.parametrize(
    ("key", "value", "needs"),
    [
        ("gssencmode", "require", 12),
        ("channel_binding", "require", 13),
        ("ssl_min_protocol_version", "TLSv1.3", 13),
        ("ssl_max_protocol_version", "TLSv1.3", 13),
        ("require_auth", "scram-sha-256", 16),
        ("sslcertmode", "disable", 16),
        ("sslnegotiation", "direct", 17),
        ("min_protocol_version", "3.2", 18),
        ("oauth_scope", "openid", 18),
    ],
)
def test_an_old_program_never_ignores_a_protection(psql, postgres, key, value, needs):
    options = {key: value}
    complaint = psql(postgres, options, str(needs - 1))
    with pytest.raises(InputError, match=f"too old for {key}.*PostgreSQL {needs} or later"):
        protections.refuse_too_old("psql", complaint, options)
    assert "invalid connection option" not in psql(postgres, options, str(needs))


def test_an_old_program_may_ignore_a_preference(psql, postgres):
    options = {"channel_binding": "prefer", "gssencmode": "disable", "sslcertmode": "allow"}
    options |= {"sslnegotiation": "postgres", "sslsni": "0", "tcp_user_timeout": "60000"}
    assert not psql(postgres, options, "11")


def test_a_preference_reaches_a_program_that_knows_it():
    options = {"sslsni": "0", "gssencmode": "disable", "krbsrvname": "db"}
    variables = {"PGSSLSNI": "0", "PGGSSENCMODE": "disable", "PGKRBSRVNAME": "db"}
    assert portable(options, with_password=False)[2] == variables


def test_every_keyword_of_libpq_has_been_thought_about():
    """A new libpq may bring a protection, which must not be dropped or left to a variable."""
    may_be_ignored = {
        *("service", "password", "passfile", "sslpassword", "oauth_client_secret"),
        *("scram_client_key", "scram_server_key", "target_session_attrs", "load_balance_hosts"),
        *("fallback_application_name", "tcp_user_timeout", "replication", "sslkeylogfile"),
        *("sslcompression", "sslsni", "krbsrvname", "gsslib", "gssdelegation"),
        *("max_protocol_version", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslcrldir"),
    }
    text, _, variables = portable(dict.fromkeys(keywords(), "x"), with_password=False)
    # Every libpq reads this variable, and it keeps an application's settings out of argv.
    assert variables["PGOPTIONS"] == "x"
    in_text = {pair.partition("=")[0] for pair in text.split()}
    assert in_text == set(keywords()) - may_be_ignored - {"options"}


def revocation_list(certificates, path, revoked):
    """Write one that revokes the certificate of that name."""
    folder, now = Path(certificates.root).parent, datetime.now(UTC)
    key = serialization.load_pem_private_key((folder / "root.key").read_bytes(), None)
    certificate = x509.load_pem_x509_certificate((folder / f"{revoked}.crt").read_bytes())
    entry = x509.RevokedCertificateBuilder(certificate.serial_number, now).build()
    builder = x509.CertificateRevocationListBuilder(
        certificate.issuer, now - timedelta(days=1), now + timedelta(days=1)
    )
    signed = builder.add_revoked_certificate(entry).sign(key, hashes.SHA256())
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    assert run(["openssl", "rehash", path.parent]).status == 0


@pytest.mark.parametrize("where", ["sslcrl", "sslcrldir", "home"])
@pytest.mark.parametrize("revoked", ["server", "client"])
def test_only_a_revoked_server_is_refused(
    psql, tls, certificates, tmp_path, monkeypatch, where, revoked
):
    file = tmp_path / ".postgresql" / "root.crl"
    revocation_list(certificates, file, revoked)
    options = {"sslmode": "verify-ca", "sslrootcert": certificates.root}
    if where == "home":
        monkeypatch.setenv("HOME", str(tmp_path))
    else:
        options[where] = str(file if where == "sslcrl" else file.parent)
    complaint = psql(tls, options)
    assert "certificate verify failed" in complaint if revoked == "server" else not complaint


def test_the_authority_in_libpqs_own_folder_counts(psql, tls, certificates, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".postgresql").mkdir()
    root = tmp_path / ".postgresql" / "root.crt"
    root.write_text(Path(certificates.other_root).read_text())
    assert "certificate verify failed" in psql(tls, {"sslmode": "require"})
    root.write_text(Path(certificates.root).read_text())
    assert not psql(tls, {"sslmode": "require"})


def test_only_the_certificates_of_a_file_leave_this_machine(certificates, tmp_path):
    root, key = Path(certificates.root).read_text(), Path(certificates.client_key).read_text()
    (tmp_path / "bundle").write_text(f"# Főtanúsítvány\n{root}{key}", encoding="utf-8")
    options = {"sslrootcert": str(tmp_path / "bundle"), "sslkey": certificates.client_key}
    assert portable(options, with_password=True) == ("sslrootcert=root.crt", {"root.crt": root}, {})


def test_the_systems_authorities_are_the_other_machines_own():
    assert portable({"sslrootcert": "system"}, with_password=False)[0] == "sslrootcert=system"
