"""Backing up the library, and restoring it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.library import files
from pgworkbench.library.restoring import restore

_JOURNAL_LOST = (
    "The earlier library's clean-up list could not be read in full. If a run was interrupted since "
    "the backup, look on its server for objects named pgwb_… and for changed settings."
)


@dataclass(frozen=True)
class RestoredBackup:
    """The outcome of restoring a backup.

    `kept` is the earlier library's file, if there was one. If `can_undo`, restoring that file
    undoes the restore.
    """

    kept: Path | None
    can_undo: bool
    notices: list[str]


class Backups:
    """Backs up and restores the library.

    It opens the library only when it must, since that may be damaged.
    """

    def __init__(
        self, home: Path, library_path: Callable[[], Path], after_restore: Callable[[], list[str]]
    ) -> None:
        self._home, self._library_path, self._after_restore = home, library_path, after_restore

    def save(self, path: Path) -> None:
        """Write a backup that is known to restore, or nothing."""
        files.back_up(self._library_path(), path)

    def restore(self, path: Path) -> RestoredBackup:
        """Replace the library by a backup, even if the library is damaged, foreign or too new."""
        replaced = restore(self._home, path)
        notices = [] if replaced.journal_whole else [_JOURNAL_LOST]
        notices += self._after_restore()
        return RestoredBackup(replaced.kept, replaced.restorable, notices)
