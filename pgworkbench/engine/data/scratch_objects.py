"""The objects that a run makes once on a server, outside its datasets."""

import errno
import shutil
from contextlib import ExitStack
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.sql import Sql, Verbatim, literal, name
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.session import PgSession
from pgworkbench.system.accounts import can_reach, server_account
from pgworkbench.system.folders import private_folder

_INSTALLED = Sql("""
    SELECT nspname::text FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
    WHERE extname = {extension}
""")


class ScratchObjects:
    """A server's scratch role, tablespaces and extensions. They go when the run ends.

    `folders` has to outlast a sandbox, since its tablespaces lie in them.
    """

    def __init__(self, server: TargetServer, expected_disk: float, folders: ExitStack) -> None:
        self._server, self._expected_disk, self._folders = server, expected_disk, folders
        self._role = self._extension_schema = ""
        self._tablespaces: dict[str, str] = {}

    def role(self, session: PgSession, schema: str) -> str:
        """Return the scratch role, which is created if need be.

        It cannot log in, we can SET ROLE to it, and it may use `schema`.
        """
        if not self._role:
            self._role = self._server.undo_log.create(session, "role").name
            session.execute(f"GRANT {name(self._role).text} TO CURRENT_USER")
        session.execute(f"GRANT USAGE ON SCHEMA {name(schema).text} TO {name(self._role).text}")
        return self._role

    def tablespace(self, folder: str) -> str:
        """Return the name of a sandbox's scratch tablespace, which is created if need be.

        It lies in a private folder under `folder`, or on a RAM disk if `folder` is empty.
        """
        if folder not in self._tablespaces:
            parent = Path(folder or self._server.facts.platform.ram_disk)
            place = self._new_folder(parent.expanduser().absolute())
            with self._server.admin() as session:
                options = f"LOCATION {literal(str(place))}"
                created = self._server.undo_log.create(session, "tablespace", options)
            self._tablespaces[folder] = created.name
        return self._tablespaces[folder]

    def extension(
        self, session: PgSession, extension: str, *, in_scratch_database: bool
    ) -> Verbatim | None:
        """The schema of an extension, which is created if need be; None if it cannot be."""
        if found := session.query(_INSTALLED, extension=extension):
            return name(found[0][0])
        if not (in_scratch_database or self._extension_schema):
            # One for the whole run, since a database can hold an extension only once.
            self._extension_schema = self._server.undo_log.create(session, "schema").name
        schema = name("public" if in_scratch_database else self._extension_schema)
        created = session.attempt(f"CREATE EXTENSION {name(extension).text} SCHEMA {schema.text}")
        return schema if created.ok else None

    def _new_folder(self, parent: Path) -> Path:
        needed = self._expected_disk / 3
        try:
            if not can_reach(parent):
                raise PermissionError(errno.EACCES, "the server's account cannot reach it")
            if (free := shutil.disk_usage(parent).free) < needed:
                sizes = [format_value(size, Unit.BYTES) for size in (free, needed)]
                raise OSError(errno.ENOSPC, f"{sizes[0]} are free, of about {sizes[1]} needed")
            return self._folders.enter_context(private_folder(parent, server_account()))
        except OSError as error:
            raise InputError(
                f"No tablespace can be made in {parent}: {error.strerror}.",
                "Give another folder, which the server's account can reach.",
            ) from None
