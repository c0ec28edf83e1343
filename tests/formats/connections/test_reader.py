import codecs
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import ServerLabel
from pgworkbench.formats.connections.reader import LIMIT, parse_connections, read_connections
from pgworkbench.servers.defaults import filed_password, resolve


def outputs(**values):
    wrapped = {k: {"sensitive": False, "type": "string", "value": v} for k, v in values.items()}
    return json.dumps(wrapped, indent=2)


def read(text):
    return summary(parse_connections(text, "file"))


def summary(listing):
    return [(found.profile.options, found.password) for found in listing.servers]


SERVICES = """\
[kiosk-prod]
host=k1.invalid,k2.invalid
  port=7001
port=7002
dbname=Küche # 2
password="p;w"
[kiosk-prod]
host=ignored.invalid
#[gone]
[socket]
host=/run/pg
"""
PGADMIN = {
    "Servers": {
        "1": {
            "Name": "Küche",
            "Group": "Production",
            "HostAddr": "192.0.2.5",
            "Port": 7001,
            "Username": "cook",
            "SSLMode": "require",
            "SSLCert": "<STORAGE_DIR>/.postgresql/postgresql.crt",
            "PasswordExecCommand": "print-token",
            "UseSSHTunnel": 1,
            "TunnelHost": "jump.invalid",
            "TunnelPort": "2222",
            "TunnelUsername": "me",
        },
        "2": {"Name": "b", "Service": "s", "ConnectionParameters": {"connect_timeout": 3}},
    }
}
DBEAVER = {
    "connections": {
        "a": {"provider": "mysql", "configuration": {"host": "my.invalid"}},
        "b": {
            "provider": "postgresql",
            "name": "By fields",
            "configuration": {
                "host": "f.invalid",
                "database": "d",
                "url": "jdbc:postgresql://stale.invalid/x",
                "type": "prod",
                "events": {"BEFORE_CONNECT": {"command": "print-token"}},
                "handlers": {
                    "ssh_tunnel": {"enabled": True, "properties": {"host": "jump", "port": 22.0}},
                    "postgre_ssl": {"enabled": True, "properties": {"sslMode": "verify-ca"}},
                },
            },
        },
        "c": {
            "provider": "postgresql",
            "configuration": {
                "host": "stale.invalid",
                "configurationType": "URL",
                "url": "jdbc:postgresql://u.invalid:7001/d",
                "user": "u",
            },
        },
    }
}
H = {"host": "h.invalid"}
HD = H | {"port": "7001", "dbname": "d", "user": "u"}
FILES = {
    "strings": (
        "postgres://u:p@h.invalid:7001/d\n\nredis://r.invalid\nhost=h.invalid dbname='Küche'\n",
        [(HD, "p"), (H | {"dbname": "Küche"}, None)],
    ),
    "one string on several lines": ("host=h.invalid port=7001\ndbname=d\nuser=u", [(HD, None)]),
    "services": (
        SERVICES,
        [
            ({"host": "k1.invalid,k2.invalid", "port": "7001", "dbname": "Küche # 2"}, '"p;w"'),
            ({"host": "/run/pg"}, None),
        ],
    ),
    "passwords": (
        "*:*:*:u:first\nh.invalid:7001:d:u:hidden\n\\:\\:1:*:\\*:a\\:b:c\\\\\\:d :tail\n",
        [(HD, "first"), ({"host": "::1", "dbname": "*", "user": "a:b"}, "c\\:d ")],
    ),
    "libpq's variables": (
        'set -a\nexport PGHOST=h.invalid # x\nPGPASSWORD=\'a #$B\'\nPGAPPNAME="x \\"y"\nPORT=1\n',
        [(H | {"application_name": 'x "y'}, "a #$B")],
    ),
    "an application's variables": (
        'KEY="two\nlines"\nDB_CONNECTION=pgsql\nDB_HOST=h.invalid\nDB_PORT=7001\nDB_DATABASE=d\n'
        "DB_USERNAME=u\nDB_PASSWORD=pa$word#1\nMAIL_HOST=m.invalid\nMAIL_USER=m\n"
        "REDIS_HOST=r.invalid\nREDIS_DB=0\n"
        "DATABASE_URL=postgres://${DB_USERNAME}@$DB_HOST:${DB_PORT}/${UNSET:-d}\n",
        [(HD, "pa$word#1")],
    ),
    "a JDBC URL with its credentials beside it": (
        "APP_DB_URL=jdbc:postgresql://h.invalid:7001/d\nAPP_DB_USERNAME=u\nAPP_DB_PASSWORD=p\n",
        [(HD, "p")],
    ),
    "pgAdmin": (
        json.dumps(PGADMIN, indent=1, ensure_ascii=False),
        [
            ({"hostaddr": "192.0.2.5", "port": "7001", "user": "cook", "sslmode": "require"}, None),
            ({"service": "s", "connect_timeout": "3"}, None),
        ],
    ),
    "DBeaver": (
        json.dumps(DBEAVER, indent=1),
        [
            ({"host": "f.invalid", "dbname": "d", "sslmode": "verify-ca"}, None),
            (HD | {"host": "u.invalid"}, None),
        ],
    ),
    "Terraform's separate outputs": (
        outputs(
            rds_address="h.invalid",
            rds_endpoint="h.invalid:7001",
            db_name="d",
            master_username="u",
            master_password="p",
            cluster_name="not a database",
            eks_cluster_endpoint="https://k8s.invalid",
            orders_db_host="my.invalid",
            orders_db_engine="mysql",
            subnets=["a", "b"],
        ),
        [(HD, "p")],
    ),
    "Terraform's strings and objects": (
        outputs(
            url="postgres://h.invalid?sslmode=require&user=u",
            dsn="host=a.invalid,b.invalid password=p",
            postgres={"host": "h.invalid", "port": 7001},
        ),
        [
            (H | {"sslmode": "require", "user": "u"}, None),
            ({"host": "a.invalid,b.invalid"}, "p"),
            (H | {"port": "7001"}, None),
        ],
    ),
}
SAVINGS = {
    "plain": str.encode,
    "Notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "ANSI": lambda text: text.encode("cp1252"),
    "with a title": lambda text: f"\nOur database servers\n\n{text}\n\n".encode(),
    "fenced": lambda text: f"```text\n{text}\n```\n".encode(),
}


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_is_told_by_content_however_it_was_saved(kind, tmp_path):
    text, expected = FILES[kind]
    for saving, encode in SAVINGS.items():
        (tmp_path / "file").write_bytes(encode(text))
        assert summary(read_connections(tmp_path / "file")) == expected, saving


