"""The cases of a run as the sides of a comparison: each with a session that executes scripts."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.load import QueryProtocol
from pgworkbench.engine.data.analyzing import analyze
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.steps import StepRunner
from pgworkbench.loadgen.executions.executor import Executed, Executor
from pgworkbench.loadgen.rehearsal import Rehearsal
from pgworkbench.measure.catalog.column_sums import ColumnSums, column_sums

# The first case, with which every other is compared.
BASELINE = 0


@dataclass(kw_only=True)
class Side:
    """One case, with a new session on its data."""

    case: int
    executor: Executor
    steps: StepRunner
    protocol: QueryProtocol
    _last: tuple[Script, Rehearsal] | None = field(default=None, init=False)

    @property
    def dataset(self) -> Dataset:
        return self.steps.dataset

    def rehearsal(self, script: Script) -> Rehearsal:
        if not (self._last and self._last[0] is script):
            made = self.steps.loader.rehearsal_in(self.executor.session, script, self.protocol)
            self._last = script, made
        return self._last[1]

    def analyze(self, tables: Collection[str] | None = None) -> None:
        """ANALYZE in another session, which has no limit on a statement's time."""
        analyze(self.steps.sessions.db, self.dataset, tables)

    def column_sums(self, tables: Collection[str]) -> ColumnSums:
        """The sums of at least these tables, from before any variant's DDL."""
        if self.dataset.noted_sums is not None:
            return self.dataset.noted_sums
        return column_sums(self.executor.session, self.dataset.schema, tables)

    def attempt(self, script: Script, execute: Callable[[Rehearsal], Executed]) -> Executed:
        """Execute a script, even one that the server refuses while it is given its values."""
        try:
            return execute(self.rehearsal(script))
        except InputError as error:
            if not error.sqlstate:
                raise
            refusal = QueryError(error.message, sqlstate=error.sqlstate, detail=error.detail)
            return Executed(error=refusal)


class Sides(Protocol):
    """Opens a run's cases."""

    def share_data(self, one: int, other: int) -> bool: ...

    def are_analyzed_apart(self, one: int, other: int) -> bool:
        """Whether each has data and statistics of its own, which the run has made."""

    def groups(self, cases: Sequence[int]) -> list[list[int]]:
        """The cases in groups that can be open together, which a restart between them prevents."""

    def opened(self, cases: Sequence[int]) -> AbstractContextManager[list[Side]]:
        """Give a group's servers its settings, and connect."""


def each_group(sides: Sides, cases: Sequence[int]) -> Iterator[list[Side]]:
    """Open these cases, a group at a time."""
    for group in sides.groups(cases):
        with sides.opened(group) as opened:
            yield opened
