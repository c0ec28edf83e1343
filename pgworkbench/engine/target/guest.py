"""The role that runs unconfirmed SQL in a sandbox. It can start no program and touch no file."""

import secrets
from collections.abc import Callable
from contextlib import closing

import msgspec

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.sql import Sql, name
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.sql.statements import tree_of
from pgworkbench.sql.superuser import is_harmless

GUEST = "pgwb_guest"
CONFIRM_HINT = (
    "If you trust this SQL, let it run as a superuser: with --yes, or in the review step."
)
_CREATE = Sql("CREATE ROLE {guest} LOGIN BYPASSRLS PASSWORD {password} IN ROLE pg_monitor")
# Only text can name a program, a library or a file.
_HARMLESS_GRANTS = Sql("""
    SELECT format('GRANT pg_checkpoint TO %1$I; GRANT SET ON PARAMETER %2$s TO %1$I',
                  {guest}, string_agg(name, ', '))
    FROM pg_settings
    WHERE context = 'superuser' AND vartype <> 'string' AND category <> 'Developer Options'
      AND name <> 'lo_compat_privileges'
""")


def create_guest(superuser: PgSession, sandbox: Endpoint) -> Endpoint:
    password = secrets.token_hex(16)
    superuser.query(_CREATE, guest=name(GUEST), password=password)
    if superuser.connection.info.server_version >= 150_000:
        superuser.query(superuser.query(_HARMLESS_GRANTS, guest=GUEST)[0][0])
    options = {**sandbox.profile.options, "user": GUEST}
    return Endpoint(msgspec.structs.replace(sandbox.profile, options=options), password)


def helped(
    guest: PgSession, send: Callable[[str], object], superuser: Callable[[str], PgSession]
) -> Callable[[str], None]:
    """Wrap `send`, so that a superuser runs the harmless statements that the guest may not.

    `superuser` opens a session in the guest's database, with the given search path.
    """

    def run(text: str) -> None:
        tree = tree_of(text)
        if is_harmless(tree):
            with closing(superuser(guest.query("SHOW search_path")[0][0])) as session:
                session.query(text)
                if tree.kind == "CreateRoleStmt":
                    session.query(f"GRANT {name(tree['role']).text} TO {GUEST} WITH ADMIN OPTION")
            return
        try:
            send(text)
        except QueryError as error:
            if error.sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE:
                error.hint = CONFIRM_HINT
            raise

    return run
