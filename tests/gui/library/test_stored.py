"""Restoring over a damaged library, and importing another version of a run."""

from dataclasses import replace

from PySide6.QtWidgets import QFileDialog, QLabel

from pgworkbench.formats.bundle import bundle_bytes
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.workbench.bench import Workbench
from tests.support.sample_runs import sample_run


def test_a_library_that_does_not_open_is_restored_from_the_window(
    request, home, tmp_path, wait, dialog
):
    with Workbench(home) as earlier:
        earlier.runs.store.add(sample_run(title="Saved"))
        earlier.backups.save(tmp_path / "copy.sqlite")
    (home / "library.sqlite").write_text("Not a library")
    window = request.getfixturevalue("window")
    window.open_page("library")
    page = window.library
    wait(page.banner.isVisible)
    page.banner.action.click()
    chooser = dialog(window, QFileDialog)
    chooser.setFocus()
    chooser.selectFile(str(tmp_path / "copy.sqlite"))
    chooser.accept()
    dialog(window, Dialog).ok.click()
    wait(lambda: page.table.headers)
    assert ([h.title for h in page.table.headers], page.banner.isVisible()) == (["Saved"], False)
    assert not window.findChildren(Toast)[-1].action.isVisible()
    notice = dialog(window, Dialog)
    assert any("clean-up list" in label.text() for label in notice.findChildren(QLabel))
    notice.ok.click()


def test_the_page_says_what_became_of_a_known_run(open_page, bench, wait, tmp_path):
    newer = sample_run()
    older = replace(newer, trials=newer.trials[:2])
    page = open_page(older)
    for run, said in ((newer, "newer version"), (older, "older version"), (sample_run(), None)):
        (tmp_path / "run.pgwb").write_bytes(bundle_bytes(run))
        page.import_files([tmp_path / "run.pgwb"])
        wait()
        assert page.import_banner.isVisible() == bool(said)
        assert said is None or said in page.import_banner.message.text()
    assert bench.runs.get(1).trials == newer.trials
