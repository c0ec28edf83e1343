"""The user's preferences."""

from pathlib import Path
from typing import Literal

import msgspec


class Preferences(msgspec.Struct, frozen=True, kw_only=True):
    """The options that the user has chosen for the app, and its window's geometry."""

    theme: Literal["system", "light", "dark"] = "system"
    # Folders of PostgreSQL binaries, besides those that are found by themselves.
    binary_folders: tuple[str, ...] = ()
    # Where sandboxes keep their data; empty for the default.
    sandbox_folder: str = ""
    export_folder: str = ""
    notify: bool = True
    # Qt's saved geometry, in base 64.
    window: str = ""

    def export_path(self, name: str) -> str:
        return str(Path(self.export_folder, name))
