import math

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel

from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    Guide,
    IntervalChart,
    Line,
    LineChart,
    PlanChart,
    PlanColumn,
    Scale,
)
from pgworkbench.domain.units import Unit
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.plots.chart_view import ChartView
from pgworkbench.gui.plots.ruler import Clock, ScreenRuler
from tests.support.ink import inked
from tests.support.sample_charts import CROWDED, EVERYDAY

RATE, SIZE = Scale("Transactions per second", Unit.PER_SECOND), Scale("Size", Unit.BYTES)
LONG = "a rather long name for a case, with work_mem 64MB and jit off, number"


def bars(*series, categories=("pglz", "lz4"), y=RATE, **more):
    return BarChart(
        name="b", title="<b>Bars</b>", categories=categories, series=series, y=y, **more
    )


def lines(*series, x=None, y=RATE, **more):
    x = x or Scale("Clients")
    return LineChart(name="l", title="Lines", series=series, x=x, y=y, **more)


CHARTS = {
    "grouped": bars(
        Bars(
            name="17",
            values=(900, 1400),
            low=(850, 1300),
            high=(950, 1500),
            trials=((860, 900, 940), (1310, 1400, 1490)),
        ),
        Bars(name="13", colour=1, values=(700, None)),
        Bars(name="A blog", colour=2, values=(800, 1100), published=True),
        guides=(Guide("target", 1200),),
        subtitle="Six rounds",
        credit="Published figures: a blog",
    ),
    "stacked": bars(
        Bars(name="table", values=(2**20, 2**21)),
        Bars(name="indexes", colour=1, values=(2**19, 2**20)),
        Bars(name="theirs", colour=2, values=(2**20, 2**20), published=True),
        y=SIZE,
        stacked=True,
    ),
    "long": bars(
        Bars(name="one", values=(5, -2, 30_000, None)),
        categories=tuple(f"{LONG} {n}" for n in range(4)),
    ),
    "log": lines(
        Line(
            name="17",
            x=(1, 2, 4, 8, 16),
            y=(10, 19, None, 60, 66),
            low=(8, 17, None, 50, 60),
            high=(12, 21, None, 70, 72),
            trials=((9, 11), (18, 20), (), (55, 65), (62, 70)),
        ),
        Line(name="A blog", colour=1, x=(1, 4, 16), y=(0, 30, 50), published=True),
        x=Scale("Clients", log=2),
        y=Scale("TPS", log=10),
        guides=(Guide("target", 40),),
    ),
    "plans": PlanChart(
        name="p",
        title="Plans",
        columns=(
            PlanColumn("15", ("Sort", "  Seq Scan on <b>t</b>"), (1,)),
            PlanColumn("18", ("Sort", "  Index Scan using t_pkey"), (1,)),
        ),
    ),
    "no bars": bars(categories=()),
    "no values": bars(Bars(name="a", values=(None, math.nan)), y=Scale("x", log=10)),
    "no lines": lines(Line(name="a", x=(), y=()), dates=True),
    "one point": lines(Line(name="a", x=(0,), y=(0,), style="steps"), x=Scale("x", log=2)),
    "no intervals": IntervalChart(name="i", title="", rows=(), x_label="", margin=0),
}
# The charts that have no data, and what pointing at each of them says.
EMPTY_NOTES = {
    "no bars": [],
    "no values": ["pglz", "a: not available"],
    "no lines": [],
    "no intervals": [],
}
WITH_DATA = [*(CHARTS[name] for name in CHARTS if name not in EMPTY_NOTES), *EVERYDAY, *CROWDED]
PLOTTED = [chart for chart in WITH_DATA if not isinstance(chart, PlanChart)]


@pytest.fixture
def show(qtbot):
    views = []

    def show(chart):
        view = ChartView(chart)
        views.append(view)
        qtbot.addWidget(view)
        view.resize(760, 420)
        view.show()
        qtbot.waitExposed(view)
        return view

    return show


def colour_at(plot, x, y):
    return plot.grab().toImage().pixelColor(int(plot.px(x)), int(plot.py(y)))


@pytest.mark.parametrize("chart", WITH_DATA, ids=lambda chart: chart.name)
def test_all_of_every_chart_is_drawn_within_its_width(show, chart):
    view = show(chart)
    assert set(inked(view)) == {True}
    assert view.width() == 760


@pytest.mark.parametrize("chart", PLOTTED, ids=lambda chart: chart.name)
def test_pointing_at_a_chart_brings_up_a_note(show, chart):
    plot = show(chart).drawing
    before = plot.grab().toImage()
    plot.pointer = plot.area.center()
    assert plot.describe(plot.pointer)
    assert plot.grab().toImage() != before


@pytest.mark.parametrize(("name", "note"), EMPTY_NOTES.items())
def test_a_chart_with_no_data_can_be_drawn_and_pointed_at(show, name, note):
    plot = show(CHARTS[name]).drawing
    before = plot.grab().toImage()
    plot.pointer = plot.area.center() - QPointF(9, 0)
    assert plot.describe(plot.pointer) == note
    assert (plot.grab().toImage() != before) == bool(note)


def test_a_bar_reaches_from_zero_to_its_value_in_the_colour_of_the_theme(show):
    plot = show(bars(Bars(name="a", colour=1, values=(1000, 1100)))).drawing
    for mode in ("light", "dark"):
        theme().apply(mode)
        assert colour_at(plot, 0.5, 20) == colour_at(plot, 0.5, 980) == QColor(theme().series(1))
        assert colour_at(plot, 0.5, 1150) != QColor(theme().series(1))
    assert plot.y_ruler.low == 0


def test_a_missing_value_is_not_a_bar_of_zero(show):
    plot = show(CHARTS["grouped"]).drawing
    assert [bar.label for bar in plot.bars] == ["900", "700", "800", "1.4k", "n/a", "1.1k"]
    assert plot.describe(QPointF(float(plot.px(1.5)), 100)) == ["lz4", "13: not available"]


def test_a_published_figure_is_labelled_and_never_stacked_on_a_measured_one(show):
    view = show(CHARTS["stacked"])
    assert view.legend.keys[-1].text == "theirs (published)"
    assert [bar.base for bar in view.drawing.bars[:3]] == [0, 2**20, 0]
    assert view.drawing.bars[1].label == "1.5 MB"


def test_pointing_at_a_curve_gives_its_value_and_interval(show):
    plot = show(CHARTS["log"]).drawing
    assert plot.describe(QPointF(float(plot.px(8)), 90)) == ["Clients: 8", "17: 60 (50 to 70)"]


def test_a_title_is_not_html(show):
    titles = [each for each in show(CHARTS["long"]).findChildren(QLabel) if "<b>" in each.text()]
    assert [each.textFormat().name for each in titles] == ["PlainText"]


def test_plans_mark_the_lines_that_differ(show):
    first, _ = show(CHARTS["plans"]).drawing.views
    assert [m.cursor.selectedText() for m in first.extraSelections()] == ["  Seq Scan on <b>t</b>"]


def test_axes_read_as_people_write_them():
    assert ScreenRuler(0, 2.2 * 2**30, Unit.BYTES).ticks(3) == [
        (0, "0"),
        (2**30, "1 GB"),
        (2**31, "2 GB"),
    ]
    assert ScreenRuler(1, 2000, log=2).spell(1024) == "1,024"
    assert [text for _, text in Clock(0, 7300).ticks(3)] == ["0:00", "1:00:00", "2:00:00"]
    assert [text for _, text in ScreenRuler(10_000, 10_002).ticks(2)] == [
        "10,000",
        "10,001",
        "10,002",
    ]
