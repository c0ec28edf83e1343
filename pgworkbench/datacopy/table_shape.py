"""Reading a table's definition, with those of its partitions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pgworkbench.domain.errors import InputError, QueryError, suggest
from pgworkbench.domain.sql import Sql, name
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.dumps import Fate, judged
from pgworkbench.sql.statements import tree_of

_FIND = Sql("""
    SELECT c.oid, nspname::text, relname::text, format('%I.%I', nspname, relname), relkind::text,
           has_table_privilege(c.oid, 'SELECT'), current_user::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass({table})
""")
_VISIBLE = """
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm') AND nspname !~ '^pg_|^information_schema$' LIMIT 5000
"""
# Whether it calls a function that is the user's own, which might write.
_CALLS_OWN_FUNCTION = Sql("""
    EXISTS (SELECT FROM pg_depend d WHERE (classid, objid) = (o.tableoid, o.oid)
            AND refclassid = 'pg_proc'::regclass AND NOT EXISTS (
                SELECT FROM pg_depend WHERE (classid, objid) = (d.refclassid, d.refobjid)
                AND deptype = 'e'))
""")
# A domain counts as its base type. Some columns of pg_attribute came after 11.
_COLUMNS = Sql("""
    WITH RECURSIVE typed AS (
        SELECT attnum, atttypid AS type, atttypmod AS modifier FROM pg_attribute
        WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, typbasetype, typtypmod FROM typed JOIN pg_type t ON t.oid = type
        WHERE typtype = 'd')
    SELECT attname::text, format_type(type, modifier), format_type(type, NULL), attnotnull,
           CASE WHEN attidentity <> '' THEN 'nextval(''''::regclass)'
                ELSE pg_get_expr(adbin, adrelid) END,
           {calls_own_function},
           CASE j ->> 'attgenerated' WHEN 's' THEN 'STORED' WHEN 'v' THEN 'VIRTUAL' END,
           CASE WHEN attcollation <> t.typcollation
                THEN (SELECT format('%s.%I', collnamespace::regnamespace, collname)
                      FROM pg_collation WHERE oid = attcollation) END,
           array_remove(ARRAY[
               CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'STORAGE PLAIN'
                    WHEN 'e' THEN 'STORAGE EXTERNAL' WHEN 'm' THEN 'STORAGE MAIN'
                    WHEN 'x' THEN 'STORAGE EXTENDED' END,
               CASE j ->> 'attcompression' WHEN 'p' THEN 'COMPRESSION pglz'
                    WHEN 'l' THEN 'COMPRESSION lz4' END,
               'STATISTICS ' || nullif(attstattarget, -1),
               '(' || array_to_string(attoptions, ', ') || ')'], NULL)
    FROM typed JOIN pg_type t ON t.oid = type AND typtype <> 'd'
    JOIN pg_attribute a ON attrelid = {oid} AND a.attnum = typed.attnum
    CROSS JOIN to_jsonb(a) AS j
    LEFT JOIN pg_attrdef o ON adrelid = {oid} AND adnum = a.attnum ORDER BY a.attnum
""").given(calls_own_function=_CALLS_OWN_FUNCTION)
# Each table comes before its partitions.
_TABLES = Sql("""
    WITH RECURSIVE part (oid, parent, depth) AS (
        SELECT {oid}::oid, NULL::text COLLATE "C", 0
        UNION ALL
        SELECT inhrelid, relname::text COLLATE "C", depth + 1
        FROM part JOIN pg_inherits ON inhparent = part.oid
        JOIN pg_class p ON p.oid = inhparent AND relkind = 'p')
    SELECT c.oid, relname::text, parent,
           CASE WHEN depth > 0 THEN pg_get_expr(relpartbound, c.oid) END,
           pg_get_partkeydef(c.oid), relpersistence = 'u',
           ARRAY(SELECT format('%I = %L', option_name, option_value)
                 FROM pg_options_to_table(reloptions)
                 UNION ALL
                 SELECT format('toast.%I = %L', option_name, option_value)
                 FROM pg_class t, pg_options_to_table(t.reloptions) WHERE t.oid = c.reltoastrelid),
           relnamespace::regnamespace::text
    FROM part JOIN pg_class c ON c.oid = part.oid ORDER BY depth, c.oid
""")
_INDEXES = Sql("""
    SELECT indrelid, relname::text, indisunique, indrelid::regclass::text,
           pg_get_indexdef(indexrelid), CASE WHEN NOT condeferrable THEN contype::text END,
           pg_get_constraintdef(k.oid)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    LEFT JOIN pg_constraint k ON (conindid, conrelid) = (indexrelid, indrelid)
        AND contype IN ('p', 'u', 'x')
    WHERE indrelid = ANY ({oids}::oid[]) AND indisvalid ORDER BY indexrelid
""")
_CHECKS = Sql("""
    SELECT conname::text, CASE WHEN NOT {calls_own_function} THEN pg_get_constraintdef(oid) END
    FROM pg_constraint o WHERE conrelid = {oid} AND contype = 'c' ORDER BY oid
""").given(calls_own_function=_CALLS_OWN_FUNCTION)
_STATISTICS = Sql("""
    SELECT stxname::text, format('CREATE STATISTICS %I.%I', nspname, stxname),
           pg_get_statisticsobjdef(s.oid), ' FROM ' || stxrelid::regclass
    FROM pg_statistic_ext s JOIN pg_namespace n ON n.oid = stxnamespace WHERE stxrelid = {oid}
""")
_NOT_COPIED = Sql("""
    WITH part AS (SELECT unnest({oids}::oid[]))
    SELECT 'its foreign keys' FROM pg_constraint WHERE conrelid IN (TABLE part) AND contype = 'f'
    UNION SELECT 'its triggers' FROM pg_trigger WHERE tgrelid IN (TABLE part) AND NOT tgisinternal
    UNION SELECT 'the checks of single partitions' FROM pg_constraint
    WHERE conrelid IN (TABLE part) AND conrelid <> {oid} AND contype = 'c' AND coninhcount = 0
    UNION SELECT 'the statistics of single partitions' FROM pg_statistic_ext
    WHERE stxrelid IN (TABLE part) AND stxrelid <> {oid}
    UNION SELECT 'the statistics targets of its indexes'
    FROM pg_index JOIN pg_attribute ON attrelid = indexrelid
    WHERE indrelid IN (TABLE part) AND attstattarget >= 0
    UNION SELECT 'the CACHE and INCREMENT of its sequences' FROM pg_sequence JOIN pg_depend
        ON (classid, objid, refclassid) = ('pg_class'::regclass, seqrelid, 'pg_class'::regclass)
    WHERE refobjid = {oid} AND (seqcache, seqincrement) <> (1, 1)
    UNION SELECT 'its row security' FROM pg_class WHERE oid = {oid} AND relrowsecurity
    UNION SELECT 'its tablespace' FROM pg_class WHERE oid IN (TABLE part) AND reltablespace <> 0
    UNION SELECT 'the tables that inherit from it, whose rows it holds itself'
    FROM pg_inherits JOIN pg_class c ON c.oid = inhparent WHERE inhparent = {oid} AND relkind = 'r'
    ORDER BY 1
""")
_EXTENSIONS = Sql("""
    SELECT DISTINCT format('CREATE SCHEMA IF NOT EXISTS %1$I; '
                           'CREATE EXTENSION IF NOT EXISTS %2$I SCHEMA %1$I CASCADE',
                           nspname, extname)
    FROM pg_depend d
    JOIN pg_depend e ON (e.classid, e.objid, e.deptype) = (d.refclassid, d.refobjid, 'e')
    JOIN pg_extension x ON x.oid = e.refobjid JOIN pg_namespace n ON n.oid = extnamespace
    WHERE d.classid = 'pg_class'::regclass
      AND d.objid = ANY ({relations}::oid[])
""")
# The column that holds a collation's locale was renamed in 15 and in 17.
_COLLATIONS = Sql("""
    SELECT DISTINCT format(
        'CREATE SCHEMA IF NOT EXISTS %1$s; CREATE COLLATION %1$s.%2$I (%3$s)',
        collnamespace::regnamespace, collname,
        concat_ws(', ',
            CASE collprovider WHEN 'i' THEN 'provider = icu' WHEN 'b' THEN 'provider = builtin' END,
            'locale = ' || quote_literal(
                coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate')),
            'rules = ' || quote_literal(j ->> 'collicurules'),
            CASE j ->> 'collisdeterministic' WHEN 'false' THEN 'deterministic = false' END))
    FROM pg_collation c, to_jsonb(c) AS j, pg_depend d
    WHERE c.oid >= 16384 AND (refclassid, refobjid) = (c.tableoid, c.oid)
      AND classid = 'pg_class'::regclass AND objid = ANY ({relations}::oid[])
""")
# Those of its indexes and generated columns. They are immutable, and so cannot write.
_FUNCTIONS = Sql("""
    SELECT pronamespace::regnamespace::text, pg_get_functiondef(p.oid) FROM pg_proc p
    WHERE p.oid >= 16384 AND provolatile = 'i' AND p.oid IN (
        SELECT refobjid FROM pg_depend WHERE refclassid = p.tableoid AND (
            classid = 'pg_class'::regclass AND objid = ANY ({relations}::oid[])
            OR classid = 'pg_attrdef'::regclass
               AND objid IN (SELECT oid FROM pg_attrdef WHERE adrelid = {oid})))
    ORDER BY p.oid
""")
_INDEX_OIDS = Sql("SELECT indexrelid FROM pg_index WHERE indrelid = ANY ({oids}::oid[])")
_ENUMS = Sql("""
    SELECT format('CREATE SCHEMA IF NOT EXISTS %1$I; CREATE TYPE %1$I.%2$I AS ENUM (%3$s)',
                  nspname, typname,
                  string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder))
    FROM pg_type t JOIN pg_enum ON enumtypid = t.oid JOIN pg_namespace n ON n.oid = typnamespace
    WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = {oid} AND atttypid IN (t.oid, typarray))
    GROUP BY nspname, typname
""")


@dataclass(frozen=True)
class ColumnDefinition:
    """One column of a table, with its default and its storage options."""

    name: str
    type: str
    base_type: str
    not_null: bool
    # Its default, or what it is generated from.
    expression: str | None
    calls_own_function: bool
    # STORED or VIRTUAL.
    generated: str | None
    collation: str | None
    # Each stands after ALTER COLUMN … SET.
    tuning: list[str]


@dataclass(frozen=True)
class Index:
    """One index of a table, with the constraint that it belongs to, if any."""

    name: str
    unique: bool
    # From USING on.
    definition: str
    # Of the constraint that it belongs to: p, u or x unless it can be deferred, and its definition.
    constraint_kind: str | None
    constraint: str | None


@dataclass(frozen=True)
class TableDefinition:
    """The definition of a table, or of one of its partitions."""

    name: str
    parent: str | None = None
    bound: str | None = None
    partition_key: str | None = None
    unlogged: bool = False
    storage_parameters: Sequence[str] = ()
    quoted_schema: str = ""
    indexes: Sequence[Index] = ()


@dataclass(frozen=True)
class Shape:
    """What it takes to recreate a table: columns, partitions, indexes, checks and statistics."""

    schema: str
    columns: tuple[ColumnDefinition, ...]
    # SQL that gives an empty database the extensions, types, collations and functions that it uses.
    needs: tuple[str, ...]
    # Each comes before its partitions.
    tables: tuple[TableDefinition, ...]
    # By name. A check that calls a function of the user's own has no definition.
    checks: Mapping[str, str | None] = field(default_factory=dict)
    # By name: what stands between that and FROM.
    statistics: Mapping[str, str] = field(default_factory=dict)
    not_copied: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.tables[0].name

    def rows_only(self) -> "Shape":
        """Return the shape of one plain table with the same columns."""
        columns = tuple(
            replace(c, expression=None, generated=None, tuning=[])
            if c.generated or c.calls_own_function
            else replace(c, tuning=[])
            for c in self.columns
        )
        return Shape(self.schema, columns, self.needs, (TableDefinition(self.name),))


def read_shape(session: PgSession, table: str) -> Shape:
    """Read a table's definition.

    Call it in a transaction. It empties that transaction's search path, so that every name comes
    out schema-qualified.
    """
    oid, schema, _, qualified, kind, readable, role = _found(session, table)
    if kind not in ("r", "p", "m"):
        raise InputError(f"{table} is not a table.", "Name a table or a materialized view.")
    if not readable:
        grant = f"GRANT SELECT ON {qualified} TO {name(role).text};"
        raise InputError(f"This role may not read {table}.", grant)
    session.query("SET LOCAL search_path = ''")
    tables = {row[0]: row[1:] for row in session.query(_TABLES, oid=oid)}
    bound = {"oid": oid, "oids": list(tables)}
    bound["relations"] = [oid, *(index for (index,) in session.query(_INDEX_OIDS, **bound))]
    indexes = defaultdict(list)
    for owner, index, unique, on, text, *constraint in session.query(_INDEXES, **bound):
        definition = "USING " + text.partition(f" {on} USING ")[2]
        indexes[owner].append(Index(index, unique, definition, *constraint))
    return Shape(
        schema,
        tuple(ColumnDefinition(*row) for row in session.query(_COLUMNS, oid=oid)),
        tuple(_needs(session, bound)),
        tuple(replace(TableDefinition(*row), indexes=indexes[key]) for key, row in tables.items()),
        dict(session.query(_CHECKS, oid=oid)),
        {
            statistics: text.removeprefix(start).removesuffix(end)
            for statistics, start, text, end in session.query(_STATISTICS, oid=oid)
        },
        tuple(what for (what,) in session.query(_NOT_COPIED, **bound)),
    )


def _needs(session: PgSession, bound: Mapping[str, object]) -> Iterator[str]:
    for query in (_EXTENSIONS, _ENUMS, _COLLATIONS):
        yield from (sql for (sql,) in session.query(query, **bound))
    for schema, definition in session.query(_FUNCTIONS, **bound):
        if judged(definition, tree_of(definition))[0] is Fate.RUN:
            yield f"CREATE SCHEMA IF NOT EXISTS {schema}; {definition}"


def _found(session: PgSession, table: str) -> tuple[int, str, str, str, str, bool, str]:
    # As SQL spells it, or else as it is really named.
    for candidate in (table, name(*table.split(".", 1)).text, name(table).text):
        session.query("SAVEPOINT name")
        try:
            if rows := session.query(_FIND, table=candidate):
                return rows[0]
        except QueryError:
            session.query("ROLLBACK TO name")
    known = [each for (each,) in session.query(_VISIBLE)]
    hint = suggest(table, known) or "Give it with its schema, as in shop.orders."
    raise InputError(f"There is no table {table} that this role can see.", hint)
