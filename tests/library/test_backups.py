"""A backup that was saved restores, over whatever has become of the library."""

import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from pgworkbench.domain.records.servers import Profile
from pgworkbench.domain.records.undo import Remove
from pgworkbench.workbench.bench import Workbench
from tests.support.limited import limited_cli, with_mode
from tests.support.platforms import linux_only, posix_only
from tests.support.sample_runs import sample_run

SERVER = Profile(name="shop", options={"host": "db.invalid"})
PAGE = 4096


@pytest.fixture
def library(home):
    return home / "library.sqlite"


@pytest.fixture
def backup(home, tmp_path):
    """Of a library that has since gained a run, done one step of its journal and noted another."""
    path = tmp_path / "backup.sqlite"
    with Workbench(home) as bench:
        journal = bench.library.journal
        bench.runs.store.add(sample_run(title="Old"))
        step = journal.add("one", SERVER, Remove("schema", "then", "mark"))
        bench.backups.save(path)
        journal.done(step)
        journal.add("two", SERVER, Remove("schema", "now", "mark"))
        bench.runs.store.add(sample_run(title="New"))
    return path


def titles(cli):
    return [run["title"] for run in cli("runs", "--json").json]


def owed(home):
    with Workbench(home) as bench:
        return [entry.step.name for entry in bench.library.journal.abandoned()]


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def spoil(path, name):
    """Overwrite the first page of a table or an index."""
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (page,) = connection.execute(query, (name,)).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(b"\xff" * PAGE)


def swap_bytes(path, old, new, count=1):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, count))


def another_programs(path):
    path.unlink()
    execute(path, "CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")


# What befalls a library, and the steps that are owed after a backup is restored over it.
MISHAPS = {
    "a bad page": (lambda path: spoil(path, "chunk"), ["now"]),
    "a bad journal": (lambda path: spoil(path, "undo"), ["then"]),
    "a wrong index": (lambda path: swap_bytes(path, b"completed", b"cancelled"), ["now"]),
    "a garbled schema": (
        # Each time, since some builds of SQLite leave an old copy in free space.
        lambda path: swap_bytes(path, b"CREATE TABLE log", b"CREATE \xff\xfeBLE log", -1),
        ["now"],
    ),
    "a bad header": (lambda path: swap_bytes(path, b"3\0\x10\0\2", b"3\0\x10\0\7"), ["now"]),
    "a lost table": (lambda path: execute(path, "DROP TABLE mark"), ["now"]),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[: -2 * PAGE]), ["now"]),
    "text": (lambda path: path.write_text("Dear Ann"), ["then"]),
    "foreign": (another_programs, ["then"]),
    "newer": (lambda path: execute(path, "UPDATE alembic_version SET version_num='9999'"), ["now"]),
    "empty": (lambda path: path.write_bytes(b""), ["then"]),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_backup_restores_over_anything(backup, library, home, cli, mishap):
    befall, steps = MISHAPS[mishap]
    befall(library)
    before = library.read_bytes()
    answer = cli("library", "restore-backup", backup, "--yes")
    assert (answer.status, titles(cli), owed(home)) == (0, ["Old"], steps)
    (kept,) = home.glob("*.backup")
    assert (kept.read_bytes(), str(kept) in answer.err) == (before, True)
    assert ("clean-up list" in answer.err) == (steps != ["now"])


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_bad_backup_changes_nothing(backup, home, cli, mishap):
    execute(backup, "PRAGMA journal_mode = WAL")
    MISHAPS[mishap][0](backup)
    answer = cli("library", "restore-backup", backup, "--yes")
    assert (answer.status, titles(cli), list(home.glob("*.backup"))) == (2, ["New", "Old"], [])
    assert answer.err.startswith(f"pgworkbench: {backup} ")


@pytest.mark.parametrize("mishap", ["a bad page", "a wrong index", "a garbled schema", "cut short"])
def test_a_damaged_library_does_not_replace_a_good_backup(backup, library, cli, mishap):
    good = backup.read_bytes()
    MISHAPS[mishap][0](library)
    answer = cli("library", "backup", backup, "--yes")
    assert (answer.status, backup.read_bytes()) == (2, good)
    assert f"{library} is damaged" in answer.err
    assert list(backup.parent.iterdir()) == [backup]


