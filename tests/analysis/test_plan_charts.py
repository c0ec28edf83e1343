from pgworkbench.analysis.report.plan_charts import plan_chart
from pgworkbench.domain.records.plans import PlanNode, QueryPlan


def plan(label, rows):
    return QueryPlan((PlanNode(0, "Aggregate", 1.0, 1), PlanNode(1, label, 1.0, rows)))


def test_equal_plans_share_a_column_that_shows_the_span_of_their_estimates():
    plans = {
        "none": plan("Seq Scan", 500),
        "btree": plan("Index Scan", 9000),
        "statistics": plan("Seq Scan", 10_000),
    }
    shared, alone = plan_chart("plans", "Plans", plans).columns
    assert shared.lines == ("Aggregate  (rows=1)", "  Seq Scan  (rows=500 to 10k)")
    assert alone.lines == ("Aggregate  (rows=1)", "  Index Scan  (rows=9k)")
    assert shared.marked == alone.marked == (1,)
