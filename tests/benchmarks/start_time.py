"""From the start of the process to its first painted window, beside a bare one with a plot."""

import os
import statistics
import subprocess
import sys
import time

from tests.benchmarks.figure import Figure
from tests.support.machine import display

REPEATS = 21
BARE = """
from PySide6.QtWidgets import QApplication
import pyqtgraph
app = QApplication([])
window = pyqtgraph.PlotWidget()
window.resize(1280, 720)
window.plot([1, 2, 3])
window.show()
app.exec()
"""
# Qt itself says when a window has been drawn and sent to the screen.
_PAINTED = {
    "QT_LOGGING_RULES": "qt.widgets.painting.info=true;qt.widgets.painting.debug=true",
    "QT_FORCE_STDERR_LOGGING": "1",
}


def seconds_to_window(*commands):
    """The median for each command. They take turns."""
    with display() as variables:
        env = os.environ | variables | _PAINTED
        rounds = [[_once(argv, env) for argv in commands] for _ in range(REPEATS + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def _once(argv, env):
    start = time.perf_counter()
    with subprocess.Popen(argv, env=env, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Flushing" in line)
        seconds = time.perf_counter() - start
        process.kill()
    return seconds


def measure():
    ours, bare = seconds_to_window(
        [sys.executable, "-m", "pgworkbench"], [sys.executable, "-c", BARE]
    )
    detail = f"{ours:.2f} s against {bare:.2f} s"
    return [Figure("Time to the window, against a bare one", ours / bare, detail, at_most=1.2)]
