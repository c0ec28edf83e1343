"""Servers: how one is saved, named for a run, and what it allows."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Label(StrEnum):
    DEVELOPMENT = "development"
    TEST = "test"
    PRODUCTION = "production"


class PasswordSource(StrEnum):
    LIBPQ = "libpq"  # none is needed, or libpq finds it in its password file
    KEYRING = "keyring"
    ASK = "ask"
    COMMAND = "command"


class Profile(Struct, frozen=True, kw_only=True):
    """A saved server. `options` are libpq's keywords, and never hold a password."""

    name: str
    options: dict[str, str]
    label: Label = Label.DEVELOPMENT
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


class Capabilities(Struct, frozen=True, kw_only=True):
    """What one role finds on one server. Each is probed, never inferred from the version."""

    version: str  # "15.6"
    version_num: int
    role: str
    database: str
    # Tells one cluster from another by whatever route it is reached; empty where it is hidden.
    system_id: str = ""
    round_trip_ms: float
    superuser: bool
    create_schema: bool
    create_database: bool
    create_role: bool
    temporary_tables: bool
    read_all_stats: bool
    read_files: bool
    checkpoint: bool
    standby: bool
    # Sessions are not ours to keep: something like PgBouncer stands in between.
    pooler: bool
    max_connections: int
    free_connections: int
    jit: bool
    lz4: bool
    available_extensions: frozenset[str]
    # Name to schema, in `database`.
    installed_extensions: dict[str, str]
    # The server runs on this machine, in our pid namespace: its pids mean something here.
    local: bool

    @property
    def major(self) -> int:
        return self.version_num // 10_000


class ServerInfo(Struct, frozen=True, kw_only=True):
    """What a run keeps about a server. `name` is its level of the factor `server`."""

    name: str
    sandbox: bool
    version: str
    host: str = ""
    port: str = ""
    database: str = ""
    role: str = ""
    label: Label | None = None
    # "conda-forge" or the folder of binaries, for a sandbox.
    build: str = ""
    round_trip_ms: float | None = None
    # Those that differ from their defaults.
    settings: dict[str, str] = {}
    # What else bears on speed: the collation, the encoding, options of the build.
    traits: dict[str, str] = {}


class Machine(Struct, frozen=True, kw_only=True):
    """The machine that the app ran on."""

    system: str = ""
    cpu: str = ""
    cores: int = 0
    memory: int = 0
