"""Whether a run passes `--fail-on`."""

from pgworkbench.analysis.statements.findings import findings_of
from pgworkbench.analysis.statistics.comparisons import deciding, pairs
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import Run


def objection(run: Run, fail_on: Verdict) -> str:
    """Why the run fails the gate, as a clause; empty if it passes. Inconclusive includes worse."""
    name, compared = run.spec.case_name, deciding(run)
    reasons = [f"{name(c.candidate)} is worse" for c in compared if c.verdict is Verdict.WORSE]
    reasons += [caveat.clause for caveat in run.outcome.caveats if caveat.regression]
    for each in (result for result in run.by_statement.results if result.is_regression):
        statement, finding = run.by_statement.statement_of(each), findings_of(each)[0]
        reasons.append(f'"{statement.name}" with {name(each.candidate)}: {finding}')
    if fail_on is Verdict.INCONCLUSIVE:
        decided = {c.candidate for c in compared if c.verdict is not Verdict.INCONCLUSIVE}
        expected = {c.candidate for c in compared}
        if run.outcome.caveats:
            # Invalid trials can leave a pair with no comparison at all.
            expected |= {candidate for _, candidate in pairs(run.spec)}
        reasons += [f"{name(case)} is inconclusive" for case in sorted(expected - decided)]
    return reasons[0] if reasons else ""
