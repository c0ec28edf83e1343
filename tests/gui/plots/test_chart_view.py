import math
import subprocess
import sys

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor

from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import BarChart, Bars, IntervalChart, Line, LineChart, Scale
from pgworkbench.domain.units import Unit
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.plots.chart_view import ChartView
from pgworkbench.gui.plots.ruler import Clock, ScreenRuler
from pgworkbench.gui.tasks.dispatcher import idle
from tests.support.ink import inked
from tests.support.sample_charts import EVERYDAY

RATE = Scale("Transactions per second", Unit.PER_SECOND)


def bars(*series, categories=("pglz", "lz4"), y=RATE):
    return BarChart(name="b", title="<b>Bars</b>", categories=categories, series=series, y=y)


def lines(*series, **more):
    return LineChart(name="l", title="Lines", series=series, x=Scale("Clients"), y=RATE, **more)


BARS = bars(Bars(name="17", colour=1, values=(900, None), low=(850, None), high=(950, None)))
EMPTY = (
    bars(categories=()),
    bars(Bars(name="a", values=(None, math.nan)), y=Scale("x", log=10)),
    lines(Line(name="a", x=(), y=()), dates=True),
    IntervalChart(name="i", title="", rows=(), x_label="", margin=0),
)
ONE_OF_EACH_KIND = {type(chart).__name__: chart for chart in EVERYDAY}


@pytest.fixture
def view(qtbot):
    view = ChartView()
    qtbot.addWidget(view)
    view.resize(760, 420)
    view.show()
    return view


@pytest.fixture
def drawn(qtbot, view):
    def drawn(*chart):
        if chart:
            view.set_chart(*chart)
        qtbot.waitUntil(lambda: view.is_drawn, timeout=60_000)
        return view

    return drawn


def middle(spot):
    return QPoint(round(spot.left + spot.right) // 2, round(spot.top + spot.bottom) // 2)


def colour_at(view, point):
    return view.grab().toImage().pixelColor(point)


@pytest.mark.parametrize("kind", ONE_OF_EACH_KIND)
def test_every_kind_of_chart_is_drawn_at_the_size_of_the_widget(drawn, kind):
    view = drawn(ONE_OF_EACH_KIND[kind])
    assert (view.picture.width, view.picture.height) == (760, 420)
    assert set(inked(view)) == {True}
    assert view.accessibleDescription().startswith(view.chart.title)


def test_a_chart_with_no_data_can_be_drawn_and_pointed_at(qtbot, drawn):
    told = []
    for chart in EMPTY:
        view = drawn(chart)
        qtbot.mouseMove(view, middle(view.picture.spots[0]) if view.picture.spots else QPoint(9, 9))
        told.append(view.pointed_at and view.pointed_at.lines)
    assert told == [None, ("pglz", "not available"), None, None]


def test_pointing_at_a_bar_gives_its_value_and_interval(qtbot, drawn):
    view = drawn(BARS)
    before = view.grab().toImage()
    qtbot.mouseMove(view, middle(view.picture.spots[0]))
    assert view.pointed_at.lines == ("pglz", "900/s", "95% interval: 850/s to 950/s")
    assert view.grab().toImage() != before


def test_the_spike_of_a_long_curve_can_be_pointed_at(drawn):
    y = tuple(900 if x == 3333 else 10 for x in range(5000))
    view = drawn(lines(Line(name="a", x=tuple(range(5000)), y=y)))
    top = min(view.picture.spots, key=lambda spot: spot.top)
    assert view.picture.spot_at(top.left + 5, top.top).lines == ("900/s", "Clients: 3,333")


def test_a_curves_band_says_what_it_is(drawn):
    line = Line(name="a", x=(1,), y=(10,), low=(8,), high=(12,))
    (spot,) = drawn(lines(line, band="Range of the rounds")).picture.spots
    assert spot.lines == ("10/s", "Range of the rounds: 8/s to 12/s", "Clients: 1")


def test_it_follows_the_theme_its_size_and_the_edits(drawn):
    view = drawn(BARS)
    for mode in ("dark", "light"):
        theme().apply(mode)
        assert colour_at(drawn(), middle(view.picture.spots[0])) == QColor(theme().series(1))
        assert colour_at(view, QPoint(0, 0)) == QColor(theme().colours.surface)
    view.resize(600, 320)
    assert not view.is_drawn
    assert drawn().picture.width == 600
    drawn(BARS, ChartEdits(title="Mine", colours={"17": "#123456"}))
    assert colour_at(view, middle(view.picture.spots[0])) == QColor("#123456")
    assert view.accessibleName() == "Mine"


def test_a_hidden_chart_is_drawn_only_when_it_is_shown(qtbot, view, drawn):
    view.hide()
    view.set_chart(BARS)
    qtbot.wait(100)
    assert idle()
    assert view.picture is None
    view.show()
    assert drawn().picture.spots


def test_the_view_does_not_import_matplotlib():
    code = "import sys, pgworkbench.gui.plots.chart_view; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_live_axes_read_as_people_write_them():
    assert ScreenRuler(0, 2.2 * 2**30, Unit.BYTES).ticks(3) == [
        (0, "0"),
        (2**30, "1 GB"),
        (2**31, "2 GB"),
    ]
    assert [text for _, text in Clock(0, 7300).ticks(3)] == ["0:00", "1:00:00", "2:00:00"]
    assert [text for _, text in ScreenRuler(10_000, 10_002).ticks(2)] == [
        "10,000",
        "10,001",
        "10,002",
    ]
