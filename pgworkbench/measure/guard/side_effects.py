"""What the open transaction has done so far, as the server itself counts it.

Unlike the parser, this also sees SQL that is made at run time, and triggers.
"""

import msgspec
from msgspec import Struct

from pgworkbench.measure.session import PgSession

# An object that initdb did not make has an oid of 16384 or more. 11 is pg_catalog.
_CHANGED_ROWS = """
    (SELECT coalesce(jsonb_object_agg(relname, n), '{}') FROM (
        SELECT relname, pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
               + pg_stat_get_xact_tuples_deleted(oid) AS n
        FROM pg_catalog.pg_class WHERE oid < 16384 AND relnamespace = 11 AND relkind = 'r') AS c
     WHERE n > 0)"""
_LOCKS = """
    (SELECT coalesce(jsonb_agg(jsonb_build_object(
                'oid', coalesce(relation, objid)::bigint, 'schema', nspname,
                'blocks_others', mode <> 'RowExclusiveLock')), '[]')
     FROM pg_catalog.pg_locks LEFT JOIN pg_catalog.pg_class c ON c.oid = relation
     LEFT JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
     WHERE pid = pg_backend_pid() AND locktype IN ('relation', 'object')
       AND mode NOT IN ('AccessShareLock', 'RowShareLock')
       AND coalesce(relation, objid) >= 16384)"""
_SCHEMAS_WRITTEN = """
    (SELECT coalesce(jsonb_agg(DISTINCT nspname), '[]') FROM (
        SELECT relnamespace, xmin FROM pg_catalog.pg_class WHERE oid >= 16384
        UNION ALL SELECT pronamespace, xmin FROM pg_catalog.pg_proc WHERE oid >= 16384
        UNION ALL SELECT typnamespace, xmin FROM pg_catalog.pg_type WHERE oid >= 16384
        UNION ALL SELECT oprnamespace, xmin FROM pg_catalog.pg_operator WHERE oid >= 16384
        UNION ALL SELECT oid, xmin FROM pg_catalog.pg_namespace) AS o (namespace, writer)
     JOIN pg_catalog.pg_namespace n ON n.oid = namespace
     WHERE writer = (SELECT (txid_current_if_assigned() % 4294967296)::text::xid))"""
_ADVISORY_LOCKS = """
    (SELECT count(*) FROM pg_catalog.pg_locks
     WHERE pid = pg_backend_pid() AND locktype = 'advisory')"""
_SETTINGS = """
    (SELECT coalesce(jsonb_object_agg(lower(name), setting), '{}') FROM pg_catalog.pg_settings
     WHERE source = 'session' AND name !~ '^transaction_(iso|read|defer)')"""
_READ_ONLY = "current_setting('default_transaction_read_only')::bool"


class Lock(Struct, frozen=True):
    """A lock that a reader would not take. Only a relation that still exists has a `schema`."""

    oid: int
    schema: str | None
    blocks_others: bool


class SideEffects(Struct, frozen=True):
    """One reading of what the open transaction has changed, locked and set."""

    # By catalog. The counts may include earlier transactions, so compare two readings.
    changed_rows: dict[str, int]
    read_only_by_default: bool
    locks: tuple[Lock, ...] = ()
    # The schemas in which an object was made or altered.
    schemas_written: tuple[str, ...] = ()
    advisory_locks: int = 0
    # Those that were set in this session. The server does not tell for how long.
    settings: dict[str, str] = {}

    def catalogs_changed_since(self, before: "SideEffects") -> set[str]:
        counts = self.changed_rows.items()
        return {catalog for catalog, n in counts if n > before.changed_rows.get(catalog, 0)}


def expression(*, with_objects: bool, with_settings: bool = False) -> str:
    """SQL whose value `decode` reads. It holds nothing that pgbench would take for a variable."""
    fields = f"'changed_rows', {_CHANGED_ROWS}, 'read_only_by_default', {_READ_ONLY}"
    if with_objects:
        fields += f", 'locks', {_LOCKS}, 'schemas_written', {_SCHEMAS_WRITTEN}"
        fields += f", 'advisory_locks', {_ADVISORY_LOCKS}"
    if with_settings:
        fields += f", 'settings', {_SETTINGS}"
    return f"jsonb_build_object({fields})::text"


def decode(text: str) -> SideEffects:
    return msgspec.json.decode(text, type=SideEffects)


def read(session: PgSession, *, with_objects: bool, with_settings: bool = False) -> SideEffects:
    reading = expression(with_objects=with_objects, with_settings=with_settings)
    return decode(session.query(f"SELECT {reading}")[0][0])
