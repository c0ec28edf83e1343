"""What a role may do on a server."""

from msgspec import Struct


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
