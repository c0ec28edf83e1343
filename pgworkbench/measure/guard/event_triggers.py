"""What a database's event triggers would make of a scratch schema, found by a rolled-back try."""

import secrets

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.sql import Sql, name
from pgworkbench.measure.guard import side_effects
from pgworkbench.measure.guard.sql_guard import PUBLICATION_CATALOGS
from pgworkbench.measure.session import PgSession

_REHEARSAL = Sql("""
    CREATE SCHEMA {schema};
    COMMENT ON SCHEMA {schema} IS 'pgworkbench';
    CREATE TABLE {schema}.rehearsal (id int PRIMARY KEY);
    ALTER TABLE {schema}.rehearsal ADD note text;
    CREATE INDEX ON {schema}.rehearsal (note);
    CREATE FUNCTION {schema}.rehearsal() RETURNS int LANGUAGE sql AS 'SELECT 1';
    DROP TABLE {schema}.rehearsal;
    DROP SCHEMA {schema} CASCADE
""")
_PUBLISHED = Sql("""
    SELECT tablename::text FROM pg_publication_tables
    JOIN pg_namespace n ON nspname = schemaname
    JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
    WHERE c.oid = ANY ({written}::oid[])
""")


def rehearse_ddl(session: PgSession) -> frozenset[int]:
    """Try a run's DDL and roll it back, to see what the event triggers do.

    Return the oids of what they write, such as an audit table. Raise InputError if they would do
    harm.
    """
    session.query("BEGIN; SET LOCAL lock_timeout = '2s'")
    try:
        before = side_effects.read(session, with_objects=False)
        session.query(_REHEARSAL, schema=name(f"pgwb_{secrets.token_hex(6)}"))
        after = side_effects.read(session, with_objects=True)
        written = frozenset(lock.oid for lock in after.locks)
        published = session.query(_PUBLISHED, written=sorted(written))
    except QueryError as error:
        raise InputError("An event trigger refuses the DDL of a run.", cause=error) from None
    finally:
        session.query("ROLLBACK")
    if after.catalogs_changed_since(before) & PUBLICATION_CATALOGS:
        raise InputError("An event trigger would add the run's tables to a publication.")
    if published:
        table = published[0][0]
        raise InputError(f"An event trigger would send the run's DDL to subscribers, in {table}.")
    return written
