"""The index advisor's strategy: try each candidate alone, choose a set, and leave each out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from msgspec import structs

from pgworkbench.domain.experiment.strategy import SearchSpace, SoFar
from pgworkbench.domain.experiment.survey import Survey
from pgworkbench.domain.records.changes import IndexDefinition, in_words
from pgworkbench.domain.records.proposals import Proposal, ProposedChange, RejectedChange
from pgworkbench.domain.records.stages import Stage
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.search.budget import SearchTerms
from pgworkbench.search.duels import Duels, Pairing, next_stage
from pgworkbench.search.indexes.candidates import IndexSet, candidate_indexes
from pgworkbench.search.indexes.choice import IndexChooser
from pgworkbench.search.indexes.existing import spare_indexes
from pgworkbench.search.pruning import Pruned, decisive_duel, proposed, prune
from pgworkbench.search.reasons import reservation, why_not
from pgworkbench.search.savings import Duel

_MOST_CANDIDATES = 150
# Without a limit of the user's, the new indexes may be as large as the tables, or this if more.
_LEAST_LIMIT = 100 * 1024**2


@dataclass(frozen=True)
class IndexSearch:
    """Implements `Strategy`. `size_limit` is for all new indexes together, or 0 for the usual."""

    terms: SearchTerms
    size_limit: int
    # What takes too long to work out again for each stage, by the survey that it comes from.
    _candidates: WeakKeyDictionary[Survey, list[IndexSet]] = field(
        default_factory=WeakKeyDictionary
    )

    def bounds(self) -> SearchSpace:
        return SearchSpace(builds_indexes=True, budget=self.terms.budget)

    def next(self, so_far: SoFar) -> Stage | None:
        return next_stage(so_far, self.terms, self._search)

    def _search(self, duels: Duels) -> Proposal:
        if (survey := duels.survey) not in self._candidates:
            shares = duels.baseline.shares
            self._candidates[survey] = candidate_indexes(survey, duels.statements, shares)
        return _IndexRounds(duels, self._candidates[survey], self.size_limit).propose()


class _IndexRounds:
    """One pass through the search."""

    def __init__(self, duels: Duels, candidates: Sequence[IndexSet], size_limit: int) -> None:
        self._duels, self._candidates = duels, candidates
        reached = {name for each in duels.statements for name in each.reads | each.writes}
        self._tables = duels.survey.tables_by_name
        table_bytes = sum(self._tables[name].bytes for name in reached)
        self._limit = size_limit or max(table_bytes, _LEAST_LIMIT)
        self._screened: dict[IndexSet, Duel] = {}

    def propose(self) -> Proposal:
        for each in self._candidates[:_MOST_CANDIDATES]:
            if not (duel := self._screen(each)):
                break
            self._screened[each] = duel
        screened, left = self._choose()
        if not screened:
            self._settle_doubts()
            screened, left = self._choose()
        pruned = prune(self._duels, screened, left, self._without)
        changes = [self._proposed(index, duel) for index, duel in pruned.kept.items()]
        return Proposal(
            changes=tuple(sorted(changes, key=lambda each: -each.saving)),
            rejected=tuple(self._rejected(pruned, left)),
            untried=len(self._candidates) - len(self._screened),
            spare_indexes=tuple(spare_indexes(self._duels.survey)),
            reservation="" if changes else self._reservation(pruned),
        )

    def _settle_doubts(self) -> None:
        """Give more rounds to each candidate that seemed to pay and was not chosen."""
        for indexes, first in self._screened.items():
            if first.seems_to_pay(1) and self._fits(first):
                title = f"Trying an index on {in_words(indexes)} again"
                again = partial(self._duels.prove, self._pairing(title, (), indexes))
                self._screened[indexes] = decisive_duel(again, 1) or first

    def _fits(self, duel: Duel) -> bool:
        """Whether its indexes, by themselves, are within the limit on size."""
        return _size(duel) <= self._limit

    def _reservation(self, pruned: Pruned[IndexDefinition]) -> str:
        """What stays open when no index is proposed."""
        fitting = [duel for duel in self._screened.values() if self._fits(duel)]
        if any(duel.seems_to_pay(1) for duel in self._screened.values() if duel not in fitting):
            return "what seems to pay does not fit the limit on size"
        # An index that seemed to pay and was not chosen has lost to one that pruning dropped.
        settled = [duel for duel in fitting if not (pruned.dropped and duel.seems_to_pay(1))]
        return reservation([*settled, *pruned.dropped.values()])

    def _screen(self, indexes: IndexSet) -> Duel | None:
        if not self._duels.has_tried(indexes):
            # For the best so far, which only the next stage shows.
            self._choose()
        duel = self._duels.screen(
            self._pairing(f"Trying an index on {in_words(indexes)}", (), indexes)
        )
        if duel and duel.rounds:
            self._duels.note_tried(1 - duel.saving)
        return duel

    def _choose(self) -> tuple[dict[IndexDefinition, Duel], float]:
        """The best indexes so far with their duels, and the time that they should leave."""
        chooser = IndexChooser(self._duels.baseline, self._screened, self._limit)
        chosen = chooser.choose()
        found = {index: self._screened[each] for each in chosen for index in each}
        left = chooser.time_left(frozenset(chosen))
        self._duels.note_best(found, left)
        built = (duel.after.indexes[index.name].seconds for index, duel in found.items())
        self._duels.budget.held_back = sum(built)
        return found, left

    def _without(self, indexes: Sequence[IndexDefinition], index: IndexDefinition) -> Pairing:
        others = [each for each in indexes if each != index]
        return self._pairing(f"Leaving out the index on {index}", others, [index])

    def _pairing(
        self, title: str, others: Sequence[IndexDefinition], added: Sequence[IndexDefinition]
    ) -> Pairing:
        """The duel that times the writes to the added indexes' tables, and what uses them."""
        tables = {self._tables[index.table].name for index in added}
        statements = self._duels.statements
        return Pairing(
            title=title,
            before=others,
            after=[*others, *added],
            timed=[each for each in statements if tables & each.writes],
            if_replanned=[each for each in statements if tables & (each.reads | each.writes)],
        )

    def _proposed(self, index: IndexDefinition, duel: Duel) -> ProposedChange:
        built, table = duel.after.indexes[index.name], self._tables[index.table]
        is_on_a_partition = index.table != table.name
        schemas = self._duels.survey.source_schemas
        partitions = (
            f"{schemas[each.name]}.{each.name.removeprefix(f'{each.schema}.')}"
            if each.name in schemas
            else each.name
            for each in table.partitions
        )
        return structs.replace(
            proposed(index, duel),
            writes=duel.writes,
            bytes=built.bytes,
            build_seconds=built.seconds,
            qualified_shape=built.qualified_shape,
            partitions=() if is_on_a_partition else tuple(partitions),
            source_schema=schemas.get(index.table, ""),
            is_on_a_partition=is_on_a_partition,
        )

    def _rejected(self, pruned: Pruned[IndexDefinition], left: float) -> Iterator[RejectedChange]:
        """Those that harm first, and then by what they gain for the statements that they help."""
        for index, duel in pruned.dropped.items():
            reason = "Beside the other indexes, the planner no longer uses it."
            if duel.rounds:
                reason = why_not(duel, left, has_others=bool(pruned.kept))
            yield RejectedChange(index.definition, reason)
        decided = {*pruned.kept, *pruned.dropped}
        others = {each: duel for each, duel in self._screened.items() if not decided >= set(each)}
        for each in sorted(others, key=lambda each: _tempting_first(others[each])):
            change = "; ".join(index.definition for index in each)
            yield RejectedChange(change, self._reason(others[each], pruned.kept, left))

    def _reason(self, duel: Duel, kept: dict[IndexDefinition, Duel], left: float) -> str:
        if duel.failure or not duel.rounds:
            return duel.failure or "The planner does not use it."
        if not duel.seems_to_pay(left):
            return why_not(duel, left)
        size = _size(duel)
        helped = {each.name for each in duel.helps[:1]}
        rivals = [index for index, own in kept.items() if helped & {e.name for e in own.helps}]
        taken = sum(own.after.indexes[i.name].bytes for i, own in kept.items() if i not in rivals)
        spelt, limit = (format_value(each, Unit.BYTES) for each in (size, self._limit))
        if size + taken > self._limit:
            beside = " beside the others" if self._fits(duel) else ""
            return f"It would pay, but its {spelt} do not fit{beside} in the limit of {limit}."
        if rivals:
            return f"The index on {rivals[0]} does its work already."
        return f"It saves too little for its size of {spelt}."


def _size(duel: Duel) -> int:
    return sum(each.bytes for each in duel.after.indexes.values())


def _tempting_first(duel: Duel) -> tuple[bool, bool, float]:
    return not duel.helps, duel.saving > 0, -abs(duel.saving)
