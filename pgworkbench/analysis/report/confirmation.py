"""Whether an advisor's confirming trials bear out what its search proposed."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.intervals import verdict_beyond_margin
from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.records.outcome import NO_ROWS, SCRIPT_WORSE, Verdict
from pgworkbench.domain.records.proposals import Proposal, ProposedChange
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.statements import RowsFinding


@dataclass(frozen=True)
class Confirmation:
    """The proposal's time over the baseline's, with its 95% interval."""

    ratio: float
    low: float | None
    high: float | None
    verdict: Verdict
    # Why a gain is not advised all the same, as a clause.
    objection: str = ""


def proposal_of(run: Run) -> Proposal:
    found = (each.stage.proposal for each in reversed(run.spec.stages))
    return next(filter(None, found), Proposal())


def confirmation_of(run: Run) -> Confirmation | None:
    """None if nothing was proposed, or no trials were compared."""
    if not (whole := next(iter(deciding(run)), None)) or not whole.ratio:
        return None
    ratio, low, high = whole.ratio, whole.low, whole.high
    if run.spec.metric(whole.metric).better is Better.HIGHER:
        ratio, low, high = 1 / ratio, high and 1 / high, low and 1 / low
    verdict, margin = whole.verdict, run.spec.method.margin
    if verdict is Verdict.BETTER:
        verdict = verdict_beyond_margin(low, high, Better.LOWER, margin)
    objection = _objection(run) if verdict is Verdict.BETTER else ""
    verdict = Verdict.INCONCLUSIVE if objection else verdict
    return Confirmation(ratio, low, high, verdict, objection)


def advised_changes(run: Run) -> Sequence[ProposedChange]:
    """The proposal's changes if they are confirmed, the largest gain first; or else none."""
    confirmed = confirmation_of(run)
    return proposal_of(run).changes if confirmed and confirmed.verdict is Verdict.BETTER else ()


def shares_of(changes: Sequence[ProposedChange]) -> list[float]:
    """Each one's share of their gain, in proportion to what leaving it out costs."""
    savings = [max(each.saving, 1e-9) for each in changes]
    return [each / sum(savings) for each in savings]


def _objection(run: Run) -> str:
    found = run.by_statement
    for each in found.results:
        name = found.statement_of(each).name
        if each.breaks:
            return f'"{name}" fails with it'
        if each.rows is RowsFinding.DIFFERENT:
            return f'"{name}" returns other rows with it'
    # A statement that gets slower or finds no row is in the gain already, and the answer names it.
    grave = (each for each in run.outcome.caveats if each.code not in (SCRIPT_WORSE, NO_ROWS))
    return next((each.clause for each in grave), "")
