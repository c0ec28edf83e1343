import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog

from pgworkbench.domain.experiment.request import Request, Size
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.runs.result import ResultView
from pgworkbench.gui.shell.window import MainWindow
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.gui.wizard.steps import WizardStep

PATIENCE_MS = 200_000


@pytest.fixture
def context(qapp, bench):
    return AppContext(bench)


@pytest.fixture
def wait(qtbot):
    """Until background work has ended and the condition holds."""

    def until(condition=lambda: True):
        qtbot.waitUntil(lambda: dispatcher.idle() and bool(condition()), timeout=PATIENCE_MS)
        # A layout shows the widgets that it was given only on the next turn of the event loop.
        QApplication.sendPostedEvents()

    return until


@pytest.fixture
def dialog(wait):
    """The open dialog of a kind, once there is one."""

    def find(parent, kind=QDialog):
        def shown():
            return [each for each in parent.findChildren(kind) if each.isVisible()]

        wait(shown)
        return shown()[-1]

    return find


@pytest.fixture
def window(qtbot, context):
    shown = MainWindow(context)
    with qtbot.waitActive(shown, timeout=PATIENCE_MS):
        shown.show()
        shown.activateWindow()
    yield shown
    shown.stop_and_close()
    qtbot.waitUntil(lambda: not shown.isVisible(), timeout=PATIENCE_MS)
    shown.deleteLater()


@pytest.fixture
def user(qtbot, window, wait):
    class User:
        def pick(self, name):
            qtbot.mouseClick(window.gallery.cards[name], Qt.MouseButton.LeftButton)
            return window.wizard

        def open(self, name, *targets, step=WizardStep.PARAMETERS, **values):
            wizard = window.open_wizard(Request(name, values, targets, Size.QUICK), step)
            wait(lambda: wizard.draft.has_values)
            return wizard

        def type(self, field, text):
            field.selectAll()
            qtbot.keyClicks(field, text)
            wait()

        def run(self):
            """Next, Next, Next, Run."""
            wizard = window.wizard
            while wizard.step is not WizardStep.REVIEW:
                wait()
                assert wizard.next.isEnabled(), wizard.draft.problems
                wizard.next.click()
            wait(lambda: wizard.preflight.review or wizard.preflight.error)
            assert wizard.next.isEnabled(), (
                wizard.preflight.error or wizard.preflight.review.blocker
            )
            wizard.next.click()
            wait(lambda: window.wizard is None)
            return window.runs.view

        def result(self):
            wait(lambda: not window.context.running)
            wait(lambda: isinstance(view := window.runs.view, ResultView) and view.complete)
            return window.runs.view

    return User()
