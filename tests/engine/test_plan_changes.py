"""Which of a statement's pairs of plans is shown."""

from pgworkbench.engine.statements.plan_changes import PlanPair, most_telling
from tests.support.impact import timed_plan


def pair(label, ms):
    return PlanPair(None, 1, None, 0, timed_plan((0, "Index Scan", 1)), timed_plan((0, label, ms)))


def test_of_one_plan_the_median_is_shown_and_of_a_new_one_the_worst():
    same = [pair("Index Scan", ms) for ms in (9, 1, 2)]
    changed = [pair("Seq Scan", ms) for ms in (3, 5, 4)]
    assert most_telling(same) is same[2]
    assert most_telling(same + changed) is changed[1]
