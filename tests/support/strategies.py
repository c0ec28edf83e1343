"""Taking a strategy through its stages with made-up figures, in place of the engine."""

from pgworkbench.domain.experiment.strategy import SoFar
from pgworkbench.domain.records.stages import StageRecord
from pgworkbench.search.budget import SearchTerms

TERMS = SearchTerms(budget=300, rounds=8, margin=0.05, round_seconds=0.1)


def stages_of(strategy, survey, figures, took=1.0):
    """`figures` is given a candidate, its stage's rounds, and how many stages came before."""
    stages = []
    while stage := strategy.next(SoFar(stages=stages, run=None, survey=lambda: survey)):
        measured = tuple(figures(each, stage.rounds, len(stages)) for each in stage.candidates)
        stages.append(StageRecord(stage, took, measured))
    return stages
