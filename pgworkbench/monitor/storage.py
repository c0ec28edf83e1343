"""Where a database's space goes: its biggest tables and indexes, and its catalog."""

from dataclasses import dataclass
from datetime import datetime

from pgworkbench.domain.units import plural
from pgworkbench.measure.statements.read_only_session import NamedRow, rows, unless_locked
from pgworkbench.monitor.locks import locked_relations
from pgworkbench.monitor.sizes import MeasuredSize, Sizes, total
from pgworkbench.servers.login import Connection

# A partition counts in the table or index at its root. An index that only one partition has counts,
# with all such, in a row of its table's: that row's `whole` is the table, and yet it `is_index`.
# The planner's figure picks which are measured when there are thousands.
_RELATIONS = """
WITH RECURSIVE rooted AS (
    SELECT oid, oid AS root FROM pg_class WHERE relkind IN ('p', 'I') AND NOT relispartition
    UNION ALL
    SELECT inhrelid, root FROM pg_inherits JOIN rooted ON inhparent = rooted.oid
), member AS (
    SELECT c.oid, c.reltoastrelid, c.relkind = 'i' AS is_index,
           c.relpages::bigint + coalesce(toast.relpages, 0) AS pages,
           coalesce(own.root, tables.root, c.oid) AS whole,
           coalesce(tables.root, i.indrelid, c.oid) AS owner
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
    LEFT JOIN pg_index i ON i.indexrelid = c.oid
    LEFT JOIN rooted own ON own.oid = c.oid
    LEFT JOIN rooted tables ON tables.oid = coalesce(i.indrelid, c.oid)
    WHERE c.relkind IN ('r', 'm', 'i') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
), candidate AS (
    SELECT whole, owner, is_index, count(*) FILTER (WHERE oid <> whole) AS partitions,
           array_agg(oid) AS oids, array_remove(array_agg(reltoastrelid), 0::oid) AS toasts
    FROM member GROUP BY whole, owner, is_index ORDER BY sum(pages) DESC, whole LIMIT 2000
)
SELECT quote_ident(n.nspname) || '.' || quote_ident(c.relname)
       || CASE WHEN is_index AND whole = owner THEN ' (partition indexes)' ELSE '' END AS name,
       quote_ident(tn.nspname) || '.' || quote_ident(t.relname) AS "table", is_index, owner,
       CASE WHEN is_index AND whole = owner THEN 0 ELSE partitions END AS partitions,
       oids || toasts || ARRAY(SELECT indexrelid FROM unnest(toasts) AS toast
                               JOIN pg_index ON indrelid = toast) AS parts
FROM candidate
JOIN pg_class c ON c.oid = whole JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class t ON t.oid = owner JOIN pg_namespace tn ON tn.oid = t.relnamespace
ORDER BY whole, is_index
"""
_WITH_JSONB = """
SELECT DISTINCT attrelid FROM pg_attribute
WHERE attrelid = ANY (%s::oid[]) AND atttypid = 'jsonb'::regtype AND NOT attisdropped
"""
# The catalogs that temporary tables and other DDL churn. The query reads no table, since none can
# be planned while pg_statistic, for one, is locked.
_CATALOGS = """
SELECT name, oid, CASE WHEN NOT pg_is_in_recovery() THEN pg_stat_get_dead_tuples(oid) END AS dead,
       greatest(pg_stat_get_last_vacuum_time(oid),
                pg_stat_get_last_autovacuum_time(oid)) AS vacuumed
FROM (SELECT name, name::regclass::oid AS oid FROM unnest(ARRAY[
          'pg_attribute', 'pg_class', 'pg_attrdef', 'pg_type', 'pg_depend', 'pg_index',
          'pg_constraint', 'pg_statistic', 'pg_shdepend', 'pg_largeobject']) AS name) AS catalog
"""
_CATALOG_PARTS = """
SELECT oid, CASE WHEN reltuples >= 0 THEN reltuples::bigint END AS live,
       array_remove(ARRAY[oid, reltoastrelid], 0::oid)
       || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid IN (c.oid, reltoastrelid)) AS parts
FROM pg_class c WHERE oid = ANY (%s::oid[])
"""
_WHOLE = "SELECT pg_total_relation_size(%s::oid) AS size"


@dataclass(frozen=True)
class Relation:
    """A table or an index, with its size, which includes TOAST and any partitions.

    Names are quoted identifiers. `table` is the relation itself, or an index's table.
    """

    name: str
    table: str
    is_index: bool
    size: MeasuredSize
    has_jsonb: bool
    partitions: int = 0

    @property
    def kind(self) -> str:
        kind = "index" if self.is_index else "table"
        return f"{kind}, {plural(self.partitions, 'partition')}" if self.partitions else kind


@dataclass(frozen=True)
class Catalog:
    """A system catalog's size and bloat.

    `live` is as of the last vacuum or analyze. A standby does not know `dead`.
    """

    name: str
    size: MeasuredSize
    live: int | None
    dead: int | None
    vacuumed: datetime | None


def read_relations(connection: Connection, sizes: Sizes, limit: int = 60) -> list[Relation]:
    """Read the biggest tables and indexes, the biggest first.

    Those whose size a lock hides follow, since they may be among the biggest.
    """
    found = rows(connection, _RELATIONS)
    measured = sizes.measure(connection, {oid for row in found for oid in row["parts"]})
    for row in found:
        row["size"] = total(measured[oid] for oid in row["parts"])
    found.sort(key=lambda row: -row["size"].bytes)
    listed = [row for row in found[:limit] if row["size"].bytes or row["size"].partial]
    listed += [row for row in found[limit:] if row["size"].partial][:limit]
    owners = [row["owner"] for row in listed]
    with_jsonb = {row["attrelid"] for row in rows(connection, _WITH_JSONB, owners)}
    return [
        Relation(
            row["name"],
            row["table"],
            row["is_index"],
            row["size"],
            row["owner"] in with_jsonb,
            row["partitions"],
        )
        for row in listed
    ]


def read_catalogs(connection: Connection, sizes: Sizes) -> list[Catalog]:
    found = rows(connection, _CATALOGS)
    described: dict[int, NamedRow] = {}
    with unless_locked():
        oids = [row["oid"] for row in found]
        described = {row["oid"]: row for row in rows(connection, _CATALOG_PARTS, oids)}
    parts = {oid for row in described.values() for oid in row["parts"]}
    measured = sizes.measure(connection, parts) if parts else {}
    catalogs = []
    for row in found:
        if known := described.get(row["oid"]):
            size, live = total(measured[oid] for oid in known["parts"]), known["live"]
        else:
            size, live = _whole_size(connection, row["oid"]), None
        catalogs.append(Catalog(row["name"], size, live, row["dead"], row["vacuumed"]))
    return sorted(catalogs, key=lambda each: (-each.size.bytes, each.name))


def _whole_size(connection: Connection, oid: int) -> MeasuredSize:
    """A catalog's total size, for when a lock hides which parts it has."""
    with unless_locked():
        if oid not in locked_relations(connection):
            return MeasuredSize(rows(connection, _WHOLE, oid)[0]["size"])
    return MeasuredSize(partial=True)
