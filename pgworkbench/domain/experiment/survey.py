"""What an advisor learns of the workload, its data and its server before it tries anything.

It is made anew each time a run starts or resumes. Its plans quote the user's values, so it is never
stored.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pgworkbench.domain.experiment.settings import Setting
from pgworkbench.domain.records.proposals import FailingStatement
from pgworkbench.domain.records.setting_origins import SettingOrigin

# The top node of what EXPLAIN (VERBOSE, FORMAT JSON) gives.
VerbosePlan = Mapping[str, Any]


def plan_nodes(plan: VerbosePlan) -> Iterator[VerbosePlan]:
    yield plan
    for child in plan.get("Plans", ()):
        yield from plan_nodes(child)


@dataclass(frozen=True, kw_only=True)
class TableColumn:
    """A column. `kind` is the name of its type, or of a domain's base type."""

    kind: str
    # The type's typcategory, such as E for an enum.
    category: str
    # By the planner's statistics; None without any.
    distinct: float | None


@dataclass(frozen=True, kw_only=True)
class ExistingIndex:
    """An index that a table has already, with its keys and predicate as the server writes them."""

    name: str
    method: str
    keys: tuple[str, ...]
    # For each key: its operator class, its collation and its order, as far as they are not usual.
    key_options: tuple[str, ...]
    include: tuple[str, ...]
    where: str
    bytes: int
    # Whether a constraint, replication or CLUSTER depends on it.
    is_needed: bool
    # The index and its partitions: each one's name, by its oid.
    relations: Mapping[int, str]


@dataclass(frozen=True, kw_only=True)
class ForeignKey:
    """Columns that refer to another table."""

    columns: tuple[str, ...]
    referenced: str


@dataclass(frozen=True, kw_only=True)
class SurveyedPartition:
    """A partition that holds rows, with those of its indexes that its table does not have."""

    schema: str
    name: str
    bare_name: str
    indexes: Sequence[ExistingIndex]


@dataclass(frozen=True, kw_only=True)
class SurveyedTable:
    """A table or a materialized view, together with its partitions."""

    # As an `IndexDefinition` names them, and the table's name by itself.
    schema: str
    name: str
    bare_name: str
    bytes: int
    columns: Mapping[str, TableColumn]
    indexes: Sequence[ExistingIndex] = ()
    foreign_keys: Sequence[ForeignKey] = ()
    partitions: tuple[SurveyedPartition, ...] = ()
    has_row_security: bool = False
    # The table and its partitions: each one's schema and name, by its oid.
    relations: Mapping[int, tuple[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class SurveyedStatement:
    """A statement or transaction of the workload that runs on the data."""

    number: int
    name: str
    weight: int
    # The mean seconds of one call, at first sight, and the number of calls that are timed.
    seconds: float
    calls: int
    # For each call, those of its queries.
    plans: Sequence[Sequence[VerbosePlan]] = field(repr=False)
    # The literals that the user wrote: in it, or in the views and columns that it reads. What was
    # captured or sampled is not among them.
    own_literals: frozenset[str] = field(default=frozenset(), repr=False)
    # The names of tables, with what functions, triggers and foreign keys do.
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    # Those of them whose policies it is exempt from, as the owner of a copy is.
    exempt_tables: frozenset[str] = frozenset()
    is_committed: bool = False
    is_prepared: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    """The workload, its data and its server."""

    statements: Sequence[SurveyedStatement]
    tables: Sequence[SurveyedTable] = ()
    # The oids of the indexes that the workload scanned.
    scanned_indexes: frozenset[int] = frozenset()
    # The names of all relations, which a new index cannot have.
    taken_names: frozenset[str] = frozenset()
    # Of a sample and its partitions, by their names on the copy: their schemas in the source.
    source_schemas: Mapping[str, str] = field(default_factory=dict)
    failing: tuple[FailingStatement, ...] = ()
    # pg_trgm's operator class for GIN, if the database has it.
    trigram_class: str = ""
    # The names of the functions that read many rows, so that no index can hold their result.
    aggregates: frozenset[str] = frozenset()
    # All settings as the workload has them; and the origins of those that may be changed here.
    settings: Mapping[str, Setting] = field(default_factory=dict)
    changeable: Mapping[str, SettingOrigin] = field(default_factory=dict)
    has_jit: bool = False
    cores: int | None = None
    memory: int | None = None
    # What it takes to put the data back as it was.
    renewal_seconds: float = 0

    @cached_property
    def tables_by_name(self) -> Mapping[str, SurveyedTable]:
        """Each table by its own name, and by that of each of its partitions."""
        parents = {each.name: table for table in self.tables for each in table.partitions}
        return parents | {table.name: table for table in self.tables}
