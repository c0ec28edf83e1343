"""Where a setting's value came from, as a trial's notes hold it."""

from msgspec import Struct

# A SettingOrigin's source in a sandbox, where the database or role that it copied has a value.
OF_THE_SOURCE = "source of the copy"


class SettingOrigin(Struct, frozen=True):
    """A setting's value for the run's role, and where that role may change it.

    `source` and `context` are those of pg_settings.
    """

    shown: str
    source: str
    context: str
    may_alter_system: bool
    # Whether today's value is one from ALTER SYSTEM; None where the role is not told.
    from_alter_system: bool | None = None
    may_reload: bool = True
    # Whether the role has a superuser's right to set it in a session, by being one or by a grant.
    granted: bool = False
    owns_database: bool = False
    superuser: bool = False
    # In the source of a copy, if known: the start of the command that stores it there.
    stored_by: str = ""
