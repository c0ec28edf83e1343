"""Leaving each change out in turn, to keep only those that pay beside the others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from pgworkbench.domain.records.changes import IndexDefinition, SettingChange
from pgworkbench.domain.records.proposals import ProposedChange
from pgworkbench.search.duels import Duels, Pairing
from pgworkbench.search.savings import Duel

C = TypeVar("C", SettingChange, IndexDefinition)

# A gain that the first rounds leave in doubt gets the second number.
_ROUNDS = (5, 12)


@dataclass(frozen=True)
class Pruned(Generic[C]):
    """The changes that stay and those that went, each with the duel that decided it."""

    kept: dict[C, Duel]
    dropped: dict[C, Duel]


def prune(
    duels: Duels,
    screened: Mapping[C, Duel],
    left: float,
    without: Callable[[Sequence[C], C], Pairing],
) -> Pruned[C]:
    """Keep those of the screened changes that pay when all the others are there.

    `left` is the workload's time with all of them. `without` pairs the changes less one of them
    against all of them. Where there is no time for that duel, or it fails, the last one stands.
    """
    found = Pruned(dict(screened), {})
    waiting = sorted(found.kept, key=lambda change: screened[change].saving)
    while waiting:
        change = waiting.pop(0)
        duel = decisive_duel(partial(duels.prove, without(list(found.kept), change)), left)
        if not duel:
            continue
        duels.note_tried(left + duel.saving)
        if duel.pays(left):
            found.kept[change] = duel
            continue
        del found.kept[change]
        found.dropped[change] = duel
        left = left + duel.saving if found.kept else 1
        duels.note_best(found.kept, left)
        if duel.rounds:
            # What the others are worth may have depended on it.
            waiting += [each for each in found.kept if each not in waiting]
    return found


def proposed(change: C, duel: Duel) -> ProposedChange:
    return ProposedChange(
        change=change,
        saving=round(duel.saving, 5),
        helps=duel.shown_effects(faster=True) or duel.helps,
        hurts=duel.shown_effects(faster=False),
    )


def decisive_duel(fight: Callable[[int], Duel | None], left: float) -> Duel | None:
    """A duel with rounds enough to show whether a change pays; None if there is none."""
    last = None
    for rounds in _ROUNDS:
        if not (duel := fight(rounds)) or duel.failure:
            break
        last = duel
        if duel.pays(left) or not duel.seems_to_pay(left):
            break
    return last
