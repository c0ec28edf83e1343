import pytest
from PySide6.QtWidgets import QApplication, QDialog

from pgworkbench.gui.context import AppContext
from pgworkbench.gui.shell.window import MainWindow
from pgworkbench.gui.tasks import dispatcher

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
