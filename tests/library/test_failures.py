"""A library that cannot be used is told by its cause, and only a damaged one is called so."""

import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from pgworkbench.library import files
from pgworkbench.library.failures import explain
from pgworkbench.system.file_systems import is_on_network
from pgworkbench.workbench.bench import Workbench
from tests.support.limited import limited_cli, with_mode
from tests.support.platforms import linux_only, posix_only
from tests.support.sample_runs import sample_run


@pytest.fixture
def library(home):
    with Workbench(home) as bench:
        bench.runs.store.add(sample_run(title="Mine"))
    return home / "library.sqlite"


def assert_not_blamed(text, cause):
    assert cause in text
    assert [word for word in ("damaged", "restore", "traceback") if word in text.lower()] == []


def journal_mode(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA journal_mode").fetchone()[0]


def mount(monkeypatch, *mounts):
    listed = [SimpleNamespace(mountpoint=str(at), fstype=kind, opts="rw") for at, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)


@linux_only
def test_a_disk_that_takes_no_more(library):
    assert_not_blamed(limited_cli("runs", largest_file=1000).stderr, "room")
    assert "Mine" in limited_cli("runs").stdout


def test_a_full_disk(library):
    with closing(sqlite3.connect(library)) as connection:
        connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError) as caught:
            connection.execute("INSERT INTO profile VALUES ('big', zeroblob(1000000))")
    assert_not_blamed(str(explain(caught.value, library)), "disk is full")


@posix_only
def test_a_read_only_home(library, home):
    with with_mode(home, 0o500):
        assert_not_blamed(limited_cli("runs").stderr, f"{home} is read-only")


@posix_only
def test_a_read_only_library_is_read_but_not_changed(library):
    with with_mode(library, 0o400):
        assert "Mine" in limited_cli("runs").stdout
        refused = limited_cli("library", "delete", 1)
    assert_not_blamed(refused.stderr, f"{library} is read-only")


@pytest.mark.parametrize("closed", ["library.sqlite", "."])
@posix_only
def test_a_library_that_is_closed_to_us(library, home, closed):
    cause = "may not be read"
    if os.geteuid() == 0:
        os.chown(home / closed, 54321, 54321)
        cause = "belongs to another user"
    with with_mode(home / closed, 0):
        assert_not_blamed(limited_cli("runs").stderr, cause)
        assert "Traceback" not in limited_cli("sandboxes", "list").stderr


def test_a_locked_library_is_not_restored_over(library, cli, home, tmp_path, monkeypatch):
    cli("library", "backup", tmp_path / "backup")
    monkeypatch.setattr(files, "BUSY_SECONDS", 0)
    restore = ("library", "restore-backup", tmp_path / "backup", "--yes")
    with closing(sqlite3.connect(library)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert_not_blamed(cli("library", "delete", 1).err, "locked")
        assert_not_blamed(cli(*restore).err, "locked")
    with closing(sqlite3.connect(library)) as other:
        other.execute("PRAGMA locking_mode = EXCLUSIVE")
        other.execute("BEGIN EXCLUSIVE")
        assert_not_blamed(cli("runs").err, "locked")
        assert_not_blamed(cli(*restore).err, "locked")
    assert list(home.glob("*.backup")) == []
    assert "Mine" in cli("runs").out


def test_a_damaged_library_is_called_so_and_left_alone(library, cli):
    cut = library.read_bytes()[:20_000]
    library.write_bytes(cut)
    answer = cli("runs")
    assert (answer.status, library.read_bytes()) == (2, cut)
    assert "is damaged" in answer.err
    assert "restore-backup" in answer.err


def test_wal_is_left_on_a_network_folder_and_taken_up_again_off_it(library, cli, home, monkeypatch):
    assert journal_mode(library) == "wal"
    mount(monkeypatch, ("/", "ext4"), (home, "nfs4"))
    assert cli("library", "edit", 1, "--title", "Far").status == 0
    assert journal_mode(library) == "delete"
    mount(monkeypatch, ("/", "ext4"))
    assert "Far" in cli("runs").out
    assert journal_mode(library) == "wal"


@posix_only
def test_the_innermost_and_latest_mount_counts(monkeypatch, tmp_path):
    far = tmp_path / "far"
    mount(monkeypatch, ("/", "xfs"), (far, "autofs"), (far, "fuse.sshfs"), (far / "ram", "tmpfs"))
    (tmp_path / "link").symlink_to(far)
    names = ("far/home", "link/home", "far/ram/home", "farther")
    assert [is_on_network(tmp_path / name) for name in names] == [True, True, False, False]
