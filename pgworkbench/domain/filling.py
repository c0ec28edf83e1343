"""Where a scratch database's contents come from, when no SQL makes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fill:
    """The data step that fills a scratch database from a dump or from another database.

    With neither a dump nor a server, it is a clone of the database that the case's server names.
    """

    dump: str = ""
    server: str = ""
    # Which of a dump's databases, if it has several.
    database: str = ""

    def __str__(self) -> str:
        source = self.dump or f"a pg_dump of {self.server or 'the database'}, which is only read"
        return (
            f"Restore {source}, with its database's locale and settings.\n"
            "Owners, rights, tablespaces, user mappings and replication are left out,\n"
            "and so is whatever would reach other servers, programs or files."
        )
