"""Which data and which server are a home's own, when homes get moved and copied.

A record names its data folder as it was at creation, so a copy of the record names the original's.
Data inside the home is found there by its name. Data outside it, as root's may be, has a note
beside it that names the folder of its record.
"""

import os
from contextlib import suppress
from pathlib import Path

from pgworkbench.sandboxes.cluster import DatabaseCluster
from pgworkbench.system.accounts import reachable
from pgworkbench.system.folders import replacing
from pgworkbench.system.process_trees import data_folder_of, working_folder


def own_folder(record_file: Path, recorded: Path) -> Path | None:
    """Where the sandbox of this record keeps its data; None if that is another home's."""
    here = record_file.parent.resolve()
    inside = here / recorded.name
    if inside.exists() or not os.path.lexists(recorded):
        return inside
    keeper = _keeper(record_file, recorded)
    if keeper is None:
        return None
    if keeper != here and _has_record(keeper / record_file.name, recorded):
        return None
    with suppress(OSError):
        claim(recorded, here)
    return recorded


def claim(folder: Path, records: Path) -> None:
    """Note that the data in `folder` belongs to the home whose records are in `records`."""
    records = records.resolve()
    if records not in (folder.parent, _noted(folder)):
        with replacing(note_of(folder)) as draft:
            draft.write_bytes(os.fsencode(records) + b"\n")


def note_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.home")


class KeptCluster(DatabaseCluster):
    """A cluster whose folder may have been moved or copied while its server ran."""

    def postmaster(self) -> int | None:
        named = self._named_server()
        if named is None:
            return None
        pid, started_in = named
        # A server works in its data folder, also after that has been renamed.
        data = working_folder(pid) or started_in
        return None if data.exists() and not data.samefile(self.data) else pid

    def drop_copied_lock(self) -> None:
        """Remove a postmaster.pid that names the original's server: it would prevent a start."""
        if self._named_server() and not self.postmaster():
            (self.data / "postmaster.pid").unlink()

    def _named_server(self) -> tuple[int, Path] | None:
        """The pid and data folder in the lock file, if that server still runs."""
        lines = self._lock_file()
        # After a crash or a reboot the file stays, and its pid may be a stranger's.
        if len(lines) > 1 and lines[0].isdecimal():
            data = data_folder_of(int(lines[0]))
            if data and data in (Path(lines[1]), self.data):
                return int(lines[0]), data
        return None


def _keeper(record_file: Path, recorded: Path) -> Path | None:
    """The folder of records that last had this data; None if it is an unknown other one."""
    if noted := _noted(recorded):
        return noted
    if _has_record(recorded.parent / record_file.name, recorded):
        return recorded.parent
    here = record_file.parent.resolve()
    if recorded.parent == reachable(here).resolve() or _was_never_copied(record_file, recorded):
        return here
    return None


def _noted(recorded: Path) -> Path | None:
    with suppress(OSError):
        return Path(os.fsdecode(note_of(recorded).read_bytes().rstrip(b"\n"))).resolve()
    return None


def _has_record(record_file: Path, recorded: Path) -> bool:
    try:
        # The name is random, and has no character that JSON escapes.
        return recorded.name.encode() in record_file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True  # What we may not see is not ours to take.


def _was_never_copied(record_file: Path, recorded: Path) -> bool:
    """Whether the record is the original, and not a copy."""
    # The password file is written once, before initdb. No copy can have so old a change time.
    with suppress(OSError):
        written = record_file.with_suffix(".pgpass").stat().st_ctime_ns
        return written <= (recorded / "data" / "PG_VERSION").stat().st_mtime_ns
    return False
