"""The tuner's strategy: one setting at a time, then some together, and then leave each out.

A setting that acts only on plans is timed only where it moves one, which is free of noise. Each
candidate takes turns with the best so far, so that no lucky trial can stay ahead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec import structs

from pgworkbench.domain.experiment.strategy import SearchSpace, SoFar
from pgworkbench.domain.records.changes import SettingChange, in_words
from pgworkbench.domain.records.proposals import Proposal, ProposedChange, RejectedChange
from pgworkbench.domain.records.stages import Stage
from pgworkbench.domain.setting_traits import acts_only_on_plans
from pgworkbench.search.budget import SearchTerms
from pgworkbench.search.duels import Duels, Pairing, next_stage
from pgworkbench.search.pruning import Pruned, decisive_duel, proposed, prune
from pgworkbench.search.reasons import reservation, why_not
from pgworkbench.search.savings import Duel
from pgworkbench.search.settings.catalogue import Conditions, rules_of_thumb
from pgworkbench.search.settings.space import SettingSpace

# One change can make another pay, so the settings are gone through again while any is taken.
_MOST_PASSES = 3
_WORK_MEM = "work_mem"
# They act on plans, and on whether these spill to disk.
_ON_SPILLS = (_WORK_MEM, "hash_mem_multiplier")


@dataclass(frozen=True)
class SettingSearch:
    """Implements `Strategy`. `backend_limit` is the most memory that one backend may take."""

    terms: SearchTerms
    space: SettingSpace
    backend_limit: int

    def bounds(self) -> SearchSpace:
        return SearchSpace(
            settings=self.space.named,
            optional_settings=self.space.optional,
            budget=self.terms.budget,
        )

    def next(self, so_far: SoFar) -> Stage | None:
        return next_stage(so_far, self.terms, lambda duels: _SettingRounds(duels, self).propose())


class _SettingRounds:
    """One pass through the search."""

    def __init__(self, duels: Duels, search: SettingSearch) -> None:
        self._duels, self._space = duels, search.space
        self._conditions = Conditions(duels.survey, search.backend_limit, search.terms.is_load)
        self._values, self._not_searched = search.space.values(self._conditions)
        # The best so far, each change with the duel that it won, and the time that they leave.
        self._best: dict[SettingChange, Duel] = {}
        self._left = 1.0
        self._tried: dict[SettingChange, Duel] = {}
        self._tried_together: dict[frozenset[SettingChange], Duel] = {}

    def propose(self) -> Proposal:
        thumb = self._rules_of_thumb()
        by_thumb = self._screen(thumb, "the usual rules of thumb") if thumb else None
        # Each setting's likeliest value goes first, so that a small budget reaches them all.
        for name, values in self._values.items():
            self._try_values(name, values[:1])
        for _ in range(_MOST_PASSES):
            before = set(self._best)
            for name, values in self._values.items():
                self._try_values(name, values)
            self._try_together(thumb)
            if set(self._best) == before:
                break
        pruned = prune(self._duels, self._best, self._left, self._without)
        changes = [self._proposed(change, duel) for change, duel in pruned.kept.items()]
        has_thumb = by_thumb is not None and not by_thumb.failure
        last_duels = [*(self._tried | pruned.dropped).values()]
        last_duels += () if pruned.dropped else self._tried_together.values()
        return Proposal(
            reservation="" if changes else reservation(last_duels),
            changes=tuple(sorted(changes, key=lambda each: -each.saving)),
            rejected=tuple(self._rejected(pruned)),
            untried=sum(map(len, self._values.values())) - len(self._tried),
            not_searched=tuple(self._not_searched),
            rules_of_thumb=in_words(thumb) if has_thumb else "",
            rules_of_thumb_ratio=round(by_thumb.ratio, 4) if by_thumb and has_thumb else None,
        )

    def _rules_of_thumb(self) -> list[SettingChange]:
        """Those that are about a setting whose values the user has left to us."""
        survey, space = self._duels.survey, self._space
        return [
            SettingChange(name, value)
            for name, value in rules_of_thumb(self._conditions).items()
            if name in survey.changeable
            and (name in space.optional or space.named.get(name) == ())
            and not survey.settings[name].is_at(value)
        ]

    def _try_values(self, name: str, values: Sequence[str]) -> None:
        """Take each value that pays against the best so far, so that of two that tie one stays."""
        for change in (SettingChange(name, value) for value in values):
            if change not in self._best and (duel := self._try([change], str(change))):
                self._tried[change] = duel

    def _try_together(self, thumb: Sequence[SettingChange]) -> None:
        """Try what may pay only together: the rules of thumb, and what moved no plan by itself.

        A new plan may pay only with memory for its hashes, so those get the most work_mem too.
        """
        working = {change: duel for change, duel in self._tried.items() if not duel.failure}
        idle = list({c.name: c for c, duel in working.items() if not duel.rounds}.values())
        groups = [thumb, idle]
        if sizes := [change for change in working if change.name == _WORK_MEM]:
            setting = self._duels.survey.settings[_WORK_MEM]
            most = max(sizes, key=lambda each: setting.number(each.value))
            replanning = {c.name: c for c, duel in reversed(working.items()) if duel.rounds}
            groups += [[most, c] for c in replanning.values() if acts_only_on_plans(c.name)]
            groups.append([most, *(each for each in idle if each.name != _WORK_MEM)])
        for together in groups:
            taken = {change.name for change in self._best}
            changes = [each for each in together if each.name not in taken]
            if changes[1:] and (duel := self._try(changes, f"{len(changes)} settings together")):
                self._tried_together[frozenset(changes)] = duel

    def _try(self, changes: Sequence[SettingChange], title: str) -> Duel | None:
        """Set these against the best so far, and take them if they are shown to pay.

        It returns None if there was no time to tell.
        """
        duel = first = self._screen(changes, title)
        if first and first.seems_to_pay(self._left) and not first.pays(self._left):
            again = partial(self._duels.screen, self._pairing(changes, f"{title} again"))
            duel = decisive_duel(again, self._left)
            if not (duel or self._best or changes[1:]):
                # As the only change, it is judged by the confirmation.
                self._take(changes, first)
                return first
        if duel and duel.pays(self._left):
            self._take(changes, duel)
        return duel

    def _screen(self, changes: Sequence[SettingChange], title: str) -> Duel | None:
        duel = self._duels.screen(self._pairing(changes, title))
        if duel and duel.rounds:
            self._duels.note_tried(self._left_after(duel))
        return duel

    def _pairing(self, changes: Sequence[SettingChange], title: str) -> Pairing:
        names, statements = [change.name for change in changes], self._duels.statements
        shows_in_plans = all(acts_only_on_plans(name) or name in _ON_SPILLS for name in names)
        return Pairing(
            title=f"Trying {title}",
            before=list(self._best),
            after=self._with(changes),
            timed=() if shows_in_plans else statements,
            if_replanned=statements if shows_in_plans else (),
            runs_plans=any(name in _ON_SPILLS for name in names),
        )

    def _take(self, changes: Sequence[SettingChange], duel: Duel) -> None:
        self._best = {each: self._best.get(each, duel) for each in self._with(changes)}
        self._left = self._left_after(duel)
        self._duels.note_best(self._best, self._left)
        settings = self._duels.survey.changeable
        if any(settings[each.name].context == "postmaster" for each in changes):
            budget, record = self._duels.budget, duel.record
            a_round = (record.seconds or 0) / record.stage.rounds
            budget.restart_seconds = max(a_round - budget.least_for_a_duel(1), 0)

    def _left_after(self, duel: Duel) -> float:
        # Where every statement was timed, their ratio is free of the drift since the baseline.
        is_whole = len(duel.rounds) >= min(len(self._duels.statements), len(duel.baseline.ms))
        return self._left * duel.ratio if is_whole else max(self._left - duel.saving, 0.001)

    def _with(self, changes: Sequence[SettingChange]) -> list[SettingChange]:
        return list({each.name: each for each in (*self._best, *changes)}.values())

    def _without(self, changes: Sequence[SettingChange], change: SettingChange) -> Pairing:
        return Pairing(
            title=f"Putting {change.name} back",
            before=[each for each in changes if each != change],
            after=changes,
            # All of them, since a setting that moves one plan may slow the planning of the others.
            timed=self._duels.statements,
        )

    def _proposed(self, change: SettingChange, duel: Duel) -> ProposedChange:
        survey = self._duels.survey
        origin, present = survey.changeable[change.name], survey.settings.get(change.name)
        shown = present.shown if present else origin.shown
        return structs.replace(proposed(change, duel), present=shown, origin=origin)

    def _rejected(self, pruned: Pruned[SettingChange]) -> Iterator[RejectedChange]:
        """Each value that is not advised: a setting's best one first, and the idle ones last."""
        kept = {change.name: change.value for change in pruned.kept}
        by_name: dict[str, dict[SettingChange, Duel]] = {}
        for change, duel in (self._tried | pruned.dropped).items():
            if change not in pruned.kept:
                by_name.setdefault(change.name, {})[change] = duel
        lesser = []
        for name, duels in by_name.items():
            yield from (RejectedChange(str(c), d.failure) for c, d in duels.items() if d.failure)
            others = [change for change, duel in duels.items() if not duel.failure]
            spills = ", and changes no spill to disk" if name in _ON_SPILLS else ""
            reason = f"It moves no plan{spills}."
            if name in kept:
                reason = f"It is no better than {kept[name]}."
            elif timed := [change for change in others if duels[change].rounds]:
                best = max(timed, key=lambda each: (each in pruned.dropped, duels[each].saving))
                why = why_not(duels[best], self._left, has_others=bool(kept))
                yield RejectedChange(str(best), why)
                others.remove(best)
                reason = f"It pays no more than {best.value}."
            if values := " or ".join(change.value for change in others):
                lesser.append(RejectedChange(f"{name} = {values}", reason))
        yield from lesser
