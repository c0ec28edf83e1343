"""What a database's extensions offer to SQL that runs in a scratch schema."""

from collections.abc import Collection
from dataclasses import dataclass

from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession

_OBJECTS = """
    SELECT nspname::text, name::text FROM (
        SELECT tableoid, oid, typnamespace, typname FROM pg_catalog.pg_type
        UNION ALL SELECT tableoid, oid, pronamespace, proname FROM pg_catalog.pg_proc
        UNION ALL SELECT tableoid, oid, oprnamespace, oprname FROM pg_catalog.pg_operator
        UNION ALL SELECT tableoid, oid, opcnamespace, opcname FROM pg_catalog.pg_opclass
    ) AS o (catalog, oid, namespace, name)
    JOIN pg_catalog.pg_depend ON (classid, objid, deptype) = (catalog, o.oid, 'e')
    JOIN pg_catalog.pg_namespace n ON n.oid = namespace
    WHERE nspname !~ '^pg_|^pgwb_' AND has_schema_privilege(n.oid, 'USAGE')
"""
_OUTSIDE = Sql("""
    SELECT format('%I.%I', nspname, relname)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE relname = ANY ({names}::name[]) AND pg_table_is_visible(c.oid)
      AND nspname <> {scratch} AND nspname !~ '^pg_' ORDER BY 1
""")


@dataclass(frozen=True)
class Extensions:
    """The types, functions, operators and operator classes of a database's extensions.

    Each is given by its schema and name.
    """

    objects: frozenset[tuple[str, ...]] = frozenset()

    @property
    def schemas(self) -> tuple[str, ...]:
        return tuple(sorted({schema for schema, _ in self.objects}))


def read_extensions(session: PgSession) -> Extensions:
    return Extensions(frozenset(session.query(_OBJECTS)))


def relations_outside(session: PgSession, names: Collection[str], scratch: str) -> list[str]:
    """Return those of `names` that the session would find outside `scratch`, schema-qualified."""
    rows = session.query(_OUTSIDE, names=list(names), scratch=scratch) if names else []
    return [relation for (relation,) in rows]
