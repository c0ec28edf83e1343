"""The habits of a desktop app."""

import re
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLineEdit, QPlainTextEdit

from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.undo import Remove
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.run.run_queue import queue_turn
from pgworkbench.engine.target.opener import THIS_MACHINE
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.runs.result import ResultView
from pgworkbench.gui.shell.crashes import CrashReporter
from pgworkbench.gui.shell.manual import Manual
from pgworkbench.gui.shell.preferences import PreferencesDialog
from pgworkbench.gui.shell.rail import PAGES
from pgworkbench.gui.wizard.steps import WizardStep
from pgworkbench.system.paths import QUEUE_FOLDER
from pgworkbench.workbench.preferences import read_preferences
from tests.support.experiments import plan_of, traces
from tests.support.postgres import MARKER_PASSWORD
from tests.support.servers import save_server


def choose(window, name):
    window.findChild(QAction, name).trigger()


def test_one_click_runs_a_first_experiment(window, wait):
    window.gallery.start.demo.click()
    wait(lambda: isinstance(window.runs.view, ResultView))
    assert "20,000 dead tuples" in window.runs.view.answer.conclusion.text()


@pytest.mark.parametrize(
    ("word", "name"), [("tune", "setting-sweep"), ("pg_upgrade", "version-comparison")]
)
def test_the_gallery_knows_other_words_for_a_question(qtbot, window, word, name):
    qtbot.keyClicks(window.gallery.search, word)
    assert window.gallery.cards[name].isVisible()


def test_the_first_page_leads_into_the_builder(window):
    window.gallery.start.build.click()
    assert window.wizard.draft.experiment.id == "custom"


def test_each_card_says_how_long_its_experiment_takes(window, wait):
    durations = window.gallery.durations
    wait(lambda: all(each.text() for each in durations.values()))
    assert re.fullmatch(r"from \d+\s(s|min)", durations["noise-check"].text())
    assert durations["version-bisect"].text() == "some minutes"


