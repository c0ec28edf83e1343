"""The frozen app, with its licences, as each platform's packages hold it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import licences

from pgworkbench.system.folders import disk_bytes

ROOT = Path(__file__).resolve().parents[2]
APP_ID = "org.pgworkbench.pgworkbench"
SVG_ICON = ROOT / "resources" / "icons" / "pgworkbench.svg"
LARGEST_BYTES = 400e6


def freeze(work: Path) -> Path:
    """Run PyInstaller in the folder `work`, and return the bundle's folder."""
    options = ["--log-level=WARN", f"--distpath={work}", f"--workpath={work / 'work'}"]
    icons = {"PGWORKBENCH_ICON": str(icon(work))} if sys.platform != "linux" else {}
    python("PyInstaller", *options, ROOT / "packaging" / "pgworkbench.spec", env=icons)
    is_app = sys.platform == "darwin"
    bundle = work / ("pgworkbench.app" if is_app else "pgworkbench")
    notices = bundle / "Contents" / "Resources" if is_app else bundle
    shutil.copy(ROOT / "LICENSE", notices)
    (notices / "THIRD-PARTY-LICENSES.txt").write_text(licences.collect(ROOT, bundle), "utf-8")
    return bundle


def check_size(bundle: Path) -> None:
    if (size := disk_bytes(bundle)) > LARGEST_BYTES:
        sys.exit(f"The bundle has {size / 1e6:.0f} MB, and may have {LARGEST_BYTES / 1e6:.0f}.")


def icon(work: Path, kind: str = "") -> Path:
    """The app's icon as an .ico or an .icns; by default as this platform wants it."""
    from PIL import Image
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    picture = QImage(1024, 1024, QImage.Format.Format_RGBA8888)
    picture.fill(0)
    with QPainter(picture) as painter:
        QSvgRenderer(str(SVG_ICON)).render(painter)
    file = work / f"pgworkbench.{kind or ('icns' if sys.platform == 'darwin' else 'ico')}"
    Image.frombytes("RGBA", (1024, 1024), bytes(picture.constBits())).save(file)
    return file


def python(*arguments: str | Path, env: dict[str, str] | None = None) -> None:
    run(sys.executable, "-m", *arguments, env=env)


def run(*argv: str | Path, env: dict[str, str] | None = None) -> None:
    """Run a tool. What it prints goes to stderr, since stdout lists the packages."""
    subprocess.run(argv, check=True, stdout=sys.stderr, env=os.environ | (env or {}))
