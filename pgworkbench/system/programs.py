"""Where programs are installed."""

import os
import shutil
from pathlib import Path

from pgworkbench.system.platforms import PLATFORM


def find_program(name: str | Path) -> Path | None:
    """The program that a terminal would start under this name or path."""
    found = shutil.which(str(name), path=os.pathsep.join(PLATFORM.search_path()))
    return Path(found).absolute() if found else None


def postgres_folders() -> list[Path]:
    """Folders that may hold PostgreSQL's programs: the usual places, then PATH."""
    on_path = filter(Path.is_absolute, map(Path, PLATFORM.search_path()))
    return [*PLATFORM.usual_postgres_folders(), *on_path]
