"""Steps that take a change to a server back. Each is stored before its change is made."""

from typing import Literal

from msgspec import Struct

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.servers import Profile

ObjectKind = Literal["backends", "schema", "database", "role", "tablespace"]


class Remove(Struct, frozen=True, tag="remove"):
    """A step that drops an object if it carries `mark`.

    For `backends`, `name` is their application name.
    """

    kind: ObjectKind
    name: str
    mark: str
    database: str = ""

    def __str__(self) -> str:
        if self.kind == "backends":
            return "end the run's sessions"
        return f"drop {self.kind} {self.name}"


class RestoreSetting(Struct, frozen=True, tag="setting"):
    """A step that puts back what ALTER SYSTEM had stored: `previous`, or with None no value."""

    name: str
    previous: str | None
    # What the run set it to. Any other value is somebody else's change, and stays.
    ours: tuple[str, ...]
    # What SHOW gave before, and whether only a restart brings that back.
    shown: str
    restart: bool = False

    def __str__(self) -> str:
        return f"put the setting {self.name} back to {self.shown}"


class RestoreByHand(Struct, frozen=True, tag="by-hand"):
    """A setting that the user changed for us; done once the server shows `previous` again."""

    name: str
    previous: str

    def __str__(self) -> str:
        return f"check that you have put the setting {self.name} back to {self.previous}"


class RunReset(Struct, frozen=True, tag="reset"):
    """The user's own SQL that puts their tables back, after a trial that wrote to them."""

    sql: str
    database: str
    # Where the SQL came from, for errors.
    file: str = ""
    line: int = 1

    @property
    def script(self) -> Script:
        return Script("reset", self.sql, file=self.file, line=self.line)

    def __str__(self) -> str:
        return f"run your reset in the database {self.database}"


UndoStep = Remove | RestoreSetting | RestoreByHand | RunReset


class JournalEntry(Struct, frozen=True):
    """A step that is still to be done. `owner` is the uid of the run that made the change."""

    id: int
    owner: str
    server: Profile
    step: UndoStep
