"""The locks and rewrites of a migration's statements, as a trial's notes hold them."""

from msgspec import Struct

# As pg_locks spells them, the weakest first.
LOCK_MODES = (
    *("AccessShareLock", "RowShareLock", "RowExclusiveLock", "ShareUpdateExclusiveLock"),
    *("ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"),
)


class RelationLock(Struct, frozen=True):
    """A lock on a relation. `mode` is one of `LOCK_MODES`."""

    relation: str
    mode: str

    @property
    def strength(self) -> int:
        return LOCK_MODES.index(self.mode)

    @property
    def blocks_reads(self) -> bool:
        return self.mode == "AccessExclusiveLock"

    @property
    def blocks_writes(self) -> bool:
        return self.strength >= LOCK_MODES.index("ShareLock")

    @property
    def is_for_reading(self) -> bool:
        return self.mode == "AccessShareLock"


class StatementTrace(Struct, frozen=True, kw_only=True):
    """What one statement did when it ran with no other session at work."""

    line: int
    sql: str
    seconds: float
    # The strongest that it took or its transaction holds, on each relation that others can see.
    locks: tuple[RelationLock, ...] = ()
    rewrites: tuple[str, ...] = ()
