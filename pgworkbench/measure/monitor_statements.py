"""The current database's statements, from pg_stat_statements. Its counters are never reset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.series import Floats
from pgworkbench.measure.monitor_origins import SCRATCH_PREFIX, Origins
from pgworkbench.measure.monitor_session import SIGNATURE, Row, rows
from pgworkbench.servers.endpoint import Connection
from pgworkbench.sql.literals import without_values
from pgworkbench.sql.parser import Node, parse
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.routines import UNREADABLE
from pgworkbench.sql.splitter import rewrite
from pgworkbench.sql.statements import QUERIES, SESSION_COMMANDS
from pgworkbench.sql.subjects import is_about_nothing, is_about_the_server

_PRELOAD = "Add pg_stat_statements to shared_preload_libraries, which takes a restart."
_EXTENSION = """
SELECT quote_ident(nspname) AS schema, current_setting('block_size')::int AS block,
       to_regclass(quote_ident(nspname) || '.pg_stat_statements_info') IS NOT NULL AS has_info
FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'pg_stat_statements'
"""
# By the database's oid, since entries outlive a dropped database, also one of the same name.
_THEIRS = f"""
dbid = (SELECT oid FROM pg_database
        WHERE datname = current_database() AND NOT starts_with(datname, '{SCRATCH_PREFIX}'))
AND userid NOT IN (SELECT oid FROM pg_roles WHERE starts_with(rolname, '{SCRATCH_PREFIX}'))
"""
_BLOCKS = [f"{of}_blks_{how}" for of in ("shared", "local", "temp") for how in ("read", "written")]
_NOT_WORK = SESSION_COMMANDS | {"ConstraintsSetStmt"}


class Order(StrEnum):
    TOTAL = "total_ms"
    CALLS = "calls"
    MEAN = "mean_ms"
    IO = "io_bytes"


@dataclass(frozen=True)
class Statement:
    """`io_bytes` were read or written outside shared buffers, temporary files included."""

    queryid: int
    text: str
    calls: int
    total_ms: float
    rows: int
    io_bytes: int

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.calls

    @property
    def runnable(self) -> bool:
        """A query or a change of rows, as opposed to DDL and the like."""
        return _tree(self.text).kind in QUERIES

    @property
    def about_the_server(self) -> bool:
        """As monitoring asks, our own checks among it: no part of anybody's workload."""
        return is_about_the_server(_tree(self.text))


@dataclass(frozen=True, eq=False)
class Usage:
    """For each query id, a row of calls, milliseconds, rows and bytes."""

    ids: NDArray[np.int64]
    figures: Floats


@dataclass(frozen=True)
class Counters:
    """Totals by role and query id, of the entries that this role may read."""

    entries: dict[tuple[int, int], tuple[float, ...]]
    reset: str = ""

    def since(self, earlier: "Counters | None") -> Usage:
        """An entry that is new, was evicted or was reset counts from zero."""
        known = earlier.entries if earlier and earlier.reset == self.reset else {}
        ids, figures = [], []
        for key, now in self.entries.items():
            before = known.get(key, (0, 0, 0, 0))
            change = tuple(new - old for new, old in zip(now, before, strict=True))
            change = now if min(change) < 0 else change
            if change[0]:
                ids.append(key[1])
                figures.append(change)
        return Usage(np.array(ids, dtype=np.int64), np.array(figures, np.float64).reshape(-1, 4))


def read_counters(connection: Connection) -> Counters:
    """Without the texts, which the server would have to read from a file."""
    extension = _extension(connection)
    schema, reset = extension["schema"], ""
    try:
        query = f"SELECT * FROM {schema}.pg_stat_statements(false) WHERE {_THEIRS}"
        found = rows(connection, query)
        if extension["has_info"]:
            query = f"SELECT stats_reset::text FROM {schema}.pg_stat_statements_info"
            reset = rows(connection, query)[0]["stats_reset"]
    except QueryError as error:
        if error.sqlstate == "55000":
            raise QueryError("pg_stat_statements is installed but not loaded.", _PRELOAD) from None
        raise
    entries: dict[tuple[int, int], tuple[float, ...]] = {
        (row["userid"], row["queryid"]): (
            row["calls"],
            row["total_exec_time" if "total_exec_time" in row else "total_time"],
            row["rows"],
            extension["block"] * sum(row[column] for column in _BLOCKS),
        )
        # A statement inside a function is already counted in its caller.
        for row in found
        if row["queryid"] is not None and row.get("toplevel", True)
    }
    return Counters(entries, reset)


def read_texts(connection: Connection, ids: Iterable[int]) -> dict[int, str]:
    """Each statement's text, without values, which the server keeps for many commands.

    It is empty for what is not worth listing: our own work, catalog queries, BEGIN and the like.
    """
    texts = _read_entries(connection, ids)
    trees = {key: _tree(text) for key, text in texts.items()}
    work = {key: tree for key, tree in trees.items() if _is_work(texts[key], tree)}
    origins = Origins(connection, work.values())
    theirs = {key for key, tree in work.items() if not origins.is_ours(tree)}
    return {
        key: without_passwords(without_values(text)).strip() if key in theirs else ""
        for key, text in texts.items()
    }


def repeatable(connection: Connection, statements: Iterable[Statement]) -> list[Statement]:
    """Those that could be a workload: queries whose tables are still there."""
    trees = {each: _tree(each.text) for each in statements}
    origins = Origins(connection, trees.values())
    return [each for each, tree in trees.items() if origins.can_run_again(tree)]


def summed(usages: Iterable[Usage], texts: Mapping[int, str]) -> list[Statement]:
    if not (parts := list(usages)):
        return []
    ids, places = np.unique(np.concatenate([part.ids for part in parts]), return_inverse=True)
    figures = np.concatenate([part.figures for part in parts])
    sums = (np.bincount(places, column, len(ids)).tolist() for column in figures.T)
    return [
        Statement(queryid, texts[queryid], int(calls), total, int(count), int(moved))
        for queryid, calls, total, count, moved in zip(ids.tolist(), *sums, strict=True)
        if texts.get(queryid)
    ]


def ranked(statements: Iterable[Statement], order: Order, limit: int) -> list[Statement]:
    return sorted(statements, key=lambda each: (-getattr(each, order), -each.total_ms))[:limit]


def _extension(connection: Connection) -> Row:
    if found := rows(connection, _EXTENSION):
        return found[0]
    raise QueryError(
        "pg_stat_statements is not installed in this database.",
        "Have an administrator run CREATE EXTENSION pg_stat_statements. It must also be in "
        "shared_preload_libraries.",
    )


def _read_entries(connection: Connection, ids: Iterable[int]) -> dict[int, str]:
    if not (listed := ",".join(str(int(each)) for each in set(ids))):
        return {}
    schema = _extension(connection)["schema"]
    query = f"""SELECT queryid, query FROM {schema}.pg_stat_statements(true)
                WHERE {_THEIRS} AND queryid = ANY ('{{{listed}}}'::bigint[])"""
    return {row["queryid"]: row["query"] or "" for row in rows(connection, query)}


def _tree(text: str) -> Node:
    """From 17 the server puts `$1` also where the grammar takes none, as in SAVEPOINT $1."""

    def filled(stand_in: str) -> str:
        return rewrite(text, lambda token: stand_in if token.kind == "placeholder" else None)

    return parse(text) or parse(filled("x")) or parse(filled("'x'")) or UNREADABLE


def _is_work(text: str, tree: Node) -> bool:
    if SIGNATURE in text or tree.kind in _NOT_WORK:
        return False
    return not is_about_the_server(tree) and not is_about_nothing(tree)
