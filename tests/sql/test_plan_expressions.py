"""Reading the conditions that EXPLAIN writes."""

from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.sql import literal, name
from pgworkbench.sql.plan_expressions import column_references, conjuncts, expression, unqualified

TEXTS = st.text("aA (),'\".\\$;-é", min_size=1, max_size=8) | st.just("x) AND (y")


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=2, max_size=4))
def test_any_names_and_words_come_back_as_they_were(tests):
    written = (f"({name('t', column).text} = {literal(word)}::text)" for column, word in tests)
    found = [expression(unqualified(each)) for each in conjuncts(f"({' AND '.join(written)})")]
    assert [(*column_references(e), e.child("rexpr").constant) for e in found] == [
        (("", column), word) for column, word in tests
    ]


def test_a_subplan_spoils_no_other_condition():
    found = conjuncts("((NOT (ANY (t.a = (hashed SubPlan 1).col1))) AND (t.b = (InitPlan 2).col1))")
    assert list(map(unqualified, found)) == ["b = $1"]


def test_an_and_inside_an_or_is_not_split():
    assert len(conjuncts("((a AND b) OR c)")) == 1
