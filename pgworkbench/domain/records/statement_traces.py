"""The locks and rewrites of a migration's statements, as a trial's notes hold them."""

from msgspec import Struct


class RelationLock(Struct, frozen=True):
    """The strongest lock on a table or an index. `mode` is spelt as in pg_locks."""

    relation: str
    mode: str


class StatementTrace(Struct, frozen=True, kw_only=True):
    """What one statement did when it ran with no other session at work."""

    line: int
    sql: str
    seconds: float
    # All that its transaction holds when it ends, on what existed before the migration.
    locks: tuple[RelationLock, ...] = ()
    rewrites: tuple[str, ...] = ()
