"""What an experiment needs of a server, and what to say when it is missing."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.platforms import PlatformTraits
from pgworkbench.domain.sql import name


class Severity(StrEnum):
    """What a finding means for the run."""

    BLOCKS = "blocks"
    # The case is left out, unless the user asked for it by name or no other remains.
    SKIPS = "skips"
    # The run goes ahead, and will lack something.
    LACKS = "lacks"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    """Something that pre-flight found about a server or a request.

    `fix` is the remedy: a sentence, or a GRANT. A `code` makes it a warning of the run too.
    """

    severity: Severity
    message: str
    fix: str = ""
    code: str = ""
    # The error that it was made from, which has the SQLSTATE and the place.
    error: InputError | None = field(default=None, compare=False)


@dataclass(frozen=True)
class ServerFacts:
    """What pre-flight learns of a server, before anything is changed."""

    capabilities: Capabilities
    sandbox: bool
    production: bool
    # Of the machine that the app runs on.
    platform: PlatformTraits
    # Why backends' memory cannot be read, and the way out; None if it can.
    no_memory: Finding | None
    # Of the server's machine, where it can be seen.
    cores: int | None
    memory: int | None
    shared_buffers: int
    # Those in which the role may create objects.
    tablespaces: tuple[str, ...]


Need = Callable[[ServerFacts], Finding | None]


def optional(need: Need, severity: Severity = Severity.SKIPS) -> Need:
    """The same need, without stopping the run."""
    return lambda server: (found := need(server)) and replace(found, severity=severity)


def version(major: int, feature: str) -> Need:
    return lambda server: _unless(
        server.capabilities.major >= major,
        f"{feature} needs PostgreSQL {major} or later, and this is {server.capabilities.version}.",
        "Choose a newer server or sandbox.",
    )


def extension(extension_name: str, *, trusted: bool = False) -> Need:
    """The need for an extension that is installed, or that the role may create.

    From PostgreSQL 13 on, a database's owner can create a `trusted` one.
    """

    def check(server: ServerFacts) -> Finding | None:
        can = server.capabilities
        if extension_name not in can.available_extensions:
            message = f"The extension {extension_name} is not installed on the server's machine."
            return Finding(Severity.BLOCKS, message, "Install its package, or use a sandbox.")
        allowed = can.superuser or (trusted and can.major >= 13 and can.create_schema)
        return _unless(
            allowed or extension_name in can.installed_extensions,
            f"This role may not create the extension {extension_name}.",
            f"As a superuser: CREATE EXTENSION {name(extension_name).text};",
        )

    return check


def sandbox(reason: str) -> Need:
    """The need for a sandbox. `reason` continues "This run", as in "restarts the server"."""
    return lambda server: _unless(
        server.sandbox, f"This run {reason}, so it works only in a sandbox.", "Choose a sandbox."
    )


def superuser(reason: str) -> Need:
    return lambda server: _unless(
        server.capabilities.superuser,
        f"This run {reason}, which only a superuser may do.",
        "Connect as a superuser, or use a sandbox.",
    )


def lz4(server: ServerFacts) -> Finding | None:
    return _unless(
        server.capabilities.lz4,
        f"This server ({server.capabilities.version}) was built without lz4.",
        "Use PostgreSQL 14 or later built with lz4, such as a sandbox of 17 or 18.",
    )


def jit(server: ServerFacts) -> Finding | None:
    return _unless(
        server.capabilities.jit,
        "This server cannot compile queries: pg_jit_available() is false.",
        "The builds from conda-forge have no JIT. Name a folder of binaries that has JIT, as "
        "Debian's and PGDG's packages do (/usr/lib/postgresql/VERSION/bin).",
    )


def create_schema(server: ServerFacts) -> Finding | None:
    can = server.capabilities
    return _writable(server) or _unless(
        can.create_schema,
        "This role may not create the scratch schema that the run works in.",
        f"GRANT CREATE ON DATABASE {name(can.database).text} TO {name(can.role).text};",
    )


def create_database(server: ServerFacts) -> Finding | None:
    return (
        _writable(server)
        or own_sessions(server)
        or _unless(
            server.capabilities.create_database,
            "This role may not create the scratch database that the run works in. A sandbox, "
            "filled from this server, needs no such privilege.",
            f"ALTER ROLE {name(server.capabilities.role).text} CREATEDB;",
        )
    )


def create_role(server: ServerFacts) -> Finding | None:
    return _unless(
        server.capabilities.create_role,
        "This role may not create the scratch role that the run acts as.",
        f"ALTER ROLE {name(server.capabilities.role).text} CREATEROLE;",
    )


def own_sessions(server: ServerFacts) -> Finding | None:
    return _unless(
        not server.capabilities.pooler,
        "This run needs sessions of its own, but this connection goes through a pooler.",
        "Connect to the server's own port.",
    )


def backend_memory(server: ServerFacts) -> Finding | None:
    return server.no_memory and replace(server.no_memory, severity=Severity.BLOCKS)


def _writable(server: ServerFacts) -> Finding | None:
    return _unless(
        not server.capabilities.standby,
        "This server is a standby, and the run has to create tables.",
        "Choose its primary, or a sandbox.",
    )


def _unless(met: bool, message: str, fix: str) -> Finding | None:
    return None if met else Finding(Severity.BLOCKS, message, fix)
