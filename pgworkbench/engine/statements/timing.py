"""Timing statements, with the sides taking turns execution by execution."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random
from statistics import fmean

from pgworkbench.analysis.statistics.turns import typical_times
from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.engine.statements.inspection import Inspected
from pgworkbench.engine.statements.sides import Side
from pgworkbench.loadgen.executions.calls import Call, weights_of

# A hiccup of the machine can double a call that is quicker than this, so it is repeated.
_QUICK_SECONDS = 0.02
_LEAST_EXECUTIONS, _LEAST_REPEATS, _MOST_REPEATS = 4, 2, 200
# What a BEGIN, a ROLLBACK and our own work add to each execution, roughly.
_OVERHEAD_SECONDS = 0.0004
_LEAST_SECONDS = 1e-6


@dataclass(frozen=True)
class Turn:
    """A statement's part in a round: each of its calls so many times, in each of these cases."""

    statement: Inspected
    cases: Sequence[int]
    repeats: int

    @property
    def seconds(self) -> float:
        """About how long it takes."""
        tried = (each for case in self.cases for each in self.statement.tried[case])
        return self.repeats * sum(each.execution.seconds + _OVERHEAD_SECONDS for each in tried)


def plan_turns(wanted: Sequence[tuple[Inspected, Sequence[int]]], seconds: float) -> list[Turn]:
    """The turns of a round that times these statements in these cases, for `seconds` or more."""
    turns = []
    for statement, cases in wanted:
        once, calls = Turn(statement, cases, 1).seconds, len(statement.calls)
        is_quick = once < _QUICK_SECONDS * len(cases) * calls
        least = max(math.ceil(_LEAST_EXECUTIONS / calls), _LEAST_REPEATS) if is_quick else 1
        fitting = min(int(seconds / len(wanted) / once), _MOST_REPEATS)
        turns.append(Turn(statement, cases, max(fitting, least)))
    return turns


def time_turn(
    turn: Turn, sides: Sequence[Side], random: Random, executed: Callable[[int, float], None]
) -> dict[int, float]:
    """The milliseconds of a call in each case: the mean of the calls' typical times.

    `executed` is told the case and the seconds of each execution. Raise QueryError if one fails.
    """
    script, calls = turn.statement.script, turn.statement.calls

    def execute(side: Side, call: Call) -> float:
        execution = side.executor.timed(side.rehearsal(script), call)
        if execution.error:
            raise execution.error
        # A script's branches may skip all of its statements.
        seconds = max(execution.seconds, _LEAST_SECONDS)
        executed(side.case, seconds)
        return seconds

    def take_turns(call: Call, order: Sequence[Side]) -> list[list[float]]:
        times, failures = [], []
        for sent in map(turn.statement.next_call, [call] * turn.repeats):
            try:
                times.append([execute(side, sent) for side in order])
            except QueryError as error:
                # A new draw of values may break a key, or a check. It is then not counted.
                if not (sent.commits and sqlstates.is_about_values(error.sqlstate)):
                    raise
                failures.append(error)
        if not times:
            raise failures[0]
        return times

    typical: dict[int, list[float]] = {side.case: [] for side in sides}
    for call in calls:
        # Whichever comes second finds the caches warm.
        order = random.sample(sides, len(sides))
        times = take_turns(call, order)
        for side, seconds in zip(order, typical_times(times), strict=True):
            typical[side.case].append(seconds)
    return {case: 1000 * fmean(found, weights_of(calls)) for case, found in typical.items()}


def warm_up(turns: Sequence[Turn], sides: Sequence[Side]) -> None:
    """Send each call once, so that the caches that a restart has emptied are full again."""
    for turn in turns:
        for side, call in product(sides, turn.statement.calls):
            if side.case in turn.cases:
                side.executor.timed(side.rehearsal(turn.statement.script), call)
