"""Saved workloads: their statements in the library, and their values in a private file each."""

import re
from collections.abc import Callable
from pathlib import Path

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.records.workloads import SavedWorkload
from pgworkbench.library.captures import CaptureFile
from pgworkbench.library.database import Database, to_json
from pgworkbench.library.schema import workload


class WorkloadStore:
    """The workloads of a library. `folder` holds their private files."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self.folder = database, folder

    def names(self) -> list[str]:
        with self._database.reading() as connection:
            return sorted(connection.scalars(select(workload.c.name)), key=str.casefold)

    def get(self, name: str) -> SavedWorkload:
        with self._database.reading() as connection:
            return _get(connection, name)

    def add(self, new: SavedWorkload, values: Path | None) -> None:
        """Store a workload. Its file of values, which must be on the same disk, moves in."""
        with self._database.writing() as connection:
            check_name_is_free(connection, new.name)
            row = {"uid": new.uid, "name": new.name, "record": to_json(new)}
            connection.execute(insert(workload).values(row))
            if values:
                values.replace(self._path(new))

    def change(self, name: str, changed: Callable[[SavedWorkload], SavedWorkload]) -> SavedWorkload:
        with self._database.writing() as connection:
            new = changed(old := _get(connection, name))
            if new.name.casefold() != old.name.casefold():
                check_name_is_free(connection, new.name)
            row = update(workload).where(workload.c.uid == old.uid)
            connection.execute(row.values(name=new.name, record=to_json(new)))
        return new

    def remove(self, name: str) -> SavedWorkload:
        with self._database.writing() as connection:
            found = _get(connection, name)
            connection.execute(delete(workload).where(workload.c.uid == found.uid))
            try:
                self._path(found).unlink(missing_ok=True)
            except OSError as error:
                raise InputError(f"Cannot remove {error.filename}: {error.strerror}.") from None
        return found

    def check_name(self, name: str) -> None:
        with self._database.reading() as connection:
            check_name_is_free(connection, name)

    def capture(self, saved: SavedWorkload) -> CaptureFile:
        return CaptureFile(self._path(saved), saved.name)

    def _path(self, saved: SavedWorkload) -> Path:
        # A snapshot in a bundle may be anybody's.
        return self.folder / f"{re.sub('[^0-9a-f]', '', saved.uid)[:32]}.calls"


def check_name_is_free(connection: Connection, name: str) -> None:
    if name.casefold() in map(str.casefold, connection.scalars(select(workload.c.name))):
        raise InputError(
            f'A workload named "{name}" is already saved.',
            "Choose another name, or remove that one.",
        )


def _get(connection: Connection, name: str) -> SavedWorkload:
    names = {each.casefold(): each for each in connection.scalars(select(workload.c.name))}
    if not (spelt := names.get(name.strip().casefold())):
        hint = suggest(name, names.values()) or "`pgworkbench workloads import` makes one."
        raise InputError(f'There is no saved workload "{name}".', hint)
    record = connection.scalar(select(workload.c.record).where(workload.c.name == spelt))
    return msgspec.json.decode(record, type=SavedWorkload)
