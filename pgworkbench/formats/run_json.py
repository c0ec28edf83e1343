"""A run as the JSON that scripts depend on."""

from collections.abc import Sequence
from typing import Any

import msgspec

from pgworkbench.analysis.report.headline import headline
from pgworkbench.analysis.report.timeline import all_charts
from pgworkbench.analysis.statistics.estimates import estimate, parts
from pgworkbench.domain.records.metrics import Estimate, Metric
from pgworkbench.domain.records.outcome import Caveat, Comparison
from pgworkbench.domain.records.runs import Levels, Run, RunHeader
from pgworkbench.domain.records.statements import StatementResult
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.table_text import text_rows
from pgworkbench.domain.units import Unit

Document = dict[str, Any]


def encode(document: object) -> str:
    """Indented JSON in which NaN is null."""
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode()


def header_document(header: RunHeader) -> Document:
    document: Document = msgspec.to_builtins(header)
    return document


def run_document(run: Run) -> Document:
    spec, outcome = run.spec, run.outcome
    comparisons = outcome.comparisons
    return {
        **header_document(run.header),
        "headline": headline(run),
        "cases": case_documents(run),
        "caveats": [caveat_document(caveat, spec.cases) for caveat in outcome.caveats],
        "comparisons": [ratio_document(c, spec.cases) for c in comparisons if not c.part],
        "part_comparisons": [ratio_document(c, spec.cases) for c in comparisons if c.part],
        "statements": [_statement(run, result) for result in run.by_statement.results],
        "recommendation": msgspec.to_builtins(outcome.recommendation),
        "warnings": msgspec.to_builtins(outcome.warnings),
        "checks": msgspec.to_builtins(outcome.checks),
        "advice": msgspec.to_builtins(outcome.advice),
        "tables": [_table(table) for table in outcome.tables],
        "charts": [chart.name for chart in all_charts(run)],
        "unavailable": dict(run.unavailable),
        "method": msgspec.to_builtins(spec.method),
        "server_details": msgspec.to_builtins(spec.servers),
        "machine": msgspec.to_builtins(spec.machine),
        "command": spec.command,
        **outcome.extras,
    }


def case_documents(run: Run) -> list[Document]:
    return [_case(run, index) for index in range(len(run.spec.cases))]


def _statement(run: Run, result: StatementResult) -> Document:
    statement = run.by_statement.statement_of(result)
    sides = {"baseline": result.before, "candidate": result.after}
    return {
        "id": statement.id,
        "name": statement.name,
        "sql": statement.sql,
        "calls": statement.calls,
        "baseline": run.spec.cases[result.baseline],
        "candidate": run.spec.cases[result.candidate],
        "verdict": result.verdict.value,
        "ratio": result.ratio,
        "low": result.low,
        "high": result.high,
        "impact": result.impact,
        "plan_changed": result.plan_changed,
        "rows": result.rows,
        "error": {name: side.error or None for name, side in sides.items()},
        "ms": {name: side.ms for name, side in sides.items()},
        "buffers": {name: side.buffers for name, side in sides.items()},
        "temp_bytes": {name: side.temp_bytes for name, side in sides.items()},
        "retested": result.is_retested,
        "doubts": list(result.doubts),
        "left_out": statement.left_out or None,
    }


def _table(table: Table) -> Document:
    return {
        "title": table.title,
        "columns": table.headings,
        "rows": list(map(list, text_rows(table))),
    }


def _case(run: Run, case: int) -> Document:
    metrics = {metric.name: _metric(run, case, metric) for metric in run.spec.metrics}
    series = {}
    for kind in run.spec.series:
        pieces = [s.y for s in run.series if (s.name, s.case) == (kind.name, case) and len(s.y)]
        if pieces:
            series[kind.name] = {
                "unit": kind.unit.value,
                "points": sum(map(len, pieces)),
                "first": float(pieces[0][0]),
                "last": float(pieces[-1][-1]),
            }
    return {
        "factors": run.spec.cases[case],
        "metrics": {name: found for name, found in metrics.items() if found},
        "series": series,
    }


def _metric(run: Run, case: int, metric: Metric) -> Document | None:
    """A metric's estimate for one case, or None if the case has no valid trial.

    Its value is null if the valid trials have none.
    """
    if not any(trial.case == case and trial.invalid is None for trial in run.trials):
        return None
    document = _estimate(estimate(run, case, metric), metric)
    found = {part: estimate(run, case, metric, part) for part in parts(run, metric)}
    if any(found.values()):
        document["parts"] = {part: _estimate(e, metric) for part, e in found.items() if e}
    return document


def _estimate(found: Estimate | None, metric: Metric) -> Document:
    def number(value: float) -> float:
        whole = metric.unit in (Unit.BYTES, Unit.COUNT, Unit.PLAIN) and float(value).is_integer()
        return int(value) if whole else value

    return {
        "value": number(found.value) if found else None,
        "unit": metric.unit.value,
        "low": found.low if found else None,
        "high": found.high if found else None,
        "trials": [number(trial) for trial in found.trials] if found else [],
    }


def ratio_document(comparison: Comparison, cases: Sequence[Levels]) -> Document:
    """One comparison. `cases` has the factors of each case."""
    document = {
        "metric": comparison.metric,
        "baseline": cases[comparison.baseline],
        "candidate": cases[comparison.candidate],
        "ratio": comparison.ratio,
        "low": comparison.low,
        "high": comparison.high,
        "verdict": comparison.verdict.value,
        "paired": comparison.paired,
        "rounds_needed": comparison.rounds_needed,
        "rounds_if_real": comparison.rounds_if_real,
        "withheld": comparison.withheld or None,
    }
    return document | {"part": comparison.part} if comparison.part else document


def caveat_document(caveat: Caveat, cases: Sequence[Levels]) -> Document:
    return {
        "code": caveat.code,
        "message": caveat.clause,
        "cases": [levels for case, levels in enumerate(cases) if case in caveat.cases],
        "regression": caveat.regression,
    }
