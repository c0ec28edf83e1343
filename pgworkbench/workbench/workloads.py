"""Saved workloads: importing, changing and removing them, and handing one to a run."""

import hashlib
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.experiment.sql_kinds import saved_reference
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.workloads import SavedWorkload, WorkloadStatement
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.texts import storable
from pgworkbench.domain.workload.capture import CapturedCall
from pgworkbench.domain.workload.saved import PARAMETER, WorkloadSnapshot, is_captured
from pgworkbench.library.captures import CaptureFile, CaptureWriter, values_are_gone
from pgworkbench.library.workloads import WorkloadStore
from pgworkbench.sql.literals import values_apart, without_comments
from pgworkbench.system.folders import private_folder

if TYPE_CHECKING:
    from pgworkbench.formats.workloads.log_clock import LogFilter

_LONGEST_NAME = 100
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".lz4")


class Workloads:
    """The use cases of saved workloads."""

    def __init__(self, store: WorkloadStore) -> None:
        self._store = store
        self._last_read: tuple[str, CaptureFile] | None = None

    def names(self) -> list[str]:
        return self._store.names()

    def all(self) -> list[SavedWorkload]:
        return [self._store.get(name) for name in self.names()]

    def get(self, name: str) -> SavedWorkload:
        return self._store.get(name)

    def remove(self, name: str) -> SavedWorkload:
        """Remove a workload with its captured values. Its runs stay."""
        self._last_read = None
        return self._store.remove(name)

    def free_name(self, wanted: str) -> str:
        """The name, with a number after it if it is taken."""
        taken = {name.casefold() for name in self.names()}
        stem = " ".join(storable(wanted).split())[: _LONGEST_NAME - 6] or "workload"
        names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
        return next(name for name in names if name.casefold() not in taken)

    def check_name(self, name: str) -> str:
        """The name as it would be saved. Raise InputError if it cannot be."""
        self._store.check_name(name := _checked_name(name))
        return name

    def add(self, workload: SavedWorkload) -> SavedWorkload:
        """Save a workload that has no captured values."""
        self._store.add(workload, None)
        return workload

    def import_files(
        self,
        paths: Sequence[Path],
        name: str,
        *,
        wanted: "LogFilter | None" = None,
        prefix: str | None = None,
        dry_run: bool = False,
        uid: str = "",
        stop: Stop | None = None,
        progress: ReportProgress = quiet,
    ) -> SavedWorkload:
        """Read logs, SQL files or folders of either, and save them unless it is a `dry_run`."""
        from pgworkbench.formats.workloads.log_clock import LogFilter
        from pgworkbench.formats.workloads.reading import read_workload

        name, stop = _checked_name(name) if dry_run else self.check_name(name), stop or Stop()
        try:
            self._store.folder.mkdir(mode=0o700, exist_ok=True)
            with (
                private_folder(self._store.folder) as folder,
                closing(CaptureWriter(values := folder / "calls")) as writer,
            ):
                source, found = read_workload(
                    paths, wanted or LogFilter(), prefix, writer, stop, progress
                )
                workload = SavedWorkload(
                    name=name,
                    uid=uid or uuid.uuid4().hex,
                    source=source,
                    created=datetime.now(UTC),
                    calls=sum(each.calls for each in found.statements),
                    **vars(found),
                )
                stop.check()
                if not dry_run:
                    self._store.add(workload, values if is_captured(workload) else None)
        except OSError as error:
            message = f"The workload cannot be saved in {self._store.folder}: {error.strerror}."
            raise InputError(message, "Check that folder's rights, and its disk's room.") from None
        return workload

    def of_file(
        self, path: Path, stop: Stop | None = None, progress: ReportProgress = quiet
    ) -> tuple[SavedWorkload, bool]:
        """The saved workload of a file or a folder as it is now, and whether it had to be made."""
        files = sorted(each for each in (path, *path.rglob("*")) if each.is_file())
        states = [(each.resolve(), each.stat().st_size, each.stat().st_mtime_ns) for each in files]
        uid = hashlib.sha256(repr(states).encode()).hexdigest()[:32]
        if known := next((each for each in self.all() if each.uid == uid), None):
            return known, False
        name = self.free_name(name_for([path]))
        return self.import_files([path], name, uid=uid, stop=stop, progress=progress), True

    def rename(self, name: str, new_name: str) -> SavedWorkload:
        checked = _checked_name(new_name)
        return self._store.change(name, lambda old: structs.replace(old, name=checked))

    def change(
        self, name: str, changes: Mapping[str, Callable[[WorkloadStatement], WorkloadStatement]]
    ) -> SavedWorkload:
        """Change statements by their ids."""

        def changed(old: SavedWorkload) -> SavedWorkload:
            new = (
                changes[each.id](each) if each.id in changes else each for each in old.statements
            )
            return structs.replace(old, statements=tuple(new))

        return self._store.change(name, changed)

    def captured_values(
        self, workload: SavedWorkload, statement: WorkloadStatement, most: int
    ) -> list[dict[str, str | None]]:
        """The values of some of a statement's calls, by placeholder. Never store them."""
        if not statement.has_values or statement.number is None:
            return []
        if not self._last_read or self._last_read[0] != workload.uid:
            self._last_read = workload.uid, self._store.capture(workload)
        return [_values_of(call) for call in self._last_read[1].samples(statement.number)[:most]]

    def snapshot(self, name: str, worst: int = 0, only: str = "") -> WorkloadSnapshot:
        """The workload as it is now, for a run: all of it, its `worst`, or `only` one statement."""
        return self.snapshot_of(self.get(name), worst, only)

    def snapshot_of(
        self, workload: SavedWorkload, worst: int = 0, only: str = ""
    ) -> WorkloadSnapshot:
        # A run is exported, and has no need to say who sent a statement.
        nameless = {"databases": (), "users": (), "applications": ()}
        statements = tuple(structs.replace(each, **nameless) for each in workload.statements)
        capture = self._store.capture(workload) if is_captured(workload) else None
        kept = structs.replace(workload, statements=statements, server="")
        return WorkloadSnapshot(kept, capture, worst, only)

    def resolved(self, request: Request, stored: SavedWorkload | None = None) -> Request:
        """The request with a snapshot in place of a workload's name: `stored`, or else today's."""
        raw = request.values.get(PARAMETER)
        if isinstance(raw, WorkloadSnapshot) or not (reference := saved_reference(raw)):
            return request
        name, worst, only = reference
        snapshot = self.snapshot_of(stored or self.get(name), worst, only)
        return replace(request, values={**request.values, PARAMETER: snapshot})


def check_has_its_values(snapshot: WorkloadSnapshot | None) -> None:
    capture = snapshot.capture if snapshot else None
    if snapshot and isinstance(capture, CaptureFile) and not capture.path.exists():
        raise values_are_gone(snapshot.workload.name)


def name_for(paths: Sequence[Path]) -> str:
    """A name for the workload of some files: that of the first, without its endings."""
    first = min(paths).absolute()
    name = first.stem if first.suffix.lower() in _PACKED else first.name
    return name if first.is_dir() else Path(name).stem or name


def _checked_name(name: str) -> str:
    name = " ".join(storable(name).split())
    if not name or len(name) > _LONGEST_NAME or not name.isprintable():
        raise InputError(f"A workload needs a name of 1 to {_LONGEST_NAME} printable characters.")
    return name


def _values_of(call: CapturedCall) -> dict[str, str | None]:
    parameters = {str(number): value for number, value in enumerate(call.parameters or (), 1)}
    return parameters | values_apart(without_comments(call.text))[1]
