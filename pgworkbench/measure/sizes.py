"""Queries for the size of relations. They take locks, so samplers set a lock_timeout."""

from pgworkbench.domain.sql import Sql

ONE_RELATION = Sql("""
    SELECT pg_relation_size(oid), pg_indexes_size(oid),
           CASE reltoastrelid WHEN 0 THEN 0 ELSE pg_total_relation_size(reltoastrelid) END,
           pg_total_relation_size(oid)
    FROM pg_class WHERE oid = {relation}::regclass
""")

INDEXES = Sql("""
    SELECT relname::text, pg_relation_size(indexrelid)
    FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = {relation}::regclass ORDER BY indexrelid
""")

QUALIFIED = Sql("""
    SELECT nspname::text, relname::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = {relation}::regclass
""")

# Total, indexes and TOAST of the tables that match `which`, a condition on c and n.
MANY_TABLES = Sql("""
    SELECT count(*), sum(pg_total_relation_size(c.oid)), sum(pg_indexes_size(c.oid)),
           sum(CASE reltoastrelid WHEN 0 THEN 0 ELSE pg_total_relation_size(reltoastrelid) END)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND {which}
""")
IN_SCHEMA = Sql("nspname = {schema}")
NOT_CATALOG = Sql("nspname NOT IN ('pg_catalog', 'information_schema')")
CATALOG = Sql("nspname = 'pg_catalog' AND NOT relisshared")
# With their partitions, which hold a partitioned table's rows.
NAMED = Sql("""
    nspname <> 'information_schema' AND c.oid IN (
        WITH RECURSIVE part (oid) AS (
            SELECT oid FROM pg_class WHERE relname = ANY ({names}::name[])
            UNION SELECT inhrelid FROM pg_inherits JOIN part ON inhparent = part.oid)
        SELECT oid FROM part)
""")


# The tables with their TOAST and their partitions, and their indexes. NULL where there is none.
TABLES_AND_INDEXES = Sql("""
    WITH RECURSIVE found AS (
        SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'm') AND relpersistence <> 't' AND {which}
        UNION SELECT inhrelid FROM pg_inherits JOIN found ON inhparent = found.oid)
    SELECT sum(pg_table_size(oid))::bigint, sum(pg_indexes_size(oid))::bigint FROM found
""")
