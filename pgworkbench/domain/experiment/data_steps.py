"""The steps that make a case's data. The engine runs them, and the review shows the same ones.

A step may also be plain SQL of ours, or a Script of the user's. Some steps give later templates a
name that only the run can know, such as `{sample}`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, Verbatim, name
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.domain.workload.load import QueryProtocol

# The names that steps give to later templates.
SAMPLE, SAMPLE_COLUMN = "sample", "sample_column"
SCRATCH_ROLE, TABLESPACE = "scratch_role", "chosen_tablespace"
# The parameter that `cap` comes from.
SAMPLE_SIZE = "sample_size"
# Quoted by hand: `name` would load psycopg while the window starts.
_MADE_UP_LATER = Verbatim('"pgwb_…"')


@dataclass(frozen=True)
class Vacuum:
    """VACUUM of the named tables, or else of every scratch table."""

    options: str = "ANALYZE"
    tables: tuple[str, ...] = ()


@dataclass(frozen=True)
class Analyze:
    """ANALYZE of every scratch table, and VACUUM so that autovacuum need not run in a trial.

    With `keeps_dead_rows`, tables that have dead rows or autovacuum off are not vacuumed. Those
    that a dataset's first Analyze leaves out are left out of its later ones too.
    """

    keeps_dead_rows: bool

    def __str__(self) -> str:
        but = " that has no dead rows and allows autovacuum" if self.keeps_dead_rows else ""
        return f"ANALYZE every scratch table, and VACUUM each{but}."


@dataclass(frozen=True)
class NoteColumnSums:
    """The step that notes what the scratch tables hold, before a variant's DDL changes them."""

    def __str__(self) -> str:
        return "Take a checksum of each column, to tell later what the DDL has changed."


@dataclass(frozen=True)
class KeepFromAutovacuum:
    """The step that keeps the scratch tables as they are, until a trial begins on them."""

    def __str__(self) -> str:
        return "Keep autovacuum off the scratch tables until a trial commits to them."


@dataclass(frozen=True)
class PgbenchTables:
    """pgbench's four tables: created, filled, indexed and vacuumed."""

    scale: int
    unlogged: bool = False

    @property
    def steps(self) -> list["DataStep"]:
        vacuum = Vacuum("FREEZE, ANALYZE", pgbench_tables.TABLES)
        return [*pgbench_tables.statements(self.scale, self.unlogged), vacuum]


@dataclass(frozen=True)
class Fill:
    """The data step that fills a scratch database from a dump or from another database.

    With neither a dump nor a server, it is a clone of the database that the case's server names.
    """

    dump: str = ""
    server: str = ""
    # Which of a dump's databases, if it has several.
    database: str = ""

    def __str__(self) -> str:
        source = self.dump or f"a pg_dump of {self.server or 'the database'}, which is only read"
        return (
            f"Restore {source}, with its database's locale and settings.\n"
            "Owners, privileges, tablespaces, user mappings and replication are left out,\n"
            "and so is whatever would reach other servers, programs or files."
        )


@dataclass(frozen=True)
class TableSample:
    """The data step that copies some of the user's table, under its own name: `{sample}`."""

    table: str
    # The saved server that has the table; empty for the one that the case runs on.
    server: str
    cap: int
    indexes: bool = True

    def __str__(self) -> str:
        most, where = format_value(self.cap, Unit.BYTES), self.server or "this server"
        return (
            f"Copy at most {most} of {self.table} on {where}, in a read-only transaction:\n"
            f"COPY (SELECT … FROM {self.table} TABLESAMPLE SYSTEM (…)) TO STDOUT"
        )


@dataclass(frozen=True)
class UserSql:
    """A template that holds a fragment of the user's, and so is guarded as their Script is."""

    title: str
    template: Sql


@dataclass(frozen=True)
class DryRun:
    """One run of each script that leaves no change. It finds errors, and whether any writes."""

    scripts: tuple[Script, ...]
    protocol: QueryProtocol = "simple"
    # A replay's statements need their sessions, so they are only checked.
    is_replayed: bool = False
    # Where they are compared one at a time, an error is a finding, and so leaves none out.
    keeps_failing: bool = False
    # The seconds after which a statement is cancelled.
    timeout: float | None = None


@dataclass(frozen=True)
class Reset:
    """The user's SQL that puts their own tables back after each trial."""

    script: Script


@dataclass(frozen=True)
class Extension:
    """An extension that the run cannot do without."""

    name: str


@dataclass(frozen=True)
class ScratchRole:
    """The step that creates `{scratch_role}`: a NOLOGIN role that our sessions can switch to."""


@dataclass(frozen=True)
class Tablespace:
    """The step that provides `{chosen_tablespace}`.

    That is the server's `existing` tablespace, or in a sandbox a new one in `folder`.
    """

    existing: str
    folder: str


@dataclass(frozen=True)
class SampleColumn:
    """The step that chooses `{sample_column}`, a column of the sampled table.

    That is the `wanted` one, or else the first column of the earliest of `types` that the table
    has.
    """

    wanted: str
    types: tuple[str, ...]


@dataclass(frozen=True)
class Inspect:
    """A query whose rows go to `judge`, which may raise InputError."""

    query: Sql
    judge: Callable[[list[tuple[Any, ...]]], object]
    # In the server's own database, where the user's tables are, and not in scratch space.
    own_database: bool = False


@dataclass(frozen=True)
class CopyRows:
    """A COPY … FROM STDIN. Its rows are read only when it runs."""

    statement: str
    rows: Callable[[], Iterable[Sequence[object]]]


@dataclass(frozen=True)
class SinceVersion:
    """SQL that runs only on this major version or later."""

    major: int
    statement: Sql


@dataclass(frozen=True)
class Tolerated:
    """Steps whose refusal is a finding, and not the end of the run."""

    steps: Sequence["DataStep"]
    on_refusal: Callable[[WorkbenchError], None]


DataStep = (
    Sql
    | str
    | Script
    | UserSql
    | Fill
    | TableSample
    | SampleColumn
    | PgbenchTables
    | CopyRows
    | Extension
    | ScratchRole
    | Tablespace
    | SinceVersion
    | Inspect
    | Vacuum
    | Analyze
    | KeepFromAutovacuum
    | NoteColumnSums
    | DryRun
    | Reset
    | Tolerated
)


def flattened(step: DataStep) -> Iterator[DataStep]:
    """The step itself, or those that it is made of."""
    if isinstance(step, PgbenchTables | Tolerated):
        for inner in step.steps:
            yield from flattened(inner)
    else:
        yield step


def stand_ins(step: object) -> dict[str, Verbatim]:
    """What the review shows for the names that this step gives when it runs."""
    match step:
        case TableSample():
            return {SAMPLE: name(step.table.rpartition(".")[2].strip('"'))}
        case SampleColumn():
            return {SAMPLE_COLUMN: name(step.wanted.strip('"') or "…")}
        case ScratchRole():
            return {SCRATCH_ROLE: _MADE_UP_LATER}
        case Tablespace():
            return {TABLESPACE: name(step.existing) if step.existing else _MADE_UP_LATER}
    return {}
