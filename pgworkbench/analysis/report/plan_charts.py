"""Query plans side by side, with their differences marked."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from pgworkbench.analysis.report.plan_matching import Match, culprit, matched, own_figures
from pgworkbench.analysis.report.standings import foremost
from pgworkbench.analysis.report.wording import case_in_sentence
from pgworkbench.analysis.statements.noted_plans import noted_plans
from pgworkbench.domain.records.charts import PlanChart, PlanColumn
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.plans import PlanNode, QueryPlan
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.shown_plans import ShownPlan
from pgworkbench.domain.units import Unit, format_value, plural, significant

_MOST_CHARTS = 6
# An estimate that is off by this factor is pointed out.
_FAR_OFF = 10
_MANY_LOOPS = 10
# One execution of each plan shows a difference in time only if it is this large.
_PLAINLY_SLOWER, _LEAST_MS = 1.5, 0.1

# The names of the cases that have a plan, and the plan as the first of them has it.
HeadedPlan = tuple[Sequence[str], QueryPlan]


def plan_chart(
    name: str, title: str, plans: Sequence[HeadedPlan], verdict: Verdict | None = None
) -> PlanChart:
    """A chart of one plan, or of the baseline's beside another.

    The slower plan's culprit is picked out. Which that is, if any, the `verdict` on the second
    says, or else their own times.
    """
    columns = [_column(*each) for each in plans]
    if len(plans) == 1:
        return PlanChart(name=name, title=title, columns=tuple(columns))
    (_, before), (_, after) = plans
    matches = matched(before, after)
    differs = [_operation(before, old) != _operation(after, new) for old, new in matches]
    for side, column in enumerate(columns):
        own = [(row, at) for row, match in enumerate(matches) if (at := match[side]) is not None]
        marked = tuple(at for row, at in own if differs[row])
        columns[side] = structs.replace(column, rows=tuple(row for row, _ in own), marked=marked)
    subtitle = "The same plan" if before.shape == after.shape else "The differences are marked"
    if (slower := _slower(before, after, verdict)) is not None:
        at, words = _explanation(before, after, matches, slower)
        columns[slower] = structs.replace(columns[slower], culprit=at)
        subtitle = f"With {case_in_sentence(plans[slower][0][0])}, {words}"
    return PlanChart(name=name, title=title, subtitle=subtitle, columns=tuple(columns))


def shown_plans_chart(plans: Mapping[str, ShownPlan]) -> PlanChart:
    """Plans that have not run, one below the other. Each one's key stands at its top node."""
    lines, remarks = list[str](), list[str]()
    for title, shown in plans.items():
        lines += shown.plan.shape
        for node, conditions in zip(shown.plan.nodes, shown.conditions, strict=True):
            facts = ("" if node.depth else title, conditions, *_facts(node))
            remarks.append(" · ".join(filter(None, facts)))
    subtitle = " ".join(shown.remark for shown in plans.values()).strip()
    column = PlanColumn("", tuple(lines), remarks=tuple(remarks))
    return PlanChart(name="plan", title="", subtitle=subtitle, columns=(column,))


def workload_plan_charts(run: Run) -> list[PlanChart]:
    """A chart for each plan that differs from the baseline's, or else for the first statement."""
    by_statement = _plans_by_statement(run)
    found = [
        (statement, plans)
        for statement, by_case in by_statement.items()
        for plans in _against_the_first(by_case)
    ]
    differing = [(name, x) for name, x in found if not _are_alike(x[0][1], x[-1][1])]
    differing.sort(key=lambda each: each[1][0][1].shape == each[1][-1][1].shape)
    return [
        plan_chart(
            f"plans-{number}" if number > 1 else "plans",
            f"Plans of {statement}" if len(by_statement) > 1 else "Plans",
            plans,
        )
        for number, (statement, plans) in enumerate(differing[:_MOST_CHARTS] or found[:1], 1)
    ]


def _column(cases: Sequence[str], plan: QueryPlan) -> PlanColumn:
    first, *others = cases
    heading = f"{first} and {len(others)} more" if others[1:] else "; ".join(cases)
    if plan.seconds is not None and plan.top.ms is not None:
        heading += f" · {format_value(plan.seconds, Unit.SECONDS)}"
        if plan.planning_ms:
            heading += f", after {format_value(plan.planning_ms, Unit.MILLISECONDS)} of planning"
    if plan.jit_functions:
        heading += f" · JIT for {plural(plan.jit_functions, 'function')}"
    nodes = own_figures(plan)
    return PlanColumn(
        heading,
        plan.shape,
        cases=tuple(cases),
        ms=tuple(node.ms for node in nodes),
        remarks=tuple(" · ".join(_facts(node)) for node in nodes),
    )


