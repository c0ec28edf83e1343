"""An advisor's answer: what its search proposed, and what the confirming trials make of that."""

import re
from collections.abc import Iterator, Sequence

from pgworkbench.analysis.report.change_wording import effects_in_words, percent, speed_in_words
from pgworkbench.analysis.report.confirmation import (
    Confirmation,
    advised_changes,
    confirmation_of,
    proposal_of,
    shares_of,
)
from pgworkbench.analysis.report.index_advice import advised_index
from pgworkbench.analysis.report.search_charts import search_chart, waterfall
from pgworkbench.analysis.report.statement_charts import changed_plan_charts, changes_chart
from pgworkbench.analysis.report.statement_tables import times_table
from pgworkbench.analysis.report.wording import listing
from pgworkbench.domain import sqlstates
from pgworkbench.domain.records.changes import IndexDefinition, SettingChange, in_words
from pgworkbench.domain.records.metrics import P99, TPS
from pgworkbench.domain.records.outcome import Notice, Outcome, Recommendation, Verdict
from pgworkbench.domain.records.proposals import (
    Proposal,
    ProposedChange,
    RejectedChange,
    StatementEffect,
)
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.stages import StagePurpose
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import format_change_interval, format_wait, plural, some_of

BUDGET_SPENT, ROW_SECURITY_SKIPPED = "budget-spent", "row-security-skipped"
STATEMENTS_FAIL = "statements-fail"
_LONGEST_NAME, _MOST_TEMPTING, _MOST_IN_ONE_TABLE = 48, 8, 12
_CREATE = re.compile(r"CREATE INDEX ON (public\.)?")


def advised_outcome(run: Run, one: str, several: str, all_is_well: str) -> Outcome:
    """What both advisors report. `one` and `several` name their changes."""
    proposal, confirmed, advised = proposal_of(run), confirmation_of(run), advised_changes(run)
    count = len(proposal.changes)
    changes = f"{count} {several if count > 1 else one}"
    if advised and confirmed:
        subject = f"{changes} make" if advised[1:] else f"{_named(advised[0], changes)} makes"
        headline = f"{subject} {_gain(run, confirmed.ratio)}"
        conclusion = [_confirmed(run, confirmed, advised), _losses(run)]
    elif proposal.changes:
        headline = f"Nothing is advised: the gain of {changes} was not confirmed"
        conclusion = [f"The search proposed {in_words(c.change for c in proposal.changes)}."]
        conclusion += [_not_confirmed(run, confirmed)]
    elif why := _reservation(proposal):
        headline = f"Nothing is advised: {why}"
        conclusion = [f"{headline}."]
    else:
        headline = f"No {one} that was tried would pay" if proposal.untried else all_is_well
        conclusion = [f"{headline}."]
    charts = [waterfall(run), search_chart(run), changes_chart(run), *changed_plan_charts(run)]
    recommendation = _recommendation(run)
    return Outcome(
        headline=headline,
        conclusion=" ".join(filter(None, [*conclusion, _effort(run)])),
        charts=tuple(filter(None, charts)),
        tables=(*_rejected_tables(recommendation.rejected), times_table(run)),
        warnings=tuple(_warnings(run)),
        recommendation=recommendation,
    )


def unfinished_outcome(run: Run) -> Outcome:
    """The outcome of a search that was stopped or failed. It advises nothing."""
    tried = f"The search had tried {plural(_tried(run), 'candidate')}, and nothing is confirmed."
    return Outcome(
        conclusion=f"{tried} Resume goes on from there.",
        charts=tuple(filter(None, [search_chart(run)])),
        recommendation=Recommendation(),
    )


def rejected_table(title: str, rejected: Sequence[RejectedChange], *, leads: bool = True) -> Table:
    rows = ((_CREATE.sub("", each.change), each.reason) for each in rejected)
    return Table(title, ("Change", "Why"), tuple(rows), leads=leads)


def _rejected_tables(rejected: Sequence[RejectedChange]) -> tuple[Table, Table]:
    """The most tempting for a report's first page, and the others for its appendix."""
    first = _MOST_TEMPTING if len(rejected) > _MOST_IN_ONE_TABLE else len(rejected)
    return (
        rejected_table("Tried and rejected", rejected[:first]),
        rejected_table("Also rejected", rejected[first:], leads=False),
    )


def _recommendation(run: Run) -> Recommendation:
    proposal, confirmed, advised = proposal_of(run), confirmation_of(run), advised_changes(run)
    shares = dict(zip(advised, shares_of(advised), strict=True))
    settings = [each for each in advised if isinstance(each.change, SettingChange)]
    unconfirmed = [
        RejectedChange(_as_sql(each), _not_confirmed(run, confirmed))
        for each in proposal.changes
        if not advised
    ]
    is_open = proposal.changes or proposal.untried or _reservation(proposal)
    nothing = Verdict.INCONCLUSIVE if is_open else Verdict.EQUIVALENT
    return Recommendation(
        settings={c.name: c.value for e in settings if isinstance(c := e.change, SettingChange)},
        indexes=tuple(
            advised_index(each, shares[each]) for each in advised if each not in settings
        ),
        rejected=(*unconfirmed, *proposal.rejected),
        verdict=confirmed.verdict if confirmed else nothing,
        ratio=confirmed.ratio if confirmed else None,
        low=confirmed.low if confirmed else None,
        high=confirmed.high if confirmed else None,
        shares={each.change.name: shares[each] for each in settings},
        redundant=tuple(each.name for each in proposal.spare_indexes if each.covered_by),
        unused=tuple(each.name for each in proposal.spare_indexes if not each.covered_by),
    )


