"""The index advisor's strategy against made-up times."""

from contextlib import closing
from dataclasses import replace

import pytest

from pgworkbench.domain.experiment.strategy import SoFar
from pgworkbench.domain.records.stages import BuiltIndex, CandidateFigures, StageRecord
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession
from pgworkbench.search.budget import SearchTerms
from pgworkbench.search.indexes.strategy import IndexSearch
from tests.support.postgres import database_with
from tests.support.surveys import surveyed

TERMS = SearchTerms(budget=300, rounds=8, margin=0.05, round_seconds=0.1)


@pytest.fixture(scope="module")
def survey(postgres):
    with database_with(postgres, "") as database:
        database.run("CREATE TABLE t AS SELECT generate_series(1, 900) AS a; ANALYZE")
        with closing(PgSession(database.connect(), Stop())) as session:
            found = surveyed(session, "SELECT FROM t WHERE a = 7", reads=["public.t"])
    (statement,) = found.statements
    return replace(found, statements=[replace(statement, number=n, seconds=0.1) for n in (0, 1)])


@pytest.mark.parametrize(("true_ms", "indexes"), [(100, 0), (80, 1)])
def test_first_rounds_that_leave_doubt_are_followed_by_more(survey, true_ms, indexes):
    def times(candidate, rounds):
        if not candidate.indexes:
            return dict.fromkeys((0, 1), (100,) * rounds)
        if len(stages) == 1:
            # A loss by the medians, and a gain by the means.
            return {0: (90, 90, 90), 1: (112, 112, 60)}
        return {0: (true_ms,) * rounds, 1: (100,) * rounds}

    stages, strategy = [], IndexSearch(TERMS, 0)
    while stage := strategy.next(SoFar(stages=stages, run=None, survey=lambda: survey)):
        measured = tuple(
            CandidateFigures(
                ms=times(each, stage.rounds),
                indexes={index.name: BuiltIndex(1, 1) for index in each.indexes},
            )
            for each in stage.candidates
        )
        stages.append(StageRecord(stage, 1, measured))
    proposal = stages[-1].stage.proposal
    assert (len(proposal.changes), proposal.reservation) == (indexes, "")
