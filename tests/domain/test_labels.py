from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.labels import told_apart

COLUMNS = "select " + ",".join(f"o.column_{n}" for n in range(30))


def test_only_what_hides_a_difference_is_left_out():
    texts = [
        f"{COLUMNS} from orders o where o.id=$1",
        f"{COLUMNS} from orders o\n  where o.note like $1 order by o.id",
        f"{COLUMNS} from offers o",
        f"update orders set {COLUMNS}",
    ]
    assert told_apart(texts) == [
        "select o.column_0,… orders … where o.id=$1",
        "select o.column_0,… orders … where o.note like $1 order by o.id",
        "select o.column_0,… from offers o",
        texts[3],
    ]
    assert told_apart(texts[2:], tail=20)[1] == "update orders set select o.…"


@given(st.lists(st.lists(st.sampled_from(["a", "b", "long " * 12]), max_size=8), max_size=8))
def test_different_texts_get_different_labels(word_lists):
    texts = list({" ".join(" ".join(words).split()) for words in word_lists})
    assert len(set(told_apart(texts, tail=5))) == len(texts)
