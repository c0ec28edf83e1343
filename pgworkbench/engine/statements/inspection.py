"""The first look at each statement in each case: its errors, its rows and its plans."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.scripts import Script
from pgworkbench.engine.statements.sides import BASELINE, Side
from pgworkbench.loadgen.executions.calls import Call, EarlierWrites, calls_of
from pgworkbench.loadgen.executions.executor import Executed
from pgworkbench.measure.session import ConnectionLost
from pgworkbench.sql.statements import tables_named

# A large workload gets fewer calls of each statement, and so does a slow statement.
_LARGE_WORKLOAD, _FEWEST_CALLS, _SECONDS_FOR_CALLS = 100, 3, 0.5
# One that has become very slow gets no more calls after this, or each round would take hours.
_SECONDS_IN_A_CANDIDATE = 5


@dataclass
class Tried:
    """One call in one case."""

    execution: Executed
    # By the place of each query in its script.
    plans: dict[int, QueryPlan]


@dataclass
class Inspected:
    """One statement, with what its calls did in each case."""

    # Its place among the run's statements.
    number: int
    script: Script
    # Those that work in the baseline or, if none does, the first.
    calls: list[Call] = field(default_factory=list)
    # By case, for each call up to the first that failed there.
    tried: dict[int, list[Tried]] = field(default_factory=dict)
    # Of a write that is committed when it is timed: a new draw of values for each execution.
    fresh_draws: Iterator[int] | None = None

    def next_call(self, call: Call) -> Call:
        """What to send for one of its calls. A committed write goes to other rows each time."""
        return Call(next(self.fresh_draws), commits=True) if self.fresh_draws else call

    def error(self, case: int) -> QueryError | None:
        return self.tried[case][-1].execution.error

    @property
    def working_cases(self) -> list[int]:
        """The baseline and the candidates in which it works; none if that leaves one of a pair."""
        cases = [case for case in sorted(self.tried) if not self.error(case)]
        return cases if BASELINE in cases and len(cases) >= min(len(self.tried), 2) else []

    @property
    def tables(self) -> set[str]:
        """The bare names of the tables that it names, or that its plans read."""
        plans = (plan for side in self.tried.values() for x in side for plan in x.plans.values())
        read = {node.relation for plan in plans for node in plan.nodes if node.relation}
        return read | tables_named(self.script.sql)

    def keep_calls(self, count: int) -> None:
        """Go on with only its first calls. A case in which a later one failed stays failed."""
        self.calls = self.calls[:count]
        self.tried = {c: x if self.error(c) else x[:count] for c, x in self.tried.items()}

    def call_pairs(self, case: int) -> Iterator[tuple[Call, Tried, Tried]]:
        """Each call, with what it did in the baseline and in a case where the statement works."""
        return zip(self.calls, self.tried[BASELINE], self.tried[case], strict=True)


def inspect(
    statements: Sequence[Inspected],
    sides: Sequence[Side],
    earlier: EarlierWrites,
    progress: Callable[[float], None],
) -> None:
    """Try each statement on these sides. The baseline's come first, since it chooses the calls."""
    most_calls = _FEWEST_CALLS if len(statements) > _LARGE_WORKLOAD else None
    for done, statement in enumerate(statements):
        progress(done / len(statements))
        try:
            for side in sides:
                if side.case == BASELINE:
                    _choose_calls(statement, side, earlier, most_calls)
                else:
                    _repeat_calls(statement, side)
        except ConnectionLost as error:
            message = f'{error.message} That was during "{statement.script.name}".'
            raise ConnectionLost(message, "If it ends its backend, leave it out.") from None


def _choose_calls(
    statement: Inspected, side: Side, earlier: EarlierWrites, most: int | None
) -> None:
    script, deadline = statement.script, time.monotonic() + _SECONDS_FOR_CALLS
    found: list[tuple[Call, Tried]] = []
    working: list[tuple[Call, Tried]] = []
    for call in calls_of(script, earlier):
        found.append((call, tried := _try(side, script, call)))
        working += [] if tried.execution.error else found[-1:]
        is_late = time.monotonic() > deadline and (len(found) >= _FEWEST_CALLS or not working)
        if is_late or len(working) == most or (working and not side.rehearsal(script).varies):
            break
    statement.calls = [call for call, _ in working or found[:1]]
    statement.tried[BASELINE] = [tried for _, tried in working or found[:1]]


def _repeat_calls(statement: Inspected, side: Side) -> None:
    found = statement.tried[side.case] = []
    deadline = time.monotonic() + _SECONDS_IN_A_CANDIDATE
    for call in statement.calls:
        found.append(_try(side, statement.script, call))
        if found[-1].execution.error:
            return
        if time.monotonic() > deadline:
            statement.keep_calls(len(found))
            return


def _try(side: Side, script: Script, call: Call) -> Tried:
    fetch = partial(side.attempt, script, partial(side.executor.fetched, call=call))
    # An error that does not come again, such as a wait for a lock, is no property of the case.
    if (execution := fetch()).error and (execution := fetch()).error:
        return Tried(execution, {})
    return Tried(
        execution, side.executor.explained(side.rehearsal(script), call, analyze=True).plans
    )
