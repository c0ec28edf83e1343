"""What Linux builds: an archive and a .deb; and the wheel and sdist, which serve every platform."""

import shutil
import tarfile
from pathlib import Path

import debian
from bundle import APP_ID, ROOT, SVG_ICON, check_size, python, run

from pgworkbench import __version__


def package(bundle: Path, work: Path, stem: Path) -> None:
    # The wheel is built from the sdist, which shows that the sdist is whole.
    python("build", "--outdir", stem.parent, ROOT)
    shutil.copytree(ROOT / "packaging" / "linux", bundle / "share")
    icons = bundle / "share" / "icons" / "hicolor" / "scalable" / "apps"
    icons.mkdir(parents=True)
    shutil.copy(SVG_ICON, icons / f"{APP_ID}.svg")
    _strip(bundle / "_internal")
    check_size(bundle)
    debian.open_to_all(bundle)
    with tarfile.open(f"{stem}.tar.gz", "w:gz", compresslevel=5) as archive:
        archive.add(bundle, bundle.name, filter=_ownerless)
    debian.build(bundle, work / "deb", stem.parent, __version__)


def _strip(libraries: Path) -> None:
    """Only the large ones: strip breaks some libraries that wheels have patched."""
    patterns = ("libpython*", "python3*/**/*.so", "rattler/*.so", "kiwisolver/*.so")
    patterns += ("sqlalchemy/**/*.so", "fontTools/**/*.so")
    run("strip", "--strip-unneeded", *(file for each in patterns for file in libraries.glob(each)))


def _ownerless(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry
