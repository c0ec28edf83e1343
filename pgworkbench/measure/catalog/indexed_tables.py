"""The tables that could be given an index: their columns, keys, partitions and present indexes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pgworkbench.domain.experiment.survey import (
    ExistingIndex,
    ForeignKey,
    SurveyedPartition,
    SurveyedTable,
    TableColumn,
)
from pgworkbench.domain.sql import Sql, name
from pgworkbench.measure.session import PgSession

# Each table or index that is no partition, with itself and all the partitions below it.
# Before 12, oid is a system column, which a join does not pass on under its bare name.
_TREES = Sql("""
    WITH RECURSIVE tables (root, member) AS (
        SELECT c.oid, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'm') AND NOT relispartition AND relpersistence <> 't'
          AND {which}
        UNION ALL
        SELECT root, inhrelid FROM tables JOIN pg_inherits ON inhparent = member
        JOIN pg_class ON oid = inhrelid AND relispartition
    ), indexes (root, member) AS (
        SELECT indexrelid, indexrelid FROM tables JOIN pg_index ON indrelid = member
        JOIN pg_class ON oid = indexrelid AND NOT relispartition
        UNION ALL
        SELECT root, inhrelid FROM indexes JOIN pg_inherits ON inhparent = member
    ), tree AS (TABLE tables UNION ALL TABLE indexes)
    SELECT root::int8, member::int8, relkind::text, nspname::text, relname::text,
           quote_ident(nspname), quote_ident(relname), pg_relation_size(c.oid)
    FROM tree JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace
    ORDER BY root, member <> root, member
""")
_COLUMNS = Sql("""
    SELECT attrelid::int8, attname::text, coalesce(base.typname, own.typname)::text,
           own.typcategory::text,
           (SELECT max(CASE WHEN n_distinct < 0 THEN -n_distinct * greatest(reltuples, 1000)
                            ELSE n_distinct END)::float8
            FROM pg_stats s
            WHERE (schemaname, tablename, s.attname) = (nspname, relname, a.attname))
    FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_type own ON own.oid = atttypid
    LEFT JOIN pg_type base ON base.oid = own.typbasetype
    WHERE attrelid = ANY ({tables}::oid[]) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
""")
_INDEXES = Sql("""
    SELECT indrelid::int8, indexrelid::int8, amname::text, indnkeyatts,
           ARRAY(SELECT pg_get_indexdef(indexrelid, k, true) FROM generate_series(1, indnatts) k),
           ARRAY(SELECT concat_ws(' ',
                     (SELECT 'COLLATE ' || indcollation[k] FROM pg_attribute
                      WHERE (attrelid, attnum) = (indrelid, indkey[k])
                        AND attcollation <> indcollation[k]),
                     (SELECT opcname FROM pg_opclass WHERE oid = indclass[k] AND NOT opcdefault),
                     (ARRAY['DESC NULLS LAST', 'NULLS FIRST', 'DESC'])[indoption[k]])
                 FROM generate_series(0, indnkeyatts - 1) k),
           coalesce(pg_get_expr(indpred, indrelid, true), ''),
           indisunique OR indisexclusion OR indisreplident OR indisclustered
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
    WHERE indrelid = ANY ({tables}::oid[]) AND indisvalid ORDER BY indexrelid
""")
_FOREIGN_KEYS = Sql("""
    SELECT conrelid::int8, confrelid::int8, ARRAY(
        SELECT quote_ident(attname) FROM unnest(conkey) WITH ORDINALITY AS k (number, place)
        JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) ORDER BY place)
    FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY ({tables}::oid[]) ORDER BY oid
""")
# Before 12, pg_attribute has no attgenerated.
_DEFINITIONS_BEHIND = Sql("""
    WITH RECURSIVE reached (oid) AS (
        SELECT oid FROM pg_class WHERE relname = ANY ({names}::name[]) AND oid >= 16384
        UNION
        SELECT refobjid FROM reached JOIN pg_class c ON c.oid = reached.oid AND relkind = 'v'
        JOIN pg_rewrite r ON ev_class = c.oid
        JOIN pg_depend ON (classid, objid, refclassid) = (r.tableoid, r.oid, c.tableoid))
    SELECT pg_get_viewdef(c.oid) FROM reached r JOIN pg_class c ON c.oid = r.oid AND relkind = 'v'
    UNION ALL
    SELECT 'SELECT ' || pg_get_expr(adbin, adrelid) FROM reached r
    JOIN pg_attrdef ON adrelid = r.oid JOIN pg_attribute a ON (attrelid, attnum) = (adrelid, adnum)
    WHERE to_jsonb(a) ->> 'attgenerated' = 'v'
""")
_AGGREGATES = "SELECT DISTINCT proname::text FROM pg_catalog.pg_proc WHERE prokind IN ('a', 'w')"
_TRIGRAM_CLASS = """
    SELECT CASE WHEN pg_opclass_is_visible(c.oid) THEN '' ELSE quote_ident(nspname) || '.' END
           || opcname
    FROM pg_opclass c JOIN pg_namespace n ON n.oid = opcnamespace WHERE opcname = 'gin_trgm_ops'
