import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import QAbstractButton, QComboBox, QFileDialog, QLineEdit, QWidget

from pgworkbench.domain.records.chart_edits import Annotation, ChartEdits
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.studio.menu import export_menu
from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.workbench.chart_sets import ChartSet, ExportOptions
from tests.support import sample_charts as samples
from tests.support.private_runs import HOST, private_run

PATIENCE = 120_000


@pytest.fixture
def run(bench):
    return bench.runs.get(bench.runs.store.add(private_run())[0])


@pytest.fixture
def context(bench, qapp):
    return AppContext(bench)


@pytest.fixture
def window(qtbot, context):
    window = QWidget()
    qtbot.addWidget(window)
    window.resize(1280, 720)
    window.show()
    yield window
    qtbot.waitUntil(dispatcher.idle, timeout=PATIENCE)


@pytest.fixture
def settle(qtbot):
    def wait(studio):
        studio.show()
        # An edit is drawn after a pause, which a timer of the studio's measures.
        timers = studio.findChildren(QTimer, options=Qt.FindChildOption.FindDirectChildrenOnly)
        qtbot.waitUntil(
            lambda: (
                bool(studio.preview.png)
                and dispatcher.idle()
                and not any(each.isActive() for each in timers)
            ),
            timeout=PATIENCE,
        )
        return studio

    return wait


@pytest.fixture
def studio(context, run, window, settle):
    return settle(ChartStudio(context, run, "tps", window))


@pytest.fixture
def choose(qtbot, window):
    def choose(path):
        (dialog,) = (each for each in window.findChildren(QFileDialog) if each.isVisible())
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        qtbot.waitUntil(dispatcher.idle, timeout=PATIENCE)

    return choose


def retype(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)


def test_edits_are_saved_and_the_preview_is_the_export(
    qtbot, bench, studio, settle, choose, tmp_path
):
    retype(qtbot, studio.text.fields["title"], "$x^2$ <b>")
    retype(qtbot, studio.text.fields["y_label"], "TPS")
    studio.text.switches["log_y"].click()
    studio.text.switches["footer"].click()
    studio.preset.buttons["blog"].click()
    studio.theme.setCurrentIndex(studio.theme.findData("dark"))
    studio.tabs.setCurrentIndex(1)
    on, off = studio.series.rows
    retype(qtbot, on.name, "Safe")
    on.choose_colour("#aa0033")
    off.shown.click()
    settle(studio)
    assert bench.exports.chart_set(1).edits_of("tps") == ChartEdits(
        title="$x^2$ <b>",
        y_label="TPS",
        log_y=True,
        footer=True,
        preset="blog",
        theme="dark",
        names={on.original: "Safe"},
        colours={on.original: "#aa0033"},
        hidden=(off.original,),
    )
    studio.export.click()
    choose(tmp_path / "chart.png")
    assert (
        (tmp_path / "chart.png").read_bytes()
        == studio.preview.png
        == bench.exports.chart_set(1).image("tps", "png", ExportOptions())
    )
    toast = studio.findChild(Toast)
    assert "chart.png" in toast.message.text()
    assert toast.geometry().bottom() < studio.format.mapTo(studio, QPoint()).y()


def test_a_name_follows_its_series_and_reset_undoes_it(qtbot, bench, studio, settle):
    retype(qtbot, studio.series.rows[0].name, "Safe")
    studio.charts.setCurrentIndex(studio.charts.findData("table_size"))
    assert studio.series.rows[0].name.text() == "Safe"
    assert "Safe: from" in settle(studio).preview.accessibleDescription()
    studio.reset.click()
    settle(studio)
    assert bench.runs.get(1).chart_edits == private_run().chart_edits


def test_a_single_bar_is_renamed_and_coloured_and_its_case_follows(qtbot, studio, settle):
    studio.charts.setCurrentIndex(0)
    _, off = studio.series.rows
    with qtbot.waitSignal(studio.edited, timeout=PATIENCE) as told:
        retype(qtbot, off.name, "Unsafe")
        off.choose_colour("#aa0033")
    description = settle(studio).preview.accessibleDescription()
    assert description.startswith("Unsafe is 50% faster than synchronous_commit on")
    (chart_set,) = told.args
    line, edits = chart_set.chart("tps").series[1], chart_set.edits_of("tps")
    assert (edits.label(line), edits.colour(line)) == ("Unsafe", "#aa0033")


