from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.studio.menu import export_menu
from tests.support.private_runs import HOST, private_run


def test_the_menu_writes_the_chosen_table_alone_and_masked(context, qtbot, dialog, wait, tmp_path):
    (run_id,) = context.bench.runs.store.add(private_run())
    run = context.bench.runs.get(run_id)
    qtbot.addWidget(page := QWidget())
    page.show()
    export_menu(context, lambda: run, page).findChild(QAction, "table").trigger()
    which = dialog(page, Dialog)
    which.findChild(QComboBox).setCurrentText("Validity checks")
    which.ok.click()
    where = dialog(page, QFileDialog)
    where.selectFile(str(tmp_path / "checks"))
    where.accept()
    wait((path := tmp_path / "checks.md").exists)
    heading, _, row = path.read_text(encoding="utf-8").splitlines()
    assert heading == "| Check | Result | What was seen |"
    assert "None on server-1." in row
    assert HOST not in row
