"""Saved servers."""

import msgspec
from sqlalchemy import delete, insert, select

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.library.database import Database, to_json
from pgworkbench.library.schema import profile


class Profiles:
    """The library's saved servers."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Profile]:
        with self._database.reading() as connection:
            records = connection.scalars(select(profile.c.record)).all()
        found = [msgspec.json.decode(record, type=Profile) for record in records]
        return sorted(found, key=lambda saved: saved.name.casefold())

    def save(self, *profiles: Profile, replacing: str | None = None) -> None:
        """Save all of them or none; `replacing` names the one that is being edited."""
        with self._database.writing() as connection:
            connection.execute(delete(profile).where(profile.c.name == replacing))
            for new in profiles:
                if connection.scalar(select(profile.c.name).where(profile.c.name == new.name)):
                    raise InputError(
                        f'A server named "{new.name}" is already saved.', "Choose another name."
                    )
                connection.execute(insert(profile).values(name=new.name, record=to_json(new)))

    def remove(self, name: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(profile).where(profile.c.name == name))