def _reservation(proposal: Proposal) -> str:
    """Why a proposal of no change does not mean that all is well; empty if it does."""
    if proposal.exempt_tables:
        return "the workload ran without its row security"
    if proposal.failing and not proposal.reservation:
        return f"{plural(len(proposal.failing), 'statement')} could not run, and the rest is fine"
    return proposal.reservation


def _as_sql(proposed: ProposedChange) -> str:
    change = proposed.change
    return change.definition if isinstance(change, IndexDefinition) else str(change)


def _named(proposed: ProposedChange, otherwise: str) -> str:
    """A change by its name, if a headline has room for that."""
    change = proposed.change
    name = f"An index on {change}" if isinstance(change, IndexDefinition) else str(change)
    return name if len(name) <= _LONGEST_NAME else otherwise


def _gain(run: Run, ratio: float) -> str:
    """A gain, to follow "makes"."""
    if run.spec.method.primary == TPS.name:
        return f"the workload do {percent(1 / ratio - 1)} more transactions per second"
    subject = "the slowest 1%" if run.spec.method.primary == P99.name else "the workload"
    return f"{subject} {speed_in_words(ratio)}"


def _interval(run: Run, confirmed: Confirmation) -> str:
    if not ((low := confirmed.low) and (high := confirmed.high)):
        return ""
    if run.spec.method.primary == TPS.name:
        return f" (95% interval of the TPS: {format_change_interval(1 / high, 1 / low)})"
    return f" (95% interval of the time: {format_change_interval(low, high)})"


def _confirmed(run: Run, confirmed: Confirmation, advised: Sequence[ProposedChange]) -> str:
    is_index = isinstance(advised[0].change, IndexDefinition)
    lead = ("Add indexes on" if advised[1:] else "Add an index on") if is_index else "Set"
    rounds = plural(run.spec.method.rounds, "fresh round")
    return (
        f"{lead} {listing([str(each.change) for each in advised])}. In {rounds}, that made "
        f"{_gain(run, confirmed.ratio)}{_interval(run, confirmed)}."
    )


def _not_confirmed(run: Run, confirmed: Confirmation | None) -> str:
    if not confirmed:
        return "Fresh rounds gave no time to compare."
    if confirmed.objection:
        return f"It is held back, since {confirmed.objection}."
    margin = percent(run.spec.method.margin)
    return f"Fresh rounds showed no gain beyond {margin}{_interval(run, confirmed)}."


def _losses(run: Run) -> str:
    found = run.by_statement
    slower = [
        StatementEffect(found.statement_of(each).name, each.ratio)
        for each in found.results
        if each.verdict is Verdict.WORSE and each.ratio
    ]
    if slower:
        return f"It also makes {effects_in_words(slower)}, which that figure includes."
    return "No statement was shown to get slower."


def _tried(run: Run) -> int:
    duels = (each.stage for each in run.spec.stages if each.stage.purpose is StagePurpose.EXPLORE)
    return len({candidate for stage in duels for candidate in stage.candidates[1:]})


def _effort(run: Run) -> str:
    if not (tried := _tried(run)):
        return "" if proposal_of(run).untried else "Nothing in its plans suggests a change to try."
    seconds = format_wait(sum(each.seconds or 0 for each in run.spec.stages))
    return f"The search tried {plural(tried, 'candidate')}, and took {seconds} in all."


def _warnings(run: Run) -> Iterator[Notice]:
    if untried := proposal_of(run).untried:
        message = f"The search ended with {plural(untried, 'candidate')} untried."
        yield Notice(BUDGET_SPENT, f"{message} A larger budget may find more.")
    if failing := proposal_of(run).failing:
        named = [f'"{each.name}" with {sqlstates.describe(each.sqlstate)}' for each in failing]
        yield Notice(
            STATEMENTS_FAIL,
            f"The figures lack {plural(len(failing), 'statement')} that failed on the data as it "
            f"is: {some_of(named)}.",
        )
    if tables := proposal_of(run).exempt_tables:
        yield Notice(
            ROW_SECURITY_SKIPPED,
            f"The copy's owner is exempt from the row security of {some_of(tables)}, which changes "
            "plans, so nothing is advised for the statements there. If your application is exempt "
            "too, put ALTER TABLE … DISABLE ROW LEVEL SECURITY in the set-up. If not, give the "
            "workload as SQL whose transactions begin with SET LOCAL ROLE.",
        )
