"""What Windows builds: an installer for one user, and an archive."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from bundle import ROOT, check_size, icon, run

from pgworkbench import __version__
from pgworkbench.system.folders import disk_bytes

# The SHA-1 thumbprint of the publisher's certificate, in the user's own store.
CERTIFICATE = "PGWORKBENCH_WINDOWS_CERTIFICATE"
_TIMESTAMPS = os.environ.get("PGWORKBENCH_TIMESTAMP_URL") or "http://timestamp.digicert.com"


def package(bundle: Path, work: Path, stem: Path) -> None:
    check_size(bundle)
    if signer := _signer():
        run(*signer, *sorted(bundle.glob("*.exe")))
    shutil.make_archive(str(stem), "zip", bundle.parent, bundle.name)
    installer(bundle, work, Path(f"{stem}-setup.exe"))


def installer(bundle: Path, work: Path, file: Path) -> None:
    """Pack a Windows bundle. NSIS does that on any platform."""
    defines = {
        "VERSION": __version__,
        "BUNDLE": bundle,
        "KILOBYTES": disk_bytes(bundle) // 1024,
        "ICON": icon(work, "ico"),
        "OUTPUT": file,
    }
    if signer := _signer():
        defines["SIGNER"] = subprocess.list2cmdline(signer)
    makensis = _tool("makensis", "NSIS", "`winget install NSIS.NSIS`")
    script = ROOT / "packaging" / "windows" / "installer.nsi"
    run(makensis, "-V2", "-WX", *(f"-D{name}={value}" for name, value in defines.items()), script)


def _signer() -> list[str]:
    """The command that signs the files after it; empty without a certificate."""
    if not (thumbprint := os.environ.get(CERTIFICATE)):
        return []
    signtool = _tool("signtool", "Windows Kits/10/bin/*/x64", "the Windows SDK")
    stamped = ["/tr", _TIMESTAMPS, "/td", "sha256"]
    return [signtool, "sign", "/sha1", thumbprint, "/fd", "sha256", *stamped]


def _tool(name: str, usual_folder: str, source: str) -> str:
    """A program on PATH, or where its own installer puts it."""
    programs = Path(os.environ.get("PROGRAMFILES(X86)", "C:/"))
    found = shutil.which(name) or max(programs.glob(f"{usual_folder}/{name}.exe"), default=None)
    return str(found or sys.exit(f"{name} is missing. It comes with {source}."))
