"""Backing up the library, and restoring it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pgworkbench.library import files
from pgworkbench.library.restoring import restore

if TYPE_CHECKING:
    from pgworkbench.workbench.bench import Workbench

_JOURNAL_LOST = (
    "The earlier library's clean-up list could not be read in full. If a run was interrupted since "
    "the backup, look on its server for objects named pgwb_… and for changed settings."
)


@dataclass(frozen=True)
class RestoredBackup:
    """`kept` is what the library was before, if anything. Restoring it undoes, if `can_undo`."""

    kept: Path | None
    can_undo: bool
    notices: list[str]


class Backups:
    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench

    def save(self, path: Path) -> None:
        """Write a backup that is known to restore, or nothing."""
        files.back_up(self._bench.library.path, path)

    def restore(self, path: Path) -> RestoredBackup:
        """Replace the library by a backup, also one that is damaged, foreign or too new."""
        replaced = restore(self._bench.home, path)
        notices = [] if replaced.journal_whole else [_JOURNAL_LOST]
        notices += self._bench.servers.make_way_for_sandboxes()
        return RestoredBackup(replaced.kept, replaced.restorable, notices)
