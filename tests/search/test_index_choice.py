"""Choosing among indexes by what each did alone."""

from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.records.changes import IndexDefinition
from pgworkbench.domain.records.stages import BuiltIndex, CandidateFigures, StageRecord
from pgworkbench.search.indexes.choice import IndexChooser
from pgworkbench.search.savings import Baseline, Duel

NUMBERS = range(4)
BASELINE = Baseline(
    {n: str(n) for n in NUMBERS}, dict.fromkeys(NUMBERS, 100), dict.fromkeys(NUMBERS, 0.25), 0.05
)


def chosen(limit, **indexes):
    """Each index is its size, and the milliseconds of the four statements with it."""
    screened = {}
    for name, (size, *ms) in indexes.items():
        after = CandidateFigures(
            ms={n: (x,) for n, x in enumerate(ms)}, indexes={name: BuiltIndex(size, 1)}
        )
        record = StageRecord(None, 1, (CandidateFigures(ms=dict.fromkeys(NUMBERS, (100,))), after))
        screened[IndexDefinition(name=name, table="t", keys=(name,)),] = Duel(BASELINE, record)
    return {index.name for (index,) in IndexChooser(BASELINE, screened, limit).choose()}


def test_of_two_that_tie_the_smaller_is_taken():
    assert chosen(99, large=(9, 1, 100, 100, 100), small=(2, 2, 100, 100, 100)) == {"small"}
    assert chosen(99, large=(9, 1, 100, 100, 100), small=(2, 30, 100, 100, 100)) == {"large"}


def test_one_that_serves_two_statements_goes_before_one_for_each():
    indexes = {"a": (1, 1, 100, 100, 100), "b": (1, 100, 1, 100, 100), "both": (5, 2, 2, 100, 100)}
    assert chosen(99, **indexes) == {"both"}
    assert chosen(4, **indexes) == {"a", "b"}


def test_a_gain_that_the_writes_pay_for_twice_is_none():
    assert chosen(99, trap=(1, 1, 100, 100, 300)) == set()


@given(
    st.dictionaries(
        st.sampled_from("abcdef"), st.tuples(st.integers(1, 9), *[st.integers(1, 150)] * 4)
    ),
    st.integers(0, 20),
)
def test_the_limit_always_holds(indexes, limit):
    assert sum(indexes[name][0] for name in chosen(limit, **indexes)) <= limit
