"""The outcome that any run gives without help from its experiment."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from pgworkbench.analysis.report.caveats import find_caveats, with_caveats
from pgworkbench.analysis.report.charting import bar_chart, interval_chart
from pgworkbench.analysis.report.headline import headline_of
from pgworkbench.analysis.report.statement_wording import statements_conclusion
from pgworkbench.analysis.report.wording import conclude, quoted
from pgworkbench.analysis.statements.of_loads import results_of_load
from pgworkbench.analysis.statements.verdicts import with_verdicts
from pgworkbench.analysis.statistics.comparisons import Pair, compare_cases, deciding, pairs
from pgworkbench.analysis.statistics.estimates import estimate, is_exact
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.outcome import (
    ABORTED,
    FAILED_TRANSACTIONS,
    INVALID_TRIALS,
    Caveat,
    Notice,
    Outcome,
    Verdict,
)
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.records.statements import ByStatement
from pgworkbench.domain.units import plural


def judged(run: Run, wanted: Sequence[Pair], *, same_data: bool = True) -> Run:
    """The run with an outcome of only its comparisons and caveats."""
    run = replace(run, outcome=Outcome(comparisons=compare_cases(run, wanted)))
    run = replace(run, by_statement=statement_results(run))
    caveats = find_caveats(run, wanted, same_data=same_data)
    return replace(run, outcome=structs.replace(run.outcome, caveats=caveats))


def statement_results(run: Run) -> ByStatement:
    """The results by statement, of a run whose outcome has its comparisons."""
    return with_verdicts(run) if run.spec.method.alternates else results_of_load(run)


def plain_outcome(run: Run) -> Outcome:
    return plainly_judged(run).outcome


def plainly_judged(run: Run) -> Run:
    """The run with its results by statement, and with the default outcome.

    That has the comparisons, a conclusion, the deciding metric's chart, and the warnings.
    """
    run = judged(run, pairs(run.spec))
    spec, caveats = run.spec, run.outcome.caveats
    metrics = sorted(spec.metrics, key=lambda metric: metric.name != spec.method.primary)
    measured = (m for m in metrics if any(estimate(run, c, m) for c in range(len(spec.cases))))
    charts: list[Chart] = []
    if metric := next(measured, None):
        verdicts = None if is_exact(run, metric) else interval_chart(run)
        charts = [bar_chart(run, metric), *filter(None, [verdicts])]
    conclusion = statements_conclusion(run) if spec.method.alternates else ""
    outcome = structs.replace(
        run.outcome,
        conclusion=with_caveats(caveats, conclusion or conclude(run)),
        charts=tuple(charts),
        warnings=(*caveat_warnings(caveats), *trial_warnings(run)),
    )
    return replace(run, outcome=outcome)


def imported_outcome(run: Run) -> Outcome:
    """The outcome of a run that was read from a file.

    Such a run arrives with only the reader's warnings in its outcome.
    """
    read = run.outcome.warnings
    outcome = plain_outcome(with_failures_placed(run))
    caveats = outcome.caveats
    if any(w.code == ABORTED for w in read) and all(c.code != INVALID_TRIALS for c in caveats):
        caveats = (Caveat(INVALID_TRIALS, "an invocation aborted and is left out", ()), *caveats)
    compared = replace(run, outcome=structs.replace(outcome, caveats=caveats))
    # An import asked no question, so its figures say more than an open verdict does.
    decided = any(c.verdict is not Verdict.INCONCLUSIVE for c in deciding(compared))
    return structs.replace(
        outcome,
        conclusion=with_caveats(
            caveats, conclude(replace(run, outcome=outcome) if decided else run)
        ),
        headline=headline_of(compared, Status.COMPLETED) if decided else "",
        caveats=caveats,
        warnings=(*caveat_warnings(caveats), *read),
    )


def with_failures_placed(run: Run) -> Run:
    """The run with its warnings of failed transactions copied to its only trial.

    An imported log has one trial, and warns of failed transactions only on its run.
    """
    failed = [warning for warning in run.outcome.warnings if warning.code == FAILED_TRANSACTIONS]
    if not failed or len(run.trials) != 1:
        return run
    (trial,) = run.trials
    return replace(run, trials=(structs.replace(trial, warnings=(*trial.warnings, *failed)),))


def caveat_warnings(caveats: Sequence[Caveat]) -> list[Notice]:
    return [Notice(caveat.code, caveat.warning) for caveat in caveats if caveat.warning]


def trial_warnings(run: Run) -> tuple[Notice, ...]:
    """Each different warning once, and one for each reason that made trials invalid."""
    notices = list(dict.fromkeys(warning for trial in run.trials for warning in trial.warnings))
    invalid: dict[str, list[tuple[int, str]]] = {}
    for trial in run.trials:
        if trial.invalid:
            invalid.setdefault(trial.invalid.code, []).append((trial.case, trial.invalid.message))
    for code, found in invalid.items():
        case, message = found[0]
        verb, name = "were" if found[1:] else "was", quoted(run.spec.case_name(case))
        lead = f"{plural(len(found), 'invalid trial')} {verb} left out"
        notices.append(Notice(code, f"{lead}. The first was of {name}: {message}"))
    return tuple(notices)