def test_the_window_is_built_without_the_sql_parser_or_the_plotting_libraries(home):
    code = (
        "import sys; from pgworkbench.gui.app import *; app = QApplication([]); "
        "window = MainWindow(AppContext(Workbench()), remembers=False); "
        "print(sorted({'postgast', 'numpy', 'pyqtgraph', 'sqlalchemy'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"


def test_the_gallery_is_searched(qtbot, window):
    qtbot.keyClicks(window.gallery.search, "LZ4 jsonb")
    assert [name for name, card in window.gallery.cards.items() if card.isVisible()] == [
        "toast-compression"
    ]
    qtbot.keyClicks(window.gallery.search, "zzz")
    assert window.gallery.nothing.isVisible()


def test_every_page_fits_1280_by_720_and_every_control_has_a_name(window, wait):
    def check():
        wait()
        assert (window.width(), window.height()) == (1280, 720)
        assert window.page.minimumSizeHint().width() <= 1280 - window.rail.width()
        for kind in (QAbstractButton, QLineEdit, QComboBox, QPlainTextEdit):
            for control in window.page.findChildren(kind):
                inner = (
                    isinstance(control.parent(), QLineEdit | QComboBox) or not control.isVisible()
                )
                assert inner or control.accessibleName() or getattr(control, "text", str)(), control

    for name in PAGES:
        choose(window, name)
        check()
    for experiment in EXPERIMENTS:
        window.open_wizard(Request(experiment.id), WizardStep.PARAMETERS)
        check()


def test_quitting_during_a_run_asks_and_cleans_up(qtbot, bench, window, dialog, database):
    before = traces(database)
    running = window.context.follow(
        bench.experiments.start(plan_of(bench, "noise-check", database))
    )
    qtbot.waitUntil(lambda: running.run_id is not None, timeout=60_000)
    window.close()
    dialog(window, Dialog).cancel.click()
    assert window.isVisible()
    window.close()
    dialog(window, Dialog).ok.click()
    qtbot.waitUntil(lambda: not window.isVisible(), timeout=60_000)
    assert (running.status, traces(database)) == ("cancelled", before)
    assert read_preferences(bench.home).window


def test_a_run_that_waits_shows_its_steps_and_a_second_key_press_does_not_stop_it(
    qtbot, bench, window, user
):
    queue, owners = bench.home / QUEUE_FOLDER, bench.library.owners
    ahead = queue_turn(queue, owners, "ahead", [THIS_MACHINE], Stop(), print)
    with owners.holding("ahead"), ahead:
        user.open("unique-bloat", attempts=5).next.setFocus()
        live = user.run()
        qtbot.waitUntil(lambda: live.header.subtitle.text().startswith("Queued"), timeout=60_000)
        on_top = live.childAt(live.charts.mapTo(live, live.charts.rect().center()))
        assert not live.charts.isAncestorOf(on_top)
        assert not live.stop.hasFocus()
    assert user.result().run.header.status == "completed"


def test_the_end_of_a_run_is_announced_on_another_page(bench, window, wait):
    window.context.follow(bench.experiments.start(plan_of(bench, "unique-bloat", attempts=5)))
    window.open_page("servers")
    wait(lambda: window.findChild(Toast))
    window.findChild(Toast).action.click()
    wait(lambda: window.page is window.runs and isinstance(window.runs.view, ResultView))
    assert window.runs.bar.count() == 1


def test_what_a_crash_left_is_offered_and_cleaned(bench, window, wait, database):
    before, profile = traces(database), bench.servers.get(save_server(bench, database))
    bench.library.journal.add("a dead run", profile, Remove("schema", "pgwb_left", "mark"))
    with database.connect() as connection:
        connection.execute("CREATE SCHEMA pgwb_left; COMMENT ON SCHEMA pgwb_left IS 'mark'")
    window.cleanup.look()
    wait(window.cleanup.isVisible)
    assert "drop schema pgwb_left" in window.cleanup.banner.hint.text()
    window.cleanup.banner.action.click()
    wait(window.cleanup.isHidden)
    assert traces(database) == before


def test_preferences_are_checked_and_kept(bench, window, dialog, tmp_path):
    choose(window, "preferences")
    preferences = dialog(window, PreferencesDialog)
    preferences.theme.buttons["dark"].click()
    preferences.exports.field.setText(str(tmp_path / "missing"))
    preferences.ok.click()
    assert "There is no folder" in preferences.banner.message.text()
    preferences.exports.field.setText(str(tmp_path))
    preferences.ok.click()
    kept = read_preferences(bench.home)
    assert (theme().dark, kept.theme, kept.export_folder) == (True, "dark", str(tmp_path))


def test_the_manual_opens_offline_and_its_links_lead_somewhere(window, dialog):
    choose(window, "manual")
    manual = dialog(window, Manual)
    first = manual.page.toPlainText()
    manual.page.anchorClicked.emit(QUrl("experiments.md#unique-bloat"))
    assert manual.page.textCursor().block().text() == "unique-bloat"
    assert first != manual.page.toPlainText()


@pytest.mark.parametrize("on_a_thread", [False, True])
def test_an_unexpected_error_gives_a_report_without_secrets(window, dialog, on_a_thread):
    def fail():
        raise KeyError(f"password={MARKER_PASSWORD}")

    with CrashReporter(window):
        if on_a_thread:
            threading.Thread(target=fail).start()
        else:
            QTimer.singleShot(0, fail)
        dialog(window, Dialog).ok.click()
    report = QApplication.clipboard().text()
    assert re.search(r"test_window\.py:\d+ fail\nKeyError$", report)
    assert MARKER_PASSWORD not in report
    assert window.isVisible()


@pytest.mark.slow
def test_the_tour_pictures_every_page(tmp_path):
    argv = [sys.executable, "-m", "pgworkbench", "tour", "unique-bloat", "--screenshots", tmp_path]
    done = subprocess.run([*argv, "--theme", "dark"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    names = {path.stem.partition("-")[2] for path in tmp_path.glob("*.png")}
    assert names >= {"gallery", "wizard-review", "live", "result", "library", "servers", "monitor"}
