"""Query plans side by side, with their differences marked."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from pgworkbench.analysis.report.plan_matching import Match, culprit, matched, own_figures
from pgworkbench.analysis.report.standings import foremost
from pgworkbench.analysis.statements.noted_plans import noted_plans
from pgworkbench.domain.records.charts import PlanChart, PlanColumn
from pgworkbench.domain.records.plans import PlanNode, QueryPlan
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.units import Unit, format_value, plural, significant

_MOST_CHARTS = 6
# An estimate that is off by this factor is pointed out.
_FAR_OFF = 10
# One execution of each plan shows a difference in time only if it is this large.
_PLAINLY_SLOWER, _LEAST_MS = 1.5, 0.1

# The names of the cases that have a plan, and the plan as the first of them has it.
HeadedPlan = tuple[Sequence[str], QueryPlan]


def plan_chart(
    name: str, title: str, plans: Sequence[HeadedPlan], *, differ_in_time: bool | None = None
) -> PlanChart:
    """A chart of one plan, or of the baseline's beside another.

    A culprit is picked out if they `differ_in_time`. By default, their own times decide that.
    """
    columns = [_column(*each) for each in plans]
    if len(plans) == 1:
        return PlanChart(name=name, title=title, columns=tuple(columns))
    (_, before), (_, after) = plans
    matches = matched(before, after)
    is_same = [
        old is not None
        and new is not None
        and before.nodes[old].operation == after.nodes[new].operation
        for old, new in matches
    ]
    for side, column in enumerate(columns):
        own = [(row, at) for row, match in enumerate(matches) if (at := match[side]) is not None]
        marked = tuple(at for row, at in own if not is_same[row])
        columns[side] = structs.replace(column, rows=tuple(row for row, _ in own), marked=marked)
    subtitle = "The same plan" if before.shape == after.shape else "The differences are marked"
    times = [plan.top.ms or 0 for plan in (before, after)]
    if differ_in_time is None:
        differ_in_time = max(times) > max(_PLAINLY_SLOWER * min(times), min(times) + _LEAST_MS)
    if differ_in_time and all(plan.top.ms is not None for plan in (before, after)):
        slower = times.index(max(times))
        at, words = _explanation(before, after, matches, slower)
        columns[slower] = structs.replace(columns[slower], culprit=at)
        subtitle = f"With {plans[slower][0][0]}, {words}"
    return PlanChart(name=name, title=title, subtitle=subtitle, columns=tuple(columns))


def single_plan_chart(plan: QueryPlan, conditions: Sequence[str], subtitle: str) -> PlanChart:
    """One plan without a title, with each node's conditions."""
    column = _column([""], plan)
    remarks = (" · ".join(filter(None, x)) for x in zip(conditions, column.remarks, strict=True))
    column = structs.replace(column, heading="", remarks=tuple(remarks))
    return PlanChart(name="plan", title="", subtitle=subtitle, columns=(column,))


def workload_plan_charts(run: Run) -> list[PlanChart]:
    """A chart for each plan that differs from the baseline's, or else for the first statement."""
    by_statement = _plans_by_statement(run)
    found = [
        (statement, plans)
        for statement, by_case in by_statement.items()
        for plans in _against_the_first(by_case)
    ]
    differing = [each for each in found if len({plan.shape for _, plan in each[1]}) > 1]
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
    by_shape: dict[tuple[str, ...], tuple[list[str], QueryPlan]] = {}
    for case, plan in by_case.items():
        by_shape.setdefault(plan.shape, ([], plan))[0].append(case)
    first, *others = by_shape.values()
    if others:
        return [[first, other] for other in others]
    return [[([case], plan) for case, plan in list(by_case.items())[:2]]]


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


def _explanation(
    before: QueryPlan, after: QueryPlan, matches: Sequence[Match], slower: int
) -> tuple[int, str]:
    """The culprit's index in the slower plan, and what it does."""
    ours, theirs = (own_figures(plan) for plan in ((after, before) if slower else (before, after)))
    matches = [(new, old) if slower else (old, new) for old, new in matches]
    at, lost = culprit(ours, theirs, matches)
    node = ours[at]
    rival = next((theirs[b] for a, b in matches if a == at and b is not None), None)
    if rival and rival.operation == node.operation:
        words = f"{node.operation} takes {format_value(lost, Unit.MILLISECONDS)} more"
    else:
        words = f"{node.operation} takes {format_value(node.ms, Unit.MILLISECONDS)}"
    if node.temp_bytes:
        words += f", and spills {format_value(node.temp_bytes, Unit.BYTES)}"
    elif (off := (node.actual_rows or 0) / max(node.rows, 1)) >= _FAR_OFF:
        words += f", for {significant(off, 2)} times the estimated rows"
    return at, words