@pytest.mark.parametrize(
    ("document", "name", "tunnel"),
    [(PGADMIN, "Küche", "me@jump.invalid:2222"), (DBEAVER, "By fields", "jump")],
)
def test_names_labels_and_tunnels_come_along_but_no_command(document, name, tunnel):
    listing = parse_connections(json.dumps(document), "file")
    profile = listing.servers[0].profile
    assert (profile.name, profile.label, profile.ssh_tunnel) == (
        name,
        ServerLabel.PRODUCTION,
        tunnel,
    )
    assert "print-token" not in f"{listing.servers} {listing.notices}"
    assert any("command" in notice for notice in listing.notices)


def test_a_label_is_guessed_from_whole_words():
    text = "".join(f"[{name}]\nhost=h\n" for name in ("eu_PROD", "pre-prod", "products"))
    labels = [found.profile.label for found in parse_connections(text, "file").servers]
    assert labels == [ServerLabel.PRODUCTION, ServerLabel.TEST, ServerLabel.DEVELOPMENT]


def test_a_password_from_a_command_is_left_out():
    assert read("PGHOST=h.invalid\nPGPASSWORD=$(print-token)\n") == [(H, None)]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("postgres://h\n\npostgres://u:s3cr3t@x@h", 3),
        ("host=a user=u\nhost=b\nuser=v password=s3cr3t", 3),
        ("[a]\nhost=h\npassword = s3cr3t", 3),
        ("[a]\n; s3cr3t", 2),
        ("[a]\nservice=b", 2),
        ("[a]\nhost=h\n[b\nhost=i", 3),
        ("[a]\nhost=h\n\nport=5432 # main", 4),
        ("[a]\nHost=h", 2),
        ("host=h\n[a]\nhost=i", 1),
        ("h:1:d:u:p\nh:1:d:s3cr3t", 2),
        ("# note\nh:s3cr3t:d:u:p", 2),
        ("PGHOST=h\nPGPASSWORD='s3cr3t\n", 2),
        ("PGHOST=h\n\ns3cr3t\n", 3),
        ("A=1\nDATABASE_URL=postgres://u:${ELSEWHERE}@h", 2),
        ("PGUSER=u\nPGHOST=`hostname`", 2),
        ('{\n"Servers": {\n"1": {"Host": "h"},\n"2": {"Name": "s3cr3t"}}}', 4),
        ('{\n"Servers": {\n"1": {"Host": "h"},\n"1": {"Host": "i"}}}', 4),
        ('{\n"Servers": {\n"1": {"Host": "h", "UseSSHTunnel": 1, "TunnelHost": "-v"}}}', 3),
        ('{\n"Servers": {\n"1": []}}', 3),
        ('{\n"a": {"value": "s3cr3t', 2),
        (outputs(db_endpoint="h:1", db_port=2), 7),
        (outputs(db_host="one.invalid", db_address="two.invalid"), 7),
        ("\ns3cr3t\n", 2),
        pytest.param('{"a":' * 100_000, 1, id="deep"),
        pytest.param("a " * 500_000, 1, id="one long line"),
        pytest.param("A=1\n" + " " * 1_000_000 + "x", 2, id="one wide gap"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_line(text, line):
    with pytest.raises(InputError, match=f"^file, line {line}: ") as caught:
        read(text)
    assert "s3cr3t" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["", "# none\n", "{}", "DB_HOST=h\nDB_PORT=3306\n", "URL=mysql://h/d", "*:*:*:u:p"]
)
def test_a_file_without_a_server_is_refused(text):
    with pytest.raises(InputError, match="names no PostgreSQL server"):
        read(text)


