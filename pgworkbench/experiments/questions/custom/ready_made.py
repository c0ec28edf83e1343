"""Probes that are ready to pick. Each is plain SQL, which the user is free to change."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, render
from pgworkbench.domain.workload.probes import Probe, ProbeColumn, Schedule
from pgworkbench.sql.splitter import without_rows
from pgworkbench.sql.statements import new_tables, sql_in, tree_of

_HIGHER, _LOWER = Better.HIGHER, Better.LOWER


@dataclass(frozen=True)
class ReadyMadeProbe:
    """A probe's query and columns. `{relation}` in it is the name of a table or an index."""

    title: str
    query: str
    columns: Mapping[str, ProbeColumn]
    of: Literal["table", "index", "relation", ""] = "table"
    # One that the set-up has to create.
    extension: str = ""
    # The seconds between readings of what comes and goes within a step, or within a second.
    interval: float | None = None

    def probe(self, relation: str, every: Schedule, taken: Collection[str] = ()) -> Probe:
        """The probe for a relation. A column whose name is `taken` gets a number."""
        sql, columns = render(Sql(self.query), {"relation": relation}), {}
        for name, column in self.columns.items():
            numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
            free = next(each for each in numbered if each not in taken)
            sql = sql.replace(f"AS {name}", f"AS {free}")
            # "Size" alone says too little, and so does a label that another probe has too.
            is_unclear = self.of == "relation" or (self.of and free != name)
            label = f"{column.label} of {relation}" if is_unclear else column.label
            columns[free] = replace(column, label=label)
        return Probe(Script(self.title, sql), every, columns)


READY_MADE = (
    ReadyMadeProbe(
        "Dead rows",
        "SELECT dead_tuple_count AS dead_rows FROM pgstattuple({relation})",
        {"dead_rows": ProbeColumn("count", _LOWER, label="Dead rows")},
        extension="pgstattuple",
    ),
    ReadyMadeProbe(
        "HOT share",
        """SELECT 100.0 * n_tup_hot_upd / nullif(n_tup_upd, 0) AS hot_share
FROM pg_stat_user_tables WHERE relid = {relation}::regclass""",
        {"hot_share": ProbeColumn("%", _HIGHER, label="Share of HOT updates")},
    ),
    ReadyMadeProbe(
        "Bloat",
        "SELECT dead_tuple_percent + free_percent AS bloat FROM pgstattuple({relation})",
        {"bloat": ProbeColumn("%", _LOWER, label="Dead and free space")},
        extension="pgstattuple",
    ),
    ReadyMadeProbe(
        "Leaf density",
        "SELECT avg_leaf_density AS leaf_density FROM pgstatindex({relation})",
        {"leaf_density": ProbeColumn("%", _HIGHER, label="Leaf density")},
        of="index",
        extension="pgstattuple",
    ),
    ReadyMadeProbe(
        "Cache hits",
        """SELECT heap_blks_hit + coalesce(idx_blks_hit, 0) AS cache_hits,
       heap_blks_read + coalesce(idx_blks_read, 0) AS cache_misses
FROM pg_statio_user_tables WHERE relid = {relation}::regclass""",
        {
            "cache_hits": ProbeColumn(
                "count", counter=True, label="Blocks found in shared buffers"
            ),
            "cache_misses": ProbeColumn("count", _LOWER, counter=True, label="Blocks read"),
        },
    ),
    ReadyMadeProbe(
        "Locks",
        """SELECT count(*) FILTER (WHERE granted) AS locks_held,
       count(*) FILTER (WHERE NOT granted) AS locks_awaited
FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE datname = current_database() AND pid <> pg_backend_pid()""",
        {
            "locks_held": ProbeColumn("count", label="Locks held"),
            "locks_awaited": ProbeColumn("count", _LOWER, label="Sessions waiting for a lock"),
        },
        interval=0.1,
        of="",
    ),
    ReadyMadeProbe(
        "Checkpoints",
        # The counters moved to another view in 17, so the query is chosen as it runs.
        """SELECT substring(query_to_xml(CASE WHEN to_regclass('pg_stat_checkpointer') IS NULL
    THEN 'SELECT checkpoints_timed + checkpoints_req AS n FROM pg_stat_bgwriter'
    ELSE 'SELECT num_timed + num_requested AS n FROM pg_stat_checkpointer'
    END, false, true, '')::text FROM '<n>([0-9]+)')::bigint AS checkpoints""",
        {"checkpoints": ProbeColumn("count", _LOWER, counter=True, label="Checkpoints")},
        of="",
    ),
    ReadyMadeProbe(
        "Size of a relation",
        "SELECT pg_relation_size({relation}) AS size",
        {"size": ProbeColumn("bytes", _LOWER, label="Size")},
        of="relation",
    ),
)


def relations_made(setup: str, kind: str) -> list[str]:
    """The tables or indexes, or both, that a set-up plainly creates: to offer, and no more."""
    tables, indexes = [], []
    for tree in (tree_of(statement.text) for statement in sql_in(without_rows(setup))):
        for table, _ in new_tables(tree):
            tables.append(table["relname"])
            if any(node["contype"] == "CONSTR_PRIMARY" for node in tree.walk()):
                indexes.append(f"{table['relname']}_pkey")
        if tree.kind == "IndexStmt" and tree["idxname"]:
            indexes.append(tree["idxname"])
    return {"table": tables, "index": indexes}.get(kind, tables + indexes)
