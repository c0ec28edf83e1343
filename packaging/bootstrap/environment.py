"""The virtual environment: `.venv` in the checkout, or one of the user's own if that is taken."""

import hashlib
import importlib.util
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import host
import system_packages
from terminal import SetupError, say, succeeds

ROOT = Path(__file__).resolve().parents[2]
_STAMP = "pgworkbench-stamp.json"


def prepare(extras: Sequence[str]) -> Path:
    """An environment with the app and `extras`. Installs only if the requirements have changed."""
    with host.locked(ROOT / "pyproject.toml"):  # Two terminals may start at once.
        venv = ROOT / ".venv"
        if not _is_current(venv, extras) and not _may_change(venv):
            venv = user_folder() / "venv"
        if not _is_current(venv, extras):
            _install(venv, extras)
        return venv


def user_folder() -> Path:
    """This user's own place for this checkout."""
    name = f"pgworkbench-checkout-{host.user_id()}-{_digest(os.fsencode(ROOT))[:12]}"
    for folder in (Path(host.cache_folder(), name), Path(tempfile.gettempdir(), name)):
        with suppress(OSError):
            if folder.is_absolute():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if folder.lstat().st_uid == host.user_id():
                    return folder
    raise SetupError("There is no folder to install into. Set XDG_CACHE_HOME to one of your own.")


def _may_change(venv: Path) -> bool:
    if not os.path.lexists(venv):
        return os.access(venv.parent, os.W_OK)
    # Root could write into another user's, but would leave files there that its owner cannot.
    return venv.lstat().st_uid == host.user_id() and os.access(venv, os.W_OK)


def _is_current(venv: Path, extras: Sequence[str]) -> bool:
    stamp = _stamp(venv)
    return (
        stamp.get("requirements") == _requirements()
        and stamp.get("root") == str(ROOT)
        and set(extras) <= set(stamp.get("extras", ()))
        and os.access(host.program(venv, "pgworkbench"), os.R_OK | os.X_OK)
        and succeeds([host.program(venv, "python"), "-I", "-c", "import pgworkbench"], silent=True)
    )


def _install(venv: Path, extras: Sequence[str]) -> None:
    python, stamp = host.program(venv, "python"), _stamp(venv)
    moved = stamp.get("root", str(ROOT)) != str(ROOT)
    say(f"Installing pgworkbench and its libraries into {venv}.")
    if moved or not succeeds([python, "-I", "-m", "pip", "--version"], silent=True):
        _create(venv)
    wanted = sorted({*extras, *stamp.get("extras", ())})
    project = f"{ROOT}[{','.join(wanted)}]" if wanted else str(ROOT)
    pip: list[str | Path] = [python, "-I", "-m", "pip", "install", "--disable-pip-version-check"]
    if not succeeds([*pip, "--quiet", "-c", ROOT / "constraints.txt", "--editable", project]):
        raise SetupError("pip could not install the libraries. Check the network, and try again.")
    stamp = {"root": str(ROOT), "requirements": _requirements(), "extras": wanted}
    (venv / _STAMP).write_text(json.dumps(stamp))


def _create(venv: Path) -> None:
    # Debian and Ubuntu ship this part of the standard library apart.
    package = "python{}.{}-venv".format(*sys.version_info)
    system_packages.ensure({package: _has_ensurepip})
    shutil.rmtree(venv, ignore_errors=True)
    base = getattr(sys, "_base_executable", sys.executable)  # Ours may have been in `venv`.
    if not succeeds([base, "-I", "-m", "venv", venv]):
        raise SetupError(f"Could not create {venv}. Check that the disk has room.")


def _has_ensurepip() -> bool:
    importlib.invalidate_caches()
    return importlib.util.find_spec("ensurepip") is not None


def _stamp(venv: Path) -> dict[str, str | list[str]]:
    try:
        return dict(json.loads((venv / _STAMP).read_text()))
    except (OSError, ValueError):
        return {}


def _requirements() -> str:
    files = ("pyproject.toml", "constraints.txt")
    return _digest(b"".join((ROOT / name).read_bytes() for name in files))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
