"""The licences of all that the bundle holds: Python's packages, the system's libraries, fonts."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

_LEAD = (
    "pgworkbench comes with the following. Qt, PySide6 and psycopg are under the LGPL, version 3. "
    "They are shared libraries and modules in this folder, which you may replace; their source is "
    "at https://download.qt.io and https://github.com/psycopg/psycopg."
)


def collect(root: Path, bundle: Path) -> str:
    sections = {f"{d.name} {d.version}": _texts(d) for d in _required("pgworkbench")}
    sections[f"Python {sys.version.split()[0]}"] = _python_licence()
    sections["The fonts Inter and JetBrains Mono"] = _read(root / "resources" / "fonts" / "OFL.txt")
    sections |= _system_libraries(bundle)
    # What a wheel holds or refers to, and has no text for. The LGPL is an addition to the GPL.
    texts = sorted((root / "packaging" / "licences").iterdir())
    sections |= {file.stem: _read(file) for file in texts}
    rule = "=" * 78
    return "\n\n".join(
        [_LEAD, *(f"{rule}\n{name}\n{rule}\n{text}" for name, text in sections.items())]
    )


def _required(name: str) -> list[Distribution]:
    found: dict[str, Distribution] = {}
    waiting = [Requirement(name)]
    while waiting:
        wanted = waiting.pop()
        each = distribution(wanted.name)
        if each.name in found and not wanted.extras:
            continue
        found[each.name] = each
        for needed in map(Requirement, each.requires or ()):
            extras = [{"extra": extra} for extra in ("", *wanted.extras)]
            if not needed.marker or any(map(needed.marker.evaluate, extras)):
                waiting.append(needed)
    return [each for key, each in sorted(found.items()) if key != name]


def _texts(package: Distribution) -> str:
    named = package.metadata.get("License-Expression") or package.metadata.get("License") or ""
    files = [
        f for f in package.files or () if re.search(r"dist-info/.*(LICEN|COPYING|NOTICE)", str(f))
    ]
    return "\n\n".join([named, *(_read(Path(file.locate())) for file in files)]).strip()


def _python_licence() -> str:
    folders = (sysconfig.get_path("stdlib"), sys.base_prefix)
    found = (file for folder in folders for file in Path(folder).glob("LICENSE*.txt"))
    return next(map(_read, found), "Python Software Foundation License, version 2")


def _system_libraries(bundle: Path) -> Iterator[tuple[str, str]]:
    """PyInstaller copies the libraries that Qt and Python need from the machine that builds."""
    if not shutil.which("dpkg"):
        return
    bundled = {file.name for file in (bundle / "_internal").glob("lib*.so*")}
    # One pattern for all, since dpkg goes through every file of the machine for each.
    found = subprocess.run(
        ["dpkg", "--search", "*/lib*.so*"], capture_output=True, text=True
    ).stdout
    owners = re.findall(r"^([\w.+-]+)(?::\w+)?: /.*/(.+)$", found, re.MULTILINE)
    for package in sorted({package for package, library in owners if library in bundled}):
        if (copyright_ := Path("/usr/share/doc", package, "copyright")).exists():
            yield package, _read(copyright_)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
