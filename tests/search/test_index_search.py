"""The index advisor's strategy against made-up times."""

from contextlib import closing
from dataclasses import replace

import pytest

from pgworkbench.domain.records.stages import BuiltIndex, CandidateFigures
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession
from pgworkbench.search.indexes.strategy import IndexSearch
from tests.support.postgres import database_with
from tests.support.strategies import TERMS, stages_of
from tests.support.surveys import surveyed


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
    def times(candidate, rounds, earlier):
        if not candidate.indexes:
            return dict.fromkeys((0, 1), (100,) * rounds)
        if earlier == 1:
            # A loss by the medians, and a gain by the means.
            return {0: (90, 90, 90), 1: (112, 112, 60)}
        return {0: (true_ms,) * rounds, 1: (100,) * rounds}

    def figures(candidate, rounds, earlier):
        built = {index.name: BuiltIndex(1, 1) for index in candidate.indexes}
        return CandidateFigures(ms=times(candidate, rounds, earlier), indexes=built)

    proposal = stages_of(IndexSearch(TERMS, 0), survey, figures)[-1].stage.proposal
    assert (len(proposal.changes), proposal.reservation) == (indexes, "")