"""
_WITH_ROW_SECURITY = "SELECT oid::int8 FROM pg_catalog.pg_class WHERE relrowsecurity"
_RELATION_NAMES = "SELECT DISTINCT relname::text FROM pg_catalog.pg_class"
_DEFINITION = Sql("SELECT pg_get_indexdef({index})")
_DEFINITION_UNDER_PATH = Sql(
    "SELECT pg_get_indexdef({index}) FROM set_config('search_path', {path}, true)"
)
_TABLE_KINDS = ("r", "p", "m")


@dataclass(frozen=True)
class TreeMember:
    """A table or an index, or one of its partitions. `name` and `quoted_schema` are SQL."""

    oid: int
    kind: str
    schema: str
    bare_name: str
    quoted_schema: str
    name: str
    bytes: int


def read_trees(
    session: PgSession, which: Mapping[str, object], scratch_schema: str | None
) -> dict[int, list[TreeMember]]:
    """Each table and index by its oid: itself, and then its partitions.

    `which` finds a dataset's relations. Those in a scratch schema are named without it.
    """
    found: defaultdict[int, list[TreeMember]] = defaultdict(list)
    for root, oid, kind, schema, bare, prefix, quoted, size in session.query(_TREES, **which):
        prefix, sql = ("", quoted) if scratch_schema else (prefix, f"{prefix}.{quoted}")
        found[root].append(TreeMember(oid, kind, schema, bare, prefix, sql, size))
    return dict(found)


def read_tables(session: PgSession, trees: Mapping[int, list[TreeMember]]) -> list[SurveyedTable]:
    """The tables among these trees."""
    tables = {oid: tree for oid, tree in trees.items() if tree[0].kind in _TABLE_KINDS}
    columns: defaultdict[int, dict[str, TableColumn]] = defaultdict(dict)
    for table, column, kind, category, distinct in session.query(_COLUMNS, tables=list(tables)):
        columns[table][column] = TableColumn(kind=kind, category=category, distinct=distinct)
    keys: defaultdict[int, list[ForeignKey]] = defaultdict(list)
    for table, parent, names in session.query(_FOREIGN_KEYS, tables=list(tables)):
        if parent in tables:
            keys[table].append(ForeignKey(columns=tuple(names), referenced=tables[parent][0].name))
    leaves = [each.oid for tree in tables.values() for each in tree[1:] if each.kind == "r"]
    indexes = _read_indexes(session, trees, [*tables, *leaves])
    secured = {oid for (oid,) in session.query(_WITH_ROW_SECURITY)}
    return [
        SurveyedTable(
            schema=tree[0].quoted_schema,
            name=tree[0].name,
            bare_name=tree[0].bare_name,
            bytes=sum(each.bytes for each in tree),
            columns=columns[oid],
            indexes=indexes[oid],
            foreign_keys=keys[oid],
            partitions=tuple(_partitions(tree, indexes)),
            relations={each.oid: (each.schema, each.bare_name) for each in tree},
            has_row_security=oid in secured,
        )
        for oid, tree in tables.items()
    ]


def relation_names(session: PgSession) -> frozenset[str]:
    """The names of all relations, in whichever schema, invalid indexes among them."""
    return frozenset(each for (each,) in session.query(_RELATION_NAMES))


def shape_for_any_role(session: PgSession, index: int, scratch_schema: str | None) -> str:
    """What follows the table in an index's definition, with the schemas that its names need.

    Empty if the session's own spelling needs no more than the default search path.
    """
    path = f"{name(scratch_schema).text}, public" if scratch_schema else "public"
    ((own,),) = session.query(_DEFINITION, index=index)
    ((qualified,),) = session.query(_DEFINITION_UNDER_PATH, index=index, path=path)
    own, qualified = (each.partition(" USING ")[2] for each in (own, qualified))
    return "" if own == qualified else f"USING {qualified}"


def definitions_behind(session: PgSession, names: Collection[str]) -> list[str]:
    """As queries, what the planner puts in place of these relations' views and virtual columns."""
    return [each for (each,) in session.query(_DEFINITIONS_BEHIND, names=sorted(names))]


def trigram_class(session: PgSession) -> str:
    """pg_trgm's operator class for GIN, as SQL; empty if the database lacks the extension."""
    return next((each for (each,) in session.query(_TRIGRAM_CLASS)), "")


def aggregate_names(session: PgSession) -> frozenset[str]:
    """The names of the database's aggregate and window functions."""
    return frozenset(each for (each,) in session.query(_AGGREGATES))


def _partitions(
    tree: Sequence[TreeMember], indexes: Mapping[int, list[ExistingIndex]]
) -> Iterator[SurveyedPartition]:
    inherited = {oid for index in indexes[tree[0].oid] for oid in index.relations}
    for each in (member for member in tree[1:] if member.kind == "r"):
        own = [index for index in indexes[each.oid] if inherited.isdisjoint(index.relations)]
        yield SurveyedPartition(
            schema=each.quoted_schema, name=each.name, bare_name=each.bare_name, indexes=own
        )


def _read_indexes(
    session: PgSession, trees: Mapping[int, list[TreeMember]], tables: list[int]
) -> Mapping[int, list[ExistingIndex]]:
    found: defaultdict[int, list[ExistingIndex]] = defaultdict(list)
    members = {member.oid: member for tree in trees.values() for member in tree}
    for row in session.query(_INDEXES, tables=tables):
        table, oid, method, key_count, columns, options, where, is_needed = row
        tree = trees.get(oid) or [members[oid]]
        index = ExistingIndex(
            name=tree[0].name,
            method=method,
            keys=tuple(columns[:key_count]),
            key_options=tuple(options),
            include=tuple(columns[key_count:]),
            where=where,
            bytes=sum(each.bytes for each in tree),
            is_needed=is_needed,
            relations={each.oid: each.bare_name for each in tree},
        )
        found[table].append(index)
    return found
