"""The sizes of relations, without waiting for a lock.

A table is measured file by file, since a lock may be on one part alone: REINDEX TABLE locks the
index of its TOAST table, and pg_table_size would wait for that.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.records.tables import Cell, Column, Quantity
from pgworkbench.domain.table_text import cell_text
from pgworkbench.domain.units import Unit
from pgworkbench.measure.statements.read_only_session import rows, unless_locked
from pgworkbench.monitor.locks import locked_relations
from pgworkbench.servers.login import Connection

_OPENED = """
SELECT oid, pg_relation_size(oid, 'main') + pg_relation_size(oid, 'fsm')
            + pg_relation_size(oid, 'vm') + pg_relation_size(oid, 'init') AS size
FROM unnest(%s::oid[]) AS oid
"""
_MAY_SEE_FILES = "SELECT has_function_privilege('pg_stat_file(text, boolean)', 'EXECUTE') AS may"
# It takes no lock. A file goes on in path.1, path.2 and so on.
_ON_DISK = """
WITH RECURSIVE segment AS (
    SELECT oid, path, 0 AS number, (pg_stat_file(path, true)).size
    FROM unnest(%s::oid[]) AS oid, unnest(ARRAY['', '_fsm', '_vm', '_init']) AS fork,
         textcat(pg_relation_filepath(oid), fork) AS path
    UNION ALL
    SELECT oid, path, number + 1, (pg_stat_file(concat(path, '.', number + 1), true)).size
    FROM segment WHERE size > 0
)
SELECT oid, sum(size)::bigint AS size FROM segment GROUP BY oid
"""
# Pages are counted by VACUUM and ANALYZE, so they are of no use once the rows have outgrown them.
_PLANNED = """
SELECT c.oid, c.relpages::bigint * current_setting('block_size')::int AS size
FROM pg_class c
LEFT JOIN pg_index i ON i.indexrelid = c.oid
JOIN pg_class t ON t.oid = coalesce(i.indrelid, c.oid)
WHERE c.oid = ANY (%s::oid[]) AND (c.reltuples > 0 OR t.relkind = 't')
  AND pg_stat_get_live_tuples(t.oid) + pg_stat_get_dead_tuples(t.oid)
      <= 1.25 * greatest(c.reltuples, 0)
"""
# A lock can arrive between reading the locks and measuring.
_TRIES = 3


@dataclass(frozen=True)
class MeasuredSize:
    """The size of a relation, and how sure it is.

    With a part locked, it is `estimated` from an earlier figure, or `partial` without one.
    """

    bytes: int = 0
    estimated: bool = False
    partial: bool = False

    @property
    def exact(self) -> bool:
        return not (self.estimated or self.partial)

    @property
    def cell(self) -> Cell:
        """The size for a table's column of bytes, marked with how sure it is."""
        if self.partial:
            return Quantity(self.bytes, prefix="> ") if self.bytes else "locked"
        return Quantity(self.bytes, prefix="≈ ") if self.estimated else self.bytes

    def __str__(self) -> str:
        return cell_text(self.cell, Column("Size", Unit.BYTES))


def total(parts: Iterable[MeasuredSize]) -> MeasuredSize:
    parts = list(parts)
    return MeasuredSize(
        sum(part.bytes for part in parts),
        estimated=any(part.estimated for part in parts),
        partial=any(part.partial for part in parts),
    )


class Sizes:
    """Measures one set of relations again and again. It remembers each, for when it is locked."""

    def __init__(self) -> None:
        self._measured: dict[int, int] = {}

    def measure(self, connection: Connection, oids: Collection[int]) -> dict[int, MeasuredSize]:
        """Measure each relation without its TOAST table or indexes. One that is gone has size 0."""
        now = _opened(connection, oids)
        now |= _on_disk(connection, [oid for oid in oids if oid not in now])
        self._measured = {oid: size for oid, size in self._measured.items() if oid in oids} | now
        earlier = _planned(connection, [oid for oid in oids if oid not in self._measured])
        earlier |= self._measured
        return {
            oid: MeasuredSize(earlier[oid], estimated=oid not in now)
            if oid in earlier
            else MeasuredSize(partial=True)
            for oid in oids
        }


def _opened(connection: Connection, oids: Collection[int]) -> dict[int, int]:
    for _ in range(_TRIES):
        with unless_locked():
            return _sizes(connection, _OPENED, set(oids) - locked_relations(connection))
    return {}


def _on_disk(connection: Connection, oids: Collection[int]) -> dict[int, int]:
    # A managed server may refuse the files even to a role that has the function.
    with suppress(QueryError):
        if oids and rows(connection, _MAY_SEE_FILES)[0]["may"]:
            return _sizes(connection, _ON_DISK, oids)
    return {}


def _planned(connection: Connection, oids: Collection[int]) -> dict[int, int]:
    with unless_locked():
        return _sizes(connection, _PLANNED, oids)
    return {}


def _sizes(connection: Connection, query: str, oids: Collection[int]) -> dict[int, int]:
    listed = "{" + ",".join(map(str, oids)) + "}"
    found = rows(connection, query, listed) if oids else []
    return {row["oid"]: row["size"] or 0 for row in found}
