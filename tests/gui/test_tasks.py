"""The handle of background work."""

import threading

import pytest
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import Cancelled, InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.gui.tasks.progress import ProgressCard, show_progress
from pgworkbench.gui.tasks.task import Task
from tests.support.sample_runs import sample_run


@pytest.fixture
def owner(qtbot):
    qtbot.addWidget(widget := QWidget())
    widget.resize(800, 600)
    widget.show()
    return widget


def test_a_slow_job_shows_its_progress_and_cancel_ends_it(qtbot, owner, wait):
    def work(stop, progress):
        progress("Reading", 0.25)
        stop.sleep(200)

    task, heard = Task(owner), []
    task.run_job(work, heard.append, heard.append, cancelled=lambda: heard.append("cancelled"))
    show_progress(owner, task, "Importing")
    qtbot.waitUntil(lambda: owner.findChild(ProgressCard) is not None, timeout=60_000)
    card = owner.findChild(ProgressCard)
    qtbot.waitUntil(lambda: card.step.text() == "Reading · 25%", timeout=60_000)
    assert owner.rect().contains(card.geometry())
    card.cancel.click()
    wait(lambda: not any(each.isVisible() for each in owner.findChildren(ProgressCard)))
    assert (heard, task.busy) == (["cancelled"], False)


@pytest.mark.parametrize(("end", "heard"), [(Task.cancel, ["stored"]), (Task.abandon, [])])
def test_work_that_finishes_anyway_is_reported_after_cancel_only(owner, wait, end, heard):
    task, found = Task(owner), []
    task.run(lambda: "stored", found.append)
    end(task)
    wait()
    assert found == heard


def test_in_turn_only_the_first_and_the_newest_run_and_only_the_newest_is_heard(owner, wait):
    task, release, ran, heard = Task(owner, in_turn=True), threading.Event(), [], []
    for number in range(5):
        task.run(lambda n=number: (ran.append(n), release.wait(), n)[-1], heard.append)
    release.set()
    wait()
    assert (ran, heard) == ([0, 4], [4])


def test_an_error_goes_to_failed_and_a_bug_is_raised_after_ended(qtbot, owner, wait):
    def refuse():
        raise InputError("No.")

    heard = []
    Task(owner).run(refuse, heard.append, lambda error: heard.append(error.message))
    wait()
    with qtbot.captureExceptions() as raised:
        Task(owner).run_job(lambda *_: 1 / 0, ended=lambda: heard.append("ended"))
        wait()
    assert (heard, [kind for kind, _, _ in raised]) == (["No.", "ended"], [ZeroDivisionError])


def test_a_cancelled_import_or_export_leaves_nothing(bench, tmp_path):
    (run_id,), stop = bench.runs.store.add(sample_run()), Stop()

    def cancel(step, fraction):
        stop.request()

    with pytest.raises(Cancelled):
        bench.imports.add([ImportSource.of_text("case,tps\na,1\nb,2\n")], None, stop, cancel)
    stop = Stop()
    with pytest.raises(Cancelled):
        bench.exports.export(run_id, tmp_path / "report.md", stop=stop, progress=cancel)
    assert (len(bench.runs.list()), list(tmp_path.iterdir())) == (1, [])
