"""Why a change that was tried is not advised, in sentences."""

from collections.abc import Collection

from pgworkbench.analysis.report.change_wording import effects_in_words, percent, write_in_words
from pgworkbench.domain.units import some_of
from pgworkbench.search.savings import Duel


def why_not(duel: Duel, left: float, *, has_others: bool = False) -> str:
    """Why a change that was timed does not pay, where the workload is down to `left` with it."""
    gains, losses = (effects_in_words(each) for each in (duel.helps, duel.hurts))
    if duel.saving < 0 and losses:
        writes = {each.name: each for each in duel.writes}
        worst = writes.get(duel.hurts[0].name)
        cause = f": {write_in_words(worst)}" if worst else ""
        lead = f"It makes {gains}, but" if gains else "It makes"
        in_all = f" In all, it adds {percent(-duel.saving)} of today's time."
        return f"{lead} {losses}{cause}.{in_all if len(duel.baseline.ms) > 1 else ''}"
    if tables := sorted(duel.exempt_tables):
        return f"It makes {gains}, but that is without the row security of {some_of(tables)}."
    beside = "Beside the other changes, it" if has_others else "It"
    if not gains:
        return f"{beside} makes no statement faster."
    if duel.seems_to_pay(left):
        return f"It seemed to make {gains}, but its rounds differ too much to show that."
    but = f", but {losses}" if losses else ""
    saved = f"only {percent(duel.saving)}" if duel.saving > 0 else "none"
    return f"{beside} makes {gains}{but}, which saves {saved} of today's time."


def reservation(duels: Collection[Duel]) -> str:
    """Why these duels, none of which paid, leave it open whether a change would; or else empty."""
    if any(duel.seems_to_pay(1) for duel in duels):
        return "the rounds differ too much to show a gain"
    if any(duel.ran_out_of_time for duel in duels):
        return "the budget ended before a candidate was measured"
    if duels and all(duel.failure for duel in duels):
        return "no candidate could be measured"
    return ""
