"""What a run's trials add up to. It is stored, so it outlives changes to its experiment."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from pgworkbench.domain.records.charts import Chart, Tone
from pgworkbench.domain.records.proposals import RejectedChange
from pgworkbench.domain.records.tables import Table

# The code of a trial that an error cut short.
ABORTED = "aborted"
# The codes of caveats.
INVALID_TRIALS = "invalid-trials"
FAILED_TRANSACTIONS = "failed-transactions"
NO_ROWS = "no-rows"
DIFFERENT_ROWS = "different-rows"
UNEQUAL_WORK = "unequal-work"
SCRIPT_WORSE = "script-worse"
NEW_ERRORS = "new-errors"
STATEMENTS_LEFT_OUT = "statements-left-out"
# The code of a warning that leaves a ticket without a decision.
ACCESS_NOT_TESTED = "access-not-tested"
# The note in which a trial says how much of a saved workload it could not run.
LEFT_OUT_SHARE = "left_out_share"
# The code of a trial that is invalid only because a resume measured its round again.
RESUMED = "resumed"


class Verdict(StrEnum):
    """How a candidate compares with its baseline."""

    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    INCONCLUSIVE = "inconclusive"

    @property
    def tone(self) -> Tone:
        tones = {"better": Tone.GOOD, "worse": Tone.BAD, "inconclusive": Tone.WARN}
        return tones.get(self, Tone.NEUTRAL)


class Comparison(Struct, frozen=True, kw_only=True):
    """One metric of a candidate, as a ratio to its baseline.

    `baseline` and `candidate` are indexes of cases. The ratio is None if the baseline is zero.
    """

    metric: str
    baseline: int
    candidate: int
    ratio: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    # A script, statement or index within the metric; empty for the whole.
    part: str = ""
    paired: bool = True
    # For an inconclusive verdict: the rounds of a new run that would probably settle it.
    rounds_needed: int | None = None
    # The fewer rounds that would do, if the difference is as large as it looks.
    rounds_if_real: int | None = None
    # The code of the caveat that makes it inconclusive, whatever its interval.
    withheld: str = ""
    # What the verdict rests on. Values that reach zero have no ratio's interval, so the interval
    # of their difference decides.
    basis: Literal["ratio", "exact", "difference"] = "ratio"


class Notice(Struct, frozen=True):
    """A warning. Scripts match on `code`."""

    code: str
    message: str


class Caveat(Struct, frozen=True):
    """Something that must be known before the answer, such as failed transactions."""

    code: str
    # Its part of the answer's first sentence.
    clause: str
    # No advice is given for these.
    cases: tuple[int, ...]
    # Whether a candidate has it and its baseline does not, so that `--fail-on worse` fails.
    regression: bool = False
    # Sentences to follow the first, and the message of a warning with the same code.
    detail: str = ""
    warning: str = ""


class CheckState(StrEnum):
    """The result of a validity check."""

    PASSED = "passed"
    WARNED = "warned"
    UNKNOWN = "could not check"
    # The run has nothing for the check to judge, such as no load or no second server.
    NOT_APPLICABLE = "does not apply"


class Check(Struct, frozen=True):
    """One line of the validity report."""

    code: str
    label: str
    state: CheckState
    message: str


class Advice(Struct, frozen=True):
    """SQL that a DBA would run next. The app never runs it."""

    title: str
    sql: str


class AdvisedIndex(Struct, frozen=True, kw_only=True):
    """An index to add. `sql` and `undo` are each one statement."""

    sql: str
    undo: str
    bytes: int
    build_seconds: float
    # Its share of the gain, and the names of the statements that it makes faster and slower.
    share: float
    helps: tuple[str, ...]
    hurts: tuple[str, ...]


class Recommendation(Struct, frozen=True, kw_only=True):
    """An advisor's answer. It has settings or indexes only if fresh trials confirmed a gain."""

    settings: dict[str, str] = {}
    indexes: tuple[AdvisedIndex, ...] = ()
    rejected: tuple[RejectedChange, ...] = ()
    # Of the proposal's time over the baseline's, in the confirming trials.
    verdict: Verdict = Verdict.INCONCLUSIVE
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    # Each setting's share of the gain.
    shares: dict[str, float] = {}
    # The existing indexes that the workload could do without.
    redundant: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()


class Outcome(Struct, frozen=True, kw_only=True):
    """A run's conclusion, with the comparisons, charts, tables and warnings behind it."""

    conclusion: str = ""
    # The answer in one line, with no full stop. Empty where nothing was compared or found.
    headline: str = ""
    caveats: tuple[Caveat, ...] = ()
    # What somebody else found, with their name.
    published: str = ""
    comparisons: tuple[Comparison, ...] = ()
    charts: tuple[Chart, ...] = ()
    tables: tuple[Table, ...] = ()
    advice: tuple[Advice, ...] = ()
    recommendation: Recommendation | None = None
    warnings: tuple[Notice, ...] = ()
    checks: tuple[Check, ...] = ()
    # More top-level keys for the run's JSON, such as `first_changed`.
    extras: dict[str, Any] = {}
