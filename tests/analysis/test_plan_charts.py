"""Matching two plans, and picking out the node that explains their difference."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs, to_builtins

from pgworkbench.analysis.report.plan_charts import plan_chart, workload_plan_charts
from pgworkbench.analysis.report.plan_matching import matched
from pgworkbench.analysis.report.plan_rows import plan_rows, plans_as_text
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.plans import PlanNode, QueryPlan
from tests.support.impact import timed_plan
from tests.support.sample_runs import sample_run

HASHED = timed_plan(
    (0, "Hash Join", 5), (1, "Seq Scan on a", 1), (1, "Hash", 3), (2, "Seq Scan on b", 2)
)
LOOPED = timed_plan((0, "Nested Loop", 90), (1, "Seq Scan on a", 1), (1, "Index Scan on b", 80))
LABELS = st.lists(
    st.sampled_from(["Sort", "Hash", "Seq Scan on a", "Index Scan on a"]), min_size=1, max_size=30
)


def chart(before, after, verdict=None):
    return plan_chart("plans", "Plans", [(["old"], before), (["new"], after)], verdict)


def flat(labels):
    return timed_plan(*((min(at, 1), label, 1.0) for at, label in enumerate(labels)))


def test_a_node_stands_beside_the_one_on_its_table_and_the_slow_one_is_picked_out():
    found = chart(HASHED, LOOPED)
    assert [[cell and cell.label for cell in row.cells] for row in plan_rows(found)] == [
        ["Hash Join", "Nested Loop"],
        ["Seq Scan on a", "Seq Scan on a"],
        ["Hash", None],
        ["Seq Scan on b", "Index Scan on b"],
    ]
    assert [(each.marked, each.culprit, each.ms) for each in found.columns] == [
        ((0, 2, 3), None, (1, 1, 1, 2)),
        ((0, 2), 2, (9, 1, 80)),
    ]
    assert found.subtitle == "With new, Index Scan on b takes 80 ms"
    assert "!   Index Scan on b  (80 ms" in plans_as_text(found)


@pytest.mark.parametrize(("scan_ms", "blamed"), [(9, 1), (1, 0)])
def test_a_gather_is_blamed_only_if_it_does_far_more_than_wait(scan_ms, blamed):
    parallel = timed_plan((0, "Gather", 20), (1, "Parallel Seq Scan on a", scan_ms))
    assert chart(timed_plan((0, "Index Scan on a", 0.1)), parallel).columns[1].culprit == blamed


def test_no_node_is_blamed_against_the_verdict_or_for_the_planning():
    def culprits(found):
        return [each.culprit for each in found.columns]

    assert culprits(chart(LOOPED, HASHED, Verdict.BETTER)) == [2, None]
    assert culprits(chart(LOOPED, HASHED, Verdict.WORSE)) == [None, None]
    assert culprits(chart(LOOPED, HASHED, Verdict.EQUIVALENT)) == [None, None]
    planned = chart(HASHED, structs.replace(HASHED, planning_ms=30))
    assert (culprits(planned), planned.subtitle) == (
        [None, None],
        "With new, planning takes 30 ms more",
    )


@given(LABELS, LABELS)
def test_every_node_is_matched_once_and_in_its_order(ours, theirs):
    for side, labels in enumerate((ours, theirs)):
        found = [match[side] for match in matched(flat(ours), flat(theirs))]
        assert [at for at in found if at is not None] == list(range(len(labels)))


@given(LABELS, st.integers(4, 12), st.data())
def test_a_shortened_plan_keeps_its_culprit_and_counts_what_it_hides(labels, most, data):
    before, at = flat(labels), data.draw(st.integers(0, len(labels) - 1))
    slow = [structs.replace(n, ms=500.0) if i in (0, at) else n for i, n in enumerate(before.nodes)]
    rows = plan_rows(chart(before, structs.replace(before, nodes=tuple(slow))), most)
    assert len(rows) <= most
    assert sum(row.hidden or 1 for row in rows) == len(labels)
    assert any(cell.is_culprit for row in rows for cell in row.cells)


def test_the_same_plan_with_far_other_estimates_is_shown_with_both():
    run = sample_run()
    plans = [QueryPlan((PlanNode(0, "Seq Scan", 1.0, rows),)) for rows in (500, 10_000)]
    noted = (
        structs.replace(t, notes={"plans": {"q": to_builtins(plans[t.case])}}) for t in run.trials
    )
    (found,) = workload_plan_charts(replace(run, trials=tuple(noted)))
    assert [each.remarks[0].split(" · ")[0] for each in found.columns] == [
        "500 rows estimated",
        "10,000 rows estimated",
    ]
