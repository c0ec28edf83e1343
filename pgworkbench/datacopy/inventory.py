"""The objects of a database that plans and results depend on, to compare a copy with its source."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose

from pgworkbench.domain.units import Unit, format_value, some_of
from pgworkbench.measure.session import PgSession

# Definitions are spelt differently by each version, so only what all spell alike is compared.
_OBJECTS = """
    WITH own AS (
        SELECT c.oid, format('%I.%I', nspname, relname) AS name, relkind, relpersistence,
               relispartition, relrowsecurity, reltoastrelid, reloptions
        FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
        WHERE c.oid >= 16384 AND nspname !~ '^pg_|^pgwb_|^information_schema$'
          AND NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indexrelid = c.oid
                          AND (NOT indisvalid OR indrelid IN (
                              SELECT objid FROM pg_catalog.pg_depend WHERE deptype = 'e')))
          AND c.oid NOT IN (SELECT objid FROM pg_catalog.pg_depend WHERE deptype = 'e'))
    SELECT CASE WHEN relkind IN ('i', 'I') THEN 'index ' WHEN relkind IN ('v', 'm') THEN 'view '
                ELSE 'table ' END || name,
           concat_ws(' ', relkind, relpersistence, relispartition, relrowsecurity,
                     ARRAY(SELECT unnest(reloptions) ORDER BY 1),
                     ARRAY(SELECT unnest(reloptions) FROM pg_catalog.pg_class
                           WHERE oid = own.reltoastrelid ORDER BY 1),
                     ARRAY(SELECT concat(attname, attstorage) FROM pg_catalog.pg_attribute
                           WHERE attrelid = own.oid AND attnum > 0 AND NOT attisdropped
                             AND relkind IN ('r', 'p') ORDER BY 1))
    FROM own WHERE relkind IN ('r', 'p', 'm', 'v', 'i', 'I')
    UNION ALL
    SELECT format('constraint %I of %s', conname, name), contype::text
    FROM pg_catalog.pg_constraint JOIN own ON own.oid = conrelid
    WHERE contype IN ('c', 'f') AND conislocal AND conparentid = 0
    UNION ALL
    SELECT format('trigger %I of %s', tgname, name), tgenabled::text
    FROM pg_catalog.pg_trigger JOIN own ON own.oid = tgrelid
    WHERE NOT tgisinternal AND NOT relispartition
    UNION ALL
    SELECT format('policy %I of %s', polname, name), ''
    FROM pg_catalog.pg_policy JOIN own ON own.oid = polrelid
    UNION ALL
    SELECT format('statistics %I of %s', stxname, name), ''
    FROM pg_catalog.pg_statistic_ext JOIN own ON own.oid = stxrelid
    UNION ALL SELECT 'extension ' || extname, '' FROM pg_catalog.pg_extension
    WHERE extname <> 'pg_stat_statements'
"""
_TABLESPACES = """
    SELECT DISTINCT spcname::text
    FROM pg_catalog.pg_class JOIN pg_catalog.pg_tablespace t ON t.oid = reltablespace
    WHERE spcname NOT IN ('pg_default', 'pg_global') ORDER BY 1
"""
_SIZES = """
    SELECT format('%I.%I', nspname, relname), {size}
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE c.oid >= 16384 AND relkind IN ('r', 'm', 'i') AND nspname !~ '^pg_'
"""
_VIEW_ROWS = """
    SELECT format('%I.%I', nspname, relname), reltuples
    FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE relkind = 'm' AND relispopulated
"""
_ROW_SECURITY_PASSED = """
    SELECT oid::regclass::text FROM pg_catalog.pg_class
    WHERE relrowsecurity AND NOT row_security_active(oid) ORDER BY 1
"""
# As of the last VACUUM or ANALYZE, which takes no lock on the source.
_LAST_KNOWN_SIZE = "relpages::bigint * current_setting('block_size')::int"
_LEAST_BLOAT = 8 * 1024**2


@dataclass(frozen=True)
class Inventory:
    """A database's objects, tablespaces and sizes, as far as a copy can be compared by them."""

    # By kind and name: a summary of the definition.
    objects: dict[str, str]
    tablespaces: tuple[str, ...]
    sizes: dict[str, int]
    # Of the materialized views, which a copy fills anew. The source's are estimates.
    view_rows: dict[str, float]


def read_inventory(session: PgSession, *, is_copy: bool = False) -> Inventory:
    size = "pg_relation_size(c.oid)" if is_copy else _LAST_KNOWN_SIZE
    view_rows = dict(session.query(_VIEW_ROWS))
    if is_copy:
        view_rows = {it: session.query(f"SELECT count(*) FROM {it}")[0][0] for it in view_rows}
    return Inventory(
        dict(session.query(_OBJECTS)),
        tuple(location for (location,) in session.query(_TABLESPACES)),
        dict(session.query(_SIZES.replace("{size}", size))),
        view_rows,
    )


def exempt_from_row_security(session: PgSession) -> list[str]:
    """The tables whose policies do not hold for the session's role."""
    return [table for (table,) in session.query(_ROW_SECURITY_PASSED)]


def differences(source: Inventory, copy: Inventory) -> Iterator[str]:
    """Yield each way in which the copy differs from its source, as a clause about the copy."""
    if missing := sorted(source.objects.keys() - copy.objects.keys()):
        yield f"it lacks {some_of(missing)}"
    changed = [key for key, was in source.objects.items() if copy.objects.get(key, was) != was]
    if changed:
        yield f"it defines {some_of(sorted(changed))} differently"
    if source.tablespaces:
        yield f"it does not use the tablespace {some_of(source.tablespaces)}"
    refreshed = [
        f"{view} from about {was:,.0f} rows to {rows:,}"
        for view, was in sorted(source.view_rows.items())
        if was > 0 and not isclose(rows := copy.view_rows.get(view, was), was, rel_tol=0.1)
    ]
    if refreshed:
        yield f"its materialized views are refreshed, which changes {some_of(refreshed)}"
    shrunk = [
        f"{relation} from {format_value(was, Unit.BYTES)} to {format_value(now, Unit.BYTES)}"
        for relation, was in sorted(source.sizes.items(), key=lambda item: -item[1])
        if was > max(2 * (now := copy.sizes.get(relation, was)), _LEAST_BLOAT)
    ]
    if shrunk:
        yield f"it has no bloat, which shrinks {some_of(shrunk)}"
