"""Where a chart's text is broken into lines."""

import pytest

from pgworkbench.charts.fonts import Font, register_fonts

FONT = Font(20)


@pytest.fixture(autouse=True)
def _fonts():
    register_fonts()


@pytest.mark.parametrize("figure", ["224 kB", "0.43 ms,", "(12 s)", "3 min"])
def test_a_figure_stays_on_one_line_with_its_unit(figure):
    number = figure.split()[0]
    room = FONT.width(f"It grew by {number}") + 1
    assert FONT.wrap(f"It grew by {figure}", room) == ["It grew by", figure]


def test_a_word_that_only_begins_like_a_unit_is_not_held():
    assert FONT.wrap("It ran all 12 scripts", FONT.width("It ran all 12") + 1) == [
        "It ran all 12",
        "scripts",
    ]


def test_a_figure_wider_than_the_line_breaks_before_its_unit():
    assert FONT.wrap("2240 kB", FONT.width("2240") + 1) == ["2240", "kB"]
