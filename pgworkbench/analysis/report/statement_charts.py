"""Charts of the results by statement: the changes in time, and one statement's plans."""

from pgworkbench.analysis.report.plan_charts import plan_chart
from pgworkbench.analysis.report.statement_wording import finding_words, side_titles
from pgworkbench.analysis.statements.verdicts import LEAST_MS
from pgworkbench.domain.records.charts import Interval, IntervalChart, PlanChart
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.statements import StatementResult
from pgworkbench.domain.units import plural

_MOST_CHARTED, _MOST_PLANS = 12, 6
_SMALL_CHANGES = f"A change of under {LEAST_MS} ms counts as the same time."


def changes_chart(run: Run) -> IntervalChart | None:
    """The statements whose change in time matters most to the workload; None if none was timed."""
    found = run.by_statement
    timed = [(each, each.ratio) for each in found.results if each.ratio]
    has_several = len({each.candidate for each in found.results}) > 1
    timed.sort(key=lambda pair: not _differs_in_time(pair[0]))
    rows = []
    for each, ratio in sorted(timed[:_MOST_CHARTED], key=lambda pair: -pair[1]):
        name, case = found.statement_of(each).name, run.spec.case_name(each.candidate)
        label = f"{name} ({side_titles(run, each)[1]})" if has_several else name
        words = finding_words(each)
        tone = each.verdict.tone if _differs_in_time(each) else Verdict.EQUIVALENT.tone
        rows.append(Interval(label, ratio, each.low, each.high, words, tone, case))
    if not rows:
        return None
    has_small_changes = any(
        each.verdict is Verdict.EQUIVALENT and abs(ratio - 1) > run.spec.method.margin
        for each, ratio in timed[:_MOST_CHARTED]
    )
    some = f" · {len(rows)} of {plural(len(timed), 'result')}" if timed[len(rows) :] else ""
    return IntervalChart(
        name="statements",
        title="The time of each statement",
        subtitle=f"Against {side_titles(run, timed[0][0])[0]}, with 95% intervals{some}",
        credit=_SMALL_CHANGES if has_small_changes else "",
        rows=tuple(rows),
        x_label="Change in the time of a call",
        margin=run.spec.method.margin,
    )


def result_plans(run: Run, result: StatementResult, name: str = "plans") -> PlanChart | None:
    """A statement's plans in the baseline and in a candidate; None if neither side has one."""
    found = run.by_statement
    sides = zip(side_titles(run, result), (result.before, result.after), strict=True)
    plans = [([heading], plan) for heading, x in sides if (plan := found.plan_of(x))]
    title = f"Plans of {found.statement_of(result).name}"
    return plan_chart(name, title, plans, result.verdict) if plans else None


def changed_plan_charts(run: Run) -> list[PlanChart]:
    """The plans of the first few statements that have changed theirs, or their time."""
    changed = [r for r in run.by_statement.results if r.plan_changed or _differs_in_time(r)]
    charts = (
        result_plans(run, result, f"plans-{number}" if number > 1 else "plans")
        for number, result in enumerate(changed[:_MOST_PLANS], 1)
    )
    return list(filter(None, charts))


def _differs_in_time(result: StatementResult) -> bool:
    return result.verdict in (Verdict.BETTER, Verdict.WORSE)