def test_limits(tmp_path):
    (tmp_path / "big").write_bytes(b"#" * (LIMIT + 1))
    with pytest.raises(InputError, match="the limit"):
        read_connections(tmp_path / "big")
    with pytest.raises(InputError, match="line 2001: The limit is 2,000 servers"):
        read("".join(f"h{n}:1:d:u:p\n" for n in range(2001)))
    with pytest.raises(InputError, match="20,000 lines"):
        read("postgres://h\n" * 20_001)


def test_a_service_is_read_as_libpq_reads_it(tmp_path, monkeypatch):
    (tmp_path / "services").write_bytes(SERVICES.encode())
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    options, password = read(SERVICES)[0]
    assert (options | {"password": password}).items() <= resolve({"service": "kiosk-prod"}).items()


fields = st.text(":\\*# aü", min_size=1, max_size=6)


@given(dbname=fields, user=fields, password=fields)
def test_a_password_file_is_read_as_libpq_reads_it(home, dbname, user, password):
    line = ":".join(
        ["h", "1", *(re.sub(r"([:\\*])", r"\\\1", f) for f in (dbname, user, password))]
    )
    (home / "pgpass").touch(0o600)
    (home / "pgpass").write_text(f"{line}\n", "utf-8")
    ((options, found),) = read(line)
    assert (options["dbname"], options["user"], found) == (dbname, user, password)
    assert filed_password(options) == password


@given(st.sampled_from(list(FILES)), st.data())
def test_a_damaged_file_gives_servers_or_a_clear_error(kind, data):
    text = FILES[kind][0]
    start = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.text("\"'{}[]=:\\$\n\0 x", max_size=3))
    try:
        outcome = read(text[:start] + damage + text[start + data.draw(st.integers(0, 9)) :])
    except InputError as error:
        outcome = error.message.startswith(("file, line ", "file names no"))
    assert outcome


@pytest.mark.parametrize("bare", ["DEBUG", "  DEBUG", "no_proxy"])
@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_name_with_no_value_is_skipped_in_a_dotenv_file(bare, line):
    lines = ["PGHOST=h.invalid", "PGUSER=cook"]
    lines.insert(line - 1, bare)
    listing = parse_connections("\n".join(lines), ".env")
    assert summary(listing) == [({"host": "h.invalid", "user": "cook"}, None)]
    assert listing.notices == [f"Line {line}: Skipped a name that has no value."]
