"""Sharing a time budget among screening, leaving each change out, and the confirming trials."""

import math
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.survey import Survey
from pgworkbench.domain.units import format_wait

# With fewer, only a huge gain has an interval that leaves out "no change".
_FEWEST_ROUNDS = 4
# The confirmation gets fewer rounds beyond the first share of the budget, and never the second.
_USUAL_SHARE, _LARGEST_SHARE = 0.4, 0.6
# Of what the confirmation leaves. The rest is for leaving each change out.
_SCREENING_SHARE = 0.7
# In seconds: what we add to each execution, to each round, and to each trial of a load.
_PER_EXECUTION, _PER_ROUND, _PER_LOAD = 0.0008, 0.15, 1.0
# A statement that is quicker than this is sent several times in each round.
_QUICK_SECONDS, _LEAST_EXECUTIONS = 0.02, 4
# Inspecting a call sends it about so often in each case.
_SENT_TO_INSPECT = 3


@dataclass(frozen=True, kw_only=True)
class SearchTerms:
    """What the user grants a search, and what counts as a difference."""

    budget: float
    # The most that the confirmation gets.
    rounds: int
    margin: float
    # The least that a round of statements takes or, if `is_load`, one trial with its warm-up.
    round_seconds: float
    is_load: bool = False


class Budget:
    """A search's seconds.

    The confirmation needs `held_back` to apply a proposal, and `restart_seconds` in each round.
    """

    def __init__(self, terms: SearchTerms, survey: Survey) -> None:
        self._terms, self._survey = terms, survey
        self.held_back = self.restart_seconds = 0.0
        self._fewest = min(_FEWEST_ROUNDS, terms.rounds)

    @property
    def confirming_rounds(self) -> int:
        return self._rounds_within(_USUAL_SHARE * self._terms.budget)

    def check(self) -> None:
        """Raise InputError unless it has room for a baseline, a search and a confirmation."""
        needed = self._to_confirm(self._fewest) / _LARGEST_SHARE
        if needed > self._terms.budget:
            # With room to spare, since the next run's survey will give other times.
            least = 5 * math.ceil(1.3 * needed / 5)
            given = f"{least}s" if least < 120 else f"{math.ceil(least / 60)}min"
            raise InputError(
                f"A budget of {format_wait(self._terms.budget)} is too small to time this workload "
                "and to confirm a gain.",
                f"Set budget to {given} or more, or leave out its slowest statements.",
            )

    def end_of_exploring(self) -> float:
        """The second by which the confirmation must begin."""
        return self._terms.budget - self._to_confirm(self.confirming_rounds) - self.held_back

    def end_of_screening(self, spent: float, *, will_prune: bool) -> float:
        """The second by which the next duel must end. A first change by itself needs no pruning."""
        usual = _SCREENING_SHARE * self.end_of_exploring()
        spare = self._terms.budget - self._to_confirm(self._fewest) - spent
        # Half of it, since the confirmation will have to build or restart as the duel did.
        return usual if will_prune else max(usual, spent + spare / 2)

    def confirming_rounds_after(self, spent: float) -> int:
        left = self._terms.budget - spent - self.held_back
        return min(self._rounds_within(left), self.confirming_rounds)

    def least_for_a_duel(self, rounds: int) -> float:
        terms = self._terms
        return rounds * (2 * self._trial_of_a_load if terms.is_load else _PER_ROUND)

    def _rounds_within(self, seconds: float) -> int:
        counts = range(self._terms.rounds, self._fewest, -1)
        return next((each for each in counts if self._to_confirm(each) <= seconds), self._fewest)

    @property
    def _trial_of_a_load(self) -> float:
        return self._terms.round_seconds + _PER_LOAD + self._survey.renewal_seconds

    def _to_confirm(self, rounds: int) -> float:
        if self._terms.is_load:
            return rounds * (2 * self._trial_of_a_load + self.restart_seconds)
        once = each_round = 0.0
        for each in self._survey.statements:
            seconds, is_quick = each.seconds + _PER_EXECUTION, each.seconds < _QUICK_SECONDS
            once += each.calls * seconds
            each_round += seconds * (
                max(2 * each.calls, _LEAST_EXECUTIONS) if is_quick else each.calls
            )
        a_round = 2 * each_round + self._terms.round_seconds + _PER_ROUND + self.restart_seconds
        # As many rounds again go to the statements that seem to have changed.
        return self._survey.renewal_seconds + 2 * _SENT_TO_INSPECT * once + 2 * rounds * a_round
