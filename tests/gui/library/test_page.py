from datetime import UTC, datetime, timedelta

from msgspec import structs
from PySide6.QtCore import QDate, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.library.column_picker import FACTOR, HIGHER, MEASURED, ColumnPicker
from pgworkbench.gui.library.run_table import PAGE, STAR
from tests.support.pgbench_samples import summary
from tests.support.sample_runs import SANDBOX, sample_run

CTRL = Qt.KeyboardModifier.ControlModifier


def run(title, **fields):
    return sample_run({"on": [10]}, seconds=1, title=title, **fields)


def titles(page):
    return [header.title for header in page.table.headers]


def choose(page, text):
    next(action for action in page.more.menu().actions() if text in action.text()).trigger()


def test_an_empty_library_leads_to_the_experiments(open_page, context, qtbot):
    page = open_page()
    assert page.welcome.isVisible()
    assert not page.filters.isVisible()
    with qtbot.waitSignal(context.page_wanted) as wanted:
        page.browse.click()
    assert wanted.args == ["experiments"]


def test_search_and_filters(open_page, qtbot, wait):
    staging = structs.replace(SANDBOX, name="staging", version="15.6", sandbox=False)
    page = open_page(
        run("March", notes="before the upgrade", started=datetime(2020, 3, 15, tzinfo=UTC)),
        run("Staging", server=staging, started=datetime.now(UTC) - timedelta(3)),
        run("Bloat", experiment="unique-bloat", starred=True, started=datetime.now(UTC)),
    )
    filters = page.filters
    assert [filters.version.itemText(i) for i in range(1, 5)] == ["15", "15.6", "17", "17.4"]
    filters.first_day.setDate(QDate(2020, 3, 1))
    filters.last_day.setDate(QDate(2020, 3, 31))
    for narrow, expected in [
        (lambda: qtbot.keyClicks(filters.search, "UPGRADE before"), ["March"]),
        (lambda: filters.experiment.setCurrentText("unique-bloat"), ["Bloat"]),
        (lambda: filters.server.setCurrentText("staging"), ["Staging"]),
        (lambda: filters.version.setCurrentText("17"), ["Bloat", "March"]),
        (lambda: filters.period.setCurrentText("Last 7 days"), ["Bloat", "Staging"]),
        (lambda: filters.period.setCurrentText("Between…"), ["March"]),
        (filters.starred.click, ["Bloat"]),
        (lambda: filters.search.setText("absent"), []),
    ]:
        filters.clear()
        wait(lambda: len(titles(page)) == 3)
        narrow()
        wait(lambda expected=expected: titles(page) == expected)
    assert page.no_match.isVisible()


def test_more_runs_are_loaded_by_scrolling_and_a_refresh_keeps_the_place(open_page, bench, wait):
    page = open_page(*(run(str(number)) for number in range(PAGE + 20)))
    assert len(titles(page)) == PAGE
    page.table.scrollToBottom()
    wait(lambda: len(titles(page)) == PAGE + 20)
    page.table.select([5])
    position = page.table.verticalScrollBar().value()
    page.hide()
    bench.runs.store.add(run("From the command line"))
    page.show()
    wait(lambda: titles(page)[0] == "From the command line")
    assert [header.id for header in page.table.selected()] == [5]
    assert page.table.verticalScrollBar().value() == position


def test_labels_go_to_the_run_that_they_were_typed_for(open_page, bench, qtbot, wait):
    page = open_page(run("One"), run("Two"))
    labels = page.details.labels
    page.table.select([1])
    labels.title.selectAll()
    qtbot.keyClicks(labels.title, "<b>=1+1</b>")
    qtbot.keyClicks(labels.tags, "talk, jit")
    labels.notes.setFocus()
    qtbot.keyClicks(labels.notes, "Ask Ann")
    page.table.select([2])
    wait(lambda: titles(page) == ["Two", "<b>=1+1</b>"] and page.table.headers[1].notes)
    two, one = bench.runs.list()
    assert (one.tags, one.notes, two.tags, two.notes) == (("talk", "jit"), "Ask Ann", (), "")
    assert labels.title.text() == "Two"


def test_a_click_on_the_star(open_page, bench, qtbot, wait):
    page = open_page(run("One"))
    place = page.table.visualRect(page.table.model().index(0, STAR)).center()
    for starred in (True, False):
        qtbot.mouseClick(page.table.viewport(), Qt.MouseButton.LeftButton, pos=place)
        wait(lambda starred=starred: page.table.headers[0].starred is starred)
        assert bench.runs.get(1).header.starred is starred


def test_the_keyboard_alone(open_page, bench, qtbot, wait):
    page = open_page(run("One"))
    qtbot.keyClick(page.import_button, Qt.Key.Key_F, CTRL)
    qtbot.keyClick(page.focusWidget(), Qt.Key.Key_Return)
    qtbot.keyClick(page.focusWidget(), Qt.Key.Key_D, CTRL)
    wait(lambda: page.table.headers[0].starred)
    qtbot.keyClick(page.focusWidget(), Qt.Key.Key_Delete)
    wait(page.welcome.isVisible)
    qtbot.keyClick(page.focusWidget() or page, Qt.Key.Key_Z, CTRL)
    wait(lambda: titles(page) == ["One"])
    assert [(header.title, header.starred) for header in bench.runs.list()] == [("One", True)]


