"""A saved workload, as the library and a run keep it. It holds no captured value."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.scripts import Binding


class WorkloadSource(StrEnum):
    """Where a workload's statements came from."""

    LOG = "log"
    STATISTICS = "pg_stat_statements"
    FILES = "files"


class StatementKind(StrEnum):
    """What a statement is, which decides where it can run."""

    READ = "read"
    WRITE = "write"
    # It has its meaning within a session, as BEGIN and SET have, so only a replay runs it.
    SESSION = "session"
    # DDL and the like, which never run.
    OTHER = "other"


class WorkloadStatement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The calls that differ only in their values, with the user's changes."""

    id: str
    name: str
    # With a placeholder for each value.
    sql: str
    kind: StatementKind
    calls: int
    # None where the source has no durations.
    total_ms: float | None = None
    # Of its calls, those that failed when they were captured.
    failed: int = 0
    # Its number among the captured calls, and whether any of those can be sent by itself.
    number: int | None = None
    has_values: bool = False
    # The placeholders for which nothing was captured.
    lacks: tuple[str, ...] = ()
    # For the kind `other`: why it never runs.
    reason: str = ""
    databases: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    applications: tuple[str, ...] = ()
    # None follows the calls.
    weight: int | None = None
    left_out: bool = False
    # By the placeholder's number. A binding takes the place of captured values.
    bindings: dict[str, Binding] = {}
    # The placeholders whose bindings are our guesses.
    guessed: tuple[str, ...] = ()
    # The names of types that the user has given to placeholders.
    types: dict[str, str] = {}


class LineCounts(Struct, frozen=True):
    """What became of a log's lines."""

    used: int = 0
    ignored: int = 0
    unread: int = 0
    # The ignored ones, by the reason.
    reasons: dict[str, int] = {}


class SavedWorkload(Struct, frozen=True, kw_only=True):
    """A workload with its statements, the one that took the most time first."""

    name: str
    # It names the private file of its captured values.
    uid: str
    source: WorkloadSource
    created: datetime
    calls: int
    sessions: int = 0
    # The most sessions that were open at once.
    connections: int = 0
    # How long the capture lasted; None if that is not known.
    seconds: float | None = None
    # The saved server whose statistics were read.
    server: str = ""
    lines: LineCounts = LineCounts()
    warnings: tuple[Notice, ...] = ()
    statements: tuple[WorkloadStatement, ...] = ()
