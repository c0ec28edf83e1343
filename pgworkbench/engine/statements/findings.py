"""From the inspection of each statement to its results, which have no times yet."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean

from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.statements import (
    Doubt,
    PlanList,
    RowsFinding,
    StatementResult,
    StatementSide,
)
from pgworkbench.engine.statements.inspection import Inspected, Tried
from pgworkbench.engine.statements.plan_changes import most_telling, plan_pairs, resample
from pgworkbench.engine.statements.rows import judge_rows
from pgworkbench.engine.statements.sides import BASELINE, Sides
from pgworkbench.loadgen.executions.calls import weights_of
from pgworkbench.sql.passwords import without_passwords

_NAME = re.compile(r"""(?:[^\W\d]\w*|"[^"]+")(?:\.(?:\w+|"[^"]+"))*""")


def find_differences(
    statements: Sequence[Inspected], sides: Sides
) -> tuple[list[StatementResult], tuple[QueryPlan, ...]]:
    """Look again at what differs, and return a result for each statement and candidate."""
    rows = judge_rows(statements, sides)
    pairs = {
        (each.number, case): plan_pairs(each, case)
        for each in statements
        for case in each.working_cases[1:]
    }
    resample([pair for listed in pairs.values() for pair in listed], sides)
    results, plans = [], PlanList()
    for each in statements:
        for case in sorted(set(each.tried) - {BASELINE}):
            judged, pair = (
                rows.get((each.number, case)),
                most_telling(pairs.get((each.number, case), ())),
            )
            before, after = (
                (pair.before, pair.after)
                if pair
                else (_any_plan(each, c) for c in (BASELINE, case))
            )
            if _follows_a_failure(each, case) and judged is not RowsFinding.SAME:
                judged = Doubt.AFTER_A_FAILURE
            doubts = [judged] if isinstance(judged, Doubt) else []
            results.append(
                StatementResult(
                    statement=each.number,
                    baseline=BASELINE,
                    candidate=case,
                    before=_side(each, BASELINE, plans.index(before)),
                    after=_side(each, case, plans.index(after)),
                    plan_changed=pair.differs and not pair.flips if pair else None,
                    rows=judged if isinstance(judged, RowsFinding) else None,
                    doubts=(*doubts, *([Doubt.PLAN_FLIPS] if pair and pair.flips else [])),
                )
            )
    return results, plans.plans


def _follows_a_failure(statement: Inspected, case: int) -> bool:
    """Whether an earlier write of its transaction fails in the candidate alone."""
    calls = zip(statement.tried[BASELINE], statement.tried[case], strict=False)
    return any(b.execution.failed_before > a.execution.failed_before for a, b in calls)


def _any_plan(statement: Inspected, case: int) -> QueryPlan | None:
    return next(iter(statement.tried[case][-1].plans.values()), None)


def _failed_word(statement: Inspected, case: int) -> str:
    """The name at which it failed. A word that its stored SQL lacks could be a value."""
    found = _NAME.match(statement.tried[case][-1].execution.failed_text)
    return found[0] if found and found[0] in without_passwords(statement.script.sql) else ""


def _side(statement: Inspected, case: int, plan: int | None) -> StatementSide:
    if error := statement.error(case):
        return StatementSide(error=error.sqlstate, error_at=_failed_word(statement, case))

    def mean(of: Callable[[Tried], float]) -> float:
        return round(fmean(list(map(of, statement.tried[case])), weights_of(statement.calls)), 2)

    rows = mean(lambda tried: sum(digest.count for digest in tried.execution.rows.values()))
    if plan is None:
        return StatementSide(rows=rows)
    return StatementSide(
        rows=rows,
        buffers=mean(lambda tried: sum(each.buffers or 0 for each in tried.plans.values())),
        temp_bytes=mean(lambda tried: sum(x.top.temp_bytes or 0 for x in tried.plans.values())),
        plan=plan,
    )
