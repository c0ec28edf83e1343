"""The locks and rewrites of a migration's statements, as a trial's notes hold them."""

from msgspec import Struct

# As pg_locks spells them, the weakest first.
LOCK_MODES = (
    *("AccessShareLock", "RowShareLock", "RowExclusiveLock", "ShareUpdateExclusiveLock"),
    *("ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"),
)


class RelationLock(Struct, frozen=True):
    """The strongest lock on a relation. `mode` is one of `LOCK_MODES`."""

    relation: str
    mode: str


class StatementTrace(Struct, frozen=True, kw_only=True):
    """What one statement did when it ran with no other session at work."""

    line: int
    sql: str
    seconds: float
    # All that its transaction holds when it ends, on what other sessions can see.
    locks: tuple[RelationLock, ...] = ()
    rewrites: tuple[str, ...] = ()
