"""`--server` takes saved servers and kept sandboxes, so no two of them share a name."""

import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.servers import PasswordSource, Profile, Target

NOWHERE = "host=db.invalid"


@pytest.fixture(autouse=True)
def _nothing_is_kept_afterwards(bench):
    yield
    for name in bench.sandboxes.names():
        bench.sandboxes.remove(name)


def server(name, **fields):
    return Profile(name=name, options={"host": "db.invalid"}, **fields)


def names(bench):
    return [profile.name for profile in bench.servers.all()]


def plan_on(bench, name):
    return bench.experiments.plan(Request("unique-bloat", {}, (Target("server", name),)))


def test_a_sandbox_does_not_take_a_servers_name(cli, bench):
    bench.servers.add(server("People"))
    bench.servers.add(server("pg17"))
    answer = cli("sandboxes", "create", "17", "--name", "people")
    assert (answer.status, "saved server" in answer.err) == (2, True)
    assert cli("sandboxes", "create", "17").status == 0
    assert bench.sandboxes.names() == ["pg17-2"]


def test_a_server_that_is_saved_while_the_sandbox_is_made_keeps_its_name(bench):
    def save_meanwhile(text, _):
        if text.startswith("Creating"):
            bench.servers.add(server("people"))

    with pytest.raises(InputError, match="saved server"):
        bench.sandboxes.create("people", "17", progress=save_meanwhile)
    assert (names(bench), bench.sandboxes.names()) == (["people"], [])


def test_a_server_does_not_take_a_sandboxes_name(cli, bench, tmp_path):
    bench.sandboxes.create("people", "17")
    assert cli("servers", "add", "other", NOWHERE).status == 0
    for words in (("add", " People", NOWHERE), ("edit", "other", "--rename", "people")):
        assert "kept sandbox" in cli("servers", *words).err
    (tmp_path / "services").write_text("[PEOPLE]\nhost=people.invalid\n")
    cli("servers", "import", tmp_path / "services")
    cli("servers", "duplicate", "other")
    assert names(bench) == ["other", "other copy", "PEOPLE (2)"]


def test_a_restored_server_makes_way_with_its_password(cli, bench, tmp_path, memory_keyring):
    bench.servers.add(server("people", password_source=PasswordSource.KEYRING), "secret")
    bench.backups.save(tmp_path / "backup")
    bench.library.profiles.remove("people")
    bench.sandboxes.create("people", "17")
    answer = cli("library", "restore-backup", tmp_path / "backup", "--yes")
    assert ('is now "people (2)"' in answer.err, names(bench)) == (True, ["people (2)"])
    assert bench.servers.has_password(bench.servers.get("people (2)"))


def test_a_clash_that_is_stored_is_refused_until_it_is_resolved(cli, bench):
    bench.sandboxes.create("people", "17")
    bench.library.profiles.save(server("people"))
    with pytest.raises(InputError, match="servers edit people --rename"):
        plan_on(bench, "people")
    assert cli("servers", "edit", "people", "--label", "test").status == 0
    assert cli("servers", "edit", "people", "--rename", "staff").status == 0
    assert [list(plan_on(bench, name).targets) for name in ("people", "staff")] == [
        ["people"],
        ["staff"],
    ]