def test_annotations_are_added_and_removed(qtbot, bench, studio, settle):
    studio.tabs.setCurrentIndex(2)
    notes = studio.notes
    assert not notes.add.isEnabled()
    qtbot.keyClicks(notes.text, "Peak")
    qtbot.keyClick(notes.text, Qt.Key.Key_Return)
    notes.kind.set_value("span")
    notes.start.set_value(30)
    notes.end.set_value(20)
    qtbot.keyClicks(notes.text, "Backup")
    notes.add.click()
    settle(studio)
    peak, span = (
        Annotation("Peak", 28, series="synchronous_commit on"),
        Annotation("Backup", 20, 30),
    )
    assert bench.exports.chart_set(1).edits_of("tps").annotations == (peak, span)
    buttons = notes.findChildren(QAbstractButton)
    next(b for b in buttons if b.accessibleName() == "Remove Peak" and b.isVisible()).click()
    settle(studio)
    assert bench.exports.chart_set(1).edits_of("tps").annotations == (span,)


def test_an_edit_made_just_before_closing_is_kept(qtbot, bench, studio):
    retype(qtbot, studio.text.fields["title"], "Last word")
    studio.close()
    qtbot.waitUntil(dispatcher.idle, timeout=PATIENCE)
    assert bench.exports.chart_set(1).edits_of("tps").title == "Last word"


def test_the_preview_is_masked_and_drawn_off_the_gui_thread(studio, settle, monkeypatch):
    assert HOST not in studio.preview.accessibleDescription()
    threads, image = [], ChartSet.image
    monkeypatch.setattr(
        ChartSet, "image", lambda *a: threads.append(threading.current_thread()) or image(*a)
    )
    studio.unmasked.click()
    assert HOST in settle(studio).preview.accessibleDescription()
    assert len(threads) == 1
    assert threading.main_thread() not in threads


def test_copy_and_export_all(qtbot, studio, choose, tmp_path):
    studio.copy.click()
    qtbot.waitUntil(dispatcher.idle, timeout=PATIENCE)
    assert QGuiApplication.clipboard().image().size().toTuple() == (1920, 1080)
    QGuiApplication.clipboard().clear()
    studio.preset.buttons["square"].click()
    studio.format.setCurrentText("SVG, vector")
    studio.export_all.click()
    choose(tmp_path)
    files = list(tmp_path.glob("setting-sweep-1-*.svg"))
    assert len(files) == studio.charts.count() > 1
    assert all('viewBox="0 0 540 540"' in file.read_text() for file in files)


def test_it_fits_a_small_screen_and_names_its_controls(studio):
    assert studio.width() <= 1280
    assert studio.height() <= 680
    fields = [*studio.findChildren(QComboBox), *studio.text.fields.values(), studio.notes.text]
    assert all(field.accessibleName() for field in fields)


@pytest.mark.slow
def test_loose_charts_of_every_kind_can_be_edited(qtbot, context, window, settle):
    charts = (samples.STACKED, samples.TREND, samples.INTERVALS, samples.MATRIX, samples.PLANS)
    studio = settle(ChartStudio.for_charts(context, charts, window))
    for index in range(len(charts)):
        studio.charts.setCurrentIndex(index)
        retype(qtbot, studio.text.fields["title"], f"Chart {index}")
        assert settle(studio).preview.accessibleDescription().startswith(f"Chart {index}.")
    assert not studio.text.fields["y_label"].isVisible()


def test_a_run_with_no_chart_says_so(qtbot, bench, context, window):
    nothing = Outcome(conclusion="Nothing.")
    bench.runs.store.add(replace(private_run(), trials=(), series=(), outcome=nothing))
    studio = ChartStudio(context, bench.runs.get(1), None, window)
    qtbot.waitUntil(dispatcher.idle, timeout=PATIENCE)
    assert "no chart" in studio.banner.message.text()
    assert not studio.export.isEnabled()


def test_the_menu_masks_unless_asked_and_asks_anew_each_time(
    context, run, window, choose, tmp_path
):
    menu = export_menu(context, lambda: run, window)
    menu.findChild(QAction, "unmasked").trigger()
    for name, shown in (("first", True), ("second", False)):
        menu.findChild(QAction, "csv").trigger()
        choose(tmp_path / name)
        assert (HOST in (tmp_path / f"{name}.csv").read_text()) is shown


@pytest.mark.slow
def test_the_menu_writes_every_kind_of_file(context, run, window, choose, settle, tmp_path):
    menu = export_menu(context, lambda: run, window, lambda: "rss")
    for kind in ("json", "pgwb", "md", "html"):
        menu.findChild(QAction, kind).trigger()
        choose(tmp_path / "run")
        assert (tmp_path / f"run.{kind}").stat().st_size > 1000
    menu.findChild(QAction, "all").trigger()
    choose(tmp_path)
    assert (tmp_path / "setting-sweep-1-tps.png").exists()
    menu.findChild(QAction, "chart").trigger()
    assert settle(window.findChild(ChartStudio)).charts.currentData() == "rss"


def test_the_menu_tells_of_a_failure(context, run, window, choose, tmp_path):
    export_menu(context, lambda: run, window).findChild(QAction, "csv").trigger()
    choose(tmp_path / "run.xlsx")
    assert window.findChild(Dialog).isVisible()
    assert list(tmp_path.iterdir()) == []