def _plans_by_statement(run: Run) -> dict[str, dict[str, QueryPlan]]:
    """Each statement's plans by the names of their cases: the baseline's, then the winner's."""
    by_case = {index: noted_plans(run, index) for index in foremost(run)}
    by_statement: dict[str, dict[str, QueryPlan]] = {}
    # Alternative statements have different names, and are held against each other by position.
    alike = len({tuple(plans) for plans in by_case.values()}) == 1
    for index, plans in by_case.items():
        case, others = run.spec.case_name(index), noted_plans(run, index, "other_plans")
        for number, (statement, plan) in enumerate(plans.items(), 1):
            columns = by_statement.setdefault(statement if alike else f"statement {number}", {})
            columns[case] = plan
            if statement in others:
                columns[f"{case}, for some values"] = others[statement]
    return by_statement


def _against_the_first(by_case: Mapping[str, QueryPlan]) -> list[list[HeadedPlan]]:
    """The first plan beside each different one. Where all are alike, the first two cases'."""
    groups: list[tuple[list[str], QueryPlan]] = []
    for case, plan in by_case.items():
        if group := next((each for each in groups if _are_alike(each[1], plan)), None):
            group[0].append(case)
        else:
            groups.append(([case], plan))
    first, *others = groups
    if others:
        return [[first, other] for other in others]
    return [[([case], plan) for case, plan in list(by_case.items())[:2]]]


def _are_alike(one: QueryPlan, other: QueryPlan) -> bool:
    """Whether they do the same, and expect about as many rows."""
    estimates = (sorted((a.rows, b.rows)) for a, b in zip(one.nodes, other.nodes, strict=True))
    return one.shape == other.shape and all(high <= 2 * low + 1 for low, high in estimates)


def _facts(node: PlanNode) -> Iterator[str]:
    estimate = format_value(node.rows, Unit.COUNT)
    if node.actual_rows is None:
        yield f"{plural(round(node.rows), 'row')} estimated"
        yield f"cost {significant(node.cost)}"
    elif node.loops == 0:
        yield "never executed"
    else:
        rows = f"{format_value(node.actual_rows, Unit.COUNT)} row{'s' * (node.actual_rows != 1)}"
        loops = f" × {plural(node.loops, 'loop')}" if node.loops and node.loops > 1 else ""
        yield f"{rows}{loops}, {estimate} estimated"
    if node.buffers:
        yield plural(node.buffers, "buffer")
    if node.temp_bytes:
        yield f"spills {format_value(node.temp_bytes, Unit.BYTES)}"
    elif node.label != node.operation:
        yield "spills to disk"


def _operation(plan: QueryPlan, at: int | None) -> str:
    return "" if at is None else plan.nodes[at].operation


def _slower(before: QueryPlan, after: QueryPlan, verdict: Verdict | None) -> int | None:
    """0 or 1; None unless one is slower, and these two executions show it."""
    if before.top.ms is None or after.top.ms is None:
        return None
    times = [(plan.top.ms or 0) + (plan.planning_ms or 0) for plan in (before, after)]
    slower = times.index(max(times))
    if verdict is None:
        is_plain = max(times) > max(_PLAINLY_SLOWER * min(times), min(times) + _LEAST_MS)
        return slower if is_plain else None
    return slower if verdict is (Verdict.BETTER, Verdict.WORSE)[slower] else None


def _explanation(
    before: QueryPlan, after: QueryPlan, matches: Sequence[Match], slower: int
) -> tuple[int | None, str]:
    """The culprit's index in the slower plan, and what it does. None if it is the planning."""
    slow, quick = (after, before) if slower else (before, after)
    ours, theirs = own_figures(slow), own_figures(quick)
    matches = [(new, old) if slower else (old, new) for old, new in matches]
    at, lost = culprit(ours, theirs, matches)
    if (planning := (slow.planning_ms or 0) - (quick.planning_ms or 0)) > lost:
        return None, f"planning takes {format_value(planning, Unit.MILLISECONDS)} more"
    node = ours[at]
    rival = next((theirs[b] for a, b in matches if a == at and b is not None), None)
    if rival and rival.operation == node.operation:
        words = f"{node.operation} takes {format_value(lost, Unit.MILLISECONDS)} more"
    else:
        words = f"{node.operation} takes {format_value(node.ms, Unit.MILLISECONDS)}"
    if node.loops and node.loops >= _MANY_LOOPS:
        words += f" in {plural(node.loops, 'loop')}"
    if node.temp_bytes:
        words += f", and spills {format_value(node.temp_bytes, Unit.BYTES)}"
    elif (off := (node.actual_rows or 0) / max(node.rows, 1)) >= _FAR_OFF:
        words += f", for {significant(off, 2)} times the estimated rows"
    return at, words