def test_open_and_run_again(open_page, context, qtbot):
    page = open_page(run("One"), run("Old", experiment="import-pgbench"))
    asked = []
    context.run_wanted.connect(asked.append)
    context.rerun_wanted.connect(lambda *request: asked.append(request))
    page.table.select([1])
    qtbot.keyClick(page.table, Qt.Key.Key_Return)
    page.details.buttons["rerun"].click()
    page.details.buttons["change"].click()
    assert asked == [1, (1, True), (1, False)]
    page.table.select([2])
    assert not page.details.buttons["rerun"].isVisible()


def test_delete_undo_and_restore_later(open_page, qtbot, wait, dialog, bench):
    page = open_page(run("One"), run("Two"), run("Three"))
    page.table.setFocus()
    page.table.select([1, 2])
    qtbot.keyClick(page.table, Qt.Key.Key_Delete)
    wait(lambda: titles(page) == ["Three"])
    page.findChildren(Toast)[-1].action.click()
    wait(lambda: len(titles(page)) == 3)
    page.table.select([2, 3])
    page.details.buttons["delete"].click()
    wait(lambda: titles(page) == ["One"])
    choose(page, "deleted")
    wait(lambda: titles(page) == ["Three", "Two"])
    page.table.select([3])
    page.details.buttons["restore"].click()
    wait(lambda: titles(page) == ["Two"])
    page.purge.click()
    dialog(page, Dialog).ok.click()
    wait(page.no_deleted.isVisible)
    assert [header.title for header in bench.runs.list()] == ["Three", "One"]


def test_back_up_and_restore(open_page, bench, wait, dialog, tmp_path):
    def pick_file():
        chooser = dialog(page, QFileDialog)
        chooser.setFocus()
        chooser.selectFile(str(tmp_path / "copy.sqlite"))
        chooser.accept()

    page = open_page(run("Old"))
    choose(page, "Back up")
    pick_file()
    wait((tmp_path / "copy.sqlite").exists)
    bench.runs.store.add(run("New"))
    choose(page, "Restore")
    pick_file()
    dialog(page, Dialog).ok.click()
    wait()
    assert titles(page) == ["Old"]
    page.findChildren(Toast)[-1].action.click()
    wait(lambda: titles(page) == ["New", "Old"])


def test_pasted_text_is_imported_and_selected_whatever_the_filters(open_page, qtbot, wait):
    page = open_page(run("One", starred=True))
    page.filters.starred.click()
    QApplication.clipboard().setText(summary(321))
    page.table.setFocus()
    qtbot.keyClick(page.table, Qt.Key.Key_V, CTRL)
    wait(lambda: titles(page) == ["Pasted text", "One"])
    assert "321/s" in page.details.answer.text()


def test_a_drop_with_a_bad_file_imports_nothing(open_page, bench, dialog, tmp_path):
    page, data = open_page(), QMimeData()
    (tmp_path / "good.txt").write_text(summary())
    (tmp_path / "letter.txt").write_text("Dear Ann")
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in sorted(tmp_path.iterdir())])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    page.dropEvent(QDropEvent(QPointF(9, 9), actions, data, Qt.MouseButton.LeftButton, CTRL))
    said = " ".join(each.text() for each in dialog(page, Dialog).findChildren(QLabel))
    assert "letter.txt" in said
    assert "pgworkbench reads" in said
    assert bench.runs.list() == []


def test_the_column_picker_settles_what_a_table_leaves_open(open_page, bench, wait, dialog):
    page = open_page()
    QApplication.clipboard().setText("workers;speed\n1;1,500\n2;2,750\n")
    page.paste()
    picker = dialog(page, ColumnPicker)
    assert picker.roles["speed"].currentText() == MEASURED
    assert "1,500" in picker.banner.message.text()
    assert "--" not in picker.banner.hint.text()
    assert not picker.ok.isEnabled()
    picker.roles["workers"].setCurrentText(FACTOR)
    picker.decimal.set_value(",")
    wait(picker.ok.isEnabled)
    assert "2 trials of 2 cases" in picker.banner.message.text()
    picker.ok.click()
    wait(lambda: titles(page))
    assert [trial.values for trial in bench.runs.get(1).trials] == [{"speed": 1.5}, {"speed": 2.75}]


def test_the_column_picker_asks_about_a_column_in_doubt(open_page, bench, wait, dialog):
    page = open_page()
    QApplication.clipboard().setText("config,knob,cpu_%\na,3,17\n,3,18\n,9,19\n")
    page.paste()
    picker = dialog(page, ColumnPicker)
    assert (picker.roles["knob"].currentText(), picker.ok.isEnabled()) == ("", False)
    assert '"knob"' in picker.banner.message.text()
    picker.roles["knob"].setCurrentText(FACTOR)
    picker.roles["cpu_%"].setCurrentText(HIGHER)
    wait(lambda: "empty in line 3" in picker.banner.message.text())
    picker.fill_down.click()
    wait(picker.ok.isEnabled)
    assert "3 trials of 2 cases" in picker.banner.message.text()
    picker.ok.click()
    wait(lambda: titles(page))
    assert bench.runs.get(1).spec.metrics[0].better == "higher"


def test_cancelling_the_picker_imports_none_of_the_files(open_page, bench, wait, dialog, tmp_path):
    page = open_page()
    (tmp_path / "a.txt").write_text(summary())
    (tmp_path / "b.csv").write_text("tps\n1\n")
    page.import_files(sorted(tmp_path.iterdir()))
    dialog(page, ColumnPicker).cancel.click()
    wait()
    assert bench.runs.list() == []
