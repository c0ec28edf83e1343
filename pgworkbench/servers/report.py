"""The outcome of testing a server, worded once for the window and the command line."""

from dataclasses import dataclass

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.records.servers import Profile, ServerLabel
from pgworkbench.domain.units import Unit, format_value


@dataclass(frozen=True)
class ConnectionReport:
    """The result of testing a connection to a server."""

    profile: Profile
    capabilities: Capabilities
    # What a right would allow, and the SQL that gives it.
    missing: list[tuple[str, str]]
    # The saved production server that this one is, if any.
    production: str | None

    def summary(self) -> str:
        can = self.capabilities
        return (
            f"Connected to PostgreSQL {can.version} as {can.role}. "
            f"A round trip takes {format_value(can.round_trip_ms, Unit.MILLISECONDS)}, and "
            f"{can.free_connections:,} of {can.max_connections:,} connections are free."
        )

    def facts(self) -> list[tuple[str, str]]:
        can = self.capabilities
        return [
            ("Version", f"PostgreSQL {can.version}"),
            ("Round trip", format_value(can.round_trip_ms, Unit.MILLISECONDS)),
            ("Role", can.role + (" (superuser)" if can.superuser else "")),
            ("Database", can.database),
            ("Free connections", f"{can.free_connections:,} of {can.max_connections:,}"),
            ("Machine", "This machine" if can.local else "Another machine, or a container"),
        ]

    def rights(self) -> list[tuple[str, bool]]:
        can = self.capabilities
        return [
            ("Create schemas", can.create_schema),
            ("Create databases", can.create_database),
            ("Create roles", can.create_role),
            ("Create temporary tables", can.temporary_tables),
            ("See all activity", can.read_all_stats),
            ("Run CHECKPOINT", can.checkpoint),
            ("Read server files", can.read_files),
            ("Change server settings", can.superuser),
        ]

    def cautions(self) -> list[str]:
        cautions = []
        if self.capabilities.standby:
            cautions.append("This is a standby: only experiments that read can run on it.")
        if self.capabilities.pooler:
            cautions.append(
                "This connection goes through a pooler, so session settings and a backend's "
                "memory cannot be relied on. Connect to the server directly where you can."
            )
        if self.production and self.profile.label is not ServerLabel.PRODUCTION:
            cautions.append(f'This is the production server "{self.production}".')
        return cautions
