"""The decisions of ./start and ./check. Installing itself is what every CI run does."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.scripts import importer_of

ROOT = Path(__file__).parents[1]


@pytest.fixture
def load(monkeypatch):
    yield from importer_of("bootstrap", monkeypatch)


@pytest.fixture
def package_manager(tmp_path, monkeypatch):
    """An ordinary user's PATH, on which sudo only notes that it was called."""
    for name in ("sudo", "apt-get"):
        (tmp_path / name).write_text('#!/bin/sh\n: > "$0.called"\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    return tmp_path / "sudo.called"


def type_in(monkeypatch, text, *, terminal):
    keyboard = io.StringIO(text)
    keyboard.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stdin", keyboard)


@pytest.mark.parametrize(("typed", "terminal"), [("y\n", False), ("\n", True), ("no\n", True)])
def test_without_a_yes_sudo_is_not_used(load, package_manager, monkeypatch, typed, terminal):
    type_in(monkeypatch, typed, terminal=terminal)
    with pytest.raises(load("terminal").SetupError, match=r"apt-get install \S+ absent$"):
        load("system_packages").ensure({"present": lambda: True, "absent": lambda: False})
    assert not package_manager.exists()


def test_after_a_yes_it_is_and_stdout_stays_empty(load, package_manager, monkeypatch, capfd):
    type_in(monkeypatch, "y\n", terminal=True)
    load("system_packages").ensure({"absent": package_manager.exists})
    assert package_manager.exists()
    assert capfd.readouterr().out == ""


def test_another_users_environment_is_left_alone(load, tmp_path, monkeypatch):
    environment, installed = load("environment"), []
    (tmp_path / ".venv").mkdir()
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    monkeypatch.setattr(environment, "ROOT", tmp_path)
    monkeypatch.setattr(environment, "user_folder", lambda: tmp_path / "mine")
    monkeypatch.setattr(environment, "_install", lambda venv, _: installed.append(venv))
    environment.prepare(())
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    environment.prepare(())
    assert installed == [tmp_path / ".venv", tmp_path / "mine" / "venv"]


def test_check_finds_its_checkout_through_a_link_from_any_folder(tmp_path):
    (tmp_path / "link").symlink_to(ROOT / "check")
    done = subprocess.run(["./link", "--help"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["Usage:", "./check"])


@pytest.fixture
def tools(load, tmp_path, monkeypatch):
    """The folder of ./check's programs, each of which notes its name in the file `ran`."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("python", "ruff", "mypy", "lint-imports", "pytest"):
        (folder / name).write_text(f"#!/bin/sh\necho {name} >> '{folder}/ran'\n")
        (folder / name).chmod(0o755)
    monkeypatch.setattr(load("environment"), "prepare", lambda extras: tmp_path)
    monkeypatch.setattr(load("environment"), "user_folder", lambda: tmp_path)
    monkeypatch.setattr(load("system_packages"), "TESTS", {})
    return folder


def test_check_names_a_step_that_fails_and_still_runs_the_tests(load, tools, capfd):
    (tools / "mypy").write_text("#!/bin/sh\nexit 1\n")
    assert load("check").main([]) == 1
    assert capfd.readouterr().err.endswith(
        "Failed: types for linux, types for win32, types for darwin.\n"
    )
    assert (tools / "ran").read_text().split()[-1] == "pytest"


def test_check_runs_no_test_without_its_downloads(load, tools):
    (tools / "python").write_text("#!/bin/sh\nexit 2\n")
    with pytest.raises(load("terminal").SetupError, match="PostgreSQL builds"):
        load("check").main([])
    assert "pytest" not in (tools / "ran").read_text()
