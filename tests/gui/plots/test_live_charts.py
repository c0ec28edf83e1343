import pytest
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent
from shiboken6 import delete

from pgworkbench.domain.events import Progress, Sample, Unavailable
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.units import Unit
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.plots.live_charts import LiveCharts
from pgworkbench.gui.plots.thumbnail import Thumbnail
from tests.support.sample_runs import sample_run

RUN = sample_run()


@pytest.fixture
def charts(qtbot):
    charts = LiveCharts()
    qtbot.addWidget(charts)
    charts.resize(900, 480)
    charts.set_spec(RUN.spec)
    charts.show()
    qtbot.waitExposed(charts)
    return charts


def drawn_at(charts, x, y):
    plot = charts.panels["tps"].plot
    return plot.grab().toImage().pixelColor(round(float(plot.px(x))), round(float(plot.py(y))))


def test_samples_show_by_themselves_with_the_latest_value_in_the_heading(qtbot, charts):
    for event in (Sample("tps", 0, 0, 1, 900), Progress("x"), Sample("tps", 1, 1, 5, 1234)):
        charts.feed(event)
    qtbot.waitUntil(lambda: charts.panels["tps"].value.text() == "1,234/s", timeout=30_000)
    assert (charts.points("tps"), charts.points("rss")) == (2, 0)
    assert drawn_at(charts, 1, 900) == QColor(theme().series(0))
    assert drawn_at(charts, 5, 1234) == QColor(theme().series(1))


def test_lines_are_broken_between_trials(charts):
    for trial, x in ((0, 1), (0, 3), (2, 7), (2, 9)):
        charts.feed(Sample("tps", 0, trial, x, 930))
    charts.redraw()
    assert drawn_at(charts, 2, 930) != drawn_at(charts, 5, 930) == drawn_at(charts, 5, 630)


def test_what_cannot_be_read_says_why(charts):
    charts.feed(Unavailable("rss", "The server is on another machine."))
    charts.redraw()
    assert charts.panels["rss"].value.text() == "not available"
    assert charts.panels["rss"].plot.message == "The server is on another machine."


def test_a_further_panel_appears_once_it_has_samples(charts):
    charts.feed(Sample("tps", 0, 0, 1, 5))
    more = (SeriesKind("cpu", "CPU", Unit.PERCENT, "cpu"), SeriesKind("own", "Own", Unit.COUNT))
    charts.set_spec(replace(RUN.spec, series=RUN.spec.series + more))
    assert list(charts.panels) == ["tps", "rss", "table_size"]
    charts.feed(Sample("cpu", 0, 0, 2, 50))
    charts.feed(Sample("own", 0, 0, 1e6, 50))
    charts.redraw()
    assert list(charts.panels) == ["tps", "rss", "table_size", "cpu"]
    assert (charts.points("tps"), charts.timeline.extent) == (1, (1, 2))


def test_the_crosshair_reads_every_panel(qapp, charts):
    charts.show_run(RUN)
    plot = charts.panels["tps"].plot
    at, none = QPointF(float(plot.px(8)), 30), Qt.MouseButton.NoButton
    move = QMouseEvent(QEvent.Type.MouseMove, at, at, none, none, Qt.KeyboardModifier.NoModifier)
    qapp.sendEvent(plot.viewport(), move)
    assert charts.panels["table_size"].value.text() == "181 kB"
    assert plot.describe(plot.pointer)[0] == "0:08  synchronous_commit off"


def test_zoom_is_shared_and_has_a_way_back(qtbot, charts):
    charts.show_run(RUN)

    def spans():
        return {
            panel.plot.x_ruler.high - panel.plot.x_ruler.low for panel in charts.panels.values()
        }

    (whole,) = spans()
    qtbot.keyClick(charts, Qt.Key.Key_Plus)
    assert list(spans()) == [pytest.approx(whole / 2)]
    qtbot.keyClick(charts, Qt.Key.Key_0)
    assert spans() == {whole}


@pytest.mark.parametrize("kind", ["bars", "lines", "curve", "intervals", "matrix", "plans"])
def test_a_thumbnail_depends_on_its_seed_alone(qapp, kind):
    first, again, other = (Thumbnail(kind, seed).grab().toImage() for seed in ("a", "a", "b"))
    assert first == again != other


def test_a_long_line_shows_its_new_samples_and_follows_the_theme(charts):
    for index in range(5000):
        charts.feed(Sample("tps", 0, 0, index / 100, 900 + index % 2 * 60))
    charts.redraw()
    empty, window = drawn_at(charts, 25, 430), charts.timeline.window
    assert drawn_at(charts, 25, 930) == QColor(theme().series(0)) != empty
    for trial, x in ((1, 50.2), (1, 51.2), (2, 52.4), (2, 53)):
        charts.feed(Sample("tps", 0, trial, x, 430))
    charts.redraw()
    assert charts.timeline.window == window
    assert drawn_at(charts, 50.7, 430) != empty == drawn_at(charts, 51.8, 430)
    theme().apply("dark")
    assert drawn_at(charts, 25, 930) == QColor(theme().series(0))


def test_a_chart_can_be_deleted_under_the_pointer(qtbot, charts):
    plot = charts.panels["tps"].plot
    delete(charts.panels["tps"].value)  # As Qt does first, when it deletes the page.
    plot.leaveEvent(QEvent(QEvent.Type.Leave))
    delete(plot)
    charts.hide()
    qtbot.wait(10)
    assert charts.timeline.cursor is None
