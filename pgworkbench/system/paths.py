"""Where things are kept."""

import os
from pathlib import Path

import platformdirs

# In the home folder.
QUEUE_FOLDER = "queue"
_PACKAGE = Path(__file__).resolve().parent.parent


def home_folder() -> Path:
    """The folder of the library, the settings and the kept sandboxes."""
    return _folder("PGWORKBENCH_HOME", platformdirs.user_data_path("pgworkbench", False))


def cache_folder() -> Path:
    """The folder of downloaded builds, which several homes may share."""
    return _folder("PGWORKBENCH_CACHE", platformdirs.user_cache_path("pgworkbench", False))


def resource(*parts: str) -> Path:
    """A shipped file: inside the package when it is installed, beside it in a checkout."""
    packed = _PACKAGE / "_resources"
    if packed.is_dir():
        return packed.joinpath(*parts)
    return _PACKAGE.parent.joinpath("" if parts[:1] == ("docs",) else "resources", *parts)


def _folder(variable: str, default: Path) -> Path:
    chosen = os.environ.get(variable)
    return Path(chosen).expanduser().absolute() if chosen else default
