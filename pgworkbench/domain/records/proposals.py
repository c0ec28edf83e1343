"""What an advisor's search proposes, and what of that the confirming rounds let it recommend."""

from msgspec import Struct

from pgworkbench.domain.records.changes import Change
from pgworkbench.domain.records.setting_origins import SettingOrigin


class WriteWork(Struct, frozen=True):
    """What one call of a write costs besides time."""

    wal_bytes: float
    # The share of its updated rows that were HOT; None if it updates none.
    hot_share: float | None


class StatementEffect(Struct, frozen=True):
    """A statement's time with a change, over its time without."""

    name: str
    ratio: float


class WriteEffect(Struct, frozen=True):
    """What an index does to one of the workload's writes."""

    name: str
    ratio: float
    before: WriteWork
    after: WriteWork


class FailingStatement(Struct, frozen=True):
    """A statement that fails on the data as it is, so that no candidate can be judged by it."""

    name: str
    sqlstate: str
    writes: bool


class ProposedChange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A change that pays, with what was measured when it alone was left out."""

    change: Change
    # What leaving it out costs, as a fraction of the baseline's time.
    saving: float
    helps: tuple[StatementEffect, ...] = ()
    hurts: tuple[StatementEffect, ...] = ()
    # Of an index. The partitions are those of its table that hold rows.
    writes: tuple[WriteEffect, ...] = ()
    bytes: int = 0
    build_seconds: float = 0
    partitions: tuple[str, ...] = ()
    is_on_a_partition: bool = False
    # Its shape with the schemas of its types and functions, if those need naming.
    qualified_shape: str = ""
    # Its table's schema in the source, if the data is a sample that has been put in another.
    source_schema: str = ""
    # Of a setting: the value that the workload runs with today, and where the server has its own.
    present: str = ""
    origin: SettingOrigin | None = None


class RejectedChange(Struct, frozen=True):
    """A change as SQL or in words, and why it is not advised."""

    change: str
    reason: str


class SpareIndex(Struct, frozen=True, kw_only=True):
    """An existing index that the workload could do without."""

    name: str
    table: str
    bytes: int
    # The index that does all that it does; empty if the workload only never used it.
    covered_by: str = ""


class Proposal(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The end of a search. Nothing in it is advised until fresh trials have confirmed it."""

    changes: tuple[ProposedChange, ...] = ()
    rejected: tuple[RejectedChange, ...] = ()
    # The candidates that the budget had no time for.
    untried: int = 0
    spare_indexes: tuple[SpareIndex, ...] = ()
    # Why a proposal of no change does not mean that all is well, as a clause.
    reservation: str = ""
    failing: tuple[FailingStatement, ...] = ()
    # The tables whose row security the workload was exempt from.
    exempt_tables: tuple[str, ...] = ()
    not_searched: tuple[RejectedChange, ...] = ()
    # The usual rules of thumb, and their time over the baseline's.
    rules_of_thumb: str = ""
    rules_of_thumb_ratio: float | None = None
