"""Kept sandboxes in a home that was copied or moved."""

import re
import subprocess
from pathlib import Path

import psycopg
import pytest

from pgworkbench.domain.errors import InputError
from pgworkbench.sandboxes import kept
from pgworkbench.system.folders import disk_temp_folder, private_folder
from pgworkbench.workbench.bench import Workbench

pytestmark = pytest.mark.slow


@pytest.fixture
def place():
    """For homes that the server's account can enter. Its servers end with the test."""
    with private_folder(disk_temp_folder()) as folder:
        folder.chmod(0o755)
        yield folder
        for home in folder.glob("*/sandboxes"):
            for name in sandboxes(home.parent).names():
                sandboxes(home.parent).remove(name)


@pytest.fixture(params=["inside", "outside", "outside, with no note"])
def where(request):
    return request.param


@pytest.fixture
def original(place, where, monkeypatch):
    """A home with a running sandbox, whose data is outside it as root's may be, or inside."""
    home = place / "original"
    home.mkdir()
    home.chmod(0o755)
    with monkeypatch.context() as patch:
        if where != "inside":
            patch.setattr(kept, "reachable", lambda _: place / "stand-in")
        with Workbench(home) as bench:
            bench.sandboxes.create("shop", "17")
    ask(home, "CREATE TABLE mark AS SELECT 'original' AS home")
    if where == "outside, with no note":
        (note,) = place.glob("stand-in/*.home")
        note.unlink()
    return home


def sandboxes(home):
    return Workbench(home).sandboxes


def ask(home, statement="TABLE mark"):
    with psycopg.connect(sandboxes(home).get("shop").conninfo) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def copy_of(home, name="copy"):
    subprocess.run(["cp", "-a", home, home.with_name(name)], check=True)
    return home.with_name(name)


def test_a_copy_never_touches_the_originals_sandbox(original, where):
    copy = copy_of(original)
    assert sandboxes(copy).connection("shop") is None
    if where == "inside":
        sandboxes(copy).stop("shop")
        sandboxes(copy).start("shop")
        ask(copy, "UPDATE mark SET home = 'copy'")
        assert ask(copy) == "copy"
    else:
        for act in (sandboxes(copy).stop, sandboxes(copy).start):
            with pytest.raises(InputError, match="copied from"):
                act("shop")
    sandboxes(copy).remove("shop")
    assert [path.name for path in (copy / "sandboxes").iterdir()] == ["lock"]
    assert ask(original) == "original"


def test_a_moved_home_keeps_its_sandbox_also_from_an_earlier_copy(original):
    copy = copy_of(original)
    moved = original.rename(original.with_name("moved"))
    assert sandboxes(moved).get("shop").running
    assert not sandboxes(moved).stop("shop").running
    data = Path(sandboxes(moved).start("shop").data)
    sandboxes(copy).remove("shop")
    assert ask(moved) == "original"
    sandboxes(moved).remove("shop")
    assert not data.parent.exists()
    assert list(moved.parent.glob("stand-in/*")) == []


def test_a_home_moved_to_another_disk_keeps_its_sandbox(original):
    sandboxes(original).stop("shop")
    moved = copy_of(original, "moved")
    subprocess.run(["rm", "-r", original], check=True)
    sandboxes(moved).start("shop")
    assert ask(moved) == "original"


@pytest.mark.parametrize("where", ["outside, with no note"])
def test_where_a_move_cannot_be_told_from_a_copy_the_advice_works(original):
    moved = copy_of(original, "moved")
    subprocess.run(["rm", "-r", original], check=True)
    with pytest.raises(InputError) as refusal:
        sandboxes(moved).stop("shop")
    text, file = re.search(r"write (.*) into the file (.*)\.", refusal.value.hint).groups()
    Path(file).write_text(f"{text}\n")
    assert ask(moved) == "original"
    assert not sandboxes(moved).stop("shop").running
