"""Usage: packaging/build [FOLDER]

Builds this platform's packages into FOLDER, by default dist/, and lists their checksums there.
docs/installing.md says how to have them signed.
"""

import hashlib
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import bundle
import linux
import macos
import windows

from pgworkbench import __version__

_PLATFORMS = {"linux": linux, "darwin": macos, "win32": windows}


def main(dist: Path) -> None:
    packager = _PLATFORMS[sys.platform]
    system = f"{packager.__name__}-{platform.machine()}".lower()
    dist.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="pgworkbench-build-") as scratch:
        work = Path(scratch)
        packager.package(bundle.freeze(work), work, dist / f"pgworkbench-{__version__}-{system}")
    files = sorted(dist.glob(f"pgworkbench[-_]{__version__}[-_.]*"))
    sums = "".join(f"{_sha256(file)}  {file.name}\n" for file in files)
    (dist / f"SHA256SUMS-{system}.txt").write_bytes(sums.encode())
    for file in files:
        print(f"{file.stat().st_size / 1e6:8.1f} MB  {file.name}")


def _sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


if __name__ == "__main__":
    if sys.argv[1:2] in (["-h"], ["--help"]):
        print(__doc__, end="")
    else:
        try:
            main(Path(sys.argv[1]).absolute() if sys.argv[1:] else bundle.ROOT / "dist")
        except subprocess.CalledProcessError as error:
            sys.exit(f"{Path(error.cmd[0]).name} failed with status {error.returncode}.")
