import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.charts.ticks import ticks
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import ByteSize, Count, Flag, ListOf, Number, Seconds
from pgworkbench.domain.experiment.sql_kinds import Scripts, Settings, Variants
from pgworkbench.domain.sql import Sql, render
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.sql.splitter import statements

KINDS = [
    Count(),
    Number(),
    Seconds(),
    ByteSize(),
    Flag(),
    ListOf(Count()),
    Scripts(),
    Settings(),
    Variants(),
]
JSONISH = st.text(st.sampled_from('019 .,-ekMBsmin[]{}":=;sqlon'), max_size=14)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (Count(), "1,000", 1000),
        (Count(), "2.5k", 2500),
        (Seconds(), "2 min", 120),
        (ByteSize(), "1.5gb", 3 * 2**29),
        (Flag(), "Of", False),
        (Flag(), "y", True),
        (ListOf(Count()), "1, 8,", (1, 8)),
    ],
)
def test_values_as_people_type_them(kind, text, value):
    assert kind.parse(text) == value


@pytest.mark.parametrize("kind", KINDS, ids=repr)
@given(raw=JSONISH | st.integers() | st.floats() | st.booleans() | st.lists(JSONISH, max_size=3))
def test_any_input_is_refused_clearly_or_comes_back_from_its_text(kind, raw):
    try:
        value = kind.parse(raw)
    except InputError:
        return
    assert kind.text(kind.parse(kind.text(value))) == kind.text(value)
    assert kind.parse(kind.dump(value)) == value


@given(st.text(st.sampled_from("a';\\-{}$\"\n/*"), max_size=12))
def test_a_users_text_stays_one_value_in_sql(database, text):
    sql = render(Sql("SELECT {text}, {other}"), {"text": text, "other": -1})
    assert len(statements(sql)) == 1
    with database.connect() as connection:
        assert connection.execute(sql.encode()).fetchone() == (text, -1)


def test_ticks_below_a_megabyte_are_round():
    labels = [format_value(tick, Unit.BYTES) for tick in ticks(0, 1.05 * 2**20, Unit.BYTES, 6)]
    assert labels == ["0 B", "256 kB", "512 kB", "768 kB", "1 MB"]
