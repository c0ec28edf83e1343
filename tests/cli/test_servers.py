import io
import json
import sys

import pytest

from pgworkbench.domain.records.servers import PasswordSource, ServerLabel
from pgworkbench.servers.conninfo import format_conninfo
from tests.support.postgres import MARKER_PASSWORD

URI = f"postgres://u:{MARKER_PASSWORD}@h.invalid/d?schema=x"
SHOWN = {"host": "h.invalid", "port": None, "dbname": "d", "user": "u", "sslmode": None}


def test_add_list_and_remove(cli, memory_keyring):
    name = "-it's <b> 100%"
    added = cli("servers", "add", "--", name, URI)
    assert added.status == 0
    assert '"schema"' in added.err
    assert cli("servers", "list", "--json").json == [{"name": name, **SHOWN, "has_password": True}]
    listed = cli("servers", "list").out
    assert name in listed
    assert MARKER_PASSWORD not in listed + added.out + added.err
    assert cli("servers", "add", "--", name, URI).status == 2
    assert cli("servers", "remove", "--", name).status == 0
    assert (cli("servers", "list", "--json").json, memory_keyring.entries) == ([], {})
    assert cli("servers", "remove", "--", name).status == 2


def test_has_password_is_of_the_file_in_a_dry_run_and_else_of_what_was_kept(cli, tmp_path):
    (tmp_path / "file").write_text(URI)
    expected = {"name": "h.invalid/d", **SHOWN, "has_password": True}
    assert cli("servers", "import", tmp_path / "file", "--dry-run", "--json").json == [expected]
    assert cli("servers", "list", "--json").json == []
    first, second = (cli("servers", "import", tmp_path / "file", "--json") for _ in range(2))
    assert "no password was saved" in first.err
    assert "Added 0 servers; 1 already saved" in second.err
    assert (
        first.json == cli("servers", "list", "--json").json == [expected | {"has_password": False}]
    )


@pytest.mark.parametrize("name", ["👩\u200d💻 \U0001fae8", "本番\u3000DB", "می\u200cخواهم"])
def test_a_name_may_be_in_any_script(cli, tmp_path, name):
    assert cli("servers", "add", name, "host=a.invalid").status == 0
    servers = {"1": {"Name": f"{name} 2", "Host": "b.invalid"}}
    (path := tmp_path / "servers.json").write_text(json.dumps({"Servers": servers}))
    assert cli("servers", "import", path).status == 0
    assert [each["name"] for each in cli("servers", "list", "--json").json] == [name, f"{name} 2"]


@pytest.mark.parametrize("odd", ["\x1b", "\u202e", "\udce9"])
def test_a_control_character_is_refused_in_a_name_and_left_out_of_a_files(cli, tmp_path, odd):
    assert cli("servers", "add", f"a{odd}b", "host=a.invalid").status == 2
    servers = {"1": {"Name": f"a{odd}b", "Host": "b.invalid"}}
    (path := tmp_path / "servers.json").write_text(json.dumps({"Servers": servers}))
    answer = cli("servers", "import", path, "--json")
    assert (answer.json[0]["name"], "control characters" in answer.err) == ("ab", True)


def test_a_broken_file_imports_nothing(cli, tmp_path):
    (tmp_path / "file").write_text(f"{URI}\npostgres://u:{MARKER_PASSWORD}@x@h")
    answer = cli("servers", "import", tmp_path / "file", "--json")
    assert (answer.status, answer.out) == (2, "")
    assert "line 2" in answer.err
    assert MARKER_PASSWORD not in answer.err
    assert cli("servers", "list", "--json").json == []


def test_swapped_arguments_do_not_repeat_the_password(cli):
    for arguments in (("add", URI, "name"), ("add", URI, URI), ("remove", URI)):
        answer = cli("servers", *arguments)
        assert answer.status == 2
        assert MARKER_PASSWORD not in answer.err


def test_a_server_behind_a_tunnel_with_a_password_command(cli, sshd, plain_database, tmp_path):
    (tmp_path / "token").write_text(MARKER_PASSWORD)
    flags = ("--ssh-tunnel", sshd.destination, "--password-command", f"cat {tmp_path}/token")
    cli("servers", "add", "far", format_conninfo(plain_database.options), *flags)
    found = cli("servers", "test", "far", "--json").json
    role = plain_database.options["user"]
    assert (found["name"], found["role"], found["create_database"]) == ("far", role, False)
    assert f'ALTER ROLE "{role}" CREATEDB;' in [right["grant"] for right in found["missing_rights"]]


def test_a_test_shows_the_version_or_exits_2(cli, postgres, plain_database):
    shown = cli("servers", "test", plain_database.conninfo).out
    assert f"PostgreSQL {postgres.build.version}" in shown
    assert "GRANT pg_read_all_stats" in shown
    refused = cli("servers", "test", format_conninfo(plain_database.options))
    assert refused.status == 2
    assert "needs a password" in refused.err


def test_edit_changes_only_what_is_named(cli, bench, memory_keyring, monkeypatch):
    cli("servers", "add", "a", "host=h", "--label", "TEST", "--password-command", "true")
    cli("servers", "edit", "a", "--rename", "b", "--restart-command", "r", "--ssh-machine", "m")
    profile = bench.servers.get("b")
    assert (profile.label, profile.password_source) == (ServerLabel.TEST, PasswordSource.COMMAND)
    assert (profile.restart_command, profile.ssh_machine) == ("r", "m")
    monkeypatch.setattr(sys, "stdin", io.StringIO("typed\n"))
    edited = cli("servers", "edit", "b", "host=i", "--read-password", "--json").json
    assert (edited["host"], list(memory_keyring.entries.values())) == ("i", ["typed"])
    assert cli("servers", "duplicate", "b", "--json").json == edited | {"name": "b copy"}
