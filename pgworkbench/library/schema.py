"""The tables as they are today. Any change here needs a migration in `migrations/versions`."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "0004"
metadata = MetaData()


def _run_id(**options: Any) -> Column[int]:
    return Column("run_id", ForeignKey("run.id", ondelete="CASCADE"), nullable=False, **options)


def _text(name: str) -> Column[str]:
    return Column(name, Text, nullable=False)


def _numbered_records(name: str) -> Table:
    number = Column("number", Integer, primary_key=True)
    return Table(name, metadata, _run_id(primary_key=True), number, _text("record"))


# Only what a list shows, so that listing never reads a run's bulk. Times are ISO 8601 in UTC, and
# structured columns hold JSON of the types in `domain`.
run = Table(
    "run",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    _text("experiment"),
    _text("title"),
    _text("status"),
    _text("started"),
    Column("finished", Text),
    _text("conclusion"),
    _text("parameters"),
    _text("servers"),
    _text("versions"),
    _text("tags"),
    _text("notes"),
    Column("starred", Boolean, nullable=False),
    Column("deleted", Text),
    Column("headline", Text, nullable=False, server_default=""),
    Index("run_status", "status"),
    Index("run_started", "started"),
    # An id that a script has seen never comes to mean another run.
    sqlite_autoincrement=True,
)

detail = Table(
    "detail",
    metadata,
    _run_id(primary_key=True),
    _text("spec"),
    Column("outcome", Text),
    _text("unavailable"),
    _text("chart_edits"),
)

trial = _numbered_records("trial")

# The parts of a run's `ByStatement`. A timing has the number of its trial.
statement = _numbered_records("statement")
statement_result = _numbered_records("statement_result")
statement_timing = _numbered_records("statement_timing")
plan = _numbered_records("plan")

# Samples as little-endian float64, a second or so at a time: sixty times faster than rows.
chunk = Table(
    "chunk",
    metadata,
    Column("id", Integer, primary_key=True),
    _run_id(index=True),
    _text("name"),
    Column("case_index", Integer, nullable=False),
    Column("trial", Integer, nullable=False),
    Column("x", LargeBinary, nullable=False),
    Column("y", LargeBinary, nullable=False),
)

mark = Table(
    "mark", metadata, Column("id", Integer, primary_key=True), _run_id(index=True), _text("record")
)

log = Table(
    "log",
    metadata,
    Column("id", Integer, primary_key=True),
    _run_id(index=True),
    Column("at", Float, nullable=False),
    _text("kind"),
    _text("text"),
)

profile = Table("profile", metadata, Column("name", Text, primary_key=True), _text("record"))

# Not tied to `run` either way: a run keeps its own snapshot, in its spec.
workload = Table(
    "workload",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _text("record"),
)

# Not tied to `run`: deleting a run must not forget what it left on a server.
undo = Table(
    "undo",
    metadata,
    Column("id", Integer, primary_key=True),
    _text("owner"),
    _text("server"),
    _text("step"),
)
