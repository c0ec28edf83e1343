"""The real window under Xvfb, for the benchmarks that need it open."""

import os
from contextlib import contextmanager

from pgworkbench.domain.experiment.request import Request
from pgworkbench.workbench.bench import Workbench
from tests.support.machine import display


@contextmanager
def open_window():
    with display() as variables, Workbench() as bench:
        os.environ.update(variables)
        from PySide6.QtWidgets import QApplication

        from pgworkbench.gui.context import AppContext
        from pgworkbench.gui.kit.collector import Collector
        from pgworkbench.gui.kit.theme import theme
        from pgworkbench.gui.shell.window import MainWindow

        app = QApplication([])
        Collector(app)
        theme().apply("light")
        window = MainWindow(AppContext(bench), remembers=False)
        window.show()
        try:
            yield window
        finally:
            window.stop_and_close()
            spin_until(lambda: not window.isVisible())
            app.shutdown()


def spin_until(condition, every_ms=20):
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer = QEventLoop(), QTimer(interval=every_ms)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()


def start_run(window, experiment, values, targets=()):
    """Through the wizard's last step, as a user would."""
    wizard = window.open_wizard(Request(experiment, values, targets), 3)
    spin_until(lambda: wizard.preflight.error or wizard.preflight.review)
    assert wizard.next.isEnabled(), wizard.preflight.error or wizard.preflight.review.blocker
    wizard.next.click()
    spin_until(lambda: window.context.running)
    return window.context.running[0]