def test_a_restore_over_a_healthy_library_can_be_undone(backup, home, bench, cli):
    restored = bench.backups.restore(backup)
    assert (titles(cli), owed(home), restored.notices) == (["Old"], ["now"], [])
    assert restored.can_undo
    bench.backups.restore(restored.kept)
    assert (titles(cli), owed(home)) == (["New", "Old"], ["now"])


def test_a_step_of_a_newer_version_is_left_out_and_said(backup, library, home, bench):
    execute(
        library,
        """UPDATE alembic_version SET version_num = '9999';
        INSERT INTO undo (owner, server, step) SELECT owner, server, '{"type":"new"}' FROM undo""",
    )
    assert len(bench.backups.restore(backup).notices) == 1
    assert owed(home) == ["now", "then"]


def test_a_released_library_restores_into_a_new_home(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PGWORKBENCH_HOME", str(tmp_path / "new"))
    released = Path(__file__).parents[1] / "fixtures" / "v1" / "library.sqlite"
    assert cli("library", "restore-backup", released, "--yes").err == "Restored.\n"
    assert len(titles(cli)) == 1


@posix_only
def test_a_library_that_is_open_elsewhere_follows_the_restore(backup, library, bench, cli):
    spoil(library, "chunk")
    assert len(bench.runs.list()) == 2
    assert limited_cli("library", "restore-backup", backup, "--yes").returncode == 0
    bench.runs.store.add(sample_run(title="Later"))
    assert titles(cli) == ["Later", "Old"]


def test_nothing_is_restored_under_a_run(backup, bench, cli):
    with bench.library.owners.holding("queued"):
        assert "in progress" in cli("library", "restore-backup", backup, "--yes").err
    assert titles(cli) == ["New", "Old"]


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
@posix_only
def test_a_backup_restores_from_a_read_only_folder(backup, cli, mode):
    execute(backup, f"PRAGMA journal_mode = {mode}")
    with with_mode(backup, 0o400), with_mode(backup.parent, 0o500):
        assert limited_cli("library", "backup", backup.parent / "no").returncode == 2
        assert limited_cli("library", "restore-backup", backup, "--yes").returncode == 0
    assert (titles(cli), list(backup.parent.iterdir())) == (["Old"], [backup])


def test_a_copy_of_an_open_library_restores_with_its_log(bench, home, cli, tmp_path):
    bench.runs.store.add(sample_run(title="Only in the log"))
    for name in ("library.sqlite", "library.sqlite-wal"):
        shutil.copyfile(home / name, tmp_path / name)
    bench.runs.store.add(sample_run(title="Later"))
    bench.backups.restore(tmp_path / "library.sqlite")
    assert titles(cli) == ["Only in the log"]


@posix_only
def test_backups_are_private_and_not_in_wal_mode(backup, bench, tmp_path):
    older = tmp_path / "older.sqlite"
    older.touch()
    older.chmod(0o644)
    bench.backups.save(older)
    for path in (backup, older, bench.backups.restore(backup).kept):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert path.read_bytes()[18:20] == b"\x01\x01"


@pytest.mark.parametrize("name", ["library.sqlite", "library.sqlite-wal", "library.lock"])
@posix_only
def test_a_backup_never_replaces_a_file_of_the_library(backup, home, cli, tmp_path, name):
    (tmp_path / "link").symlink_to(home / name)
    assert "library itself" in cli("library", "backup", tmp_path / "link", "--yes").err
    assert titles(cli) == ["New", "Old"]


@linux_only
def test_a_backup_that_does_not_fit_is_not_saved(backup, tmp_path):
    answer = limited_cli("library", "backup", tmp_path / "big", largest_file=40_000)
    assert (answer.returncode, list(tmp_path.iterdir())) == (2, [backup])
    assert f"Cannot write {tmp_path / 'big'}" in answer.stderr
