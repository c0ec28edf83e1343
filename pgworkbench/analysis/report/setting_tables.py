"""The tuner's tables: the advised settings with their shares and risks, and those not searched."""

from pgworkbench.analysis.report.advised import rejected_table
from pgworkbench.analysis.report.change_wording import effects_cell, speed_in_words
from pgworkbench.analysis.report.confirmation import advised_changes, proposal_of, shares_of
from pgworkbench.domain.records.changes import SettingChange
from pgworkbench.domain.records.proposals import Proposal
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Column, Table
from pgworkbench.domain.setting_traits import risk_of
from pgworkbench.domain.units import Unit

_COLUMNS = (
    *("Setting", "Today", "Advised", Column("Share of the gain", Unit.PERCENT)),
    *("Helps", "Hurts", "Risk"),
)
# Nearer to 1 than this, a short duel shows no difference.
_SAME = 0.05


def setting_tables(run: Run) -> tuple[Table, ...]:
    advised = advised_changes(run)
    rows = (
        (
            *(change.name, each.present, change.value, 100 * share),
            *(effects_cell(each.helps), effects_cell(each.hurts), risk_of(change.name)),
        )
        for each, share in zip(advised, shares_of(advised), strict=True)
        if isinstance(change := each.change, SettingChange)
    )
    return (
        Table("Advised settings", _COLUMNS, tuple(rows), leads=True),
        rejected_table("Not searched", proposal_of(run).not_searched),
    )


def rules_of_thumb_sentence(proposal: Proposal) -> str:
    if not (ratio := proposal.rules_of_thumb_ratio):
        return ""
    if not proposal.changes:
        return f"The usual rules of thumb ({proposal.rules_of_thumb}) were not shown to pay either."
    effect = "made no difference" if abs(ratio - 1) < _SAME else f"made it {speed_in_words(ratio)}"
    return f"In a short duel, the usual rules of thumb ({proposal.rules_of_thumb}) {effect}."
