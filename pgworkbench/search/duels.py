"""A search written as ordinary code, which asks for one duel after another.

Each time the engine wants a stage, the search runs again from its beginning. A duel that is on
record is answered at once, and the first that is not becomes the next stage. So a search is a
function of the stages so far, and needs no code of its own to be resumed.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from pgworkbench.domain.experiment.strategy import SoFar
from pgworkbench.domain.experiment.survey import SurveyedStatement
from pgworkbench.domain.records.changes import Change
from pgworkbench.domain.records.proposals import Proposal
from pgworkbench.domain.records.runs import NO_CHANGE, PROPOSED
from pgworkbench.domain.records.stages import (
    WHOLE_LOAD,
    Candidate,
    SearchStanding,
    Stage,
    StagePurpose,
    StageRecord,
)
from pgworkbench.search.budget import Budget, SearchTerms
from pgworkbench.search.savings import Baseline, Duel

# A search looks at so many statements, those that take the most time. The confirmation has all.
_MOST_STATEMENTS = 100
_SCREENING_ROUNDS, _SCREENING_ROUNDS_OF_A_LOAD = 3, 2


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """The two sides of a duel, and the statements that it times. `Stage` explains the fields."""

    title: str
    before: Collection[Change]
    after: Collection[Change]
    timed: Sequence[SurveyedStatement] = ()
    if_replanned: Sequence[SurveyedStatement] = ()
    runs_plans: bool = False


class _StageWanted(Exception):
    """Raised where a search asks for a duel that is not on record."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage


class Duels:
    """The duels of one pass through a search. Making it asks for the baseline's times."""

    def __init__(self, so_far: SoFar, terms: SearchTerms) -> None:
        self.survey, self._terms = so_far.survey(), terms
        self.budget = Budget(terms, self.survey)
        if not so_far.stages:
            self.budget.check()
        self._on_record = {each.stage.work: each for each in so_far.stages}
        self._tried = {each.stage.candidates[-1].changes for each in so_far.stages}
        self._spent = sum(each.seconds or 0 for each in so_far.stages)
        self._standing = SearchStanding()
        self._screening_rounds = _SCREENING_ROUNDS_OF_A_LOAD if terms.is_load else _SCREENING_ROUNDS
        by_time = sorted(self.survey.statements, key=lambda each: -each.weight * each.seconds)
        # The times at first sight differ on resuming, and must not change what is on record.
        first = so_far.stages[0].stage.timed if so_far.stages else ()
        numbers = first or sorted(each.number for each in by_time[:_MOST_STATEMENTS])
        self.statements = [each for each in self.survey.statements if each.number in numbers]
        self.baseline = self._time_baseline(tuple(numbers))

    def screen(self, pairing: Pairing, rounds: int = 0) -> Duel | None:
        """A duel, by default of only a few rounds; None if screening has had its time."""
        is_single = len(set(pairing.after) - set(pairing.before)) == 1
        end = self.budget.end_of_screening(
            self._spent, will_prune=bool(self._standing.best_changes) or not is_single
        )
        return self._fight(pairing, rounds or self._screening_rounds, end)

    def prove(self, pairing: Pairing, rounds: int) -> Duel | None:
        """A duel after the screening; None if the confirmation has to begin."""
        return self._fight(pairing, rounds, self.budget.end_of_exploring())

    def has_tried(self, changes: Iterable[Change]) -> bool:
        return _in_order(changes) in self._tried

    def note_tried(self, ratio: float) -> None:
        """Note a candidate's time over the baseline's, for the live view and the chart."""
        self._standing = structs.replace(self._standing, latest=round(ratio, 4))

    def note_best(self, changes: Iterable[Change], ratio: float) -> None:
        names = tuple(map(str, changes))
        self._standing = structs.replace(self._standing, best=round(ratio, 4), best_changes=names)

    def confirmation(self, proposal: Proposal) -> Stage:
        """The last stage. With nothing to propose, it only times the baseline's statements."""
        changes = _in_order(each.change for each in proposal.changes)
        proposed = [Candidate(variant=PROPOSED, changes=changes)] if changes else []
        rounds = self.budget.confirming_rounds_after(self._spent)
        return Stage(
            purpose=StagePurpose.CONFIRM,
            candidates=(Candidate(variant=NO_CHANGE), *proposed),
            rounds=rounds if changes else min(rounds, self._screening_rounds),
            title="Confirming in fresh rounds" if changes else "Timing each statement",
            standing=self._standing,
            proposal=structs.replace(
                proposal,
                exempt_tables=tuple(sorted(self._exempt_tables)),
                failing=self.survey.failing,
            ),
        )

    @property
    def _exempt_tables(self) -> frozenset[str]:
        return frozenset(table for each in self.survey.statements for table in each.exempt_tables)

    def _time_baseline(self, numbers: tuple[int, ...]) -> Baseline:
        stage = Stage(
            purpose=StagePurpose.EXPLORE,
            candidates=(Candidate(),),
            rounds=self._screening_rounds,
            timed=numbers,
            title="Timing the workload as it is",
        )
        (measured,) = self._record_of(stage).measurements
        statements = self.survey.statements
        if WHOLE_LOAD in measured.ms:
            load = replace(statements[0], number=WHOLE_LOAD, name="the load")
            statements = [replace(load, exempt_tables=self._exempt_tables)]
        return Baseline.of(statements, measured, self._terms.margin)

    def _fight(self, pairing: Pairing, rounds: int, end: float) -> Duel | None:
        left = end - self._spent
        stage = Stage(
            purpose=StagePurpose.EXPLORE,
            candidates=tuple(
                Candidate(changes=_in_order(x)) for x in (pairing.before, pairing.after)
            ),
            rounds=rounds,
            timed=tuple(each.number for each in pairing.timed),
            timed_if_replanned=tuple(each.number for each in pairing.if_replanned),
            runs_plans=pairing.runs_plans,
            title=pairing.title,
            time_limit=round(left, 1),
        )
        if stage.work not in self._on_record and left < self.budget.least_for_a_duel(rounds):
            return None
        return Duel(self.baseline, self._record_of(stage))

    def _record_of(self, stage: Stage) -> StageRecord:
        if not (found := self._on_record.get(stage.work)):
            raise _StageWanted(structs.replace(stage, standing=self._standing))
        self._standing = structs.replace(self._standing, latest=None)
        return found


def next_stage(
    so_far: SoFar, terms: SearchTerms, search: Callable[[Duels], Proposal]
) -> Stage | None:
    """The first stage that the search asks for and that is not on record; None once it is over."""
    if any(each.stage.purpose is StagePurpose.CONFIRM for each in so_far.stages):
        return None
    try:
        duels = Duels(so_far, terms)
        return duels.confirmation(search(duels))
    except _StageWanted as wanted:
        return wanted.stage


def _in_order(changes: Iterable[Change]) -> tuple[Change, ...]:
    return tuple(sorted(changes, key=lambda change: change.name))
