"""What the Monitor has found, as tables."""

from collections.abc import Sequence

from pgworkbench.domain.records.tables import Cell, Column, ColumnKind, Quantity, Table
from pgworkbench.domain.units import Unit
from pgworkbench.monitor.pooler import Pool, Traffic
from pgworkbench.monitor.statements import CountedStatement, labels
from pgworkbench.monitor.storage import Catalog, Relation
from pgworkbench.sql.literals import without_comments

_NONE = "–"
_STATEMENT_COLUMNS = (
    "Statement",
    Column("Total time", Unit.MILLISECONDS),
    Column("Share", Unit.PERCENT),
    Column("Calls", Unit.COUNT),
    Column("Mean time", Unit.MILLISECONDS),
    Column("I/O", Unit.BYTES),
)


def stored_statements_table(statements: Sequence[CountedStatement], all_ms: float) -> Table:
    """Statements without comments or query ids: a command's id is a hash of its values too."""
    texts = [" ".join(without_comments(each.text).split()) for each in statements]
    names = labels(texts)
    rows = [(name, *_figures(each, all_ms)) for name, each in zip(names, statements, strict=True)]
    if all(text in ("", name) for text, name in zip(texts, names, strict=True)):
        return Table.keyed("Top statements", _STATEMENT_COLUMNS, enumerate(rows))
    in_full = ((*row, text) for row, text in zip(rows, texts, strict=True))
    return Table.keyed("Top statements", (*_STATEMENT_COLUMNS, "In full"), enumerate(in_full))


def waits_table(waits: Sequence[tuple[str, float]]) -> Table:
    whole = sum(mean for _, mean in waits)
    rows = ((name, (name, rounded(mean), share(mean, whole))) for name, mean in waits)
    columns = (
        "Waiting for",
        Column("Sessions, on average", Unit.COUNT),
        Column("Share", Unit.PERCENT),
    )
    return Table.keyed("Waits", columns, rows)


def relations_table(relations: Sequence[Relation]) -> Table:
    rows = ((each.name, (each.name, each.kind, each.size.cell)) for each in relations)
    columns = ("Name", "Kind", Column("Size", Unit.BYTES))
    return Table.keyed("Biggest tables and indexes", columns, rows)


def catalogs_table(catalogs: Sequence[Catalog]) -> Table:
    def row(each: Catalog) -> tuple[Cell, ...]:
        live, dead = each.live, each.dead
        dead_share = _NONE if dead is None or live is None else share(dead, dead + live)
        vacuumed = each.vacuumed.timestamp() if each.vacuumed else _NONE
        return each.name, each.size.cell, live, dead, dead_share, vacuumed

    columns = (
        "Catalog",
        Column("Size", Unit.BYTES),
        Column("Live rows (estimate)", Unit.COUNT),
        Column("Dead rows", Unit.COUNT),
        Column("Dead", Unit.PERCENT),
        Column("Last vacuum", kind=ColumnKind.TIME),
    )
    return Table.keyed("Catalog bloat", columns, ((each.name, row(each)) for each in catalogs))


def pools_table(pools: Sequence[Pool]) -> Table:
    """PgBouncer's pools by their positions: a key with the user's name would escape masking."""
    rows = (
        (
            pool.database,
            pool.user,
            pool.mode,
            pool.clients,
            pool.waiting,
            pool.servers_active,
            pool.servers_idle,
            pool.longest_wait,
        )
        for pool in pools
    )
    counts = (
        Column(each, Unit.COUNT) for each in ("Clients", "Waiting", "Servers busy", "Servers idle")
    )
    columns: Sequence[Column | str] = (
        "Database",
        "User",
        "Mode",
        *counts,
        Column("Longest wait", Unit.SECONDS),
    )
    return Table.keyed("PgBouncer pools", columns, enumerate(rows))


def traffic_table(traffic: Sequence[Traffic]) -> Table:
    def row(each: Traffic) -> tuple[Cell, ...]:
        times = (_NONE if ms is None else ms for ms in (each.query_ms, each.wait_ms))
        return each.database, each.transactions_per_second, each.queries_per_second, *times

    columns = (
        "Database",
        Column("Transactions", Unit.PER_SECOND),
        Column("Queries", Unit.PER_SECOND),
        Column("Mean query", Unit.MILLISECONDS),
        Column("Wait per transaction", Unit.MILLISECONDS),
    )
    return Table.keyed(
        "PgBouncer statistics", columns, ((each.database, row(each)) for each in traffic)
    )


def share(part: float, whole: float) -> float | str:
    """A percentage, to a tenth; a dash where there is no whole."""
    return round(100 * part / whole, 1) if whole else _NONE


def rounded(mean: float) -> Cell:
    """A mean of whole things, such as sessions or rows, to a hundredth."""
    return Quantity(0.01, prefix="< ") if 0 < mean < 0.01 else round(mean, 2)


def _figures(statement: CountedStatement, all_ms: float) -> tuple[Cell, ...]:
    total = statement.total_ms
    return total, share(total, all_ms), statement.calls, statement.mean_ms, statement.io_bytes
