"""From a run's trials to its outcome."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from pgworkbench.analysis.report.advised import unfinished_outcome
from pgworkbench.analysis.report.caveats import why_no_answer, with_caveats
from pgworkbench.analysis.report.headline import headline_of
from pgworkbench.analysis.report.outcome import plainly_judged
from pgworkbench.analysis.report.overlays import load_overlay
from pgworkbench.analysis.report.waits import waits_chart
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import is_exact, valid_trials
from pgworkbench.analysis.statistics.winners import may_advise
from pgworkbench.analysis.validity.report import check_run
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.outcome import Advice, CheckState, Notice, Outcome
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.units import plural
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.sql.passwords import without_passwords

_ENOUGH_ROUNDS = 6
# What a copy lacks bears on every figure, so the answer names it.
_OF_THE_COPY = ("copy-differs", "copy-cut-off", "restore-incomplete")
_MOST_IN_THE_ANSWER = 2
_BLOCKS = Notice(
    "blocks",
    "The cases ran in blocks and not interleaved, so drift can pass for a difference: "
    "this result is weaker than its intervals suggest.",
)


def sum_up(
    run: Run, plan: Plan, status: Status, error: WorkbenchError | None, notices: Sequence[Notice]
) -> Run:
    """The run with its outcome: the experiment's report if it is whole, else plain verdicts."""
    run = plainly_judged(run)
    outcome = run.outcome
    whole = all(valid_trials(run, case) for case in range(len(run.spec.cases)))
    own = Outcome()
    if status is Status.COMPLETED and whole and plan.experiment.report:
        own = plan.experiment.report(run, plan.values)
    elif plan.space.budget:
        own = unfinished_outcome(run)
    conclusion = outcome.conclusion
    if own.conclusion:
        conclusion = with_caveats(outcome.caveats, own.conclusion)
    if status is not Status.COMPLETED:
        lead = error.message if error else f"Stopped after {plural(len(run.trials), 'trial')}."
        conclusion = lead if why_no_answer(run) else f"{lead} So far: {conclusion}"
        if own.recommendation:
            conclusion = f"{error.message if error else 'Stopped.'} {own.conclusion}"
    unlike = [notice.message for notice in dict.fromkeys(notices) if notice.code in _OF_THE_COPY]
    conclusion = " ".join([conclusion, *unlike[:_MOST_IN_THE_ANSWER]])
    # An advisor has weighed the caveats itself.
    advice = own.advice if own.recommendation or may_advise(run) else ()
    failure = [Notice("failed", error.storable)] if error else []
    warnings = [*failure, *own.warnings, *notices, *outcome.warnings, *_method_warnings(run)]
    checks = check_run(run, warnings)
    warnings += [Notice(c.code, c.message) for c in checks if c.state is CheckState.WARNED]
    usual = (load_overlay(run), waits_chart(run))
    charts = {c.name: c for c in (*(own.charts or outcome.charts), *usual) if c}
    comparisons = own.comparisons or outcome.comparisons
    compared = replace(run, outcome=msgspec.structs.replace(outcome, comparisons=comparisons))
    final = msgspec.structs.replace(
        own,
        published=str(plan.experiment.about.publication or ""),
        checks=checks,
        advice=tuple(Advice(each.title, without_passwords(each.sql)) for each in advice),
        conclusion=conclusion,
        headline=headline_of(compared, status, own.headline),
        caveats=outcome.caveats,
        comparisons=comparisons,
        charts=tuple(charts.values()),
        warnings=tuple(dict.fromkeys(warnings)),
    )
    return replace(run, outcome=final)


def _method_warnings(run: Run) -> list[Notice]:
    method, compared = run.spec.method, deciding(run)
    if not compared or method.budget or is_exact(run, run.spec.metric(method.primary)):
        return []
    found = [_BLOCKS] if method.order == "blocks" else []
    if method.rounds < _ENOUGH_ROUNDS:
        message = (
            f"{plural(method.rounds, 'round')} can show only large differences. To see a small "
            f"one, or to show that two cases are alike, run {_ENOUGH_ROUNDS} or more. Run ten for "
            "figures that you publish."
        )
        found.append(Notice("few-rounds", message))
    return found
