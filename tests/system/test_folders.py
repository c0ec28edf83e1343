import os
import stat

import pytest

from pgworkbench.domain.errors import Cancelled, InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.system import accounts
from pgworkbench.system.folders import disk_bytes, locked, private_folder, replacing
from pgworkbench.system.platforms.interface import Account
from tests.support.machine import empty_cache


def test_a_private_folder_is_closed_and_then_gone():
    with private_folder() as folder:
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert not folder.exists()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def fail_halfway():
        with replacing(path) as draft:
            draft.write_text("ne")
            raise InputError("Halfway.")

    with pytest.raises(InputError):
        fail_halfway()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_waiting_for_a_lock_can_be_stopped(tmp_path):
    stop = Stop()
    with (
        locked(tmp_path / "lock", Stop()),
        pytest.raises(Cancelled),
        locked(tmp_path / "lock", stop, waiting=stop.request),
    ):
        pass


def test_hard_links_count_once(tmp_path):
    (tmp_path / "one").write_bytes(bytes(1000))
    (tmp_path / "same").hardlink_to(tmp_path / "one")
    (tmp_path / "other").write_bytes(bytes(24))
    assert disk_bytes(tmp_path, tmp_path / "absent") == 1024


def test_a_closed_folder_gets_a_stand_in_and_stays_closed(monkeypatch):
    with empty_cache() as cache:
        stranger = Account(os.geteuid() + 1, os.getegid() + 1)
        monkeypatch.setattr(accounts, "server_account", lambda: stranger)
        assert accounts.reachable(cache / "a") == cache / "a"
        cache.mkdir(mode=0o700)
        first, second = (accounts.reachable(cache / name) for name in "ab")
        assert first != second
        assert cache not in first.parents
        assert first == accounts.reachable(cache / "a")
        assert stat.S_IMODE(cache.stat().st_mode) == 0o700
