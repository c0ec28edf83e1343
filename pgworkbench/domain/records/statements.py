"""A run's findings statement by statement. They hold no value and no row of the user's."""

from enum import StrEnum

from msgspec import Struct

from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.plans import QueryPlan

# The notes in which a load's trial says more of its statements, each by their names: why one was
# left out, the SQLSTATE that it failed with, its row counts, and its buffers per call.
LEFT_OUT_REASONS, STATEMENT_ERRORS = "left_out_reasons", "statement_errors"
STATEMENT_ROWS, STATEMENT_BUFFERS = "statement_rows", "statement_buffers"


class RowsFinding(StrEnum):
    """How a candidate's rows compare with the baseline's."""

    SAME = "same"
    DIFFERENT = "different"
    # The statement's rows differ from one execution to the next.
    VOLATILE = "volatile"


class Doubt(StrEnum):
    """Why a difference that was seen is no finding."""

    # A new ANALYZE gives both sides the same plan.
    PLAN_FLIPS = "plan-flips"
    # The SQL leaves it to the server which rows come.
    OPEN_ORDER = "open-order"
    DATA_DIFFERS = "data-differs"
    # It reads the catalogs or the settings, which differ between any two servers.
    OF_THE_SERVER = "of-the-server"
    TOO_MANY_ROWS = "too-many-rows"
    # An earlier write of its transaction fails in the candidate alone.
    AFTER_A_FAILURE = "after-a-failure"


class ListedStatement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One statement or transaction of a run's workload."""

    id: str
    name: str
    sql: str
    # Its weight in the workload.
    calls: int
    writes: bool = False
    # Why it was not run, as a sentence; empty if it was.
    left_out: str = ""


class StatementSide(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one call of a statement does in one case, on average. None is "not measured"."""

    ms: float | None = None
    rows: float | None = None
    buffers: float | None = None
    temp_bytes: float | None = None
    # A SQLSTATE, and the word of the statement that the server pointed at.
    error: str = ""
    error_at: str = ""
    # An index in `ByStatement.plans`.
    plan: int | None = None


class StatementResult(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One statement in a candidate against its baseline: its time, plan, rows and errors.

    `statement` is an index in `ByStatement.statements`, and the next two are indexes of cases.
    """

    statement: int
    baseline: int
    candidate: int
    before: StatementSide = StatementSide()
    after: StatementSide = StatementSide()
    verdict: Verdict = Verdict.INCONCLUSIVE
    # The candidate's time over the baseline's, with its 95% interval.
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    # The change of the whole workload's time that it causes, as a fraction.
    impact: float | None = None
    # Whether the times are from fresh rounds, after the first ones had made it a suspect.
    is_retested: bool = False
    plan_changed: bool | None = None
    rows: RowsFinding | None = None
    doubts: tuple[Doubt, ...] = ()

    @property
    def breaks(self) -> bool:
        return bool(self.after.error) and not self.before.error

    @property
    def is_regression(self) -> bool:
        return self.breaks or self.rows is RowsFinding.DIFFERENT or self.verdict is Verdict.WORSE


class StatementTimings(Struct, frozen=True):
    """The milliseconds per call of the statements that one trial timed."""

    trial: int
    statements: tuple[int, ...]
    ms: tuple[float, ...]


class ByStatement(Struct, frozen=True, kw_only=True):
    """A run's statements and their results, with each different plan once."""

    statements: tuple[ListedStatement, ...] = ()
    results: tuple[StatementResult, ...] = ()
    plans: tuple[QueryPlan, ...] = ()
    timings: tuple[StatementTimings, ...] = ()

    def statement_of(self, result: StatementResult) -> ListedStatement:
        return self.statements[result.statement]

    def plan_of(self, side: StatementSide) -> QueryPlan | None:
        return None if side.plan is None else self.plans[side.plan]


class PlanList:
    """Collects the plans of a `ByStatement`."""

    def __init__(self) -> None:
        self._indexes: dict[QueryPlan, int] = {}

    def index(self, plan: QueryPlan | None) -> int | None:
        """The plan's place in the list, to which it is added unless it is there."""
        return self._indexes.setdefault(plan, len(self._indexes)) if plan else None

    @property
    def plans(self) -> tuple[QueryPlan, ...]:
        return tuple(self._indexes)
