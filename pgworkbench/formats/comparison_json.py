"""A comparison of runs, and a trend, as JSON."""

import msgspec

from pgworkbench.analysis.cross_run.comparison import RunComparison
from pgworkbench.analysis.cross_run.trend import Trend
from pgworkbench.analysis.report.timeline import all_charts
from pgworkbench.domain.table_text import text_rows
from pgworkbench.formats.run_json import (
    Document,
    case_documents,
    caveat_document,
    header_document,
    ratio_document,
)


def comparison_document(comparison: RunComparison) -> Document:
    """A comparison of runs as a JSON document.

    Cases and comparisons have the shape that they have in a run, with the factor `run`.
    """
    runs, outcome, pooled = comparison.runs, comparison.outcome, comparison.pooled
    factors = [
        {**runs[place].spec.cases[case], "run": runs[place].header.id}
        for place, case in comparison.origins
    ]
    return {
        "runs": [header_document(run.header) for run in runs],
        "paired": False,
        "conclusion": outcome.conclusion,
        "cases": [
            {"factors": levels, "metrics": case["metrics"]}
            for levels, case in zip(factors, case_documents(pooled), strict=True)
        ],
        "caveats": [caveat_document(caveat, factors) for caveat in outcome.caveats],
        "comparisons": [ratio_document(c, factors) for c in outcome.comparisons if not c.part],
        "part_comparisons": [ratio_document(c, factors) for c in outcome.comparisons if c.part],
        "differences": [
            {"kind": kind.lower(), "name": name, "values": values}
            for kind, name, *values in text_rows(comparison.differences)
        ],
        "warnings": msgspec.to_builtins(pooled.outcome.warnings),
        "charts": [chart.name for chart in all_charts(pooled)],
    }


def trend_document(trend: Trend) -> Document:
    return {
        "metric": trend.metric.name,
        "unit": trend.metric.unit.value,
        "metrics": [metric.name for metric in trend.metrics],
        "also_changed": trend.changed,
        "points": [
            {"run": p.run, "date": p.when, "case": p.case, **msgspec.to_builtins(p.estimate)}
            for p in trend.points
        ],
    }
