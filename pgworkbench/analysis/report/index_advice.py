"""The index advisor's SQL and tables: what to add, what it costs, and what could be spared."""

from collections.abc import Iterator, Sequence

from pgworkbench.analysis.report.change_wording import effects_cell
from pgworkbench.analysis.report.confirmation import advised_changes, proposal_of, shares_of
from pgworkbench.domain import sqlstates
from pgworkbench.domain.records.changes import IndexDefinition
from pgworkbench.domain.records.outcome import Advice, AdvisedIndex, Notice
from pgworkbench.domain.records.proposals import ProposedChange, SpareIndex
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Cell, Column, ColumnKind, Table
from pgworkbench.domain.units import Unit, plural, some_of

WRITES_NOT_MEASURED, SPARE_INDEXES = "writes-not-measured", "spare-indexes"
_OUTSIDE_A_TRANSACTION = (
    "-- Run each outside a transaction. One that fails leaves an invalid index: drop that."
)
_ADVISED_COLUMNS = (
    *("Index", Column("Share of the gain", Unit.PERCENT), "Helps", "Hurts"),
    *(Column("Size", Unit.BYTES), Column("Build time", Unit.SECONDS)),
)
_WRITE_COLUMNS: tuple[Column | str, ...] = (
    *("Index", "Write", Column("Its time", kind=ColumnKind.CHANGE)),
    *(Column(f"WAL {when}", Unit.BYTES) for when in ("without", "with")),
    *(Column(f"HOT {when}", Unit.PERCENT) for when in ("without", "with")),
)


def advised_index(proposed: ProposedChange, share: float) -> AdvisedIndex:
    index = _index_of(proposed)
    # PostgreSQL cannot do either concurrently for a partitioned table.
    how = "" if proposed.partitions else " CONCURRENTLY"
    return AdvisedIndex(
        sql=f"CREATE INDEX{how} {index.name} ON {index.table} {_shape(proposed)}",
        undo=f"DROP INDEX{how} {index.qualified_name}",
        bytes=proposed.bytes,
        build_seconds=proposed.build_seconds,
        share=share,
        helps=tuple(each.name for each in proposed.helps),
        hurts=tuple(each.name for each in proposed.hurts),
    )


def index_advice(run: Run) -> tuple[Advice, ...]:
    if not (advised := advised_changes(run)):
        return ()
    creating = [line for each in advised for line in _creating(each)]
    expressions = (_index_of(each).table for each in advised if _index_of(each).has_expression)
    analyzing = [f"ANALYZE {table};" for table in dict.fromkeys(expressions)]
    dropping = [f"{advised_index(each, 0).undo};" for each in advised]
    return (
        Advice("To add", "\n".join([_OUTSIDE_A_TRANSACTION, *creating, *analyzing])),
        Advice("To drop again", "\n".join(dropping)),
    )


def index_tables(run: Run) -> tuple[Table, ...]:
    advised = advised_changes(run)
    rows = (
        (
            str(e.change),
            100 * share,
            effects_cell(e.helps),
            effects_cell(e.hurts),
            e.bytes,
            e.build_seconds,
        )
        for e, share in zip(advised, shares_of(advised), strict=True)
    )
    spare = (
        (each.name, each.table, each.bytes, _why_spare(each))
        for each in proposal_of(run).spare_indexes
    )
    return (
        Table("Advised indexes", _ADVISED_COLUMNS, tuple(rows), leads=True),
        Table("What they cost each write", _WRITE_COLUMNS, tuple(_write_rows(advised)), leads=True),
        Table(
            "Existing indexes that this workload could spare",
            ("Index", "Table", Column("Size", Unit.BYTES), "Why"),
            tuple(spare),
            leads=True,
        ),
    )


def index_warnings(run: Run) -> Iterator[Notice]:
    proposal, statements = proposal_of(run), run.by_statement.statements
    unmeasured = [
        *(each.name for each in proposal.failing if each.writes),
        *(s.name for s in statements if s.writes and s.left_out),
    ]
    if unmeasured:
        has_its_row = any(each.sqlstate in sqlstates.KEY_VIOLATIONS for each in proposal.failing)
        way_out = " One whose row exists needs data from before it." if has_its_row else ""
        yield Notice(
            WRITES_NOT_MEASURED,
            f"The cost to {plural(len(unmeasured), 'write')} is not in these figures: "
            f"{some_of(unmeasured)}. Such a write fails on the copy, or was left out.{way_out}",
        )
    written = {_index_of(each).table for each in advised_changes(run) if each.writes}
    if others := sorted({_index_of(each).table for each in advised_changes(run)} - written):
        message = f"This workload changed no row of {some_of(others)}. Work that does will pay too."
        yield Notice(WRITES_NOT_MEASURED, message)


def spare_sentence(run: Run) -> str:
    """The existing indexes that could go, with the caution; empty if there are none."""
    spare = proposal_of(run).spare_indexes
    covered = [each.name for each in spare if each.covered_by]
    unused = [each.name for each in spare if not each.covered_by]
    sentences = [f"Already redundant: {some_of(covered, 3)}."] if covered else []
    if unused:
        sentences.append(
            f"Never used by this workload, though other work may: {some_of(unused, 3)}."
        )
    return " ".join(sentences)


def _index_of(proposed: ProposedChange) -> IndexDefinition:
    """The index as the user's server needs it."""
    index, schema = proposed.change, proposed.source_schema
    assert isinstance(index, IndexDefinition)
    return index.in_schema(schema) if schema else index


def _shape(proposed: ProposedChange) -> str:
    return proposed.qualified_shape or _index_of(proposed).shape


def _creating(proposed: ProposedChange) -> Iterator[str]:
    """The lines that make one index. Each comment is on the statement below it."""
    index = _index_of(proposed)
    if index.where:
        yield "-- This serves only statements that spell out its condition, with no parameter."
    if index.has_expression:
        yield "-- With this, a row for which the expression fails can no longer be written."
    if proposed.is_on_a_partition:
        yield "-- This is for one partition, as others have their own. A new one will need it too."
    for partition in proposed.partitions:
        yield f"CREATE INDEX CONCURRENTLY ON {partition} {_shape(proposed)};"
    if proposed.partitions:
        yield "-- This attaches those, and blocks writes only for a moment."
    yield f"{advised_index(proposed, 0).sql};"


def _write_rows(advised: Sequence[ProposedChange]) -> Iterator[tuple[Cell, ...]]:
    for each in advised:
        for write in each.writes:
            sides = (write.before, write.after)
            hot = ("no updates" if x.hot_share is None else 100 * x.hot_share for x in sides)
            yield (str(each.change), write.name, write.ratio, *(x.wal_bytes for x in sides), *hot)


def _why_spare(index: SpareIndex) -> str:
    if index.covered_by:
        return f"Redundant: {index.covered_by} can do all that it does."
    return (
        "This workload never uses it, but other work may. Before you drop it, look at idx_scan in "
        "pg_stat_user_indexes, on each standby too."
    )
