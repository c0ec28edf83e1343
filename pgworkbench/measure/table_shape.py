"""Reading a table's definition, and making its like in another place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError, QueryError, suggest
from pgworkbench.domain.sql import Sql, literal, name
from pgworkbench.domain.sqlstates import is_out_of_resources
from pgworkbench.measure.session import PgSession

_FIND = Sql("""
    SELECT c.oid, nspname::text, relname::text, format('%I.%I', nspname, relname), relkind::text,
           has_table_privilege(c.oid, 'SELECT'), current_user::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass({table})
""")
_VISIBLE = """
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm') AND nspname !~ '^pg_|^information_schema$' LIMIT 5000
"""
# A domain counts as its base type. A default that calls one of the user's functions is left out,
# since the function might write.
_COLUMNS = Sql("""
    WITH RECURSIVE typed AS (
        SELECT attnum, atttypid AS type, atttypmod AS modifier FROM pg_attribute
        WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, typbasetype, typtypmod FROM typed JOIN pg_type t ON t.oid = type
        WHERE typtype = 'd')
    SELECT attname::text, format_type(type, modifier), format_type(type, NULL), attnotnull,
           CASE WHEN attidentity <> '' THEN 'nextval(''''::regclass)'
                WHEN coalesce(to_jsonb(a) ->> 'attgenerated', '') = '' AND NOT EXISTS (
                    SELECT FROM pg_depend WHERE classid = 'pg_attrdef'::regclass
                    AND objid = d.oid AND refclassid = 'pg_proc'::regclass)
                THEN pg_get_expr(adbin, adrelid) END,
           CASE WHEN attcollation <> t.typcollation
                THEN (SELECT collname::text FROM pg_collation WHERE oid = attcollation) END
    FROM typed JOIN pg_type t ON t.oid = type AND typtype <> 'd'
    JOIN pg_attribute a ON attrelid = {oid} AND a.attnum = typed.attnum
    LEFT JOIN pg_attrdef d ON adrelid = {oid} AND adnum = a.attnum ORDER BY a.attnum
""")
_INDEXES = Sql("""
    SELECT relname::text, indisunique, indisprimary, pg_get_indexdef(indexrelid)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid = {oid} AND indisvalid ORDER BY indexrelid
""")
_EXTENSIONS = Sql("""
    SELECT DISTINCT format('CREATE SCHEMA IF NOT EXISTS %1$I; '
                           'CREATE EXTENSION IF NOT EXISTS %2$I SCHEMA %1$I CASCADE',
                           nspname, extname)
    FROM pg_depend d
    JOIN pg_depend e ON (e.classid, e.objid, e.deptype) = (d.refclassid, d.refobjid, 'e')
    JOIN pg_extension x ON x.oid = e.refobjid JOIN pg_namespace n ON n.oid = extnamespace
    WHERE d.classid = 'pg_class'::regclass
      AND d.objid IN (SELECT {oid} UNION SELECT indexrelid FROM pg_index WHERE indrelid = {oid})
""")
_ENUMS = Sql("""
    SELECT format('CREATE SCHEMA IF NOT EXISTS %1$I; CREATE TYPE %1$I.%2$I AS ENUM (%3$s)',
                  nspname, typname,
                  string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder))
    FROM pg_type t JOIN pg_enum ON enumtypid = t.oid JOIN pg_namespace n ON n.oid = typnamespace
    WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = {oid} AND atttypid IN (t.oid, typarray))
    GROUP BY nspname, typname
""")
_NEXTVAL = re.compile(r"nextval\('(?:[^']|'')*'::(?:regclass|text\)::regclass)\)|nextval\(.*\)")


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    base_type: str
    not_null: bool
    default: str | None
    collation: str | None


@dataclass(frozen=True)
class Index:
    name: str
    unique: bool
    primary: bool
    # From USING on.
    definition: str


@dataclass(frozen=True)
class Shape:
    schema: str
    name: str
    columns: tuple[Column, ...]
    indexes: tuple[Index, ...]
    # SQL that gives an empty database the types and extensions that the table uses.
    needs: tuple[str, ...]


def read_shape(session: PgSession, table: str) -> Shape:
    """In a transaction, whose search path it empties so that every name comes out in full."""
    oid, schema, relation, spelt, kind, readable, role = _found(session, table)
    if kind not in ("r", "p", "m"):
        raise InputError(f"{table} is not a table.", "Name a table or a materialized view.")
    if not readable:
        grant = f"GRANT SELECT ON {spelt} TO {name(role).text};"
        raise InputError(f"This role may not read {table}.", grant)
    session.query("SET LOCAL search_path = ''")
    indexes = [
        Index(index, unique, primary, "USING " + text.partition(f" {spelt} USING ")[2])
        for index, unique, primary, text in session.query(_INDEXES, oid=oid)
    ]
    needs = [sql for query in (_EXTENSIONS, _ENUMS) for (sql,) in session.query(query, oid=oid)]
    columns = tuple(Column(*row) for row in session.query(_COLUMNS, oid=oid))
    return Shape(schema, relation, columns, tuple(indexes), tuple(needs))


def create_like(session: PgSession, shape: Shape, schema: str) -> Iterator[str]:
    """Make the empty table. Yield what had to be made differently."""
    table = name(schema, shape.name).text
    session.query(f"CREATE TABLE {table} ()")
    for column in shape.columns:
        add = f"ALTER TABLE {table} ADD {name(column.name).text}"
        rest = " NOT NULL" * column.not_null
        collate = f" COLLATE {name(column.collation).text}" if column.collation else ""
        if not _tried(session, f"{add} {column.type}{collate}{rest}"):
            plain = _tried(session, f"{add} {column.type}{rest}")
            yield f"{column.name} has {'the default collation' if plain else 'the type text'}"
            if not plain:
                session.query(f"{add} text{rest}")


def finish_like(session: PgSession, shape: Shape, schema: str, *, indexes: bool) -> Iterator[str]:
    """Once it has its rows: defaults, its own sequences, and indexes. Yield what was left out."""
    table = name(schema, shape.name).text
    for number, column in enumerate(shape.columns):
        default, quoted = column.default or "", name(column.name).text
        if _NEXTVAL.search(default):
            sequence = name(schema, f"{shape.name[:40]}_{number}_seq").text
            session.query(f"CREATE SEQUENCE {sequence} OWNED BY {table}.{quoted}")
            _tried(session, f"SELECT setval({literal(sequence)}, max({quoted})) FROM {table}")
            default = f"nextval({literal(sequence)})".join(_NEXTVAL.split(default))
        change = f"ALTER TABLE {table} ALTER {quoted} SET DEFAULT {default}"
        if default and not _tried(session, change):
            yield f"{column.name} has no default"
    for index in shape.indexes if indexes else ():
        quoted, unique = name(index.name).text, "UNIQUE " * index.unique
        if not _tried(session, f"CREATE {unique}INDEX {quoted} ON {table} {index.definition}"):
            yield f"the index {index.name} is left out"
        elif index.primary:
            _tried(session, f"ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {quoted}")


def _found(session: PgSession, table: str) -> tuple[int, str, str, str, str, bool, str]:
    # As SQL spells it, or else as it is really named.
    for spelt in (table, name(*table.split(".", 1)).text, name(table).text):
        session.query("SAVEPOINT name")
        try:
            if rows := session.query(_FIND, table=spelt):
                return rows[0]
        except QueryError:
            session.query("ROLLBACK TO name")
    known = [each for (each,) in session.query(_VISIBLE)]
    hint = suggest(table, known) or "Give it with its schema, as in shop.orders."
    raise InputError(f"There is no table {table} that this role can see.", hint)


def _tried(session: PgSession, statement: str) -> bool:
    try:
        session.query(statement)
    except QueryError as error:
        if is_out_of_resources(error.sqlstate):
            raise
        return False
    return True
