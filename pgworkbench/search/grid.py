"""The strategy of most experiments: every case in every round, in one stage."""

from dataclasses import dataclass

from pgworkbench.domain.experiment.strategy import SearchSpace, SoFar
from pgworkbench.domain.records.stages import Candidate, Stage, StagePurpose


@dataclass(frozen=True)
class Grid:
    """Implements `Strategy`."""

    rounds: int

    def bounds(self) -> SearchSpace:
        return SearchSpace()

    def next(self, so_far: SoFar) -> Stage | None:
        if so_far.stages:
            return None
        return Stage(purpose=StagePurpose.CONFIRM, candidates=(Candidate(),), rounds=self.rounds)
