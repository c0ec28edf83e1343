# PyInstaller's description of the bundle, for Linux, macOS and Windows.
import gc
import os
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

root = Path(SPECPATH).parent
version = re.search(r'"(\d[^"]*)"', (root / "pgworkbench" / "__init__.py").read_text())[1]
migrations = root / "pgworkbench" / "library" / "migrations"

# Python would spend a fifth of the analysis looking for garbage in its growing graph of modules.
gc.set_threshold(500_000)

analysis = Analysis(
    [str(root / "pgworkbench" / "__main__.py")],
    pathex=[str(root)],
    # PostgreSQL's parser, which postgast loads from its own folder.
    binaries=collect_dynamic_libs("postgast"),
    datas=[
        (str(root / "resources"), "pgworkbench/_resources"),
        (str(root / "docs"), "pgworkbench/_resources/docs"),
        *collect_data_files("postgast", includes=["*.desc"]),
        # Alembic reads these as files.
        *((str(file), str(file.parent.relative_to(root))) for file in migrations.rglob("*.py")),
    ],
    hiddenimports=[
        *collect_submodules("pgworkbench"),
        # It imports these by name.
        *collect_submodules("smart_open"),
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
    ],
    # The driver sends their source to load hosts.
    module_collection_mode={"pgworkbench.loadgen.worker": "pyz+py"},
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    # Dask needs the same Python as its workers, so it comes with `pgworkbench[cluster]` only.
    excludes=[
        *("dask", "distributed", "cloudpickle", "tornado", "scipy", "tkinter", "setuptools"),
        *("pytest", "_pytest", "hypothesis", "mypy", "pygments", "rich", "readline", "yaml"),
        *("PIL._avif", "PIL.AvifImagePlugin", "PIL._webp", "PIL.WebPImagePlugin"),
        *("pyqtgraph.examples", "pyqtgraph.opengl"),
    ],
)

# Of Qt's plug-ins, those for other kinds of display bring large libraries with them.
unwanted = (
    r"(Qt|PySide6)/translations|opengl32sw|sample_data|eglfs|egldeviceintegrations|libqvnc"
    r"|libqlinuxfb|libqvkkhr|libqminimalegl|Qt6(EglF|Qml|Quick|Pdf|VirtualKeyboard)"
)
if sys.platform == "linux":
    unwanted += (
        r"|libgbm|libqgtk3|lib(gtk|gdk|atk|atspi|pango|cairo|epoxy|harfbuzz\.|pixman|thai|datrie|gio-)"
        # The desktop's own must be used: its graphics drivers and fonts need the newer of the two.
        r"|^lib(stdc\+\+|gcc_s|fontconfig|X11\.|X11-xcb|expat|freetype\.)"
    )
for files in (analysis.binaries, analysis.datas):
    files[:] = [entry for entry in files if not re.search(unwanted, Path(entry[0]).as_posix())]

# This hook makes a folder for matplotlib in every process: a kill would leave it behind, and the
# machine's fonts would be listed anew at each start. Only a bundle of one file needs it.
analysis.scripts[:] = [each for each in analysis.scripts if each[0] != "pyi_rth_mplconfig"]

# packaging/release sets the first, and the publisher the second.
icon = os.environ.get("PGWORKBENCH_ICON")
identity = os.environ.get("PGWORKBENCH_MACOS_IDENTITY") or None
archive = PYZ(analysis.pure)


def program(name, console):
    options = {"name": name, "console": console, "icon": icon, "codesign_identity": identity}
    return EXE(archive, analysis.scripts, exclude_binaries=True, **options)


# On macOS, a program with a console would be an app that has no place in the Dock.
programs = [program("pgworkbench", console=sys.platform != "darwin")]
if sys.platform == "win32":
    # There a program either has a console or has none, so the Start menu gets a twin.
    programs.append(program("pgworkbench-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="pgworkbench")
if sys.platform == "darwin":
    results = {
        "CFBundleTypeName": "pgworkbench results",
        "CFBundleTypeExtensions": ["pgwb"],
        "CFBundleTypeRole": "Viewer",
    }
    BUNDLE(
        folder,
        name="pgworkbench.app",
        icon=icon,
        bundle_identifier="org.pgworkbench.pgworkbench",
        version=version,
        info_plist={"NSHighResolutionCapable": True, "CFBundleDocumentTypes": [results]},
    )
