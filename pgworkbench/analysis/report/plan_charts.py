"""Query plans side by side, with their differences marked."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

import msgspec

from pgworkbench.analysis.report.standings import foremost
from pgworkbench.analysis.statistics.estimates import note
from pgworkbench.domain.records.charts import PlanChart, PlanColumn
from pgworkbench.domain.records.plans import PlanNode, QueryPlan
from pgworkbench.domain.records.runs import Run, TrialRecord
from pgworkbench.domain.units import Unit, format_value

_MOST_COLUMNS, _MOST_CHARTS = 3, 6


def plan_chart(name: str, title: str, plans: Mapping[str, QueryPlan]) -> PlanChart:
    """A chart of plans side by side, in which equal plans share a column.

    `plans` is keyed by heading, with the baseline first.
    """
    headings: dict[tuple[str, ...], list[str]] = {}
    for heading, plan in plans.items():
        headings.setdefault(plan.shape, []).append(heading)
    shapes = list(headings)[:_MOST_COLUMNS]
    columns = []
    for shape in shapes:
        first, *others = headings[shape]
        # The baseline is held against every other plan, and each of those against the baseline.
        rivals = shapes[1:] if shape == shapes[0] else shapes[:1]
        marked = sorted({line for rival in rivals for line in _differing(shape, rival)})
        nodes = zip(*(plans[heading].nodes for heading in headings[shape]), strict=True)
        lines = tuple(f"{text}  (rows={_rows(n)})" for text, n in zip(shape, nodes, strict=True))
        if len(others) == 1:
            more = f"; {others[0]}"
        elif others:
            more = f" and {len(others)} more"
        else:
            more = ""
        columns.append(PlanColumn(first + more, lines, tuple(marked), (first, *others)))
    left_out = len(headings) - len(shapes)
    subtitle = "The differences are marked" if shapes[1:] else "The same in every case"
    return PlanChart(
        name=name,
        title=title,
        subtitle=subtitle + (f" · {left_out} more not shown" if left_out else ""),
        columns=tuple(columns),
    )


def trial_plans(trial: TrialRecord) -> dict[str, QueryPlan]:
    """The plans that a trial noted, by statement; empty if it took none."""
    return _plans(trial.notes.get("plans"))


def noted_plans(run: Run, case: int) -> dict[str, QueryPlan]:
    """The plans that the case's last valid trial noted, by statement."""
    return _plans(note(run, case, "plans"))


def workload_plan_charts(run: Run) -> list[PlanChart]:
    """A chart for each statement whose plan differs between cases, or else for the first."""
    # Only a few plans have room, and the winner's must be one of them.
    by_case = {index: noted_plans(run, index) for index in foremost(run)}
    by_statement: dict[str, dict[str, QueryPlan]] = {}
    # Alternative statements have different names, and are held against each other by position.
    alike = len({tuple(plans) for plans in by_case.values()}) == 1
    for index, plans in by_case.items():
        case, others = run.spec.case_name(index), _plans(note(run, index, "other_plans"))
        for number, (statement, plan) in enumerate(plans.items(), 1):
            columns = by_statement.setdefault(statement if alike else f"statement {number}", {})
            columns[case] = plan
            if statement in others:
                columns[f"{case}, for some values"] = others[statement]
    differing = [
        s for s, plans in by_statement.items() if len({p.shape for p in plans.values()}) > 1
    ]
    return [
        plan_chart(
            f"plans-{number}" if number > 1 else "plans",
            f"Plans of {statement}" if len(by_statement) > 1 else "Plans",
            by_statement[statement],
        )
        for number, statement in enumerate(differing[:_MOST_CHARTS] or list(by_statement)[:1], 1)
    ]


def _plans(noted: object) -> dict[str, QueryPlan]:
    return msgspec.convert(noted or {}, dict[str, QueryPlan])


def _rows(nodes: Sequence[PlanNode]) -> str:
    """A node's estimated rows, as a range if the plans that share its column differ in them."""
    ends = (min(node.rows for node in nodes), max(node.rows for node in nodes))
    return " to ".join(dict.fromkeys(format_value(end, Unit.COUNT, short=True) for end in ends))


def _differing(shape: tuple[str, ...], rival: tuple[str, ...]) -> set[int]:
    """The indexes of the lines of `shape` that `rival` lacks.

    Indentation is ignored, so one more node at the top does not make all below it differ.
    """
    ours, theirs = ([line.strip() for line in side] for side in (shape, rival))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return set(range(len(ours))) - {b.a + offset for b in blocks for offset in range(b.size)}
