"""Servers: how one is saved, named for a run, and what it allows."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class ServerLabel(StrEnum):
    """What the user says that a server is used for."""

    DEVELOPMENT = "development"
    TEST = "test"
    PRODUCTION = "production"


class PasswordSource(StrEnum):
    """Where a saved server's password comes from."""

    LIBPQ = "libpq"  # none is needed, or libpq finds it in its password file
    KEYRING = "keyring"
    ASK = "ask"
    COMMAND = "command"


class Profile(Struct, frozen=True, kw_only=True):
    """A saved server. `options` are libpq's keywords, and never hold a password."""

    name: str
    options: dict[str, str]
    label: ServerLabel = ServerLabel.DEVELOPMENT
    password_source: PasswordSource = PasswordSource.LIBPQ
    password_command: str = ""
    # Destinations for the system's ssh: a bastion to tunnel through, and the server's own machine.
    ssh_tunnel: str = ""
    ssh_machine: str = ""
    restart_command: str = ""
    # The cluster that it led to when last reached, to know it again by another route.
    system_id: str = ""
    # A server of our own making, which the shell's `PG*` variables are not meant for.
    sandbox: bool = False


class Target(Struct, frozen=True):
    """Where to run: a saved server's name or a connection string, or a sandbox's version."""

    kind: Literal["server", "sandbox"]
    name: str


class ServerInfo(Struct, frozen=True, kw_only=True):
    """What a run keeps about a server. `name` is its level of the factor `server`."""

    name: str
    sandbox: bool
    version: str
    host: str = ""
    port: str = ""
    database: str = ""
    role: str = ""
    label: ServerLabel | None = None
    # "conda-forge" or the folder of binaries, for a sandbox.
    build: str = ""
    round_trip_ms: float | None = None
    # Those that differ from their defaults.
    settings: dict[str, str] = {}
    # What else bears on speed: the collation, the encoding, options of the build.
    traits: dict[str, str] = {}
    # None if that was not recorded.
    has_jit: bool | None = None


class Machine(Struct, frozen=True, kw_only=True):
    """The machine that the app ran on."""

    system: str = ""
    cpu: str = ""
    cores: int = 0
    memory: int = 0
