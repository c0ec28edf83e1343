from collections import Counter, defaultdict

from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.formats.workloads.call_tally import CallTally
from pgworkbench.formats.workloads.statement_table import MOST_STATEMENTS, Counted
from pgworkbench.sql.shapes import shape_of

SHAPE = shape_of("SELECT 1")
CALL = st.tuples(st.sampled_from([0, 1, 2, 300, MOST_STATEMENTS - 1]), st.integers(0, 1000))


@given(st.lists(st.lists(CALL, min_size=1), max_size=5))
def test_blocks_give_the_counts_and_places_that_single_calls_would(blocks):
    tally, places = CallTally(), defaultdict(list)
    calls, times = Counter(), Counter()
    for block in blocks:
        for index, place in tally.add([[0, 0, number, 0, "", "", ms] for number, ms in block]):
            places[block[index][0]].append(place)
        for number, ms in block:
            calls[number] += 1
            times[number] += ms
    assert places == {number: list(range(count)) for number, count in calls.items()}
    for number in calls:
        tally.credit(counted := Counted(number, SHAPE, is_kept=True))
        assert (counted.calls, counted.total_ms) == (calls[number], times[number])
