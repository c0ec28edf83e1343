"""What was found of a statement, in the words that tables, filters and reports share."""

from collections.abc import Iterable
from enum import StrEnum

from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.statements import RowsFinding, StatementResult


class StatementFinding(StrEnum):
    """One thing that a candidate does to a statement, the gravest first."""

    BREAKS = "breaks"
    OTHER_ROWS = "other rows"
    SLOWER = "slower"
    FASTER = "faster"
    NEW_PLAN = "new plan"
    # It fails in the baseline alone.
    REPAIRED = "works again"
    NOT_TESTED = "not tested"


def findings_of(result: StatementResult) -> list[StatementFinding]:
    before, after = result.before, result.after
    is_repaired = bool(before.error) and not after.error
    has_run = after.ms is not None or after.rows is not None
    holds = {
        StatementFinding.BREAKS: result.breaks,
        StatementFinding.OTHER_ROWS: result.rows is RowsFinding.DIFFERENT,
        StatementFinding.SLOWER: result.verdict is Verdict.WORSE,
        StatementFinding.FASTER: result.verdict is Verdict.BETTER,
        StatementFinding.NEW_PLAN: result.plan_changed,
        StatementFinding.REPAIRED: is_repaired,
        StatementFinding.NOT_TESTED: not (has_run or result.breaks or is_repaired),
    }
    return [finding for finding, is_so in holds.items() if is_so]


def having(finding: StatementFinding, results: Iterable[StatementResult]) -> list[StatementResult]:
    return [each for each in results if finding in findings_of(each)]
