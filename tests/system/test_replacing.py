"""Writing over a file."""

import os
import stat

import pytest

from pgworkbench.system.folders import replacing
from tests.support.machine import app, wait_for


def write(path, **options):
    with replacing(path, **options) as draft:
        draft.write_text("new")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_file_keeps_its_mode_and_owner(tmp_path, mode):
    path = tmp_path / "file"
    path.write_text("old")
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 54321, 54322)
    owner = (path.stat().st_uid, path.stat().st_gid)
    write(path)
    assert (path.read_text(), mode_of(path)) == ("new", mode)
    assert (path.stat().st_uid, path.stat().st_gid) == owner


def test_a_new_file_is_like_any_other_unless_it_is_private(tmp_path):
    plain, secret, long = tmp_path / "plain", tmp_path / "secret", tmp_path / ("n" * 255)
    plain.touch()
    write(long)
    write(secret, private=True)
    assert (mode_of(long), mode_of(secret)) == (mode_of(plain), 0o600)


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_followed(tmp_path, exists):
    (tmp_path / "elsewhere").mkdir()
    target, link = tmp_path / "elsewhere" / "file", tmp_path / "link"
    if exists:
        target.write_text("old")
    link.symlink_to("elsewhere/file")
    write(link)
    assert (link.is_symlink(), target.read_text()) == (True, "new")


def test_what_is_no_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    with pytest.raises(OSError, match="not a regular file"):
        write(tmp_path / "link")
    assert (tmp_path / "pipe").is_fifo()


def test_a_draft_is_private_and_does_not_outlive_a_kill(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    code = f"""
        from pathlib import Path
        from pgworkbench.system.folders import replacing
        with replacing(Path({str(path)!r})) as draft:
            draft.write_text("ne")
            print("writing")
            input()
    """
    with app(code) as process:
        process.stdout.readline()
        assert [mode_of(each) for each in tmp_path.iterdir() if each != path] == [0o700]
    wait_for(lambda: list(tmp_path.iterdir()) == [path])
    assert path.read_text() == "old"
