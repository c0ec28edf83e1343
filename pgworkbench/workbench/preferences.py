"""The user's preferences, in a small JSON file that start-up can read without the library."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.preferences import Preferences
from pgworkbench.system.folders import replacing


def read_preferences(home: Path) -> Preferences:
    with suppress(OSError, msgspec.MsgspecError):
        return msgspec.json.decode((home / "preferences.json").read_bytes(), type=Preferences)
    return Preferences()


def write_preferences(home: Path, preferences: Preferences) -> None:
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(home / "preferences.json") as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(preferences)))


def check_folders(preferences: Preferences) -> None:
    """Raise InputError unless each folder that the preferences name exists."""
    named = (*preferences.binary_folders, preferences.sandbox_folder, preferences.export_folder)
    for folder in filter(None, named):
        if not os.path.isdir(folder):  # noqa: PTH112 - Path's raises on a long name.
            raise InputError(f"There is no folder {folder}.", "Correct it, or leave it empty.")
