import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.records.servers import Target
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.saved_statements import Shown
from pgworkbench.gui.wizard.steps import WizardStep
from pgworkbench.gui.workloads.dialogs import CaptureDialog, DatabaseDialog, NameDialog
from pgworkbench.gui.workloads.values_dialog import ValuesDialog
from tests.support.traffic import import_calls, said, stderr_log

FIND = "SELECT * FROM guest WHERE id = $1"
CALLS = [
    *[said(1, FIND, 41)] * 3,
    *[said(1, "DELETE FROM guest WHERE id = 0")] * 2,
    said(1, "BEGIN"),
]


def drop(widget, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    widget.dropEvent(QDropEvent(QPointF(5, 5), Qt.DropAction.CopyAction, data, *none))


def names(table):
    return [row[0] for row in table.table.rows]


def choose(button, text):
    next(each for each in button.menu().actions() if each.text().startswith(text)).trigger()


@pytest.fixture
def page(window, bench, tmp_path, wait):
    import_calls(bench, tmp_path, *CALLS)
    window.rail.buttons["workloads"].click()
    wait(lambda: window.workloads.browser.pane.statement)
    return window.workloads


@pytest.fixture
def server(cli, bench):
    def save(database):
        assert cli("servers", "add", "shop", database.conninfo).status == 0
        bench.servers.remember_password("shop", database.password)

    return save


def test_a_dropped_log_is_tested_and_replayed_with_no_value_typed(
    window, user, wait, server, database, tmp_path, bench
):
    database.run("CREATE TABLE guest AS SELECT 41 AS id")
    server(database)
    (log := tmp_path / "yesterday.log").write_text(
        stderr_log(*(e for call in CALLS[:3] for e in call))
    )
    drop(window, log)
    wait(lambda: window.page is window.workloads and window.workloads.workload)
    assert window.workloads.picker.currentText() == "yesterday"
    for experiment in ("setting-sweep", "replay"):
        window.workloads.hand_off.buttons[experiment].click()
        wait(lambda: window.wizard and window.wizard.draft.has_values)
        assert window.wizard.step is WizardStep.WORKLOAD
        assert window.wizard.draft.request.values["data"] == "existing"
        brief = {"duration": 1, "warmup": 0} if experiment != "replay" else {}
        for name, value in {"settings": "jit=off", "rounds": 1, **brief}.items():
            window.wizard.draft.set(name, value)
        user.run()
        user.result()
    assert [each.status for each in bench.runs.list()] == [Status.COMPLETED] * 2


def test_a_log_that_is_dropped_on_the_library_goes_to_its_own_page(window, wait, dialog, tmp_path):
    entries = [*said(1, FIND, 1), *said(1, FIND, 2)]
    text = stderr_log(*entries) + stderr_log(*said(2, FIND, 1), prefix="{time} [2] app@crm ")
    (log := tmp_path / "both.log").write_text(text)
    window.open_page("library")
    drop(window.library, log)
    question = dialog(window, DatabaseDialog)
    question.picker.setCurrentText("shop")
    question.ok.click()
    wait(lambda: window.workloads.workload.calls == 2)
    assert (window.page, window.context.bench.workloads.names()) == (window.workloads, ["both"])


def test_a_log_without_statements_shows_how_to_turn_logging_on_and_off(window, dialog, tmp_path):
    (log := tmp_path / "quiet.log").write_text(stderr_log((1, "LOG", "checkpoint starting")))
    drop(window, log)
    advice = dialog(window)
    on, off = (each.toPlainText() for each in advice.findChildren(CodeView))
    assert "SET log_min_duration_statement = 0" in on
    assert "RESET log_min_duration_statement" in off
    advice.ok.click()


def test_the_button_does_what_it_says_with_a_begin_at_the_top_of_the_selection(
    window, bench, tmp_path, wait
):
    import_calls(bench, tmp_path, *[said(1, "BEGIN")] * 2, said(1, FIND, 41))
    window.rail.buttons["workloads"].click()
    browser = window.workloads.browser
    wait(lambda: names(browser.table) == ["BEGIN", "SELECT guest by id"])
    for label, left_out in (("Leave out", [False, True]), ("Take in", [False, False])):
        browser.table.selectAll()
        wait(lambda label=label: browser.leave_out.text() == label)
        browser.leave_out.click()
        wait(lambda label=label: browser.leave_out.text() != label)
        assert [each.left_out for each in bench.workloads.get("traffic").statements] == left_out


def test_statements_are_found_left_out_and_weighted(page, qtbot, wait, bench):
    browser = page.browser
    assert names(browser.table) == ["SELECT guest by id", "DELETE guest by id", "BEGIN"]
    assert "41" in browser.pane.values.as_text()
    browser.shown.set_value(Shown.WRITES)
    wait(lambda: names(browser.table) == ["DELETE guest by id"])
    browser.leave_out.click()
    wait(lambda: browser.leave_out.text() == "Take in")
    browser.shown.set_value(Shown.ALL)
    qtbot.keyClicks(browser.search, "select")
    wait(lambda: names(browser.table) == ["SELECT guest by id"])
    qtbot.keyClicks(browser.pane.weight, "70\r")
    wait(lambda: "weight 70" in browser.table.as_text())
    assert [(each.name, each.weight) for each in bench.workloads.snapshot("traffic").mix] == [
        ("SELECT guest by id", 70)
    ]


def test_values_are_edited_and_a_wrong_range_is_refused(page, qtbot, wait, dialog, bench):
    page.browser.pane.edit_values.click()
    editor = dialog(page, ValuesDialog)
    editor.rows["1"].source.setCurrentIndex(0)
    qtbot.keyClicks(editor.rows["1"].field, "1 to")
    editor.ok.click()
    assert "no range" in editor.banner.message.text()
    qtbot.keyClicks(editor.rows["1"].field, " 9")
    qtbot.keyClicks(editor.types["1"], "bigint")
    editor.ok.click()
    wait(lambda: "$1 (bigint): 1 to 9" in page.browser.pane.values.as_text())
    assert bench.workloads.get("traffic").statements[0].bindings["1"].range == (1, 9)


def test_a_workload_is_renamed_and_removed(page, qtbot, wait, dialog, bench):
    choose(page.more, "Rename")
    naming = dialog(page, NameDialog)
    naming.name.setText("<b>Monday</b>")
    naming.ok.click()
    wait(lambda: page.picker.currentText() == "<b>Monday</b>")
    choose(page.more, "Remove")
    dialog(page).ok.click()
    wait(page.welcome.isVisible)
    assert not list((bench.home / "workloads").iterdir())


def test_a_wizard_takes_a_saved_workload_follows_its_edits_and_goes_back_to_scripts(
    page, user, qtbot, wait
):
    wizard = user.open("setting-sweep", Target("sandbox", "17"), step=WizardStep.WORKLOAD)
    editor = wizard.fields["scripts"].editor

    def scripts():
        return [each.name for each in wizard.draft.values.by_name["scripts"]]

    wait(editor.use_saved.isVisible)
    choose(editor.use_saved, "traffic")
    wait(lambda: scripts() == ["SELECT guest by id", "DELETE guest by id"])
    qtbot.keyClicks(editor.saved.worst, "1")
    wait(lambda: scripts() == names(editor.saved.table) == ["SELECT guest by id"])
    page.browser.leave_out.click()
    wait(lambda: scripts() == ["DELETE guest by id"])
    editor.saved.type.click()
    wait(lambda: scripts() == ["simple-update"])


def test_the_monitor_and_a_capture_both_save_a_servers_statements(
    window, wait, dialog, server, shop
):
    shop.run("CREATE TABLE sale AS SELECT 1 AS id")
    shop.run("SELECT * FROM sale WHERE id = 1")
    server(shop)
    window.context.open_monitor("shop")
    wait(lambda: window.monitor.dashboard and window.monitor.dashboard.statements.model.rowCount())
    window.monitor.dashboard.statements.save.click()
    page = window.workloads
    wait(lambda: page.workload)
    assert "SELECT sale by id" in names(page.browser.table)
    assert not page.hand_off.buttons["replay"].isEnabled()
    choose(page.add, "From pg_stat_statements")
    capture = dialog(page, CaptureDialog)
    capture.duration.setText("0")
    capture.ok.click()
    wait(lambda: page.workload.name == "shop (2)")
    (found,) = (each for each in page.workload.statements if each.name == "SELECT sale by id")
    assert "FROM sale" in found.bindings["1"].query
