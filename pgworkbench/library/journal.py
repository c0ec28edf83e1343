"""The undo journal: what has to be taken back, on which server, if a run cannot do it itself."""

import msgspec
from sqlalchemy import delete, insert, select

from pgworkbench.domain.records.servers import Profile
from pgworkbench.domain.records.undo import JournalEntry, UndoStep
from pgworkbench.library.database import Database, to_json
from pgworkbench.library.owners import Owners
from pgworkbench.library.schema import undo

_PROFILE = msgspec.json.Decoder(Profile)
_STEP: msgspec.json.Decoder[UndoStep] = msgspec.json.Decoder(UndoStep)


class Journal:
    """The stored undo steps that are still to be done."""

    def __init__(self, database: Database, owners: Owners) -> None:
        self._database = database
        self._owners = owners

    def add(self, owner: str, server: Profile, step: UndoStep) -> int:
        row = insert(undo).values(owner=owner, server=to_json(server), step=to_json(step))
        with self._database.writing() as connection:
            return connection.execute(row).lastrowid

    def done(self, entry_id: int) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(undo).where(undo.c.id == entry_id))

    def abandoned(self) -> list[JournalEntry]:
        """The steps of runs that are no longer alive, newest first."""
        with self._database.reading() as connection:
            rows = connection.execute(select(undo).order_by(undo.c.id.desc())).all()
        alive = {owner for owner in {row.owner for row in rows} if self._owners.is_alive(owner)}
        return [
            JournalEntry(row.id, row.owner, _PROFILE.decode(row.server), _STEP.decode(row.step))
            for row in rows
            if row.owner not in alive
        ]
