import pytest
from msgspec.structs import replace

from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.domain.records.servers import PasswordSource, Profile, ServerLabel
from pgworkbench.servers.conninfo import format_conninfo
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.servers import NO_KEYRING
from tests.support.postgres import MARKER_PASSWORD


@pytest.fixture
def servers(bench):
    return bench.servers


@pytest.fixture
def restarted(home):
    with Workbench(home) as other:
        yield other.servers


def test_a_password_goes_to_the_keyring_and_follows_its_server(
    servers, restarted, plain_database, memory_keyring, home
):
    assert servers.add(Profile(name="a", options=plain_database.options), MARKER_PASSWORD) == []
    stored = b"".join(file.read_bytes() for file in home.glob("library*"))
    assert plain_database.options["dbname"].encode() in stored
    assert MARKER_PASSWORD.encode() not in stored
    servers.edit("a", replace(servers.get("a"), name="b"))
    copy = servers.duplicate("b")
    servers.remove("b")
    assert restarted.test(copy.name).capabilities.role == plain_database.options["user"]
    assert len(memory_keyring.entries) == 1
    servers.edit(copy.name, replace(copy, password_source=PasswordSource.ASK))
    assert memory_keyring.entries == {}


def test_without_a_keyring_a_password_lasts_for_the_process(servers, restarted, plain_database):
    profile = Profile(name="a", options=plain_database.options)
    assert servers.add(profile, MARKER_PASSWORD) == [NO_KEYRING]
    assert not servers.has_password(servers.get("a"))
    servers.test("a")
    with pytest.raises(PasswordNeeded) as caught:
        restarted.test("a")
    restarted.remember_password(caught.value.server, MARKER_PASSWORD)
    restarted.test("a")


def test_a_keyring_that_writes_plain_files_is_not_used(servers, memory_keyring):
    memory_keyring.priority = 0.5
    assert servers.add(Profile(name="a", options={"host": "h"}), "p") == [NO_KEYRING]
    assert memory_keyring.entries == {}


def test_a_locked_keyring_loses_no_server(servers, memory_keyring):
    memory_keyring.entries = None  # Every call now raises.
    assert servers.add(Profile(name="a", options={"host": "h"}), "p") == [NO_KEYRING]
    assert servers.get("a").password_source is PasswordSource.ASK


def test_a_connection_string_is_not_saved_and_its_password_can_be_corrected(
    servers, plain_database
):
    text = format_conninfo(plain_database.options | {"password": "wrong"})
    with pytest.raises(PasswordNeeded) as caught:
        servers.test(text)
    servers.remember_password(caught.value.server, MARKER_PASSWORD)
    assert servers.test(text).profile.name == "{host}:{port}/{dbname}".format(
        **plain_database.options
    )
    assert servers.all() == []


def test_a_rename_onto_another_server_changes_nothing(servers, memory_keyring):
    for name in "ab":
        servers.add(Profile(name=name, options={"host": "h"}), f"of {name}")
    before = servers.all(), dict(memory_keyring.entries)
    with pytest.raises(InputError, match="already saved"):
        servers.edit("a", replace(servers.get("a"), name="b"), "new")
    assert (servers.all(), memory_keyring.entries) == before


@pytest.mark.parametrize(
    "fields",
    [
        {"name": " "},
        {"name": "postgres://u:p@h"},
        {"options": {}},
        {"options": {"host": "h", "password": "p"}},
        {"ssh_tunnel": "-v"},
        {"password_source": PasswordSource.COMMAND},
    ],
)
def test_a_bad_profile_is_not_saved(servers, fields):
    with pytest.raises(InputError):
        servers.add(Profile(**{"name": "a", "options": {"host": "h"}} | fields))
    assert servers.all() == []


def test_an_unknown_name_suggests_the_nearest_but_never_repeats_a_password(servers):
    servers.add(Profile(name="staging", options={"host": "h"}))
    with pytest.raises(InputError, match='Did you mean "staging"'):
        servers.endpoint("stagign")
    with pytest.raises(InputError) as caught:
        servers.endpoint(f"u:{MARKER_PASSWORD}@h/d")
    assert MARKER_PASSWORD not in str(caught.value)


def test_importing_twice_adds_nothing_and_takes_no_saved_name(servers, tmp_path):
    servers.add(Profile(name="a", options={"host": "mine"}))
    (tmp_path / "file").write_text("[a]\nhost=h\n[b]\nhost=h\nsslmode=require\n[c]\nhost=h\n")
    preview = servers.preview(tmp_path / "file")
    servers.take(preview.candidates)
    servers.take(preview.candidates)
    servers.edit("b", replace(servers.get("b"), name="renamed"))
    servers.take(servers.preview(tmp_path / "file").candidates)
    assert [profile.name for profile in servers.all()] == ["a", "a (2)", "renamed"]


def test_libpqs_own_password_file_needs_no_keyring(servers, home):
    (home / "pgpass").touch(0o600)
    (home / "pgpass").write_text("h:1:d:u:p\n")
    assert servers.take(servers.preview(home / "pgpass").candidates) == []
    assert servers.get("h:1/d").password_source is PasswordSource.LIBPQ


@pytest.mark.parametrize(
    ("saved", "tunnel", "text", "same"),
    [
        ({"host": "DB.invalid."}, "", "postgres://other@db.invalid:5432/other", True),
        ({"host": "a,b", "port": "1,2"}, "", "host=b port=2", True),
        ({"host": "a,b", "port": "1,2"}, "", "host=b port=1", False),
        ({"host": "/run/pg", "port": "1"}, "", "host=::1 port=1", True),
        ({"host": "db", "hostaddr": "192.0.2.1"}, "", "host=192.0.2.1", True),
        ({"service": "crm"}, "", "host=crm.invalid port=7", True),
        ({"host": "crm.invalid", "port": "7"}, "", "service=crm", True),
        ({"service": "gone"}, "", "host=h", False),
        ({"host": "localhost"}, "me@db.invalid", "host=db.invalid", True),
        ({"host": "localhost"}, "me@db.invalid", "host=localhost", False),
    ],
)
def test_production_is_known_by_its_address(servers, home, monkeypatch, saved, tunnel, text, same):
    (home / "services").write_text("[crm]\nhost=crm.invalid\nport=7\n")
    monkeypatch.setenv("PGSERVICEFILE", str(home / "services"))
    servers.add(
        Profile(name="live", options=saved, label=ServerLabel.PRODUCTION, ssh_tunnel=tunnel)
    )
    assert servers.production_name(servers.resolve(text)) == ("live" if same else None)


def test_once_reached_production_is_known_by_another_route(servers, restarted, database, pgbouncer):
    profile = Profile(name="live", options=database.options, label=ServerLabel.PRODUCTION)
    servers.add(profile, database.password)
    pooled = pgbouncer.pooled(database).conninfo
    assert servers.test(pooled).production is None
    assert servers.test("live").production == "live"
    assert restarted.test(pooled).production == "live"
    servers.edit("live", replace(profile, options={"host": "127.0.0.1", "port": "1"}))
    assert servers.test(pooled).production is None


def test_production_is_known_by_what_its_name_resolves_to(servers, database):
    options = database.options | {"host": "127.1"}  # Only the resolver sees loopback in this.
    servers.add(Profile(name="live", options=options, label=ServerLabel.PRODUCTION))
    assert servers.test(database.conninfo).production == "live"
