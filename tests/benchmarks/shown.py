"""The real window under Xvfb, for the benchmarks that need it open."""

import os
import time
from contextlib import contextmanager
from itertools import pairwise

from pgworkbench.domain.experiment.request import Request
from pgworkbench.gui.wizard.steps import WizardStep
from pgworkbench.workbench.bench import Workbench
from tests.support.machine import display


@contextmanager
def open_window():
    with display() as variables, Workbench() as bench:
        os.environ.update(variables)
        from PySide6.QtWidgets import QApplication

        from pgworkbench.gui.context import AppContext
        from pgworkbench.gui.kit.collector import GarbageCollector
        from pgworkbench.gui.kit.theme import theme
        from pgworkbench.gui.shell.window import MainWindow

        app = QApplication([])
        GarbageCollector(app, freezes_imports=True)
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
    wizard = window.open_wizard(Request(experiment, values, targets), WizardStep.REVIEW)
    spin_until(lambda: wizard.preflight.error or wizard.preflight.sql_check)
    assert wizard.next.isEnabled(), wizard.preflight.error or wizard.preflight.review.blocker
    wizard.next.click()
    spin_until(lambda: window.context.running)
    return window.context.running[0]


def longest_stall(work):
    """The longest gap, in ms, between the beats of a 5 ms timer while `work` runs."""
    from PySide6.QtCore import QTimer

    beats, timer = [time.perf_counter()], QTimer(interval=5)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    work()
    timer.stop()
    return 1000 * max(b - a for a, b in pairwise([*beats, time.perf_counter()]))
